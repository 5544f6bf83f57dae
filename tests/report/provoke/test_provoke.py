"""`leaktrail provoke`, and `run --fail-at`."""

import errno
import os
import pathlib
import shlex
import shutil
import signal
import subprocess

import pytest

from support.harness import GLIBC, LEAKTRAIL, PYTEST, PYTHON, built, judge, leaktrail, line_in, line_of
from support.harness import need_family, record, write
from support.outputs import FORMATS, render
from support.releases import need_ucx_on_loopback
from support.waiting import until

HERE = pathlib.Path(__file__).parent
PATHS = HERE / "paths.c"


def provoke(*command, options=()):
    shutil.rmtree("runs", ignore_errors=True)
    return judge("provoke", "-j", "2", "-o", "runs", *options, "--", *command)


def paths(how, optimisation="-O2", **keywords):
    return provoke(built(PATHS, optimisation), how, **keywords)


def outputs():
    """What each run with a failed call printed."""
    return [path.read_text() for path in pathlib.Path("runs").glob("*/output.txt") if path.parent.name != "plain"]


def excuses(report):
    return {finding["excused"]["rule"] for finding in report.findings if "excused" in finding}


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
@pytest.mark.parametrize(
    "mistake, problem, kind, line",
    [
        ("forgets the descriptor", "leak", "fd", "// the descriptor"),
        ("forgets the block", "leak", "heap", "// the connection"),
        ("closes twice", "double-release", "fd", "// the descriptor"),
        ("dereferences", "crash", "process", "the crash"),
    ],
)
def test_a_mistake_on_an_error_path(mistake, problem, kind, line, optimisation):
    record(built(PATHS, optimisation), mistake).assert_clean()
    report = paths(mistake, optimisation)
    (finding,) = report.failing
    assert (report.status, finding["problem"], finding["kind"]) == (1, problem, kind)
    assert line_in(finding["stack"], PATHS) == line_of(PATHS, line)
    assert (finding["provoked"]["call"], finding["provoked"]["error"]) == ("malloc", "ENOMEM")
    assert line_in(finding["related"][0]["stack"], PATHS) == line_of(PATHS, "// the buffer")
    assert (report.data["sites"], report.data["sites_failed"]) == (4, 4)


def test_a_fallback_may_leave_what_the_plain_run_left_and_no_more():
    paths("falls back and keeps").assert_clean(excused=["plain-run"])
    for how, line in ("falls back", "// the fallback"), ("keeps the second", "// the first"):
        (finding,) = paths(how).failing
        assert line_in(finding["stack"], PATHS) == line_of(PATHS, line)


@pytest.mark.slow
def test_a_run_that_was_slow_only_once_is_no_hang():
    report = paths("stalls once", options=["--timeout", "1"])
    assert (report.brief(), report.data["sites_failed"], os.path.isdir("stalled")) == ([], 4, True)


@pytest.mark.slow
def test_a_hang():
    (finding,) = paths("hangs", options=["--timeout", "1"]).failing
    assert (finding["problem"], finding["provoked"]["call"]) == ("hang", "malloc")


@pytest.mark.slow
@pytest.mark.parametrize("mistake, line", [("fails", None), ("says nothing", "client's"), ("hangs", "server's")])
def test_a_peer_may_wait_for_a_process_that_has_failed(mistake, line):
    source = HERE / "peers.c"
    report = provoke(built(source, "-O0"), mistake, options=["--timeout", "1", "--kinds", "heap"])
    assert ("peer-ended" in excuses(report)) == (line is None)
    hangs = [(f["problem"], line_in(f["stack"], source)) for f in report.failing]
    assert hangs == ([("hang", line_of(source, f"// the {line} hang"))] if line else [])


@pytest.mark.parametrize("how", ["exits", "quits", "asserts"])
def test_dying_on_purpose_is_no_finding(how):
    report = paths(how)
    report.assert_clean(excused=["on-purpose", "gave-up"])
    assert "on-purpose" in excuses(report)


