"""POSIX timers."""

import pathlib
import platform

import pytest

from support.harness import GLIBC, build, record
from support.programs import BUILDS, check_program, self_checking_in

HERE = pathlib.Path(__file__).parent


@pytest.mark.parametrize("variant", BUILDS)
@pytest.mark.parametrize("name", self_checking_in(HERE))
def test_program_gives_the_findings_that_it_states(name, variant):
    if name == "timers.c" and (2, 29) <= GLIBC < (2, 34):
        pytest.skip("this glibc aborts when a timer is deleted twice")
    check_program(HERE / name, variant)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has timers of an older shape")
def test_timers_of_older_glibc_versions():
    report = record(build(HERE / "old_timers.c"))
    assert (report.process.returncode, report.brief()) == (23, [("leak", "timer", "watched", 1)])
