"""POSIX timers."""

import pathlib
import platform

import pytest

from support.harness import build_text, record
from support.programs import BUILDS, check_program, self_checking_in

HERE = pathlib.Path(__file__).parent


@pytest.mark.parametrize("variant", BUILDS)
@pytest.mark.parametrize("name", self_checking_in(HERE))
def test_program_gives_the_findings_that_it_states(name, variant):
    check_program(HERE / name, variant)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has timers of an older shape")
def test_timers_of_older_glibc_versions():
    program = build_text(
        """
        int oldest(int, void *, int *), from_librt(int, void *, void **);
        __asm__(".symver oldest, timer_create@GLIBC_2.2.5; .symver from_librt, timer_create@GLIBC_2.3.3");
        int main(void)
        {
            int small[2] = {-1, -1};
            void *timer;
            TEST("unwatched", CHECK(oldest(0, NULL, small) == 0 && small[1] == -1));
            TEST("watched", ok(from_librt(0, NULL, &timer)));
        }"""
    )
    report = record(program)
    assert (report.process.returncode, report.brief()) == (23, [("leak", "timer", "watched", 1)])
