"""The gate never passes by accident: each way has its exit status, cause and remedy."""

import os
import pathlib
import resource
import shutil

import pytest

from support.harness import LEAKTRAIL, LIBRARY, build_text, execute, judge, leaktrail, preloaded, record
from support.unjudged import assert_run_unjudged, assert_unjudged

CLEAN = 'int main(void) { TEST("t", close(NULL_FD())); }'
MANY_TESTS = 'int main(void) { BEFORE; for (int i = 0; i < 5000; i++) TEST("t", 0); puts("done"); }'


def test_a_missing_baseline():
    done = leaktrail("run", "-o", "dumps", "--baseline", "absent", "--", "echo", "ran")
    assert (done.returncode, done.stdout) == (125, "ran\n")
    report = judge("diff", "dumps", "--baseline", "absent")
    (obstacle,) = report.data["unjudged"]
    assert (report.status, obstacle["cause"]) == (2, "cannot use the baseline absent: No such file or directory")
    assert "leaktrail baseline DIR -o absent" in obstacle["remedy"] and obstacle["remedy"] in done.stderr


def test_lost_records_at_a_file_size_limit():
    report = record(build_text(MANY_TESTS, "-DBEFORE="), limits=[(resource.RLIMIT_FSIZE, 40000)])
    assert report.process.stdout == "done\n"
    assert_run_unjudged(report, "lost records, because its dump could not grow: File too large", "ulimit -f")


def test_lost_records_from_the_start():
    report = record(build_text(CLEAN), limits=[(resource.RLIMIT_FSIZE, 4096)])
    assert_run_unjudged(report, "lost records", "room")


def test_lost_records_when_the_directory_is_moved_for_a_while():
    program = build_text(
        MANY_TESTS.replace("puts", 'rename("away", "dumps"); puts'), '-DBEFORE=rename("dumps", "away")'
    )
    assert_run_unjudged(record(program), "could not grow: No such file", "keep it writable")


def test_a_static_command():
    report = record(build_text("int main(void) {}", "-static"))
    assert_run_unjudged(report, "is statically linked", "dynamically linked")


def test_a_static_command_behind_env():
    report = record("env", build_text("int main(void) {}", "-static"))
    assert_run_unjudged(report, "is statically linked", "dynamically linked")


def test_a_static_command_with_a_watched_child():
    report = record(build_text('int main(void) { return system("/bin/true"); }', "-static"))
    assert_run_unjudged(report, "is statically linked", "dynamically linked")


def test_a_setuid_command():
    program = build_text("#include <sys/auxv.h>\nint main(void) { return !getauxval(AT_SECURE); }")
    if os.geteuid() == 0:
        os.chown(program, 65534, -1)
        program.chmod(0o4755)
    if execute(program).returncode != 0:
        pytest.skip("making a setuid program needs root, and a file system that honours the bit")
    assert_run_unjudged(record(program), "is setuid", "without setuid")


KILLED = 'int main(void) { TEST("first", NULL_FD()); TEST("second", dup(0), kill(getpid(), SIGKILL)); }'


def test_a_command_killed_from_outside():
    report = record(build_text(KILLED))
    assert_run_unjudged(report, "was killed by signal 9 (Killed) during second", "out-of-memory", status=137)
    assert report.brief() == [("leak", "fd", "first", 1)]


def test_a_test_process_killed_under_a_launcher_that_succeeds():
    report = record("sh", "-c", f"{build_text(KILLED)}; true")
    assert_run_unjudged(report, "killed by signal 9 (Killed) during second", "time limit")


def test_a_crash_is_a_finding_and_makes_no_baseline():
    report = record(build_text('int main(void) { TEST("t", NULL_FD(), abort()); }'))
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


@pytest.mark.parametrize("child, why", [("./program", "is statically linked"), ("env -i /bin/true", "left no dump")])
def test_unwatched_descendants_are_only_listed_unless_asked(child, why):
    build_text("int main(void) {}", "-static")
    report = record("sh", "-c", f"{child}; true")
    report.assert_clean()
    (listed,) = report.data["unwatched"]
    assert why in listed["cause"] and why in report.process.stderr
    report = record("sh", "-c", f"{child}; true", options=["--fail-on", "unwatched"])
    assert (report.process.returncode, report.status) == (125, 2)


def test_a_command_that_ends_by_a_raw_system_call():
    assert_run_unjudged(record(build_text("int main(void) { syscall(SYS_exit_group, 0); }")), "ended unseen", "exit()")


def test_a_handler_that_jumps_out_of_the_allocator():
    """glibc aborts inside free() when a header is damaged, so the signal is sure to arrive there."""
    program = build_text(
        """
        #include <setjmp.h>
        static sigjmp_buf out;
        static void jump(int number) { siglongjmp(out, 1); }
        int main(void)
        {
            size_t *block = use(malloc(64));
            signal(SIGABRT, jump);
            ((volatile size_t *)block)[-1] = 9;
            if (!sigsetjmp(out, 1))
                free(use(block));
        }
        """
    )
    assert_run_unjudged(record(program), "a signal handler interrupted malloc", "--kinds=-heap")
