"""Starts pytest again under `leaktrail run`. A library can only be preloaded when a process begins."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import traceback
from typing import Any, NoReturn

import pytest  # type: ignore[import]

TICKET = "LEAKTRAIL_PYTEST"  # describes the run to the pytest that is its command

_REMEDY = "Install leaktrail and put it in PATH, or name it with --leaktrail-command or LEAKTRAIL_COMMAND."
_CHILD = (
    "import json, sys; sys.path[:] = json.loads(sys.argv.pop(1)); import pytest; sys.exit(pytest.main(sys.argv[1:]))"
)


def find_command(given: str | None) -> str:
    name = given or os.environ.get("LEAKTRAIL_COMMAND") or "leaktrail"
    path = shutil.which(name)
    if path is None:
        raise pytest.UsageError(f"--leaktrail: cannot find the command {name!r}. {_REMEDY}")
    # Any other program that exits with 0 would pass the run without one test.
    try:
        answer = subprocess.run([path, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise pytest.UsageError(f"--leaktrail: cannot run {path}: {error}. {_REMEDY}") from None
    if not answer.stdout.startswith(b"leaktrail "):
        complaint = answer.stderr.decode(errors="replace").strip() or "it is another program"
        raise pytest.UsageError(f"--leaktrail: cannot use {path}: {complaint}. {_REMEDY}")
    return os.path.abspath(path)


def is_command_of_a_run() -> bool:
    return "_leaktrail" in sys.modules and os.path.realpath(f"/proc/{os.getppid()}/exe").endswith("/leaktrail")


def pytest_is_the_program(config: Any) -> bool:
    """A script that calls pytest.main() must not be run a second time."""
    entered = any(
        frame.f_code.co_name in ("console_main", "_console_main") and frame.f_globals["__name__"] == "_pytest.config"
        for frame, _ in traceback.walk_stack(sys._getframe())
    )
    return entered and list(config.invocation_params.args) == sys.argv[1:]


def _under(run: dict[str, Any], arguments: list[str]) -> tuple[list[str], dict[str, str]]:
    return [run["command"], "run", *run["options"], "--", *arguments], {**os.environ, TICKET: json.dumps(run)}


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()


def replace_process(arguments: list[str], run: dict[str, Any] | None) -> NoReturn:
    command, environment = _under(run, arguments) if run else (arguments, dict(os.environ))
    _flush()
    os.execve(command[0], command, environment)


def run_in_child(pytest_arguments: list[str], run: dict[str, Any]) -> int:
    path = json.dumps([os.fspath(entry) for entry in sys.path])
    command, environment = _under(run, [sys.executable, "-c", _CHILD, path, *pytest_arguments])
    _flush()
    with subprocess.Popen(command, env=environment, cwd=run["directory"]) as child:
        while child.returncode is None:
            try:
                child.wait()
            except KeyboardInterrupt:
                pass  # the terminal has told the child too, which has a summary to print
    return child.returncode if child.returncode >= 0 else 128 - child.returncode