@pytest.mark.parametrize("how", ["correct", "serves"])
def test_nor_is_what_main_holds_when_it_gives_up(how):
    report = paths(how)
    report.assert_clean(excused=["gave-up"])
    assert excuses(report) == {"gave-up"}


@pytest.mark.parametrize("how", ["exits with 0", "hides the failure", "serves and drops"])
def test_look_alikes_of_those_fail(how):
    assert ("leak", "fd", None, 1) in paths(how).brief()


def test_a_signal_for_a_child_that_was_not_started_reaches_nobody():
    (finding,) = paths("signals").failing
    assert (finding["problem"], finding["kind"], finding["provoked"]["call"]) == ("invalid-release", "process", "fork")
    assert outputs() == ["refused\n"]


def test_one_cause_is_one_finding():
    (finding,) = paths("opens three").failing
    assert (finding["count"], finding["provoked"]["sites"]) == (1, 2)


def test_what_the_plain_run_has_is_only_a_note():
    report = paths("always leaks")
    report.assert_clean(excused=["plain-run", "gave-up"])
    assert [f["bytes"] for f in report.findings if f.get("excused", {}).get("rule") == "plain-run"] == [7]


def test_the_reports_command_repeats_it():
    done = leaktrail("provoke", "--", built(PATHS), "forgets the descriptor")
    assert done.returncode == 1 and "FAILED: 1 finding (4 sites tried" in done.stdout and done.stderr == ""
    command = shlex.split(done.stdout.split("To repeat it: leaktrail ")[1].splitlines()[0])
    again = leaktrail(command[0], "-o", "dumps", *command[1:])
    assert again.returncode == 1 and "after malloc failed with ENOMEM" in again.stderr
    assert [finding["provoked"]["site"] for finding in judge("report", "dumps").failing] == [command[2]]


def test_a_site_that_is_not_reached_is_never_clean():
    done = leaktrail("run", "--fail-at", "x:0123456789abcdef", "--", built(PATHS), "correct")
    assert done.returncode == 125 and "did not reach the site" in done.stderr
    assert "is no site" in leaktrail("run", "--fail-at", "main", "--", "true").stderr
    report = paths("once only")
    assert (report.data["sites"], report.data["sites_failed"]) == (5, 4)
    report.assert_remarks(warnings=["could not be failed"])
    assert provoke("true").verdict == provoke("./absent").verdict == "unjudged"


def test_kinds_choose_the_calls_to_fail():
    assert paths("forgets the descriptor", options=["--kinds", "heap"]).brief() == [("leak", "fd", None, 1)]
    report = paths("forgets the descriptor", options=["--kinds=-heap"])
    assert (report.verdict, report.data["sites"]) == ("clean", 1)


