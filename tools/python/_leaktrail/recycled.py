"""Finds the line that made an object which came off one of the interpreter's free lists.

No allocator is called for such an object, so its block has the stack of an earlier one. Only tracemalloc is told.
"""

from __future__ import annotations

import _tracemalloc
import functools
import warnings
from types import CodeType
from typing import Any, Iterator

from . import library

_FRAMES = 6  # it works out the line of each, for every object
_STARTS, _HAS_STARTED, _HAS_STOPPED = range(3)  # as in interpose/kinds/python/tracemalloc.h

_is_ours = library.Switch()


def start_tracing() -> None:
    if not _tracemalloc.is_tracing():
        stop_tracing()  # a test may have stopped it
        library.tracemalloc(_STARTS)
        _is_ours.set(True)
        _tracemalloc.start(_FRAMES)
        library.tracemalloc(_HAS_STARTED)


def stop_tracing() -> None:
    if _is_ours:
        _tracemalloc.stop()
        library.tracemalloc(_HAS_STOPPED)
        _is_ours.set(False)


def _spans(code: CodeType) -> Iterator[tuple[int, int, str]]:
    """Each function's first and last line and its name, outer ones first. Before 3.10, only the first is known."""
    lines = [line for _, _, line in code.co_lines() if line] if hasattr(code, "co_lines") else [1 << 30]
    inner = [span for constant in code.co_consts if type(constant) is CodeType for span in _spans(constant)]
    last = max([*lines, *(span[1] for span in inner)], default=0)
    yield code.co_firstlineno, last, getattr(code, "co_qualname", code.co_name)
    yield from inner


@functools.lru_cache(maxsize=None)
def _functions_in(file: str) -> list[tuple[int, int, str]]:
    try:
        with open(file, "rb") as source, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return list(_spans(compile(source.read(), file, "exec", dont_inherit=True)))
    except (OSError, SyntaxError, ValueError):
        return []


@functools.lru_cache(maxsize=4096)
def _stack_for(traceback: tuple[tuple[str, int], ...]) -> int:
    frames = []
    for file, line in traceback:
        name = next((name for first, last, name in reversed(_functions_in(file)) if first <= line <= last), "?")
        frames.append((file, name, line))
    return library.stack(frames)


def correct_stacks() -> None:
    objects: list[Any] = []
    library.recycled(objects)
    for value in objects:
        traceback = _tracemalloc._get_object_traceback(value)
        if traceback:
            library.move(id(value), _stack_for(tuple(traceback)))
