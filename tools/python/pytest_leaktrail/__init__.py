"""`pytest --leaktrail` starts pytest again under `leaktrail run`, and shows leaks as the failures of their tests.

This package has the options and the launch. The rest is in the adapter that the library loads, so that it always
matches the command, whichever version of this package a virtual environment has.
"""

from __future__ import annotations

import importlib
import json
import os
import shlex
import sys
from typing import Any, Generator, TypeVar

import pluggy  # type: ignore[import]
import pytest  # type: ignore[import]

from . import launch

_Hook = TypeVar("_Hook")
_GATE = "leaktrail-gate"
# These run no test, so leaktrail would take the whole process for one.
_LISTINGS = "help version collectonly markers showfixtures show_fixtures_per_test cacheshow".split()
_VALUE_OPTIONS = {
    "--leaktrail-baseline": ("FILE", "store", "Fail only on leaks that are new or have grown since FILE"),
    "--leaktrail-suppressions": ("FILE", "append", "Hide the findings that match a line of FILE"),
    "--leaktrail-dir": ("DIR", "store", "Keep the dumps in DIR, as for `leaktrail baseline DIR`"),
    "--leaktrail-repeat": ("N", "store", "Find growth, by running each test up to N more times after a warm-up"),
    "--leaktrail-args": ("OPTIONS", "append", "More options for `leaktrail run`, as in --leaktrail-args=--kinds=fd"),
    "--leaktrail-command": ("PATH", "store", "The leaktrail command. Default: LEAKTRAIL_COMMAND, or the one in PATH"),
}


def _marked(**options: Any) -> Any:
    return pluggy.HookimplMarker("pytest")(**options)


def _first(hook: _Hook) -> _Hook:
    _marked(tryfirst=True)(hook)
    return hook


def _outermost(hook: _Hook) -> _Hook:
    _marked(tryfirst=True, hookwrapper=True)(hook)
    return hook


def pytest_addoption(parser: Any) -> None:
    group = parser.getgroup("leaktrail", "leak checking with leaktrail")
    group.addoption("--leaktrail", action="store_true", help="Fail the tests that leak handles, and judge the run")
    for name, (metavar, action, text) in _VALUE_OPTIONS.items():
        group.addoption(name, metavar=metavar, action=action, help=text)
    parser.addini("leaktrail_baseline", "The default for --leaktrail-baseline, relative to this file")
    parser.addini("leaktrail_suppressions", "Suppression files for --leaktrail, relative to this file", type="paths")
    parser.addini("leaktrail_args", "Options for `leaktrail run`, under --leaktrail", type="args")


def _run_options(config: Any, given: Any) -> list[str]:
    baseline = given.leaktrail_baseline
    if baseline is None and config.getini("leaktrail_baseline"):
        folder = config.inipath.parent if config.inipath else config.invocation_params.dir
        baseline = folder / config.getini("leaktrail_baseline")
    options = [] if baseline is None else [f"--baseline={baseline}"]
    for path in *config.getini("leaktrail_suppressions"), *(given.leaktrail_suppressions or []):
        options.append(f"--suppressions={path}")
    if given.leaktrail_dir is not None:
        options.append(f"--output={given.leaktrail_dir}")
    options += config.getini("leaktrail_args")
    if given.leaktrail_repeat is not None:
        options.append(f"--repeat={given.leaktrail_repeat}")
    for words in given.leaktrail_args or []:
        try:
            options += shlex.split(words)
        except ValueError as error:
            raise pytest.UsageError(f"--leaktrail-args={words}: {error}. Write them as for a shell.") from None
    return options


class _Gate:
    """Registered once this process is under the run that the plugin started."""

    def __init__(self, run: dict[str, Any]) -> None:
        self.run = run

    @_marked(optionalhook=True)  # type: ignore[misc]
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["leaktrail"] = self.run

    def pytest_report_header(self) -> str:
        return f"leaktrail: {shlex.join([self.run['command'], 'run', *self.run['options']])}"


