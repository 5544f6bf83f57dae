"""Says which Python object has each handle that a test left, and who holds that."""

from __future__ import annotations

import sys
from gc import get_objects
from itertools import islice
from time import monotonic
from typing import Any, Callable, Iterable, Tuple

from . import concurrency, holders, library, steps
from .library import Sought

_MAX_HANDLES = 64
_NEAR_OBJECTS = 20_000
# A search of everything takes a tenth of a second. Beyond this much time, only what is near the test is searched.
_FREE_SECONDS = 1.0
_SHARE_OF_TIME = 0.05
_TASK_NUMBER = 0xFFFFFFFF  # the part of a thread's or a child's id that is the kernel's
_BY_NUMBER = (b"fd", b"thread", b"process")

# The classes that stand for a handle, with its kind and how to read its number. A subclass's overrides are not run.
_WRAPPERS: dict[tuple[str, str], tuple[bytes, Callable[[Any, Any], Any]]] = {
    ("_socket", "socket"): (b"fd", lambda base, value: base.fileno(value)),
    ("_io", "FileIO"): (b"fd", lambda base, value: base.fileno(value)),
    ("select", "epoll"): (b"fd", lambda base, value: base.fileno(value)),
    ("multiprocessing.connection", "_ConnectionBase"): (b"fd", lambda _, value: vars(value).get("_handle")),
    ("subprocess", "Popen"): (b"process", lambda _, value: vars(value).get("pid")),
    ("multiprocessing.popen_fork", "Popen"): (b"process", lambda _, value: vars(value).get("pid")),
}

_Handles = Sought * _MAX_HANDLES
_Key = Tuple[bytes, int]
_began = monotonic()
_spent = 0.0


def _thread_with(number: int) -> tuple[Any, str]:
    for thread in list(getattr(sys.modules.get("threading"), "_active", {}).values()):
        fields = vars(thread)
        if fields.get("_native_id") == number:
            target = fields.get("_target") or fields.get("function") or type(thread).run
            target = getattr(target, "func", target)  # of a partial
            name = getattr(target, "__qualname__", steps.name_of(type(target)))
            return thread, f"thread {number} {fields.get('_name')!r}, with the target {name}"
    return None, ""


class _Wanted:
    """The handles whose objects have not been found yet."""

    def __init__(self, scope: int) -> None:
        found = _Handles()
        self.scope = scope
        self.by_key: dict[_Key, Sought] = {}
        self._objects: list[Any] = []  # those that are sought by their id()
        self._readers: dict[int, Any] = {}
        modules = sys.modules
        self._bases = [(getattr(modules.get(key[0]), key[1], None), *row) for key, row in _WRAPPERS.items()]
        for handle in found[: library.handles(scope, found, _MAX_HANDLES)]:
            self._add(handle)
        self._has_addresses = any(kind == b"address" for kind, _ in self.by_key)

    def _add(self, handle: Sought) -> None:
        number = handle.id & _TASK_NUMBER if handle.kind in _BY_NUMBER else handle.id
        if handle.kind != b"thread" and not handle.kind.startswith(b"py_"):
            if handle.kind in _BY_NUMBER or number > _TASK_NUMBER >> 16:
                self.by_key[handle.kind if handle.kind in _BY_NUMBER else b"address", number] = handle
            return
        value, text = _thread_with(number) if handle.kind == b"thread" else concurrency.object_of(number)
        if text:
            library.describe(self.scope, handle, library.encode(text))
        # Only its own running keeps a thread alive.
        if value is not None and handle.kind != b"thread":
            self._objects.append(value)
            self.by_key[b"object", id(value)] = handle

    def _keys_of(self, value: Any) -> Iterable[_Key]:
        kind = type(value)
        if id(kind) not in self._readers:
            rows = (row for row in self._bases if type(row[0]) is type and issubclass(kind, row[0]))
            self._readers[id(kind)] = next(rows, None)
        keys = [(b"object", id(value))]
        if self._readers[id(kind)]:
            base, name, read = self._readers[id(kind)]
            try:
                number = read(base, value)
                keys += [(name, number)] * (type(number) is int)
            except (OSError, ValueError):
                pass  # it is closed
        elif self._has_addresses:
            keys += [(b"address", word) for word in holders.words_in(value)]
        return keys

    def look_through(self, values: Iterable[Any], way_to: Callable[[Any, bool], holders.Way]) -> None:
        for value in values if self.by_key else ():
            for key in self._keys_of(value):
                if key in self.by_key:
                    is_inside = key[0] == b"address" and type(value) is not int
                    holders.report(self.scope, self.by_key.pop(key), way_to(value, is_inside))
            if not self.by_key:
                return


def explain(scope: int, module: str | None) -> None:
    global _spent
    began = monotonic()
    wanted = _Wanted(scope)
    if wanted.by_key:
        search = holders.Search(module)
        wanted.look_through(islice(search.near(), _NEAR_OBJECTS), search.way_to)
    if wanted.by_key and _spent < _FREE_SECONDS + _SHARE_OF_TIME * (began - _began):
        search = holders.Search(module)
        wanted.look_through(search.everywhere(), search.way_to)
        # Another thread's variables are out of sight.
        if wanted.by_key and not library.other_threads():
            unreached = (value for value in get_objects() if search.has_missed(value))
            wanted.look_through(unreached, lambda *_: holders.NOWHERE)
    _spent += monotonic() - began
