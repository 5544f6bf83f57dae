"""`run --wrapper`, by which a build system runs each test program."""

import signal

import pytest

from support.baselines import BASELINE
from support.harness import SHARED, built, leaktrail


@pytest.fixture
def program():
    return built(SHARED / "unmarked_test.c", name="program")


@pytest.mark.parametrize(
    "word, status, said",
    [("clean", 0, None), ("skips", 77, None), ("leaks", 99, "program leaks"), ("aborts", -signal.SIGABRT, "crash")],
)
def test_the_wrappers_status_and_silence(program, word, status, said):
    done = leaktrail("run", "--wrapper", "--", program, word)
    assert (done.returncode, done.stdout) == (status, "" if status < 0 else f"<{word}>")
    assert said in done.stderr if said else done.stderr == ""


def test_the_wrapper_fails_hard_when_it_cannot_judge():
    done = leaktrail("run", "--wrapper", "--baseline", "absent", "--", "true")
    assert done.returncode == 99 and "COULD NOT JUDGE" in done.stderr


def test_a_leak_does_not_move_between_wrapped_programs(program):
    assert leaktrail("run", "--wrapper", "-o", "dumps", "--", program, "leaks").returncode == 99
    assert leaktrail("baseline", "dumps", "-o", BASELINE).returncode == 0
    other = ["--baseline", BASELINE, "--test", "other", "--", program, "leaks"]
    assert leaktrail("run", *other).returncode == 0
    assert leaktrail("run", "--wrapper", *other).returncode == 99
