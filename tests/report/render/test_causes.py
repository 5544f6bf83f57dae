"""Findings that share their acquiring line are one entry, and an entry has the lines that matter."""

import pathlib
import re

import pytest

from support.harness import PYTEST, PYTHON, build_copy, case, judge, leaktrail, line_in, line_of, record, write
from support.outputs import junit, markdown, outcomes, rows, sarif

CAUSES = pathlib.Path(__file__).parent / "causes.c"


def at(mark):
    return f"causes.c:{line_of(CAUSES, mark)})"


def test_every_cause_is_there_once_and_the_worst_is_first():
    report = record(*case(CAUSES, "many", flags=["-O0"]))
    text = report.process.stderr
    causes = {finding["cause"] for finding in report.failing}
    assert len(report.failing) == 28 and len(causes) == 9 and f"{CAUSES}:{line_of(CAUSES, 'the helper')}" in causes
    assert all(f"({cause})" in text for cause in causes) and len(text.splitlines()) < 50
    assert re.findall(r"^  ([a-z-]+: \d+ \w+)", text, re.MULTILINE) == [
        "double-release: 1 fd", "leak: 20 fd", *["leak: 1 fd"] * 6, "leak: 1 heap",
    ]
    assert "20 tests, from open_log" in text and "and in 16 more tests" in text
    assert re.search(r"also 1 fd in helper.17, by way of .*causes.c:\d+\)", text)
    assert leaktrail("report", "dumps", "--all").stdout.count("leak: 1 fd") == 26


def test_the_other_formats_group_in_the_same_way():
    record(build_copy(CAUSES, "-O0"), "many")
    assert [row[:3] for row in rows(markdown("report", "dumps"))][:2] == [
        ["z.twice", "double-release", "1 fd"],
        ["helper.00 and 19 more", "leak", "20 fd"],
    ]
    results = sarif("report", "dumps")["results"]
    assert len(results) == 9 and "20 fd in helper.00 and 19 more tests" in results[1]["message"]["text"]
    assert results[1]["properties"]["tests"] == [f"helper.{number:02}" for number in range(20)]
    assert list(outcomes(junit("report", "dumps")).values()).count("failure") == 28


def test_the_tests_own_line_is_there_however_deep_the_call():
    report = record(*case(CAUSES, "deep", flags=["-O0"]))
    assert leaktrail("pack", "dumps", "-o", "run.ltpack").returncode == 0
    for text in report.process.stderr, leaktrail("report", "run.ltpack").stdout:
        for mark in "the deep block", "the deep descriptor", "the test's first line", "the test's second line":
            assert text.count(at(mark)) == 1, text
    # A baseline has the site of the first frames alone.
    assert [finding["site"] for finding in report.failing] == ["descend", "descend"]


@pytest.mark.parametrize("runner", [PYTEST, [PYTHON, "-m", "unittest"]], ids=["pytest", "unittest"])
def test_the_projects_frame_is_found_below_a_deep_dependency(runner):
    write(
        "site-packages/deep.py",
        "import ctypes, os\n"
        "def descend(depth, call): return descend(depth - 1, call) if depth else call()\n"
        "def open_it(): return descend(300, lambda: os.dup(0))\n"
        "def allocate(): descend(300, lambda: ctypes.CDLL(None).malloc(77) and None)\n",
    )
    source = write(
        "test_it.py",
        "import deep, unittest\n"
        "def helper():\n    deep.open_it()\n"
        "class T(unittest.TestCase):\n"
        "    def test_fd(self):\n        helper()\n"
        "    def test_block(self):\n        deep.allocate()\n",
    )
    report = record(*runner, "test_it.py", env={"PYTHONPATH": "site-packages"})
    assert sorted((f["kind"], line_in(f["stack"], source)) for f in report.failing) == [("fd", 3), ("heap", 8)]
    assert re.findall(r"test_it.py:(\d)\)", report.process.stderr) == ["3", "6", "8"]


RELEASES = """
import os, socket, sys, unittest
kept = []
class T(unittest.TestCase):
    def test_dropped(self):
        file = open(os.devnull)
        os.close(file.fileno())
    def test_cleanup(self):
        fd = os.dup(0)
        self.addCleanup(os.close, fd)
        self.addCleanup(lambda: os.dup2(0, fd))
        self.addCleanup(self.assertRaises, OSError, os.close, fd)
        self.addCleanup(os.close, fd)
    def test_expected(self):
        fd = os.dup(0)
        os.close(fd)
        self.assertRaises(OSError, os.close, fd)
    def test_shutdown(self):
        kept.append(open(os.devnull))
"""


@pytest.mark.parametrize(
    "runner", [[*PYTEST, "-p", "no:unraisableexception"], [PYTHON, "-m", "unittest"]], ids=["pytest", "unittest"]
)
def test_a_release_by_the_collector_or_at_shutdown_says_so(runner):
    write("test_it.py", RELEASES)
    record(*runner, "test_it.py")

    def text(test):
        return leaktrail("report", "dumps", "--test", test).stdout

    assert re.search(r"released again by Python's collector, in \S*test_dropped\n(?!      )", text("test_dropped"))
    assert re.search(r"released by the process's shutdown, with close\n(?!      )", text("test_shutdown"))
    for look_alike in "test_cleanup", "test_expected":
        assert re.search(rf"released by \S*{look_alike}, with close", text(look_alike))
        assert "collector" not in text(look_alike)
    assert all(finding["related"][-1]["stack"] for finding in judge("report", "dumps").failing)


def test_an_exit_handler_keeps_its_line():
    text = record(*case(CAUSES, "at_exit", flags=["-O0"])).process.stderr
    assert "released by the process's shutdown, with close" in text and at("the handler") in text
