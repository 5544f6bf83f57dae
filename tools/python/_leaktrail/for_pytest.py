"""A pytest plugin that registers itself. Each test is a scope, and so is each fixture wider than a test."""

from __future__ import annotations

import contextlib
import functools
import os
import pathlib
import sys
from os import getpid  # bound now, since tests replace it with a mock
from types import ModuleType
from typing import Any, Callable, Generator, Iterator, TypeVar

import pluggy  # type: ignore[import]

from . import concurrency, holders, library, rounds, scopes
from .repeat_pytest import Repeater
from .scopes import Outcome, Scope

_Hook = TypeVar("_Hook")
around: Callable[[_Hook], _Hook] = pluggy.HookimplMarker("pytest")(hookwrapper=True, tryfirst=True)
_innermost: Callable[[_Hook], _Hook] = pluggy.HookimplMarker("pytest")(hookwrapper=True, trylast=True)
_last: Callable[[_Hook], _Hook] = pluggy.HookimplMarker("pytest")(trylast=True)

_MARKER = "leaktrail_allow"
_MARKERS = {
    _MARKER: "(*kinds, reason=None): the test is known to leak",
    "leaktrail_limit": "(limits): fail the test if it holds more at once, as in 'heap=200M,fd=64'",
    "leaktrail_once": "(reason=None): --repeat is not to run the test again",
}
_PLAIN_VALUES = (type(None), bool, int, float, str, bytes, pathlib.PosixPath)
_RUNNER_MODULES = ("_pytest.", "xdist.", "pytest_asyncio.")

_fixtures: dict[Any, Scope] = {}  # by definition, from set-up to teardown
_torn_down: list[Scope] = []  # pytest holds on to their values until the test's protocol is over


def _end_with_fixtures(*tests: Scope) -> None:
    # The frames of a failed test, which pytest keeps for a while, refer to its fixtures' values too.
    for fixture in _torn_down:
        if getattr(sys, "last_traceback", None) and fixture.holds_handles():
            fixture.outcome = Outcome.FAILED
    ending = [*tests, *_torn_down]
    _torn_down.clear()
    scopes.end(ending)


def active_fixtures() -> list[Scope]:
    return list(_fixtures.values())


def _finalizers(fixturedef: Any) -> int | None:
    finalizers = getattr(fixturedef, "_finalizers", None)
    return None if finalizers is None else len(finalizers)


def _can_release(fixturedef: Any, finalizers_before: int | None) -> bool:
    """Whether its teardown runs any code, or drops a value that may own something."""
    value, _, error = fixturedef.cached_result or (None, None, True)
    if error or finalizers_before is None or _finalizers(fixturedef) != finalizers_before:
        return True
    if str(getattr(fixturedef.func, "__module__", "")).startswith(_RUNNER_MODULES):
        return False
    return "request" in fixturedef.argnames or type(value) not in _PLAIN_VALUES


def _apply_markers(scope: Scope, node: Any) -> str | None:
    """Returns what is wrong with them, if anything."""
    kinds: list[Any] = []
    for marker in node.iter_markers(_MARKER):
        if set(marker.kwargs) - {"reason"}:
            return f"{_MARKER} takes kinds and reason=, as in {_MARKER}('fd', reason='the cache')"
        kinds += marker.args or ["*"]
    if kinds and not (all(isinstance(kind, str) and kind for kind in kinds) and scope.allow(",".join(kinds))):
        return f"{_MARKER} takes the kinds that `leaktrail --version` lists, not {kinds}. Give a reason with reason=."
    return None


def _apply_limits(scope: Scope, node: Any) -> str | None:
    """Returns what is wrong with them, if anything. The nearest marker has the last word on a kind."""
    limits: list[Any] = []
    for marker in node.iter_markers("leaktrail_limit"):
        limits[:0] = [*marker.args, *(f"{kind}={value}" for kind, value in marker.kwargs.items())] or [""]
    if limits and not (all(isinstance(limit, str) and limit for limit in limits) and scope.limit(",".join(limits))):
        return f"leaktrail_limit takes limits as in leaktrail_limit('heap=200M,fd=64') or (fd=64), not {limits}"
    return None


