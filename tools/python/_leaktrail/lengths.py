"""Watches the lengths of the buffers and lists near a test.

Those have spare room, so their memory does not rise in every round in which they grow.
"""

from __future__ import annotations

import sys
from array import array
from collections import deque
from io import BytesIO, StringIO
from typing import Any, Callable, Iterable, Iterator

from . import holders, library, nearby, steps

_LENGTH_OF: dict[type, Callable[[Any], int]] = {
    **{kind: len for kind in (bytearray, array, list, deque)},
    **{kind: lambda stream: 0 if stream.closed else int(stream.tell()) for kind in (BytesIO, StringIO)},
}
_KINDS = set(map(id, _LENGTH_OF))  # a class may have a hash of its own
_UNKNOWN, _STOPPED = -1, -2
_SMALL = 1024  # Python's own allocator may enlarge a smaller block where it is


def _containers(near: Iterable[holders.Root]) -> dict[int, holders.Root]:
    found: dict[int, holders.Root] = {}
    for name, value in near:
        attributes = nearby.names_in(value) or steps.namespace_of(value)
        inner = list(attributes.items()) if type(attributes) is dict else []
        for key, each in [(name, value), *inner]:
            if id(type(each)) in _KINDS and type(key) is str and getattr(each, "maxlen", None) is None:
                found.setdefault(id(each), (key, each))
    return found


class Lengths:
    def __init__(self, near: Iterable[holders.Root]) -> None:
        self._containers = list(_containers(near).values())
        self._lengths = array("q", [_UNKNOWN] * len(self._containers))
        self._sizes = self._lengths[:]  # in bytes, for as long as that rises in each round too

    def risen(self, is_last: bool) -> Iterator[tuple[int, str]]:
        """Measures a round. Gives the id() and description of each that has become longer in all so far."""
        for at, (name, value) in enumerate(self._containers):
            before = self._lengths[at]
            if before == _STOPPED:
                continue
            length, size = _LENGTH_OF[type(value)](value), sys.getsizeof(value)
            self._lengths[at] = length if length > before else _STOPPED
            self._sizes[at] = size if size > self._sizes[at] != _STOPPED else _STOPPED
            if length > before != _UNKNOWN and not (is_last and self._is_found_otherwise(at)):
                yield id(value), f"the {steps.name_of(type(value))} {name}".rstrip() + ", which is longer each time"

    def _is_found_otherwise(self, at: int) -> bool:
        """New items, and a block that is enlarged in each round, are findings that have their own lines."""
        value = self._containers[at][1]
        if type(value) in (list, deque) and any(library.is_new(id(value[end])) for end in (0, -1)):
            return True
        return self._sizes[at] > _SMALL
