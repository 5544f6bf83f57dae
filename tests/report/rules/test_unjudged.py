"""The gate never passes by accident: each way has its exit status, cause and remedy."""

import os
import pathlib
import resource
import shutil

import pytest

from support.harness import LEAKTRAIL, LIBRARY, built, case, copy, execute, judge, leaktrail, preloaded, record
from support.programs import STEPS, steps
from support.unjudged import assert_run_unjudged, assert_unjudged

HERE = pathlib.Path(__file__).parent
CASES = HERE / "unjudged.c"
KILLED = ["test=first", "leak", "test=second", "dup", "raise=9"]


def test_a_missing_baseline():
    done = leaktrail("run", "-o", "dumps", "--baseline", "absent", "--", "echo", "ran")
    assert (done.returncode, done.stdout) == (125, "ran\n")
    report = judge("diff", "dumps", "--baseline", "absent")
    (obstacle,) = report.data["unjudged"]
    assert (report.status, obstacle["cause"]) == (2, "cannot use the baseline absent: No such file or directory")
    assert "leaktrail baseline DIR -o absent" in obstacle["remedy"] and obstacle["remedy"] in done.stderr


def test_lost_records_at_a_file_size_limit():
    report = record(*case(CASES, "many_tests"), limits=[(resource.RLIMIT_FSIZE, 40000)])
    assert report.process.stdout == "done\n"
    assert_run_unjudged(report, "lost records, because its dump could not grow: File too large", "ulimit -f")


def test_lost_records_from_the_start():
    report = record(*steps("test=t", "tidy"), limits=[(resource.RLIMIT_FSIZE, 4096)])
    assert_run_unjudged(report, "lost records", "room")


def test_lost_records_when_the_directory_is_moved_for_a_while():
    assert_run_unjudged(record(*case(CASES, "move_the_directory")), "could not grow: No such file", "keep it writable")


def test_a_static_command():
    report = record(built(STEPS, "-static"))
    assert_run_unjudged(report, "is statically linked", "dynamically linked")


def test_a_static_command_behind_env():
    report = record("env", built(STEPS, "-static"))
    assert_run_unjudged(report, "is statically linked", "dynamically linked")


def test_a_static_command_with_a_watched_child():
    report = record(built(STEPS, "-static"), "system=/bin/true")
    assert_run_unjudged(report, "is statically linked", "dynamically linked")


def test_a_setuid_command():
    program = copy(built(CASES))
    if os.geteuid() == 0:
        os.chown(program, 65534, -1)
        program.chmod(0o4755)
    if execute(program, "is_setuid").returncode != 0:
        pytest.skip("making a setuid program needs root, and a file system that honours the bit")
    assert_run_unjudged(record(program, "is_setuid"), "is setuid", "without setuid")


def test_a_command_killed_from_outside():
    report = record(*steps(*KILLED))
    assert_run_unjudged(report, "was killed by signal 9 (Killed) during second", "out-of-memory", status=137)
    assert report.brief() == [("leak", "fd", "first", 1)]


def test_a_test_process_killed_under_a_launcher_that_succeeds():
    report = record("sh", "-c", '"$@"; true', "sh", *steps(*KILLED))
    assert_run_unjudged(report, "killed by signal 9 (Killed) during second", "time limit")


def test_a_crash_is_a_finding_and_makes_no_baseline():
    report = record(*steps("test=t", "leak", "abort"))
    assert (report.process.returncode, report.status, report.brief()) == (134, 1, [("crash", "process", "t", 1)])
    assert leaktrail("baseline", "dumps", "-o", "new").returncode == 2


def test_an_invalid_variable():
    assert preloaded("true", env={"LEAKTRAIL_KINDS": "fds"}).returncode == 0
    assert_unjudged("invalid setting: LEAKTRAIL_KINDS=fds", "--help")


def test_an_unusable_directory():
    pathlib.Path("file").touch()
    done = leaktrail("run", "-o", "file/dumps", "--", "echo", "ran")
    assert (done.returncode, done.stdout) == (125, "ran\n") and "Not a directory" in done.stderr
    done = preloaded("sh", "-c", "echo ran; exit 3", directory="file/dumps")
    assert (done.returncode, done.stdout, done.stderr) == (3, "ran\n", "")


def test_a_missing_library():
    os.mkdir("bin")
    done = execute(shutil.copy(LEAKTRAIL, "bin"), "run", "--", "true")
    assert done.returncode == 125 and LIBRARY.name in done.stderr and "Keep bin/, lib/" in done.stderr


@pytest.mark.parametrize(
    "child, why", [("./program", "is statically linked"), ("env -u LD_PRELOAD /bin/true", "left no dump")]
)
def test_unwatched_descendants_are_only_listed_unless_asked(child, why):
    copy(built(STEPS, "-static"), "program")
    report = record(*steps(f"system={child}"))
    report.assert_clean(unwatched=[why])
    assert why in report.process.stderr
    report = record(*steps(f"system={child}"), options=["--fail-on", "unwatched"])
    assert (report.process.returncode, report.status) == (125, 2)


def test_a_command_that_ends_by_a_raw_system_call():
    assert_run_unjudged(record(*steps("raw-exit")), "ended unseen", "exit()")


def test_a_handler_that_jumps_out_of_the_allocator():
    report = record(*case(CASES, "jump_out_of_free"))
    assert_run_unjudged(report, "a signal handler interrupted malloc", "--kinds=-heap")
