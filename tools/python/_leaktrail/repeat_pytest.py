"""Repeats a pytest test by running its whole protocol again, so that every plugin acts as it did the first time.

No plugin is told of the added rounds' results. Wider fixtures must stay up until the last round, so the first run
tears down only the test's own, and its last report is held back until the rest has been done. pytest has no hooks for
any of that, so this stands in front of every hook call.
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from types import FunctionType
from typing import Any, Callable, Iterator

from . import library, rounds
from .scopes import Scope

_RESULT_HOOKS = {
    "pytest_runtest_logstart",
    "pytest_runtest_logreport",
    "pytest_runtest_logfinish",
    "pytest_exception_interact",
    "pytest_warning_recorded",
}


def _finished_fixture(finalizer: Any) -> Any:
    """The fixture that it tears down, if it is one of pytest's own finalizers for that."""
    if type(finalizer) is functools.partial:
        owners = [getattr(finalizer.func, "__self__", None)] * (getattr(finalizer.func, "__name__", "") == "finish")
    elif type(finalizer) is FunctionType and finalizer.__module__ == "_pytest.fixtures":
        owners = [cell.cell_contents for cell in finalizer.__closure__ or ()]
        owners *= "finish" in finalizer.__code__.co_names
    else:
        owners = []
    return next((owner for owner in owners if hasattr(owner, "cached_result")), None)


@contextlib.contextmanager
def _leaving_no_trace(item: Any) -> Iterator[None]:
    """pytest notes each use of a wider fixture, and each warning and piece of output, until the session ends."""
    definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {}).values()
    finalizers = [definition._finalizers for each in definitions for definition in each]
    finalizers += [entry[0] for entry in item.session._setupstate.stack.values()]
    history = item.config.hook.pytest_warning_recorded._call_history
    lists = [item._report_sections, item.user_properties, item.own_markers, history]
    sizes = [len(each) for each in lists + finalizers]
    try:
        yield
    finally:
        for each, size in zip(lists, sizes):
            del each[size:]
        for each, size in zip(finalizers, sizes[len(lists):]):
            for at in reversed(range(size, len(each))):
                fixture = _finished_fixture(each[at])
                earlier = (_finished_fixture(each[before]) for before in reversed(range(size)))
                if fixture is not None and (fixture.scope == "function" or fixture in earlier):
                    del each[at]


def _reason(report: Any) -> str:
    if report.skipped:
        return "it was skipped"
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message if crash else report.longrepr)


class Repeater:
    def __init__(self, config: Any, note_report: Callable[[Any], None]) -> None:
        self._plugins = config.pluginmanager
        self._note_report = note_report
        self._call_hook = self._plugins._inner_hookexec
        self._plugins._inner_hookexec = self._call_or_hold
        self._pid = os.getpid()
        self._globals: dict[str, Any] | None = None  # a doctest's, which it clears
        self._has_run = False  # in this process
        self._failure: str | None = None
        self._is_deferred = False
        self._held: list[tuple[Any, ...]] = []
        self.is_repeating = False

    def _call_or_hold(self, name: str, methods: Any, arguments: Any, *rest: Any) -> Any:
        __tracebackhide__ = True
        if name in _RESULT_HOOKS and self.is_repeating:
            return []
        report = arguments.get("report") if name == "pytest_runtest_logreport" else None
        if self._is_deferred and (name == "pytest_runtest_logfinish" or (report and report.when == "teardown")):
            self._held.append((name, methods, arguments, *rest))
            if report:
                self._note_report(report)
            return []
        result = self._call_hook(name, methods, arguments, *rest)
        if name == "pytest_runtest_makereport" and result is not None:
            self._has_run |= result.when == "call"
            if self._failure is None and (not result.passed or hasattr(result, "wasxfail")):
                self._failure = _reason(result)
        return result

    @contextlib.contextmanager
    def _keeping_fixtures(self, item: Any) -> Iterator[None]:
        state = item.session._setupstate
        tear_down = state.teardown_exact

        def tear_down_test(nextitem: Any) -> None:
            __tracebackhide__ = True
            self._is_deferred |= self._has_run and self._failure is None and os.getpid() == self._pid
            tear_down(item.parent if self._is_deferred else nextitem)

        self._has_run, self._failure = False, None
        state.teardown_exact = tear_down_test
        try:
            yield
        finally:
            del state.teardown_exact

    @contextlib.contextmanager
    def first_round(self, item: Any, scope: Scope) -> Iterator[None]:
        library.first_round(scope.id)
        self._globals = dict(item.dtest.globs) if hasattr(item, "dtest") else None
        with self._keeping_fixtures(item):
            yield

    def _run_again(self, item: Any, nextitem: Any) -> str | None:
        if self._globals is not None:
            item.dtest.globs = dict(self._globals)
        # Each run of a method has its own instance.
        if getattr(item, "cls", None) is not None:
            item._obj = None
            vars(item).pop("_instance", None)
        with _leaving_no_trace(item), self._keeping_fixtures(item):
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=nextitem)
        for name in "last_type", "last_value", "last_traceback", "last_exc":
            vars(sys).pop(name, None)
        return self._failure

    def repeat(self, item: Any, nextitem: Any, first: Scope, prepare: Callable[[Scope], Any]) -> None:
        def run(scope: Scope) -> str | None:
            prepare(scope)
            return self._run_again(item, nextitem)

        once = item.get_closest_marker("leaktrail_once")
        if once is not None:
            rounds.refuse(first, str(once.kwargs.get("reason") or "".join(map(str, once.args))), is_meant=True)
        elif not self._has_run:
            rounds.refuse(first, "a plugin runs it in another process", is_meant=False)
        elif self._failure is not None:
            rounds.refuse(first, "it is expected to fail, or passed only when a plugin ran it again", is_meant=True)
        else:
            function = rounds.function_of(getattr(item, "function", None))
            parameters = getattr(getattr(item, "callspec", None), "params", {})
            classes = [(item.cls.__name__, item.cls)] if getattr(item, "cls", None) else []
            self.is_repeating = True
            try:
                rounds.repeat(first, run, function, [*parameters.items(), *classes])
            finally:
                self.is_repeating = False

    def _tear_down_rest(self, item: Any, nextitem: Any) -> None:
        runner = sys.modules["_pytest.runner"]
        state = item.session._setupstate
        if nextitem is not None and list(state.stack) == nextitem.listchain()[: len(state.stack)]:
            return
        capture = self._plugins.get_plugin("capturemanager")
        sections = len(item._report_sections)
        with capture.item_capture("teardown", item) if capture else contextlib.nullcontext():
            interruptions = runner.Exit, KeyboardInterrupt
            call = runner.CallInfo.from_call(lambda: state.teardown_exact(nextitem), "teardown", interruptions)
        for name, _, arguments, *_ in self._held:
            if name == "pytest_runtest_logreport" and call.excinfo and arguments["report"].passed:
                arguments["report"] = item.ihook.pytest_runtest_makereport(item=item, call=call)
            elif name == "pytest_runtest_logreport":
                added = item._report_sections[sections:]
                arguments["report"].sections += [(f"Captured {key} {when}", text) for when, key, text in added]

    def finish(self, item: Any, nextitem: Any) -> None:
        """Does the rest of the test's teardown, and lets its last reports go."""
        try:
            if self._is_deferred:
                self._tear_down_rest(item, None if item.session.shouldfail or item.session.shouldstop else nextitem)
        finally:
            held, self._held, self._is_deferred = self._held, [], False
            for call in held:
                self._call_hook(*call)
