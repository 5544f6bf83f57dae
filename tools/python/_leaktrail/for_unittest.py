"""Makes each unittest test a scope, and each class and module around tests another, under any runner."""

from __future__ import annotations

import atexit
import functools
import sys
import weakref
from _thread import _local, get_ident  # type: ignore[attr-defined]
from types import ModuleType
from typing import Any, Callable

from . import concurrency, library, rounds, scopes
from .scopes import Outcome, Scope

__unittest = True  # keeps these frames out of failure reports

_FIRST_THREAD = get_ident()
_OUTCOME_LISTS = (
    ("failures", Outcome.FAILED),
    ("errors", Outcome.FAILED),
    ("unexpectedSuccesses", Outcome.FAILED),
    ("expectedFailures", Outcome.XFAILED),
    ("skipped", Outcome.SKIPPED),
)


class _State(_local):  # type: ignore[misc]
    """Some runners give each thread a suite of its own."""

    has_run_a_test = False

    def __init__(self) -> None:
        self.in_test = False
        self.suite_depth = 0
        self.class_scope: Scope | None = None
        self.module_scope: Scope | None = None
        self.next_module: str | None = None
        self.finished: list[Scope] = []
        self.last_test: Callable[[], Any] = lambda: None
        _all_finished.append(self.finished)


# Scopes whose code has returned. They end once the runner has had its chance to drop their objects.
_all_finished: list[list[Scope]] = []
_state = _State()


def _end(finished: list[Scope]) -> None:
    ending = finished[:]
    finished.clear()
    scopes.end(ending)


def _end_all() -> None:
    for finished in _all_finished:
        _end(finished)
    if _State.has_run_a_test:
        library.tests_are_over()


def _sizes(result: Any) -> list[int]:
    lists = (getattr(result, name, None) for name, _ in _OUTCOME_LISTS)
    return [len(entries) if isinstance(entries, list) else 0 for entries in lists]


def _outcome(before: list[int], after: list[int]) -> Outcome:
    grown = (outcome for (_, outcome), old, new in zip(_OUTCOME_LISTS, before, after) if new > old)
    return next(grown, Outcome.PASSED)


def _name(test: Any) -> str:
    try:
        return str(test.id())
    except Exception:
        return f"{type(test).__module__}.{type(test).__qualname__}"


def _wrap(owner: type, name: str, wrapper: Callable[..., Any]) -> None:
    """Suites that a test runs are part of that test, so there the original is called directly."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def method(self: Any, *arguments: Any, **keywords: Any) -> Any:
        if _state.in_test or scopes.pytest_is_running:
            return original(self, *arguments, **keywords)
        return wrapper(original, self, *arguments, **keywords)

    setattr(owner, name, method)


def _copy_of(test: Any) -> Any:
    """A test case as it is before it has run, since it keeps what its set-up and its test give it."""
    twin = object.__new__(type(test))
    for name, value in vars(test).items():
        vars(twin)[name] = value.copy() if type(value) in (list, dict, set) else value
    return twin


def _repeat(original: Any, fresh: Any, first: Scope, is_buffered: bool) -> None:
    def run(_: Scope) -> str | None:
        result = sys.modules["unittest.result"].TestResult()
        result.buffer = is_buffered
        concurrency.body_begins(None)
        original(_copy_of(fresh), result)
        problems = [text.strip().splitlines()[-1] for _, text in result.failures + result.errors]
        return problems[0] if problems else "it was skipped" if result.skipped else None

    method = getattr(fresh, getattr(fresh, "_testMethodName", ""), None)
    if getattr(method, "leaktrail_once", False) or getattr(fresh, "leaktrail_once", False):
        rounds.refuse(first, "", is_meant=True)
    else:
        rounds.repeat(first, run, rounds.function_of(method), [(type(fresh).__name__, type(fresh))])


def _run_test(original: Any, test: Any, *arguments: Any, **keywords: Any) -> Any:
    _end(_state.finished)
    result = arguments[0] if arguments else keywords.get("result")
    before = _sizes(result)
    # Python's objects are counted for the whole process, so only one thread can repeat its tests.
    fresh = _copy_of(test) if library.repeat() and get_ident() == _FIRST_THREAD else None
    scope = Scope(_name(test), type(test).__module__)
    _state.in_test = _State.has_run_a_test = True
    try:
        try:
            if fresh is not None:
                library.first_round(scope.id)
            concurrency.body_begins(None)
            returned = original(test, *arguments, **keywords)
            scope.outcome = _outcome(before, _sizes(returned if result is None else result))
        finally:
            scope.suspend()
            _state.finished.append(scope)
            _state.last_test = weakref.ref(test)
        if fresh is not None and scope.outcome == Outcome.PASSED:
            _repeat(original, fresh, scope, getattr(result, "buffer", False) is True)
        return returned
    finally:
        _state.in_test = False


def _mark_end_of_body(test_case: Any) -> None:
    """An asyncio test's loop cancels whatever is left after the clean-ups."""
    original = test_case.doCleanups

    @functools.wraps(original)
    def clean_up(self: Any) -> Any:
        try:
            return original(self)
        finally:
            concurrency.body_ends()

    test_case.doCleanups = clean_up