def _module_of(node: Any) -> str | None:
    parent = node.getparent(sys.modules["pytest"].Module)
    return getattr(getattr(parent, "_obj", None), "__name__", None)


class Plugin:
    def __init__(self) -> None:
        self._test: Scope | None = None
        self._item: Any = None
        self._pid = 0  # of the process that has begun the test
        self._bad_marker: str | None = None
        self._has_run_a_test = False
        self._repeater: Repeater | None = None
        self.last_test_held_handles = False
        holders.lasting_values = self._lasting_values

    @property
    def is_repeating(self) -> bool:
        return self._repeater is not None and self._repeater.is_repeating

    def _lasting_values(self) -> Iterator[holders.Root]:
        for definition in list(_fixtures):
            if definition.cached_result:
                yield f"fixture {definition.argname}", definition.cached_result[0]
        for name, value in getattr(getattr(self._item, "callspec", None), "params", {}).items():
            yield f"parameter {name}", value

    def _prepare(self, scope: Scope) -> None:
        self._bad_marker = _apply_markers(scope, self._item) or _apply_limits(scope, self._item)

    @around
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> Generator[None, Any, None]:
        if self.is_repeating:
            yield
            return
        if self._repeater is None and library.repeat():
            if not hasattr(sys.modules["pytest"], "version_tuple"):
                scopes.adapter_failed("--repeat needs pytest 7 or later")
            else:
                self._repeater = Repeater(item.config, self.pytest_runtest_logreport)
        test = self._test = Scope(item.nodeid, _module_of(item))
        scopes.pytest_is_running = self._has_run_a_test = True
        self._item = item
        self._pid = getpid()
        try:
            self._prepare(test)
            with self._repeater.first_round(item, test) if self._repeater else contextlib.nullcontext():
                outcome = yield
        finally:
            _apply_markers(test, item)  # a fixture may have added one
            self._test = None
            scopes.pytest_is_running = False
            _end_with_fixtures(test)
            self.last_test_held_handles = test.was_outlived
        if self._repeater is not None:
            self._repeat(self._repeater, nextitem, test if outcome.excinfo is None else None)
        self._item = None

    def _repeat(self, repeater: Repeater, nextitem: Any, test: Scope | None) -> None:
        scopes.pytest_is_running = True
        try:
            if test is not None and test.outcome == Outcome.PASSED:
                repeater.repeat(self._item, nextitem, test, self._prepare)
        finally:
            scopes.pytest_is_running = False
            repeater.finish(self._item, nextitem)
            _end_with_fixtures()

    @_last
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if scopes.ONLY_TEST:
            items[:] = [item for item in items if library.encode(item.nodeid) == scopes.ONLY_TEST] or items

    def begin_again_if_forked(self, item: Any) -> bool:
        """pytest-forked runs the test in a child, which has no scope from its parent, and ends by os._exit()."""
        if self._test is None or self._pid == getpid():
            return False
        leave = os._exit
        pid = self._pid = getpid()
        test = self._test = Scope(item.nodeid, _module_of(item))
        self._prepare(test)

        def judge_and_leave(status: int) -> None:
            try:
                if getpid() == pid:
                    _apply_markers(test, item)
                    _end_with_fixtures(test)
                    library.finish(status)
            finally:
                leave(status)

        setattr(os, "_exit", judge_and_leave)
        return True

    def pytest_runtest_setup(self) -> None:
        if self._bad_marker:
            sys.modules["pytest"].fail(self._bad_marker, pytrace=False)

    @_innermost
    def pytest_runtest_call(self, item: Any) -> Generator[None, Any, None]:
        function = rounds.function_of(getattr(item, "function", None))
        concurrency.body_begins(function.__code__ if function else None)
        rounds.body_begins()
        yield
        concurrency.body_ends()

    def pytest_runtest_logreport(self, report: Any) -> None:
        if self._test is None or self._test.outcome == Outcome.FAILED:
            return
        if report.failed:
            self._test.outcome = Outcome.FAILED
        elif report.skipped:
            self._test.outcome = Outcome.XFAILED if hasattr(report, "wasxfail") else Outcome.SKIPPED
        elif report.when == "call":
            self._test.outcome = Outcome.PASSED

    @around
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Generator[None, Any, None]:
        if fixturedef.scope == "function":
            yield
            return
        # A parametrized fixture is torn down just before its next set-up. The test is no part of that.
        _end_with_fixtures()
        owner = request.node.nodeid
        name = f"{owner}{'::' if owner else ''}{fixturedef.argname} [{fixturedef.scope} fixture]"
        scope = _fixtures[fixturedef] = Scope(name, getattr(fixturedef.func, "__module__", None), is_fixture=True)
        finalizers = _finalizers(fixturedef)
        try:
            _apply_markers(scope, request.node)
            yield
        finally:
            scope.suspend()
        # While a fixture is open, no test's leak is certain. Nearly every suite has tmp_path_factory open.
        if not _can_release(fixturedef, finalizers) and not scope.holds_handles():
            scopes.end([_fixtures.pop(fixturedef)])

    @around
    def pytest_sessionfinish(self, session: Any) -> Generator[None, Any, None]:
        library.tests_are_over()
        try:
            yield
        finally:
            _end_with_fixtures()
            # In a process without a scope, what the imports hold to the end would be leaks.
            if not self._has_run_a_test and hasattr(session.config, "workerinput"):
                scopes.end([Scope("idle xdist worker [session fixture]", is_fixture=True)])

    @_last
    def pytest_configure(self, config: Any) -> None:
        for name, text in _MARKERS.items():
            if not any(line.startswith(f"{name}(") for line in config.getini("markers")):
                config.addinivalue_line("markers", name + text)
        if "pytest_forked" in sys.modules:
            config.pluginmanager.register(_Forked(self))
        _wrap_fixture_teardown()


