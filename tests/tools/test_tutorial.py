"""Types the tutorial's commands into one shell, and compares what each prints with what the page shows."""

import os
import re

import pytest

from support.harness import BUILD, ROOT, execute, need, need_program

PAGE = (ROOT / "docs/start/tutorial.md").read_text()
EXAMPLE, CPYTHON = PAGE.split("Try somebody else's code\n")
# After each command: print its status between NULs, and restore it for a following `echo $?`.
SEPARATOR = r"""status=$?; printf '\0%d\0' $status; (exit $status)"""


def steps_in(text):
    """Each command, with the output that is shown under it."""
    typed = "".join(re.findall(r"^```console\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    return [step.split("\n", 1) for step in re.split(r"^\$ ", typed, flags=re.MULTILINE)[1:]]


def pattern_for(shown):
    """An ellipsis stands for any lines if it is alone on its own, and otherwise for a part of its line."""
    lines = shown.splitlines(keepends=True)
    return "".join(r"(?:.*\n)*" if line == "…\n" else ".*".join(map(re.escape, line.split("…"))) for line in lines)


def follow(text, directory):
    """Runs the commands, checks what they print, and returns the exit status of each `leaktrail run`."""
    steps = steps_in(text)
    script = ["exec 2>&1", "unset MAKEFLAGS", *(f"{command}\n{SEPARATOR}" for command, _ in steps)]
    done = execute("bash", "-c", "\n".join(script), cwd=directory, env={"PATH": f"{BUILD}/bin:{os.environ['PATH']}"})
    parts = done.stdout.split("\0")
    statuses = []
    for (command, shown), printed, status in zip(steps, parts[:-1:2], parts[1::2], strict=True):
        assert re.fullmatch(pattern_for(shown), printed), f"$ {command}\n{printed}\nThe page shows:\n{shown}"
        if command.startswith("leaktrail run"):
            statuses.append(int(status))
    return statuses


@pytest.mark.slow
def test_the_example_fails_for_its_leaks_and_passes_once_they_are_fixed(tmp_path):
    need_program("g++")
    need_program("patch")
    need(os.path.exists("/usr/include/gtest/gtest.h"), "libgtest-dev is missing")
    checkout = tmp_path / "checkout"
    checkout.mkdir()
    (checkout / "tools").symlink_to(ROOT / "tools")
    (checkout / "build").symlink_to(BUILD)

    both_leaks, one_leak, accepted, brought_back, fixed, without_baseline = follow(
        EXAMPLE.replace("/tmp/tutorial", str(tmp_path / "tutorial")), checkout)

    assert both_leaks == one_leak == brought_back == 23
    assert accepted == fixed == without_baseline == 0


def test_cpythons_suite_closes_a_descriptor_twice(tmp_path):
    need(os.path.exists("/usr/lib/python3.11/test/test_epoll.py"), "libpython3.11-testsuite is missing")
    assert follow(CPYTHON, tmp_path) == [23]
