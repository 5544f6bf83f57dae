"""Finds the shortest way from a module to an object. It runs none of the program's own code."""

from __future__ import annotations

import sys
from collections import deque
from ctypes import string_at
from gc import get_referents
from types import ModuleType
from typing import Any, Callable, Iterable, Iterator, NamedTuple, Tuple
from weakref import ref

from . import library, steps

# As in interpose/format/growth.h.
RUNNER = 1
BOUNDED = 2

_RUNNERS = {"_leaktrail", "_pytest", "pytest", "pluggy", "xdist", "execnet", "pytest_asyncio"}
_RUNNER_CLASSES = {
    ("unittest.result", "TestResult"),
    ("unittest.suite", "BaseTestSuite"),
    ("unittest.case", "_Outcome"),
}
_LEAVES = (str, bytes, float, complex, bool, type(None))

Root = Tuple[str, Any]
# The runner sets this. It gives the names and values of the fixtures and parameters that outlast a test.
lasting_values: Callable[[], Iterable[Root]] = tuple


class Way(NamedTuple):
    steps: list[str]
    file: str
    flags: int


NOWHERE = Way([], "", 0)


def report(scope: int, sought: library.Sought, way: Way) -> None:
    path = "\n".join(step.replace("\n", "\\n") for step in way.steps)
    library.held_by(scope, sought, library.encode(path), library.encode(way.file), way.flags)


def _is_runners(kind: type) -> bool:
    for base in type.__getattribute__(kind, "__mro__"):
        module = steps.class_attribute(base, "__module__")
        if type(module) is str:
            if module.partition(".")[0] in _RUNNERS or (module, steps.name_of(base)) in _RUNNER_CLASSES:
                return True
    return False


def _is_bounded(value: Any) -> bool:
    if issubclass(type(value), deque):
        return deque.__dict__["maxlen"].__get__(value) is not None
    return steps.name_of(type(value)) == "_lru_cache_wrapper" and value.cache_info().maxsize is not None


def _is_part_of_cache(value: Any) -> bool:
    """A tuple that leads to something new is new itself, even in an old block from a free list."""
    if type(value) is dict:
        return steps.name_of(type(next(iter(value.values()), None))) == "_lru_list_elem"
    return type(value) in (tuple, frozenset)


def _is_new_item(beyond: list[Any]) -> bool:
    """A cache bounds the number of its items, and not what grows inside an old one."""
    return next((bool(library.is_new(id(value))) for value in beyond if not _is_part_of_cache(value)), True)


def _is_old_cursor(chain: list[Any]) -> bool:
    """A connection of sqlite3 has a weak reference to each of its cursors, and drops the dead ones at every 200th."""
    connection = getattr(sys.modules.get("_sqlite3"), "Connection", ())
    kinds = [type(value) for value in chain[-3:]]
    if kinds[1:] != [list, ref] or not issubclass(kinds[0], connection):
        return False
    return chain[-1]() is None and not steps.attribute(chain[-3], chain[-2])


def _modules() -> Iterator[tuple[str, dict[str, Any]]]:
    for name, module in list(sys.modules.items()):
        if issubclass(type(module), ModuleType):
            yield name, vars(ModuleType)["__dict__"].__get__(module)


class Search:
    """Visits all that Python can reach, nearest first. What only a bounded cache or the runner leads to comes last."""

    def __init__(self, home: str | None) -> None:
        modules = dict(_modules())
        self._home = [(home, modules[home])] if home is not None and home in modules else []
        self._modules = list(modules.items())
        self._names = {id(namespace): name for name, namespace in self._modules}
        self._roots: dict[int, str] = {}
        self._holders: dict[int, Any] = {}
        self._is_runners: dict[int, bool] = {}
        self._put_off: dict[int, list[Any]] = {BOUNDED: [], RUNNER: []}

    def _add_roots(self, roots: Iterable[Root]) -> list[Any]:
        fresh = [(name, value) for name, value in roots if id(value) not in self._holders]
        for name, value in fresh:
            self._roots.setdefault(id(value), name)
            self._holders[id(value)] = None
        return [value for _, value in fresh]

    def _stage_of(self, value: Any) -> int:
        kind = type(value)
        is_runners = self._is_runners.get(id(kind))
        if is_runners is None:
            is_runners = self._is_runners[id(kind)] = _is_runners(kind)
        return RUNNER if is_runners else BOUNDED if kind is not tuple and kind is not dict and _is_bounded(value) else 0

    def _spread(self, queue: list[Any], may_enter: int) -> Iterator[Any]:
        holders, names, first = self._holders, self._names, len(queue)
        for at, value in enumerate(queue):
            yield value
            if type(value) in _LEAVES:
                continue
            stage = self._stage_of(value) if at >= first or not may_enter else 0
            if stage & ~may_enter:
                self._put_off[stage].append(value)
                continue
            children = get_referents(value)
            if issubclass(type(value), dict):
                children += dict.keys(value)  # the collector skips keys that are strings
            for child in children:
                if id(child) not in holders and id(child) not in names:
                    holders[id(child)] = value
                    queue.append(child)

    def near(self) -> Iterator[Any]:
        """From the test's own module and fixtures alone."""
        return self._spread(self._add_roots([*self._home, *lasting_values()]), 0)

    def everywhere(self) -> Iterator[Any]:
        others = [root for root in self._modules if root[0].partition(".")[0] not in _RUNNERS]
        yield from self._spread(self._add_roots([*self._home, *lasting_values(), *others]), 0)
        yield from self._spread(self._put_off[BOUNDED], BOUNDED)
        yield from self._spread(self._put_off[RUNNER] + self._add_roots(self._modules), BOUNDED | RUNNER)

    def has_missed(self, value: Any) -> bool:
        return id(value) not in self._holders

    def way_to(self, value: Any, is_inside: bool = False) -> Way:
        """With `is_inside`, the way goes on to one of the value's own items."""
        chain = [value]
        while self._holders[id(chain[-1])] is not None:
            chain.append(self._holders[id(chain[-1])])
        chain.reverse()
        root = self._roots[id(chain[0])]
        is_module = id(chain[0]) in self._names
        flags = RUNNER if is_module and root.partition(".")[0] in _RUNNERS else 0
        for at, holder in enumerate(chain if is_inside else chain[:-1]):
            stage = self._stage_of(holder)
            flags |= stage if stage == RUNNER or (stage and _is_new_item(chain[at + 1:])) else 0
        flags |= BOUNDED if _is_old_cursor(chain) else 0
        file = chain[0].get("__file__", "<frozen >") if is_module else ""
        return Way(steps.along(root, chain, is_module, is_inside), file if type(file) is str else "", flags)


_COMMON = (*_LEAVES, int, tuple, dict, set, frozenset, type, ModuleType, type(report), type(report.__code__), type(len))


def words_in(value: Any) -> Iterable[int]:
    """The addresses that an object may stand for. An extension's types keep theirs in their own memory."""
    kind = type(value)
    if kind is int:
        return (value,)
    if kind in _COMMON:
        return ()
    size = type.__getattribute__(kind, "__basicsize__") // 8 * 8
    return memoryview(string_at(id(value), size)).cast("Q")[2:]
