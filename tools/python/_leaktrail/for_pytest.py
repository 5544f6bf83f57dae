"""A pytest plugin that registers itself. Each test is a scope, and so is each fixture wider than a test."""

from __future__ import annotations

import functools
import sys
from types import ModuleType
from typing import Any, Callable, Generator, TypeVar

import pluggy  # type: ignore[import]

from . import scopes
from .scopes import Outcome, Scope

_Hook = TypeVar("_Hook")
_around: Callable[[_Hook], _Hook] = pluggy.HookimplMarker("pytest")(hookwrapper=True, tryfirst=True)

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


class Plugin:
    def __init__(self) -> None:
        self._test: Scope | None = None

    @_around
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        test = self._test = Scope(item.nodeid)
        scopes.pytest_is_running = True
        try:
            yield
        finally:
            self._test = None
            scopes.pytest_is_running = False
            _end_with_fixtures(test)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if self._test is None or self._test.outcome == Outcome.FAILED:
            return
        if report.failed:
            self._test.outcome = Outcome.FAILED
        elif report.skipped:
            self._test.outcome = Outcome.XFAILED if hasattr(report, "wasxfail") else Outcome.SKIPPED
        elif report.when == "call":
            self._test.outcome = Outcome.PASSED

    @_around
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Generator[None, Any, None]:
        if fixturedef.scope == "function":
            yield
            return
        # A parametrized fixture is torn down just before its next set-up. The test is no part of that.
        _end_with_fixtures()
        owner = request.node.nodeid
        name = f"{owner}{'::' if owner else ''}{fixturedef.argname} [{fixturedef.scope} fixture]"
        scope = _fixtures[fixturedef] = Scope(name, is_fixture=True)
        try:
            yield
        finally:
            scope.suspend()

    @_around
    def pytest_sessionfinish(self) -> Generator[None, Any, None]:
        try:
            yield
        finally:
            _end_with_fixtures()

    def pytest_configure(self) -> None:
        _wrap_fixture_teardown()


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
            finish(self, *arguments, **keywords)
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
