"""Says in a test's source that a leak or a wrong release is meant. Without leaktrail's preload it does nothing.

The adapter may load this before pytest starts, which would warn of that without this word: PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import contextlib
import ctypes
from typing import Any, Iterator

__all__ = ["allow"]


def _function(name: str, result: Any, *arguments: Any) -> Any:
    try:
        return ctypes.PYFUNCTYPE(result, *arguments)((f"leaktrail_{name}", ctypes.pythonapi))
    except AttributeError:
        return None


_begin = _function("allow_begin", None, ctypes.c_char_p, ctypes.c_char_p)
_end = _function("allow_end", None)
_allow_in_scope = _function("python_allow", ctypes.c_int, ctypes.c_uint64, ctypes.c_char_p)


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace").replace(b"\0", b"\\x00")


def _are_kinds(kinds: tuple[str, ...]) -> bool:
    # No scope has the id 0, so this only parses the list.
    return all(isinstance(kind, str) and kind and _allow_in_scope(0, _encode(kind)) for kind in kinds)


@contextlib.contextmanager
def allow(*kinds: str, reason: str | None = None) -> Iterator[None]:
    """What this thread acquires or wrongly releases meanwhile does not fail. No kinds means every kind.

    It is a decorator too, for a function that is neither a generator nor a coroutine.
    """
    if _begin is None:
        yield
        return
    if not _are_kinds(kinds):
        raise ValueError(
            f"leaktrail.allow takes the kinds that `leaktrail --version` lists, not {kinds}. "
            "Give a reason with reason=."
        )
    _begin(_encode(",".join(kinds)), _encode(str(reason or "")))
    try:
        yield
    finally:
        _end()