class _Forked:
    def __init__(self, plugin: Plugin) -> None:
        self._plugin = plugin
        self._in_child = False

    @around
    def pytest_runtest_setup(self, item: Any) -> Generator[None, Any, None]:
        self._in_child |= self._plugin.begin_again_if_forked(item)
        yield

    @around
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        """Only the parent logs the reports."""
        outcome = yield
        if self._in_child and outcome.excinfo is None:
            self._plugin.pytest_runtest_logreport(outcome.get_result())


@functools.lru_cache(maxsize=None)
def _wrap_fixture_teardown() -> None:
    """pytest has a hook after a fixture's teardown, and none before it."""
    from _pytest.fixtures import FixtureDef

    finish = FixtureDef.finish

    @functools.wraps(finish)
    def finish_in_scope(self: Any, *arguments: Any, **keywords: Any) -> None:
        __tracebackhide__ = True
        scope = _fixtures.pop(self, None)
        if scope is None:
            try:
                finish(self, *arguments, **keywords)
            finally:
                concurrency.settle()
            return
        scope.begin_teardown()
        try:
            finish(self, *arguments, **keywords)
        finally:
            scope.suspend()
            _torn_down.append(scope)

    setattr(FixtureDef, "finish", finish_in_scope)


def install(config_module: ModuleType) -> None:
    manager = config_module.PytestPluginManager
    initialize = manager.__init__

    @functools.wraps(initialize)
    def initialize_with_plugin(self: Any, *arguments: Any, **keywords: Any) -> None:
        initialize(self, *arguments, **keywords)
        # A session that a test runs in its own process is part of that test.
        if not scopes.pytest_is_running:
            self.register(Plugin(), "leaktrail-scopes")

    manager.__init__ = initialize_with_plugin
