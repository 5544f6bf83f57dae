"""The memory scan at exit: its roots, and the threads that it stops."""

import pathlib

import pytest

from support.harness import build, judge, preloaded, record
from support.programs import BUILDS, check_program, self_checking_in

HERE = pathlib.Path(__file__).parent


@pytest.mark.parametrize("variant", BUILDS)
@pytest.mark.parametrize("name", self_checking_in(HERE))
def test_program_gives_the_findings_that_it_states(name, variant):
    check_program(HERE / name, variant)


@pytest.mark.slow
def test_one_lost_block_of_every_size_is_found():
    program = build(HERE / "one_block.c", "-O0")
    for size in range(129):
        assert preloaded(program, str(size), env={"LEAKTRAIL_TEST": str(size)}).returncode == 0
    found = {f["test"]: (f["count"], f["bytes"]) for f in judge("report", "dumps").failing}
    assert found == {str(size): (1, size) for size in range(129)}


@pytest.mark.slow
def test_scan_with_running_threads_gives_the_same_answer_every_time():
    program = build(HERE / "roots.c")
    for _ in range(30):
        assert preloaded(program).returncode == 0
    (finding,) = judge("report", "dumps").failing
    assert (finding["bytes"], finding["runs"], finding["test_runs"]) == (107, 30, 30)


def test_scan_works_when_the_main_thread_has_ended_first():
    assert record(build(HERE / "main_ends_first.c")).brief() == [("leak", "fd", None, 1), ("leak", "heap", None, 1)]
