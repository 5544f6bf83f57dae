"""Puts a chain of objects into words, as in `mypkg.client.replies[…]` and then `Reply.buffer`."""

from __future__ import annotations

from collections import deque
from types import AsyncGeneratorType, CoroutineType, FunctionType, GeneratorType, MemberDescriptorType
from typing import Any

from . import library

_ANY_ITEM = "[…]"
_LONGEST_KEY = 40
_SEQUENCES = (list, tuple, set, frozenset, deque)
_RUNNING = {CoroutineType: "coroutine", GeneratorType: "generator", AsyncGeneratorType: "generator"}


def name_of(kind: type) -> str:
    return str(vars(type)["__name__"].__get__(kind))


def class_attribute(kind: type, name: str) -> Any:
    return vars(type)["__dict__"].__get__(kind).get(name)


def _key_of(mapping: Any, held: Any) -> Any:
    return next((key for key, value in list(dict.items(mapping)) if value is held), None)


def _item(mapping: Any, held: Any) -> str:
    """The key of something that grows is a different one each time."""
    key = None if library.is_new(id(held)) else _key_of(mapping, held)
    return f"[{key!r}]" if type(key) is str and len(key) <= _LONGEST_KEY else _ANY_ITEM


def namespace_of(holder: Any) -> Any:
    """Only the interpreter's own descriptor is asked."""
    for kind in vars(type)["__mro__"].__get__(type(holder)):
        descriptor = class_attribute(kind, "__dict__")
        if name_of(type(descriptor)) in ("getset_descriptor", "member_descriptor"):
            return descriptor.__get__(holder)
    return None


def attribute(holder: Any, held: Any) -> str:
    namespace = namespace_of(holder)
    key = _key_of(namespace, held) if type(namespace) is dict else None
    if type(key) is str:
        return f".{key}"
    for kind in vars(type)["__mro__"].__get__(type(holder)):
        for name, member in list(vars(type)["__dict__"].__get__(kind).items()):
            try:
                if type(member) is MemberDescriptorType and member.__get__(holder) is held:
                    return f".{name}"
            except (AttributeError, TypeError):
                pass  # an empty slot
    return ""


def _title(holder: Any) -> str:
    kind = type(holder)
    if issubclass(kind, type):
        return name_of(holder)
    if kind in _RUNNING:
        return f"{_RUNNING[kind]} {holder.__qualname__}()"
    return f"function {holder.__qualname__}" if kind is FunctionType else name_of(kind)


def along(root: str, chain: list[Any], is_module: bool, is_inside: bool) -> list[str]:
    """A step begins at the root and at each object that is no plain container. The last object is left out."""
    steps = [root]
    is_namespace = is_module
    for holder, held in zip(chain, chain[1:] + [None] * is_inside):
        kind, was_namespace, is_namespace = type(holder), is_namespace, False
        if kind is dict and was_namespace and type(_key_of(holder, held)) is str and held is not None:
            steps[-1] += f".{_key_of(holder, held)}"
        elif kind is dict:
            steps[-1] += _ANY_ITEM if held is None else _item(holder, held)
        elif kind in _SEQUENCES:
            steps[-1] += _ANY_ITEM
        elif name_of(kind) not in ("cell", "frame", "method"):
            is_namespace = type(held) is dict and (issubclass(kind, type) or namespace_of(holder) is held)
            name = "" if is_namespace or held is None else attribute(holder, held)
            is_item = not name and not is_namespace and issubclass(kind, (dict, *_SEQUENCES))
            if is_item:
                steps[-1] += _ANY_ITEM
            else:
                steps.append(_title(holder) + name)
    return steps