def test_its_dumps_serve_every_command():
    report = paths("forgets the descriptor")
    assert judge("report", "runs").data == report.data
    assert leaktrail("pack", "runs", "-o", "all.ltpack").returncode == 0
    assert judge("report", "all.ltpack").data == report.data
    for format in FORMATS:
        assert b"after malloc failed with ENOMEM" in render(format, "report", "runs")
    assert "not empty" in leaktrail("provoke", "-o", "runs", "--", "true").stdout

    assert leaktrail("baseline", "runs", "-o", "baseline").returncode == 0
    assert paths("forgets the descriptor", options=["--baseline", "baseline"]).status == 0
    assert paths("forgets the block", options=["--baseline", "baseline"]).brief() == [("leak", "heap", None, 1)]


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_when_it_is_interrupted_it_reports_what_it_has(send):
    # The fifth site is the script's, whose run does not end.
    text = "import os, time\ntry: os.close(os.dup(0))\nexcept OSError: os.mkdir('in'), time.sleep(99)\n"
    stuck = write("stuck.py", text)
    script = f"{built(PATHS)} 'forgets the descriptor'; exec {PYTHON} {stuck}"
    command = [LEAKTRAIL, "provoke", "--timeout", "100", "--", "sh", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        until(lambda: os.path.exists("in"))
        send(process.pid, signal.SIGINT)
        output = process.communicate(timeout=20)[0]
    assert process.returncode == 2 and "interrupted after 4 of 5" in output and "leak: 1 fd" in output


def test_each_call_fails_as_its_manual_says_and_leaves_nothing():
    report = provoke(built(HERE / "calls.c", "-O0"))
    report.assert_clean()
    wanted = {
        errno.EMFILE: "open openat socket dup fcntl eventfd epoll_create1 memfd_create pipe pipe2 socketpair fopen "
        "tmpfile opendir shm_open sem_open inotify_init",
        errno.ENOMEM: "malloc malloc calloc aligned_alloc posix_memalign mmap realloc",
        errno.EAGAIN: "pthread_create fork posix_spawn timer_create pthread_key_create",
        errno.ENOSPC: "shmget mkdtemp inotify_add_watch",
        errno.ENOTDIR: "dlopen",
    }
    lines = [f"{call} {error}\n" for error in wanted for call in wanted[error].split()]
    printed = [text for text in outputs() if text or GLIBC >= (2, 34)]  # libdl may calloc, and copes without
    assert sorted(printed) == sorted(lines)


def test_googletest_runs_only_the_test_of_the_site():
    report = provoke(built(HERE / "suite.cc", "-O0", "-lgtest", "-lgtest_main"))
    assert report.brief() == [("leak", "heap", "Sum.Careless", 1)] and "gave-up" in excuses(report)
    assert any("std::bad_alloc" in output and "@Careless" in output for output in outputs())
    assert sum(output.count("@") == 1 for output in outputs()) >= 6


SUITE = """
import os, socket, unittest
def careless():
    first = os.dup(0)
    second = socket.socket()
    os.close(first), second.close()
def careful():
    with open(os.devnull), open(os.devnull):
        pass
class Suite(unittest.TestCase):
    state = []
    def test_a_careful(self): print("@"), careful(), self.state.append(1)
    def test_b_careless(self): print("@"), careless()
    def test_c_needs_the_first(self): print("@"), self.state and os.close(os.dup(0))
"""


@pytest.mark.parametrize("runner", [[*PYTEST, "-s"], [PYTHON, "-m", "unittest"]], ids=["pytest", "unittest"])
@pytest.mark.slow
def test_python_runs_only_the_test_of_the_site_unless_that_needs_the_others(runner):
    write("test_it.py", SUITE)
    report = provoke(*runner, "test_it.py")
    (finding,) = report.failing
    assert finding["test"].endswith("test_b_careless") and finding["provoked"]["call"] == "socket"
    assert sorted(output.count("@\n") for output in outputs()) == [1, 1, 1, 3]


def test_an_uncaught_exception_is_no_finding():
    write("script.py", SUITE + "careless()\n")
    report = provoke(PYTHON, "script.py")
    report.assert_clean(excused=["on-purpose"])
    assert excuses(report) == {"on-purpose"}


@pytest.mark.parametrize(
    "family, kind, call, error",
    [
        ("ucx", "ucp_context", "ucp_worker_create", "UCS_ERR_NO_MEMORY"),
        ("libfabric", "fi_info", "fi_fabric", "FI_ENOMEM"),
    ],
)
@pytest.mark.slow
def test_a_librarys_calls_fail_and_its_own_sites_do_not(family, kind, call, error, monkeypatch):
    need_family("ucx"), need_family("libfabric")
    if family == "ucx":
        need_ucx_on_loopback()
    monkeypatch.setenv("UCX_TLS", "self")
    monkeypatch.setenv("FI_PROVIDER", "tcp")
    report = provoke(built(HERE / "fabrics.c", "-lucp", "-lfabric"), family, options=["--kinds=-heap"])
    (finding,) = report.failing
    assert (finding["kind"], finding["provoked"]["call"], finding["provoked"]["error"]) == (kind, call, error)
    assert sorted(outputs()) == ["@0\n"] * (family == "ucx") + ["@1\n"] * 2
