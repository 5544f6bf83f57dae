"""The library's functions. interpose/hooks/api.h and plugin.h describe them."""

from __future__ import annotations

import ctypes
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_uint, c_uint32, c_uint64, c_void_p
from typing import Any

_library = ctypes.PyDLL(None)  # type: ignore[arg-type]


def _function(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *arguments)((f"leaktrail_{name}", _library))


class Sought(ctypes.Structure):
    """A resource whose holder the library asks for."""

    _fields_ = [("id", c_uint64), ("kind", c_char_p), ("stack", c_uint32), ("type", c_uint32)]


class Switch:
    """A flag that refers to none of True, False and None, since a repeated test's references to those are counted."""

    def __init__(self) -> None:
        self._state = "off"

    def __bool__(self) -> bool:
        return self._state == "on"

    def set(self, is_on: bool) -> None:
        self._state = "on" if is_on else "off"


def encode(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace").replace(b"\0", b"\\x00")


scope_begin = _function("scope_begin", c_uint64, c_char_p, c_int)
scope_suspend = _function("scope_suspend", None, c_uint64)
scope_teardown = _function("scope_teardown", None, c_uint64)
scope_held = _function("scope_held", c_int, c_uint64)
scope_collecting = _function("scope_collecting", None, c_uint64, c_int)
# It may wait for threads that are about to end, and they need the GIL.
scope_end = ctypes.CFUNCTYPE(None, c_uint64, c_int)(("leaktrail_scope_end", _library))
other_threads = _function("other_threads", c_int)
adapter_failed = _function("adapter_failed", None, c_char_p)

allow = _function("python_allow", c_int, c_uint64, c_char_p)
limit = _function("python_limit", c_int, c_uint64, c_char_p)
incidents = _function("python_incidents", c_uint64)
disown = _function("python_disown", None, c_int)
variable = _function("python_variable", c_char_p, c_char_p)
tests_are_over = _function("python_tests_are_over", None)
finish = _function("python_finish", None, c_int)

acquired = _function("python_acquired", c_uint64, c_uint64, c_char_p, c_char_p)
released = _function("python_released", None, c_uint64, c_char_p)
abandoned = _function("python_abandoned", None, c_char_p, c_uint64)
served = _function("python_served", None, c_int)
handles = _function("python_handles", c_size_t, c_uint64, c_void_p, c_size_t)
describe = _function("python_describe", None, c_uint64, ctypes.POINTER(Sought), c_char_p)
held_by = _function("python_held_by", None, c_uint64, ctypes.POINTER(Sought), c_char_p, c_char_p, c_uint)

repeat = _function("python_repeat", c_uint)
first_round = _function("python_first_round", None, c_uint64)
next_round = _function("python_next_round", c_uint64, c_char_p)
follow = _function("python_follow", c_int, c_uint, c_int)
count = _function("python_count", c_int, c_uint64)
references = _function("python_references", c_size_t, c_uint64, *[c_void_p] * 3, c_size_t, c_void_p, c_size_t)
add_references = _function("python_add_references", None, c_uint64, c_size_t, c_int64, c_char_p, c_uint32)
risen = _function("python_risen", c_size_t, c_uint64, c_void_p, c_size_t)
record_round = _function("python_record_round", c_int, c_uint64, c_uint, c_char_p)
last_round = _function("python_last_round", None)
is_new = _function("python_is_new", c_int, c_size_t)
tracemalloc = _function("python_tracemalloc", None, c_int)
recycled = _function("python_recycled", None, ctypes.py_object)
_frame = _function("python_frame", c_uint64, c_char_p, c_char_p, c_uint)
_stack = _function("python_stack", c_uint32, c_char_p, c_uint)
move = _function("python_move", None, c_size_t, c_uint32)


def stack(frames: list[tuple[str, str, int]]) -> int:
    """Stores frames of a file, a function and a line, innermost first."""
    stored = [_frame(file.encode("utf-8", "surrogateescape"), encode(name), line) for file, name, line in frames]
    return int(_stack(b"".join(bytes(c_uint64(frame)) for frame in stored), len(stored)))