def _needs_launch(config: Any, given: Any) -> bool:
    # It is taken out of the environment, so a pytest that a test starts is a run of its own.
    if ticket := os.environ.pop(launch.TICKET, None):
        config.pluginmanager.register(_Gate(json.loads(ticket)), _GATE)
    if not given.leaktrail or config.pluginmanager.has_plugin(_GATE):
        return False
    if any(getattr(given, name, None) for name in _LISTINGS):
        return False
    # `leaktrail run --baseline FILE -- pytest` keeps working when addopts has --leaktrail.
    return not launch.is_judged_already()


def _run_for(config: Any, given: Any) -> dict[str, Any]:
    return {
        "command": launch.find_command(given.leaktrail_command),
        "options": _run_options(config, given),
        "directory": str(config.invocation_params.dir),
    }


def _joined(arguments: list[str]) -> list[str]:
    """pytest chooses its root before it knows these options, and takes a value that stands alone for a test's path.

    A baseline in another folder would so change the name of every test.
    """
    joined: list[str] = []
    for argument in arguments:
        if joined and joined[-1] in _VALUE_OPTIONS and "--" not in joined:
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined


@_outermost
def pytest_load_initial_conftests(early_config: Any) -> Generator[None, Any, None]:
    """This comes before any conftest.py is imported, and before output is captured."""
    given = early_config.known_args_namespace
    if launch.pytest_is_the_program(early_config) and _needs_launch(early_config, given):
        arguments = [sys.executable, *_joined(sys.orig_argv[1:])]
        if len(arguments) < len(sys.orig_argv):
            launch.replace_process(arguments, None)  # to read the right configuration file
        launch.replace_process(arguments, _run_for(early_config, given))
    yield


@_first
def pytest_cmdline_main(config: Any) -> int | None:
    if hasattr(config, "workerinput"):
        if "leaktrail" in config.workerinput:
            config.pluginmanager.register(_Gate(config.workerinput["leaktrail"]), _GATE)
        return None
    if not _needs_launch(config, config.option):
        return None
    if any(not isinstance(plugin, str) for plugin in config.invocation_params.plugins or []):
        raise pytest.UsageError(
            "--leaktrail runs the tests in another process, which cannot have the plugin objects given to "
            "pytest.main(). Name them with -p, or run this program under `leaktrail run`."
        )
    if capture := config.pluginmanager.get_plugin("capturemanager"):
        capture.stop_global_capturing()
    arguments = [f"-p{name}" for name in config.invocation_params.plugins or []]
    arguments += map(os.fspath, config.invocation_params.args)
    return launch.run_in_child(_joined(arguments), _run_for(config, config.option))


def pytest_configure(config: Any) -> None:
    config.addinivalue_line(
        "markers", "leaktrail_allow(*kinds, reason=None): the test is known to leak these kinds, or any by default"
    )
    config.addinivalue_line("markers", "leaktrail_limit(limits): fail the test if it holds more at once, as in 'fd=64'")
    config.addinivalue_line("markers", "leaktrail_once(reason=None): --leaktrail-repeat is not to run the test again")
    gate = config.pluginmanager.get_plugin(_GATE)
    if gate is None:
        return
    if not config.pluginmanager.has_plugin("leaktrail-scopes"):
        raise pytest.UsageError(
            f"--leaktrail: leaktrail's library or its adapter did not load into {sys.executable}. It needs a "
            "dynamically linked CPython with ctypes, and xdist's workers must be on this machine."
        )
    importlib.import_module("_leaktrail.failures").install(config, **gate.run)


def pytest_terminal_summary(terminalreporter: Any, config: Any) -> None:
    if config.option.leaktrail_baseline and not config.option.leaktrail:
        terminalreporter.line("leaktrail: nothing was checked, since --leaktrail-baseline came without --leaktrail")
    elif config.option.leaktrail and not config.pluginmanager.has_plugin(_GATE) and launch.is_judged_already():
        terminalreporter.line("--leaktrail and its options had no effect: the `leaktrail run` around pytest judges it")
