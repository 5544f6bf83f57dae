"""Scopes in the library, and giving a test's objects their chance to go before it is judged."""

from __future__ import annotations

import ctypes
import enum
import os
from gc import collect, isenabled  # bound now, since tests replace these with mocks
from time import monotonic, sleep
from typing import Any, Sequence

_WAIT_SECONDS = 0.1
_POLL_SECONDS = 0.002
_MAX_COLLECTIONS = 4
_NO_GC = os.environ.get("LEAKTRAIL_NO_GC", "") not in ("", "0")

_library = ctypes.PyDLL(None)  # type: ignore[arg-type]


def _function(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *arguments)((f"leaktrail_{name}", _library))


_begin = _function("scope_begin", ctypes.c_uint64, ctypes.c_char_p, ctypes.c_int)
_suspend = _function("scope_suspend", None, ctypes.c_uint64)
_teardown = _function("scope_teardown", None, ctypes.c_uint64)
_held = _function("scope_held", ctypes.c_int, ctypes.c_uint64)
_collecting = _function("scope_collecting", None, ctypes.c_uint64, ctypes.c_int)
# It may wait for threads that are about to end, and they need the GIL.
_end = ctypes.CFUNCTYPE(None, ctypes.c_uint64, ctypes.c_int)(("leaktrail_scope_end", _library))
_other_threads = _function("other_threads", ctypes.c_int)
_adapter_failed = _function("adapter_failed", None, ctypes.c_char_p)
_allow = _function("python_allow", ctypes.c_int, ctypes.c_uint64, ctypes.c_char_p)
incidents = _function("python_incidents", ctypes.c_uint64)
disown = _function("python_disown", None, ctypes.c_int)

# True while pytest is running a test. It runs unittest's test cases too, and then they are its own.
pytest_is_running = False


class Outcome(enum.IntEnum):
    UNKNOWN = 0
    PASSED = 1
    FAILED = 2
    SKIPPED = 3
    XFAILED = 4


def encode(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace").replace(b"\0", b"\\x00")


def adapter_failed(reason: str) -> None:
    _adapter_failed(encode(reason))


class Scope:
    """Acquisitions are charged to it from now until it is suspended or ended."""

    def __init__(self, name: str, is_fixture: bool = False) -> None:
        self.id: int = _begin(encode(name), is_fixture)
        self.outcome = Outcome.UNKNOWN
        self.has_ended = False
        self.was_outlived = False

    def allow(self, kinds: str) -> bool:
        """Returns False if the list names something that is no kind."""
        return bool(_allow(self.id, encode(kinds)))

    def suspend(self) -> None:
        _suspend(self.id)

    def begin_teardown(self) -> None:
        _teardown(self.id)

    def holds_handles(self) -> bool:
        return bool(_held(self.id))


def _holding(scopes: Sequence[Scope]) -> Scope | None:
    return next((scope for scope in scopes if scope.holds_handles()), None)


def _collect(scopes: Sequence[Scope]) -> None:
    """Finalizers can turn more objects into garbage, so one pass may not be enough."""
    for _ in range(_MAX_COLLECTIONS):
        scope = _holding(scopes) if isenabled() and not _NO_GC else None
        if scope is None:
            return
        _collecting(scope.id, True)
        found = collect()
        _collecting(scope.id, False)
        if not found:
            return


def _let_go(scopes: Sequence[Scope]) -> None:
    _collect(scopes)
    if not _other_threads():
        return
    deadline = monotonic() + _WAIT_SECONDS
    while _holding(scopes) and _other_threads() and monotonic() < deadline:
        sleep(_POLL_SECONDS)
    _collect(scopes)


def end(scopes: Sequence[Scope]) -> None:
    """Ends scopes whose objects the runner has dropped, after any garbage and threads have released theirs."""
    try:
        if _holding(scopes):
            _let_go(scopes)
            for scope in scopes:
                scope.was_outlived = scope.holds_handles()
    finally:
        for scope in scopes:
            _end(scope.id, scope.outcome)
            scope.has_ended = True
