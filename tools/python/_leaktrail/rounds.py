"""Runs a test that has passed again and again, for --repeat, for as long as each round leaves more behind."""

from __future__ import annotations

import contextlib
import sys
import warnings
from gc import collect, freeze, get_threshold, set_threshold, unfreeze
from inspect import unwrap
from time import monotonic
from types import FunctionType
from typing import Any, Callable, Iterable, Iterator

from . import handles, holders, library, recycled, scopes
from .references import References
from .scopes import Outcome, Scope

# As in interpose/format/growth.h.
_WARM_UP_ROUNDS = 2
_PLACES_PYTHON = 2
_FAILED = 4
_DECLINED = 8

# As in interpose/record/series.h.
_PYTHON_HAS_RISEN = 2
_MEMORY_HAS_RISEN = 3
_RECYCLED_HAVE_RISEN = 8

_LARGE = 1 << 10  # no number from here on is shared, so its references do not count
_YOUNG, _ALL = 1, 2  # generations
_MAX_EXAMPLES = 4096
_LONGEST_REASON = 200
_COLLECTION_SHARE = 0.03  # of the time, for garbage that is older than the test

# Runs the test once. Returns None, or why it failed.
Run = Callable[[Scope], "str | None"]


class _Round:
    """All are made before the first, or our own references to True and to small numbers would seem to grow."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.has_stacks = False
        self.is_traced = False  # by tracemalloc
        self.later: list[_Round] = []
        self.places_python = False  # the round before had stacks too


class _State:
    round = _Round(0)
    next_collection = 0.0
    is_frozen = library.Switch()  # all from before the fourth round is, so that collecting the rest is quick


def function_of(test: Any) -> FunctionType | None:
    function = getattr(test, "__func__", test)
    function = unwrap(function) if type(function) is FunctionType else None
    return function if type(function) is FunctionType else None


def empty_free_lists() -> None:
    """Only a full collection does that. With everything frozen, it has nothing else to do."""
    if _State.is_frozen:
        collect()
        return
    freeze()
    collect()
    unfreeze()


def _set_frozen(is_frozen: bool) -> None:
    if is_frozen != bool(_State.is_frozen):
        (freeze if is_frozen else unfreeze)()
    _State.is_frozen.set(is_frozen)


def body_begins() -> None:
    """Otherwise the test's first objects could get blocks from the round before."""
    if _State.round.has_stacks:
        empty_free_lists()


def _collect(scope: Scope, generation: int) -> None:
    """The first run has given the warnings of the test's finalizers."""
    began = monotonic()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with scopes.collecting(scope):
            # Finalizers can turn more objects into garbage.
            for _ in range(3):
                if not collect(generation):
                    break
        if scope.is_added:
            scopes.let_go([scope])
    if generation == _ALL and not _State.is_frozen:
        _State.next_collection = began + (monotonic() - began) / _COLLECTION_SHARE


@contextlib.contextmanager
def _kept_young() -> Iterator[None]:
    """The round's garbage can then be collected without a pass over all older objects."""
    thresholds = get_threshold()
    set_threshold(thresholds[0], thresholds[1] * 20, thresholds[2])
    try:
        yield
    finally:
        set_threshold(*thresholds)


def _report_holders(scope: Scope, references: References) -> None:
    found = (library.Sought * _MAX_EXAMPLES)()
    objects: dict[int, list[library.Sought]] = {}
    buffers: dict[int, library.Sought] = {}
    for example in found[: library.risen(scope.id, found, _MAX_EXAMPLES)]:
        key = references.holders.get(example.id) if example.kind == b"reference" else example.id
        if example.kind == b"heap":
            buffers[example.id] = example
        elif key is not None:
            objects.setdefault(key, []).append(example)
    unheld = objects.pop(0, [])
    search = holders.Search(scope.module)
    visited = []
    for value in search.everywhere() if objects or buffers else ():
        visited.append(value)
        for example in objects.pop(id(value), ()):
            holders.report(scope.id, example, search.way_to(value, example.id != id(value)))
        if not objects and not buffers:
            break
    # An extension's object may hold it without telling the collector.
    for value in visited if objects or buffers else ():
        for word in holders.words_in(value) if type(value) is not int else ():
            for example in [buffers.pop(word)] if word in buffers else objects.pop(word, []):
                holders.report(scope.id, example, search.way_to(value, True))
    for example in unheld + [example for examples in objects.values() for example in examples]:
        holders.report(scope.id, example, holders.NOWHERE)


