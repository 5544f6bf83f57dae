"""Watches the reference counts of objects that are older than a test.

Counting for every object would cost more than most tests. So it is all classes, and what the test's code can name.
"""

from __future__ import annotations

import sys
from array import array
from collections import Counter
from gc import get_referents, get_referrers
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any, Iterable, Iterator

from . import holders, library, steps

_MAX_NEAR = 500
_MAX_RISING = 16
_MAX_ITEMS = 16
_LONGEST_VALUE = 30
_SINGLETONS = [(repr(value), value) for value in (None, True, False, NotImplemented, ..., ())]

_classes: dict[int, type] = {}
_class_ids = array("Q")
_modules_seen: set[str] = set()


def _add_classes() -> None:
    if len(_modules_seen) == len(sys.modules):
        return
    names = set(sys.modules)
    for name in names - _modules_seen:
        for value in list(_names_in(sys.modules.get(name)).values()):
            if issubclass(type(value), type) and id(value) not in _classes:
                _classes[id(value)] = value
                _class_ids.append(id(value))
    _modules_seen.clear()
    _modules_seen.update(names)


def _names_in(value: Any) -> Any:
    kind = type(value)
    owner: Any = ModuleType if issubclass(kind, ModuleType) else type if issubclass(kind, type) else None
    return owner.__dict__["__dict__"].__get__(value) if owner else {}


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from _codes_in(constant)


def _near(function: FunctionType | None, values: Iterable[holders.Root]) -> dict[int, holders.Root]:
    """The test's constants and the globals that it names, and the same for its module's functions that it calls."""
    near: dict[int, holders.Root] = {}
    pending = [*_SINGLETONS, *values, *[("", function)] * (function is not None)]
    names: set[str] = set()
    for name, value in pending:
        if id(value) in near or len(near) == _MAX_NEAR:
            continue
        near[id(value)] = name, value
        if type(value) is FunctionType and function is not None and value.__globals__ is function.__globals__:
            for code in _codes_in(value.__code__):
                names.update(code.co_names)
                pending += [("", constant) for constant in code.co_consts if type(constant) is not CodeType]
                pending += [(each, value.__globals__[each]) for each in code.co_names if each in value.__globals__]
        elif type(value) in (list, tuple, dict) and len(value) <= _MAX_ITEMS:
            pending += [(name and f"{name}[…]", item) for item in get_referents(value)]
        else:
            namespace = _names_in(value)
            pending += [(f"{name}.{each}", namespace[each]) for each in sorted(names) if each in namespace]
    return near


def _description(name: str, value: Any) -> str:
    kind = type(value)
    if issubclass(kind, type):
        return f"a reference to the type {steps.name_of(value)}"
    if kind in (FunctionType, BuiltinFunctionType):
        return f"a reference to the function {value.__qualname__}"
    if any(value is each for _, each in _SINGLETONS):
        return f"a reference to {value!r}"
    if not name and kind in (int, float, str, bytes):
        name = repr(value)[:_LONGEST_VALUE]
    return f"a reference to the {steps.name_of(kind)} {name}".rstrip()


class References:
    def __init__(self, function: FunctionType | None, values: Iterable[holders.Root]) -> None:
        _add_classes()
        self._function = function
        self._near = {key: root for key, root in _near(function, values).items() if key not in _classes}
        self._ids = _class_ids + array("Q", self._near)
        self._counts, self._rises = (array("q", bytes(8 * len(self._ids))) for _ in range(2))
        self._rising = array("Q", bytes(8 * _MAX_RISING))
        self._risen = array("Q")
        self._referrers: dict[int, dict[int, int]] = {}

    @property
    def have_risen(self) -> bool:
        return bool(self._risen)

    def _root(self, key: int) -> holders.Root:
        return self._near[key] if key in self._near else ("", _classes[key])

    def count(self, scope: int) -> None:
        """Adds those that have risen in each round to the scope's count. They are placed at the test's first line."""
        ids, counts, rises, rising = (each.buffer_info()[0] for each in (self._ids, self._counts, self._rises, self._rising))
        found = library.references(scope, ids, counts, rises, len(self._ids), rising, _MAX_RISING)
        self._risen = self._rising[:found]
        for index in self._risen:
            code = self._function and self._function.__code__
            name = self._function and self._function.__qualname__
            stack = library.stack([(code.co_filename, name, code.co_firstlineno)]) if code and name else 0
            text = library.encode(_description(*self._root(self._ids[index])))
            library.add_references(scope, self._ids[index], self._rises[index], text, stack)

    def _referrers_of(self, key: int) -> dict[int, int]:
        value = self._root(key)[1]
        counts = {}
        for referrer in get_referrers(value):
            if not library.is_new(id(referrer)):
                counts[id(referrer)] = Counter(map(id, get_referents(referrer)))[key]
        return counts

    def note_referrers(self) -> None:
        """Call it in the round before the last."""
        for index in self._risen:
            self._referrers[self._ids[index]] = self._referrers_of(self._ids[index])

    def growing_referrer(self, key: int) -> int | None:
        """The id() of the container that has gained references to the object since then, or 0. None if unknown."""
        before = self._referrers.get(key)
        if before is None:
            return None
        gains = [(count - before[each], each) for each, count in self._referrers_of(key).items() if each in before]
        gain, referrer = max(gains, default=(0, 0))
        return referrer if gain > 0 else 0
