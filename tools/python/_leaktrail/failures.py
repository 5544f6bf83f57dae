"""For `pytest --leaktrail`: turns a test's findings into its failure, before any other plugin has seen it pass.

A test is judged after its teardown, and sometimes only after a wider fixture's. So the report that says it passed
is held back, with all that follow it. pytest has no hook for that, and running the protocol ourselves would shut out
the plugins that rerun tests. So this stands where pluggy's own tracing does, in front of every hook call.
"""

from __future__ import annotations

import contextlib
import os
from typing import Any, Generator, Sequence

import pytest  # type: ignore[import]
from _pytest._code import code  # type: ignore[import]

from . import for_pytest, library, scopes, so_far
from .for_pytest import around

_HELD_HOOKS = ("pytest_runtest_logreport", "pytest_runtest_logfinish")


class _Test:
    def __init__(self, item: Any, index: int | None) -> None:
        self.item = item
        self.index = index  # by which an xdist worker knows it
        self.report: Any = None  # the one that gives its outcome, while that is held
        self.calls: list[tuple[Any, ...]] = []
        self.fixtures: Sequence[scopes.Scope] = []  # those that were active at its end
        self.answer: dict[str, Any] = {}

    def is_due(self) -> bool:
        if self.answer.get("awaits_fixture"):
            return all(fixture.has_ended for fixture in self.fixtures)
        return not self.answer.get("awaits_tests")


def _gives_outcome(report: Any) -> bool:
    """A failed test's handles are still in the frames that pytest keeps, so only the end of the run can judge them."""
    if type(report) is not pytest.TestReport or report.when == "teardown":
        return False  # a subtest's is of another class
    return bool(not hasattr(report, "wasxfail") if report.skipped else report.passed and report.when == "call")


def _fail(report: Any, answer: dict[str, Any]) -> None:
    findings = answer["findings"]
    path, line, _ = report.location
    if findings[0]["file"]:
        path, line = findings[0]["file"], findings[0]["line"] - 1
    message = "leaktrail: " + ", ".join(finding["summary"] for finding in findings)
    report.outcome = "failed"
    report.longrepr = code.ReprExceptionInfo(
        reprtraceback=code.ReprTracebackNative([f"leaktrail, at the end of this test:\n{answer['text']}"]),
        reprcrash=code.ReprFileLocation(path, (line or 0) + 1, message),
    )
    report.leaktrail_receipts = [finding["receipt"] for finding in findings]
    vars(report).pop("wasxfail", None)


class _Failures:
    def __init__(self, config: Any, command: so_far.Command) -> None:
        self._plugins = config.pluginmanager
        self._scopes: for_pytest.Plugin = self._plugins.get_plugin("leaktrail-scopes")
        self._command = command
        self._worker: Any = None
        self._running: _Test | None = None
        self._waiting: list[_Test] = []
        self._call_hook = self._plugins._inner_hookexec
        self._plugins._inner_hookexec = self._call_or_hold

    def _call_or_hold(self, name: str, methods: Any, arguments: Any, *rest: Any) -> Any:
        __tracebackhide__ = True
        test = self._running
        if test is None or name not in _HELD_HOOKS:
            return self._call_hook(name, methods, arguments, *rest)
        report = arguments.get("report")
        if test.report is None and _gives_outcome(report) and report.nodeid == test.item.nodeid:
            test.report = report
        elif report is not None and (report.when != "teardown" or not report.passed):
            self._release(test)  # its teardown has failed, or it is being run again
        if test.report is None:
            return self._call_hook(name, methods, arguments, *rest)
        if report is not None:
            self._scopes.pytest_runtest_logreport(report)
        test.calls.append((name, methods, arguments, *rest))
        return []

    def _release(self, test: _Test, is_late: bool = False) -> None:
        calls, test.calls, test.report = test.calls, [], None
        if self._worker is not None:
            index, self._worker.item_index = self._worker.item_index, test.index
        elif is_late and (terminal := self._plugins.get_plugin("terminalreporter")):
            terminal.pytest_runtest_logstart(nodeid=test.item.nodeid, location=test.item.location)
        try:
            for call in calls:
                self._call_hook(*call)
        finally:
            if self._worker is not None:
                self._worker.item_index = index

    def _settle(self, due: Sequence[_Test], latest: _Test | None) -> None:
        """Without a `latest` test, there will be no other chance."""
        for test, answer in zip(due, self._command.ask([test.item.nodeid for test in due])):
            test.answer = answer
            if answer.get("findings"):
                _fail(test.report, answer)
            elif latest is not None and not test.is_due():
                continue
            self._release(test, is_late=test is not latest or test is not due[0])
        self._waiting = [test for test in self._waiting if test.report is not None]

    @around
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        """Registered after the plugin for scopes, and so outside it."""
        if self._scopes.is_repeating:
            yield
            return
        test = self._running = _Test(item, None if self._worker is None else self._worker.item_index)
        incidents = library.incidents()
        yield
        self._running = None
        if test.report is not None and (self._scopes.last_test_held_handles or library.incidents() != incidents):
            test.fixtures = for_pytest.active_fixtures()
            self._waiting.append(test)
        else:
            self._release(test)
        if self._waiting and self._command.is_affordable():
            if due := [other for other in self._waiting if other.is_due()]:
                self._settle(due, test)

    @around
    def pytest_runtestloop(self) -> Generator[None, Any, None]:
        plugins = self._plugins.get_plugins()
        self._worker = next((plugin for plugin in plugins if type(plugin).__name__ == "WorkerInteractor"), None)
        yield
        if self._waiting:
            self._settle(self._waiting, None)


class _Receipts:
    """Tells `leaktrail run` what pytest has shown, once it has: a crash before the summary shows nothing."""

    def __init__(self) -> None:
        self._path = f"{os.environ['LEAKTRAIL_DIR']}/.shown-{os.environ['LEAKTRAIL_RUN']}-{os.getppid()}"
        self._lines: list[str] = []

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            self._lines += getattr(report, "leaktrail_receipts", [])

    @around
    def pytest_terminal_summary(self) -> Generator[None, Any, None]:
        yield
        if self._lines:
            with contextlib.suppress(OSError), open(self._path, "w") as file:  # else it shows them again
                file.writelines(f"{line}\n" for line in self._lines)


def install(config: Any, command: str, options: Sequence[str], directory: str) -> None:
    """What the package pytest_leaktrail calls. Its versions may differ from ours, so this stays as it is."""
    config.pluginmanager.register(_Failures(config, so_far.Command(command, options, directory)), "leaktrail-failures")
    if not hasattr(config, "workerinput") and "LEAKTRAIL_RUN" in os.environ:
        config.pluginmanager.register(_Receipts(), "leaktrail-receipts")
