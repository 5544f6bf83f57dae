"""Which process is the test, and which only starts it."""

import pathlib
import shlex

import pytest

from support.harness import judge, leaktrail, preloaded, record
from support.programs import MIXED_FAILING, failing_functions, steps


@pytest.fixture
def leaky():
    """A shell's command for a program that leaks one descriptor."""
    return shlex.join(map(str, steps("leak")))


def test_run_judges_only_its_own_processes():
    assert leaktrail("run", "-o", "a/b/dumps", "--", *steps("leak")).returncode == 23
    assert leaktrail("run", "-o", "a/b/dumps", "--", "true").returncode == 0
    (finding,) = judge("report", "a", "a/b/dumps").failing
    assert (finding["count"], finding["runs"], finding["test_runs"]) == (1, 1, 2)


def test_one_process_is_one_test():
    assert record(*steps("leak")).brief() == [("leak", "fd", None, 1)]
    assert record(*steps("leak"), run_options=["--test", "named"]).brief() == [("leak", "fd", "named", 1)]
    assert record(*steps("leak"), env={"LEAKTRAIL_TEST": "named"}).brief() == [("leak", "fd", "named", 1)]


def test_a_launcher_gives_notes_and_what_it_launches_fails(leaky):
    report = record("bash", "-c", f"exec 7</dev/null; {leaky}; {leaky}; true", run_options=["--test", "t"])
    assert report.brief() == [("leak", "fd", "t", 2)]
    assert "system-program" in [f["excused"]["rule"] for f in report.findings if f["kind"] == "fd" and "excused" in f]


def test_a_launcher_may_name_each_test(leaky):
    pathlib.Path("Makefile").write_text(f"all:\n\tLEAKTRAIL_TEST=a {leaky}\n\tcd / && LEAKTRAIL_TEST=b {leaky}\n")
    assert preloaded("make", env={"MAKEFLAGS": ""}).returncode == 0
    assert judge("report", "dumps").brief() == [("leak", "fd", "a", 1), ("leak", "fd", "b", 1)]


def test_the_projects_own_launcher_gives_notes_once_a_descendant_has_tests(mixed):
    assert failing_functions(record(*steps("leak", f"system={mixed}"))) == MIXED_FAILING


def test_a_system_program_is_judged_once_it_is_named_as_the_project():
    record("bash", "-c", "exec 7</dev/null").assert_clean(notes=["leak"])
    assert ("leak", "fd", None, 1) in judge("report", "dumps", "--project", "bash").brief()


def test_a_child_that_drops_the_test_name_does_not_make_its_parent_a_launcher():
    command = steps("leak", "system=env -u LEAKTRAIL_TEST true")
    assert record(*command, run_options=["--test", "t"]).brief() == [("leak", "fd", "t", 1)]