def _has_wanted(test: Any) -> bool:
    if isinstance(test, sys.modules["unittest.suite"].BaseTestSuite):
        return any(map(_has_wanted, test))
    return bool(library.encode(_name(test)) == scopes.ONLY_TEST)


def _run_suite(original: Any, suite: Any, *arguments: Any, **keywords: Any) -> Any:
    if scopes.ONLY_TEST and _has_wanted(suite):
        suite._tests = list(filter(_has_wanted, suite))
    _state.suite_depth += 1
    try:
        return original(suite, *arguments, **keywords)
    finally:
        _state.suite_depth -= 1
        if not _state.suite_depth:
            _end(_state.finished)


def _set_up(scope: Scope, original: Any, *arguments: Any) -> None:
    try:
        original(*arguments)
    finally:
        scope.suspend()


def _tear_down(scope: Scope | None, original: Any, *arguments: Any) -> None:
    if scope is None:
        original(*arguments)
        return
    scope.begin_teardown()
    try:
        original(*arguments)
    finally:
        scopes.end([scope])


def _previous_class(result: Any) -> Any:
    return getattr(result, "_previousTestClass", None)


def _tear_down_class(original: Any, suite: Any, test: Any, result: Any) -> None:
    """The suite calls this before every test, and with None after the last, which it then still refers to."""
    if test is not None or _state.last_test() is None:
        _end(_state.finished)
    if test.__class__ is _previous_class(result):
        original(suite, test, result)
        return
    scope, _state.class_scope = _state.class_scope, None
    _tear_down(scope, original, suite, test, result)


def _set_up_class(original: Any, suite: Any, test: Any, result: Any) -> None:
    owner = test.__class__
    if owner is _previous_class(result):
        original(suite, test, result)
        return
    _state.class_scope = Scope(f"{owner.__module__}.{owner.__qualname__} [class fixture]", owner.__module__, True)
    _set_up(_state.class_scope, original, suite, test, result)


def _tear_down_module(original: Any, suite: Any, result: Any) -> None:
    scope, _state.module_scope = _state.module_scope, None
    _tear_down(scope, original, suite, result)
    # The original _handleModuleFixture calls this, and then goes on to set up the next module.
    if _state.next_module is not None:
        _state.module_scope = Scope(f"{_state.next_module} [module fixture]", _state.next_module, True)


def _set_up_module(original: Any, suite: Any, test: Any, result: Any) -> None:
    previous = _previous_class(result)
    if previous is not None and previous.__module__ == test.__class__.__module__:
        original(suite, test, result)
        return
    _state.next_module = test.__class__.__module__
    try:
        original(suite, test, result)
    finally:
        _state.next_module = None
        if _state.module_scope is not None:
            _state.module_scope.suspend()


def install(suite_module: ModuleType) -> None:
    test_case = sys.modules["unittest.case"].TestCase
    # An asyncio test's loop closes after TestCase.run. Some runners call only that, however.
    _wrap(test_case, "__call__", _run_test)
    _wrap(test_case, "run", _run_test)
    _mark_end_of_body(test_case)
    _wrap(suite_module.BaseTestSuite, "run", _run_suite)
    _wrap(suite_module.TestSuite, "run", _run_suite)
    _wrap(suite_module.TestSuite, "_tearDownPreviousClass", _tear_down_class)
    _wrap(suite_module.TestSuite, "_handleClassSetUp", _set_up_class)
    _wrap(suite_module.TestSuite, "_handleModuleTearDown", _tear_down_module)
    _wrap(suite_module.TestSuite, "_handleModuleFixture", _set_up_module)
    atexit.register(_end_all)
