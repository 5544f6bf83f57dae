"""Starts pytest again under `leaktrail run`. A library can only be preloaded when a process begins."""

from __future__ import annotations

import contextlib
import importlib.metadata
import json
import os
import pathlib
import re
import shutil
import subprocess
import sys
import traceback
from typing import Any, Iterator, NoReturn

import pytest  # type: ignore[import]

TICKET = "LEAKTRAIL_PYTEST"  # describes the run to the pytest that is its command

_REMEDY = "Install leaktrail and put it in PATH, or name it with --leaktrail-command or LEAKTRAIL_COMMAND."
_CHILD = (
    "import json, sys; sys.path[:] = json.loads(sys.argv.pop(1)); import pytest; sys.exit(pytest.main(sys.argv[1:]))"
)


def _unwatched_environment() -> dict[str, str]:
    """A run around this one would otherwise take the command for a part of the test."""
    environment = dict(os.environ)
    preloads = re.split("[: ]", environment.get("LD_PRELOAD", ""))
    others = [path for path in preloads if os.path.basename(path) != "libleaktrail.so"]
    if others != preloads:
        environment["LD_PRELOAD"] = ":".join(others)
        environment.pop("LEAKTRAIL_DIR", None)
    return environment


def _bundled_command() -> str | None:
    """The wheel from `make dist` has the command too, and Python's prefix need not be in PATH."""
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        for file in importlib.metadata.files("pytest-leaktrail") or ():
            if file.parts[-2:] == ("bin", "leaktrail") and os.path.exists(file.locate()):
                return os.path.normpath(file.locate())
    return None


def find_command(given: str | None) -> str:
    name = given or os.environ.get("LEAKTRAIL_COMMAND") or _bundled_command() or "leaktrail"
    path = shutil.which(name)
    if path is None:
        raise pytest.UsageError(f"--leaktrail: cannot find the command {name!r}. {_REMEDY}")
    # Any other program that exits with 0 would pass the run without one test.
    try:
        answer = subprocess.run(
            [path, "--version"], env=_unwatched_environment(), input=b"", capture_output=True, timeout=60
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise pytest.UsageError(f"--leaktrail: cannot run {path}: {error}. {_REMEDY}") from None
    if not answer.stdout.startswith(b"leaktrail "):
        complaint = answer.stderr.decode(errors="replace").strip() or "it is another program"
        raise pytest.UsageError(f"--leaktrail: cannot use {path}: {complaint}. {_REMEDY}")
    return os.path.abspath(path)


def _ancestors() -> Iterator[int]:
    pid = os.getppid()
    with contextlib.suppress(OSError):
        while pid:
            yield pid
            pid = int(pathlib.Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])


def _is_leaktrail(pid: int) -> bool:
    try:
        return os.readlink(f"/proc/{pid}/exe").endswith("/leaktrail")
    except OSError:
        return False


def is_judged_already() -> bool:
    """Whether a `leaktrail run` is waiting for these tests. A test that starts pytest wants that one's own verdict."""
    if "_leaktrail" not in sys.modules:
        return False
    return any(map(_is_leaktrail, [os.getppid()] if "PYTEST_CURRENT_TEST" in os.environ else _ancestors()))


def pytest_is_the_program(config: Any) -> bool:
    """A script that calls pytest.main() must not be run a second time."""
    entered = any(
        frame.f_code.co_name in ("console_main", "_console_main") and frame.f_globals["__name__"] == "_pytest.config"
        for frame, _ in traceback.walk_stack(sys._getframe())
    )
    return entered and list(config.invocation_params.args) == sys.argv[1:]


def _under(run: dict[str, Any], arguments: list[str]) -> tuple[list[str], dict[str, str]]:
    environment = {**_unwatched_environment(), TICKET: json.dumps(run)}
    return [run["command"], "run", *run["options"], "--", *arguments], environment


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
