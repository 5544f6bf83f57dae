"""Finds the objects that a test's code can name. It runs none of the program's own code."""

from __future__ import annotations

from gc import get_referents
from types import CodeType, FunctionType, ModuleType
from typing import Any, Iterable, Iterator

from . import holders

_MAX_NEAR = 500
_MAX_ITEMS = 16
SINGLETONS = [(repr(value), value) for value in (None, True, False, NotImplemented, ..., ())]


def names_in(value: Any) -> Any:
    kind = type(value)
    owner: Any = ModuleType if issubclass(kind, ModuleType) else type if issubclass(kind, type) else None
    return owner.__dict__["__dict__"].__get__(value) if owner else {}


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from _codes_in(constant)


def near(function: FunctionType | None, values: Iterable[holders.Root]) -> dict[int, holders.Root]:
    """The test's constants and the globals that it names, and the same for its module's functions that it calls."""
    found: dict[int, holders.Root] = {}
    pending = [*SINGLETONS, *[("", function)] * (function is not None), *values]
    names: set[str] = set()
    for name, value in pending:
        if id(value) in found or len(found) == _MAX_NEAR:
            continue
        found[id(value)] = name, value
        if type(value) is FunctionType and function is not None and value.__globals__ is function.__globals__:
            for code in _codes_in(value.__code__):
                names.update(code.co_names)
                pending += [("", constant) for constant in code.co_consts if type(constant) is not CodeType]
                pending += [(each, value.__globals__[each]) for each in code.co_names if each in value.__globals__]
        elif type(value) in (list, tuple, dict) and len(value) <= _MAX_ITEMS:
            pending += [(name and f"{name}[…]", item) for item in get_referents(value)]
        else:
            namespace = names_in(value)
            pending += [(f"{name}.{each}", namespace[each]) for each in sorted(names) if each in namespace]
    return found
