"""Scopes in the library, and giving a test's objects their chance to go before it is judged."""

from __future__ import annotations

import contextlib
import enum
import sys
from gc import collect, disable, enable, isenabled  # bound now, since tests replace these with mocks
from time import monotonic, sleep
from typing import Iterator, Sequence

from . import concurrency, handles, library
from .library import encode

_WAIT_SECONDS = 0.1
_POLL_SECONDS = 0.002
_MAX_COLLECTIONS = 4
ONLY_TEST = library.variable(b"LEAKTRAIL_ONLY")  # that `leaktrail provoke` needs, if this runner has it
_NO_GC = library.variable(b"LEAKTRAIL_NO_GC") not in (None, b"", b"0")

# True while pytest is running a test. It runs unittest's test cases too, and then they are its own.
pytest_is_running = False


class Outcome(enum.IntEnum):
    UNKNOWN = 0
    PASSED = 1
    FAILED = 2
    SKIPPED = 3
    XFAILED = 4


def adapter_failed(reason: str) -> None:
    library.adapter_failed(encode(reason))


class Scope:
    """Acquisitions are charged to it from now until it is suspended or ended."""

    def __init__(self, name: str, module: str | None = None, is_fixture: bool = False, is_added: bool = False) -> None:
        """`module` is where a search for its handles' holders begins. A scope `is_added` by --repeat."""
        self.id: int = library.next_round(encode(name)) if is_added else library.scope_begin(encode(name), is_fixture)
        self.name = name
        self.module = module
        self.is_fixture = is_fixture
        self.is_added = is_added
        self.outcome = Outcome.UNKNOWN
        self.has_ended = False
        self.was_outlived = False
        concurrency.enter(self.id, is_fixture)

    def allow(self, kinds: str) -> bool:
        """Returns False if the list names something that is no kind."""
        return bool(library.allow(self.id, encode(kinds)))

    def limit(self, limits: str) -> bool:
        """Returns False if that is no list of limits."""
        return bool(library.limit(self.id, encode(limits)))

    def suspend(self) -> None:
        concurrency.leave(self.id)
        library.scope_suspend(self.id)

    def begin_teardown(self) -> None:
        concurrency.enter(self.id, self.is_fixture)
        library.scope_teardown(self.id)

    def holds_handles(self) -> bool:
        return bool(library.scope_held(self.id))


def _holding(scopes: Sequence[Scope]) -> Scope | None:
    return next((scope for scope in scopes if scope.holds_handles()), None)


@contextlib.contextmanager
def collecting(scope: Scope) -> Iterator[None]:
    """A finalizer's exception is only printed. pytest would keep it, and fail the next test with it."""
    hook = getattr(sys, "unraisablehook", None)  # from Python 3.8 on
    if hook is not None:
        sys.unraisablehook = sys.__unraisablehook__
    library.scope_collecting(scope.id, True)
    try:
        yield
    finally:
        library.scope_collecting(scope.id, False)
        if hook is not None:
            sys.unraisablehook = hook


def _collect(scopes: Sequence[Scope]) -> None:
    """Finalizers can turn more objects into garbage, so one pass may not be enough."""
    for _ in range(_MAX_COLLECTIONS):
        scope = _holding(scopes) if isenabled() and not _NO_GC else None
        if scope is None:
            return
        with collecting(scope):
            found = collect()
        if not found:
            return


def let_go(scopes: Sequence[Scope]) -> bool:
    """Has garbage and threads release what they are about to. Returns False if there was nothing to release."""
    for scope in scopes:
        concurrency.leave(scope.id)
    if not _holding(scopes):
        return False
    _collect(scopes)
    if library.other_threads():
        deadline = monotonic() + _WAIT_SECONDS
        while _holding(scopes) and library.other_threads() and monotonic() < deadline:
            sleep(_POLL_SECONDS)
            concurrency.settle()
        _collect(scopes)
    return True


def close(scope: Scope) -> None:
    concurrency.forget(scope.id)
    library.scope_end(scope.id, scope.outcome)
    scope.has_ended = True


def end(scopes: Sequence[Scope]) -> None:
    """Ends scopes whose objects the runner has dropped."""
    was_enabled = False
    try:
        for scope in scopes if let_go(scopes) else ():
            scope.was_outlived = scope.holds_handles()
            if scope.was_outlived:
                # The search's own objects must neither be charged to the scope, nor set off a collection.
                was_enabled |= isenabled()
                disable()
                scope.suspend()
                handles.explain(scope.id, scope.module)
    finally:
        for scope in scopes:
            close(scope)
        if was_enabled:
            enable()
