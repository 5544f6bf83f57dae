"""Watches the reference counts of objects that are older than a test.

Counting for every object would cost more than most tests. So it is all classes, and what the test's code can name.
"""

from __future__ import annotations

import sys
from array import array
from collections import Counter
from gc import get_objects, get_referents, get_referrers, is_tracked
from itertools import compress, filterfalse
from types import BuiltinFunctionType, FunctionType
from typing import Any, Iterable, Iterator, Sized

from . import holders, library, nearby, steps
from .lengths import Lengths

_MAX_RISING = 16
_LONGEST_VALUE = 30
_UNTRACKED = 0  # in place of an id(), for all containers that get_referrers cannot see

_classes: dict[int, type] = {}
_class_ids = array("Q")
_modules_seen: set[str] = set()


def _add_classes() -> None:
    if len(_modules_seen) == len(sys.modules):
        return
    names = set(sys.modules)
    for name in names - _modules_seen:
        for value in list(nearby.names_in(sys.modules.get(name)).values()):
            if issubclass(type(value), type) and id(value) not in _classes:
                _classes[id(value)] = value
                _class_ids.append(id(value))
    _modules_seen.clear()
    _modules_seen.update(names)


def _in_untracked_containers() -> Iterator[int]:
    """The id() of each of their items. The collector stops tracking a tuple or a dictionary that can be in no cycle."""
    found: dict[int, Any] = {}
    items = get_referents(*get_objects())
    while items:
        is_container = map({id(tuple), id(dict)}.__contains__, map(id, map(type, items)))
        containers = list(filterfalse(is_tracked, compress(items, is_container)))
        fresh = {id(each): each for each in containers if id(each) not in found}
        found.update(fresh)
        items = get_referents(*fresh.values())
        yield from map(id, items)


def _description(name: str, value: Any) -> str:
    kind = type(value)
    if issubclass(kind, type):
        return f"a reference to the type {steps.name_of(value)}"
    if kind in (FunctionType, BuiltinFunctionType):
        return f"a reference to the function {value.__qualname__}"
    if any(value is each for _, each in nearby.SINGLETONS):
        return f"a reference to {value!r}"
    if not name and kind in (int, float, str, bytes):
        name = repr(value)[:_LONGEST_VALUE]
    return f"a reference to the {steps.name_of(kind)} {name}".rstrip()


class References:
    def __init__(self, function: FunctionType | None, values: Iterable[holders.Root]) -> None:
        _add_classes()
        self._function = function
        near = nearby.near(function, values)
        self._near = {key: root for key, root in near.items() if key not in _classes}
        self._lengths = Lengths(near.values())
        self._ids = _class_ids + array("Q", self._near)
        self._counts, self._rises = (array("q", bytes(8 * len(self._ids))) for _ in range(2))
        self._rising = array("Q", bytes(8 * _MAX_RISING))
        self._risen = array("Q")
        self._referrers: dict[int, dict[int, int]] = {}
        self._counts_before = self._counts
        # After the last round: the id() of the container that gains references to an object, or 0 if none does.
        self.holders: dict[int, int] = {}

    @property
    def have_risen(self) -> bool:
        return bool(self._risen)

    def _root(self, key: int) -> holders.Root:
        return self._near[key] if key in self._near else ("", _classes[key])

    def count(self, scope: int, later_rounds: Sized) -> None:
        """Adds those that have risen in each round to the scope's count. They are placed at the test's first line."""
        arrays = self._ids, self._counts, self._rises, self._rising
        ids, counts, rises, rising = (each.buffer_info()[0] for each in arrays)
        found = library.references(scope, ids, counts, rises, len(self._ids), rising, _MAX_RISING)
        self._risen = self._rising[:found]
        referrers = self._count_referrers() if self._referrers and not len(later_rounds) else {}
        for index in self._risen:
            key = self._ids[index]
            if key not in referrers or key not in self._referrers or self._find_cause(index, referrers[key]):
                self._add(scope, key, self._rises[index], _description(*self._root(key)))
        for key, text in self._lengths.risen(is_last=not len(later_rounds)):
            if key not in self.holders.values():  # else the references that it gains are the finding
                self.holders.update({} if len(later_rounds) else {key: key})
                self._add(scope, key, 1, text)

    def _add(self, scope: int, key: int, rise: int, text: str) -> None:
        code = self._function and self._function.__code__
        name = self._function and self._function.__qualname__
        stack = library.stack([(code.co_filename, name, code.co_firstlineno)]) if code and name else 0
        library.add_references(scope, key, rise, library.encode(text), stack)

    def _count_referrers(self) -> dict[int, dict[int, int]]:
        """For each object that has risen, how often each other object refers to it, by id()."""
        counts: dict[int, dict[int, int]] = {self._ids[index]: {} for index in self._risen}
        values = [self._root(key)[1] for key in counts]
        for referrer in get_referrers(*values) if values else ():
            for key in counts.keys() & map(id, get_referents(referrer)) if referrer is not values else ():
                counts[key][id(referrer)] = list(map(id, get_referents(referrer))).count(key)
        for key, count in Counter(filter(counts.__contains__, _in_untracked_containers() if values else ())).items():
            counts[key][_UNTRACKED] = count
        return counts

    def note_referrers(self) -> None:
        """Call it in the round before the last."""
        self._referrers = self._count_referrers()
        self._counts_before = self._counts[:]

    def _find_cause(self, index: int, now: dict[int, int]) -> bool:
        """Returns False if the references come from new objects, which are judged by themselves."""
        key = self._ids[index]
        before = self._referrers[key]
        gains = ((count - before.get(each, count), each) for each, count in now.items() if each != _UNTRACKED)
        gain, referrer = max(gains, default=(0, 0))
        if gain > 0 and not library.is_new(referrer):
            self.holders[key] = referrer
        elif self._counts[index] - self._counts_before[index] > sum(now.values()) - sum(before.values()):
            self.holders[key] = 0
        return key in self.holders
