"""What a process answers for across fork, exec and exit."""

import pathlib

import pytest

from support.harness import build, built_library, copy, record
from support.programs import BUILDS, check_program, self_checking_in, steps

HERE = pathlib.Path(__file__).parent


@pytest.mark.parametrize("variant", BUILDS)
@pytest.mark.parametrize("name", self_checking_in(HERE))
def test_program_gives_the_findings_that_it_states(name, variant):
    check_program(HERE / name, variant)


@pytest.mark.also_on("aarch64")
def test_a_library_destructor_runs_before_the_verdict():
    library = built_library(HERE / "destructor.c")
    record(build(HERE / "destructor_user.c", library), copy(library, "copy.so")).assert_clean()


def test_a_command_that_ends_by_exit_has_only_its_handles_judged():
    report = record(*steps("lose", "leak", "_exit"))
    assert report.brief() == [("leak", "fd", None, 1)]
    assert "was not scanned" in report.data["warnings"][0]["cause"]


def test_an_exit_inside_a_test_cannot_be_judged_unless_it_is_a_forks():
    report = record(*steps("test=quits", "_exit"))
    assert "called _exit during quits" in report.data["unjudged"][0]["cause"]
    report = record(*steps("fork", "test=quits", "_exit"))
    assert report.verdict == "clean" and "called _exit during quits" in report.data["warnings"][0]["cause"]