def _flush_output() -> None:
    """A text stream holds the strings that it has not yet written."""
    with contextlib.suppress(AttributeError, OSError, ValueError):
        sys.stdout.flush()


def _run_round(scope: Scope, run: Run) -> str | None:
    plan = _State.round
    with _kept_young():
        library.follow(0, False)  # our hooks go first, so that tracemalloc can take its own away
        if plan.is_traced:
            recycled.start_tracing()
        if plan.has_stacks or plan.number == 2:
            empty_free_lists()
        library.follow(plan.number, plan.has_stacks)
        try:
            failure = run(scope)
            _flush_output()
        finally:
            is_followed = library.follow(0, False)
        if failure is None and not is_followed:
            failure = "it replaced Python's allocator, so its objects could not be counted"
        is_due = plan.number == 2 and monotonic() > _State.next_collection
        _collect(scope, _ALL if is_due or _State.is_frozen else _YOUNG)
        if plan.is_traced and failure is None:
            scope.suspend()
            empty_free_lists()
            recycled.correct_stacks()
    return failure


def _record_failure(scope: Scope, flags: int, reason: str) -> None:
    library.record_round(scope.id, flags, library.encode(reason.strip().partition("\n")[0][:_LONGEST_REASON]) or None)


def refuse(first: Scope, reason: str, is_meant: bool) -> None:
    """For a test that is not going to be repeated."""
    scope = Scope(first.name, is_added=True)
    _record_failure(scope, _DECLINED if is_meant else _FAILED, reason)
    scopes.close(scope)


def _judge_round(scope: Scope, references: References) -> bool:
    """Returns whether the test may still be growing."""
    later = _State.round.later
    # Every count is taken from this one place, with the same objects of our own alive.
    for attempt in "young", "all":
        empty_free_lists()
        risen: Any = None
        risen = library.count(scope.id) + _LARGE
        if attempt == "all" or _State.round.number <= _WARM_UP_ROUNDS or not risen & _MEMORY_HAS_RISEN:
            break
        _collect(scope, _ALL)
    scope.suspend()
    if not later:
        _set_frozen(False)
    references.count(scope.id, later)
    if _State.round.number > _WARM_UP_ROUNDS and not _State.round.has_stacks:
        for plan in later:
            plan.has_stacks &= bool(risen & _PYTHON_HAS_RISEN)
            plan.is_traced &= bool(risen & _RECYCLED_HAVE_RISEN)
    if len(later) == 1 and references.have_risen:
        _set_frozen(False)
        references.note_referrers()
    elif not later:
        recycled.stop_tracing()
        _report_holders(scope, references)
        handles.explain(scope.id, scope.module)
    goes_on = bool(library.record_round(scope.id, _PLACES_PYTHON * _State.round.places_python, None))
    _set_frozen(goes_on and _State.round.number > _WARM_UP_ROUNDS)
    return goes_on


def repeat(first: Scope, run: Run, function: FunctionType | None, values: Iterable[holders.Root]) -> None:
    """`values` are the test's arguments that are the same in each round."""
    plans = [_Round(number) for number in range(2, _WARM_UP_ROUNDS + library.repeat() + 1)]
    # Stacks are costly, and few tests get to a fifth round. But at least two rounds must have them.
    for plan, before in zip(plans, [_State.round, *plans]):
        plan.has_stacks = plan.is_traced = plan.number >= min(5, max(4, len(plans) - 1), len(plans))
        plan.places_python = before.has_stacks
        plan.later = plans[plan.number - 1:]
    references = References(function, [*values, *holders.lasting_values()])
    try:
        _collect(first, _YOUNG)
        for _State.round in plans:
            scope = Scope(first.name, first.module, is_added=True)
            try:
                failure = _run_round(scope, run)
                scope.outcome = Outcome.PASSED if failure is None else Outcome.FAILED
                if failure is not None:
                    _record_failure(scope, _FAILED, failure)
                if failure is not None or not _judge_round(scope, references):
                    return
            finally:
                scopes.close(scope)
    finally:
        _State.round = _Round(0)
        _set_frozen(False)
        recycled.stop_tracing()
        library.last_round()
