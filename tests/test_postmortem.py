"""Crashes, hangs, kills and shortages, and what `postmortem` and `run` say of them."""

import os
import pathlib
import pty
import re
import shutil
import signal
import subprocess
import time

import pytest

from harness import (
    LEAKTRAIL,
    PYTEST,
    PYTHON,
    ROOT,
    TESTS,
    build,
    build_text,
    execute,
    judge,
    leaktrail,
    line_in,
    line_of,
    need_family,
    preloaded,
    record,
    roles,
)

DEATHS = TESTS / "programs/deaths.c"
EXAMPLES = ROOT / "tools/examples"


@pytest.fixture(scope="module")
def deaths(tmp_path_factory):
    return build(DEATHS, output=tmp_path_factory.mktemp("deaths") / "deaths")


def postmortem(*arguments):
    report = judge("postmortem", *arguments)
    assert report.status == 0, report.data["unjudged"]
    return report.data["processes"]


def assert_state_before_the_end(process):
    assert (process["test"], process["in_flight"]) == ("last", ["accept"])
    largest = process["held"][0]
    assert (largest["kind"], largest["test"], largest["bytes"]) == ("heap", "earlier", 3 << 20)
    assert line_in(largest["stack"], DEATHS) == line_of(DEATHS, "the large block")
    steps = [
        (step["role"], line_in(step["stack"], DEATHS)) for step in process["timeline"] if "/dev/" in step["detail"]
    ]
    release, acquisition = line_of(DEATHS, "the last release"), line_of(DEATHS, "the last acquisition")
    assert steps == [("acquired", release), ("released", release), ("acquired", acquisition)]


@pytest.mark.parametrize(
    "way, end, function",
    [
        ("segv", "died of SIGSEGV at address 0x18", "fault"),
        ("abort", "died of SIGABRT", "abort"),
        ("overflow", "died of SIGSEGV from a stack overflow", "overflow"),
        ("thread-overflow", "died of SIGSEGV from a stack overflow", "overflow"),
        ("wild-call", "died of SIGSEGV at address 0x8", "die"),
        ("reraise", "died of SIGSEGV at address 0x18", "fault"),
        ("reraise-now", "died of SIGSEGV at address 0x18", "fault"),
        ("resethand", "died of SIGSEGV at address 0x18", "fault"),
        ("to-abort", "died of SIGABRT, raised by its handler for SIGSEGV at address 0x18", "fault"),
        ("to-exit", "died of SIGSEGV at address 0x18, whose handler exited with status 1", "fault"),
        ("handled-abort", "died of SIGABRT", "abort"),
        ("_exit", "called _exit with status 7", None),
        ("kill", "was killed by SIGKILL", None),
    ],
)
def test_each_death_is_explained_and_is_as_without_leaktrail(deaths, way, end, function):
    native, report = execute(deaths, way), record(deaths, way)
    assert report.process.returncode == (128 - native.returncode if native.returncode < 0 else native.returncode)
    assert report.process.stdout == native.stdout
    (process,) = postmortem("dumps")
    assert process["end"] == end and end in leaktrail("postmortem", "dumps").stdout
    assert_state_before_the_end(process)
    if function:
        (crash,) = report.failing
        assert (crash["problem"], crash["test"], crash["stack"]) == ("crash", "last", process["threads"][0]["stack"])
        assert function in [frame["function"] for frame in crash["stack"][:3]]
        assert "To see how it ended: leaktrail postmortem dumps" in report.process.stderr


@pytest.mark.parametrize("way, end", [("segv", "died of SIGSEGV"), ("kill", "did not reach its exit")])
def test_under_the_bare_preload(deaths, way, end):
    assert preloaded(deaths, way).returncode == execute(deaths, way).returncode
    (process,) = postmortem("dumps")
    assert process["end"].startswith(end)
    assert_state_before_the_end(process)


def test_a_parent_knows_what_killed_its_child(deaths):
    report = record("sh", "-c", f"{deaths} kill; {deaths} segv; true")
    assert {process["end"] for process in postmortem("dumps") if process["test"]} == {
        "was killed by SIGKILL",
        "died of SIGSEGV at address 0x18",
    }
    assert report.process.returncode == 125 and report.brief() == [("crash", "process", "last", 1)]


def test_a_child_that_crashes_is_a_note_and_its_misuse_is_not():
    source = """
        int main(int argc, char **argv)
        { char *p = use(malloc(9)); pid_t child = fork(); if (!child) { %s; } exit_status(child); free(p); }
    """
    report = record(build_text(source % "abort()"))
    report.assert_clean()
    assert "crash" in [finding["problem"] for finding in report.findings]
    assert record(build_text(source % "free(use(p)); free(use(p))")).brief() == [("double-release", "heap", None, 1)]


def test_faulthandler_still_reports_and_the_crash_has_python_frames():
    pathlib.Path("test_c.py").write_text("import ctypes\ndef test_crashes():\n    ctypes.string_at(0)\n")
    native, report = execute(*PYTEST, "test_c.py"), record(*PYTEST, "test_c.py")
    assert (native.returncode, report.process.returncode) == (-signal.SIGSEGV, 139)
    assert (
        "Fatal Python error: Segmentation fault" in report.process.stderr
        and "line 3 in test_crashes" in report.process.stderr
    )
    (crash,) = report.failing
    assert crash["test"] == "test_c.py::test_crashes" and line_in(crash["stack"], pathlib.Path("test_c.py")) == 3


def test_ucxs_handler_still_reports(deaths):
    need_family("ucx")
    program = build(DEATHS, "-Wl,--no-as-needed", "-lucs")
    native, report = execute(program, "segv"), record(program, "segv")
    assert (native.returncode, report.process.returncode) == (-signal.SIGSEGV, 139)
    frames = [
        re.findall(r"^ *\d+ .*", output, re.MULTILINE)
        for output in (native.stderr, report.process.stderr.split("leaktrail:")[0])
    ]
    assert "Caught signal 11" in report.process.stderr and len(frames[0]) == len(frames[1]) > 2
    assert report.failing[0]["stack"][0]["function"] == "fault"


def alive(pid):
    stat = pathlib.Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().rsplit(") ", 1)[1][0] != "Z"


class TestTimeout:
    def test_a_hang_has_the_stuck_call_and_what_it_waits_for(self, deaths):
        report = record("sh", "-c", f"{deaths} hang; true", run_options=["--timeout", "1.5"])
        (hang,) = report.failing
        assert (report.process.returncode, report.verdict, hang["problem"], hang["test"]) == (
            23,
            "findings",
            "hang",
            "last",
        )
        assert re.search(r"blocked in read on descriptor \d+ \(pipe:", hang["detail"])
        assert line_in(hang["stack"], DEATHS) == line_of(DEATHS, "the hang")
        assert "was in accept" in roles(hang)[0] and hang["related"][0]["stack"]
        assert_state_before_the_end(postmortem("dumps")[-1])
        assert leaktrail("baseline", "dumps", "-o", "baseline").returncode == 2

    @pytest.mark.parametrize(
        "body, state", [("while True: pass", "running"), ("lock.acquire(); lock.acquire()", "waiting for a lock")]
    )
    def test_python_gives_its_line(self, body, state):
        source = pathlib.Path("stuck.py")
        source.write_text(
            "import threading, unittest\nlock = threading.Lock()\n"
            f"class T(unittest.TestCase):\n def test(self):\n  {body}\n"
        )
        (hang,) = record(PYTHON, "-m", "unittest", "stuck", run_options=["--timeout", "2"]).failing
        assert (hang["test"], line_in(hang["stack"], source)) == ("stuck.T.test", 5) and state in hang["detail"]

    def test_the_commands_whole_tree_ends_and_nothing_else(self):
        """The outer shell has a child of its own when it becomes leaktrail."""
        inner = "setsid sh -c 'env -i sleep 60 & echo $! >orphan' & trap '' TERM; sleep 60 & echo $! >child; wait"
        outer = 'sleep 60 >/dev/null 2>&1 & echo $! >bystander; exec "$0" run --timeout 1 -- sh -c "$1"'
        done = execute("sh", "-c", outer, LEAKTRAIL, inner)
        pids = {name: int(pathlib.Path(name).read_text()) for name in ("orphan", "child", "bystander")}
        survivors = {name for name, pid in pids.items() if alive(pid)}
        for name in survivors:
            os.kill(pids[name], signal.SIGKILL)
        assert (done.returncode, survivors) == (23, {"bystander"})

    def test_a_command_that_is_in_time_keeps_its_status(self):
        assert leaktrail("run", "--timeout", "30", "--", "sh", "-c", "(sleep 0.1 &); sleep 0.3; exit 5").returncode == 5

    def test_a_program_that_blocks_every_signal(self):
        program = build_text(
            "int main(void) { sigset_t all; sigfillset(&all); sigprocmask(SIG_BLOCK, &all, NULL); pause(); }"
        )
        (hang,) = record(program, run_options=["--timeout", "0.5"]).failing
        assert "blocked in pause" in hang["detail"]

    @pytest.mark.parametrize("value", ["0", "-1", "5s", "nan", "1e99"])
    def test_a_bad_value(self, value):
        done = leaktrail("run", f"--timeout={value}", "--", "true")
        assert done.returncode == 125 and "is no timeout" in done.stderr


@pytest.fixture
def hanging(deaths):
    command = [LEAKTRAIL, "run", "-o", "dumps", "--", deaths, "hang"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as run:
        assert run.stdout.readline() == "ready\n"
        time.sleep(0.1)
        yield run, int(next(pathlib.Path("dumps").glob("*-*-*.ltdump")).name.split("-")[1])
        if run.poll() is None:
            os.killpg(run.pid, signal.SIGKILL)


def test_a_live_process_is_read_and_goes_on(hanging):
    run, pid = hanging
    for _ in range(2):
        (process,) = postmortem("--pid", str(pid))
        assert (process["pid"], process["end"]) == (pid, "is running")
        assert_state_before_the_end(process)
        assert "blocked in read" in process["threads"][0]["state"]
    assert run.poll() is None


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_cancelled_job_still_gets_a_report(hanging, number, send):
    run, _ = hanging
    send(run.pid, number)
    _, report = run.communicate(timeout=20)
    assert run.returncode == 128 + number and "during last" in report and "leaktrail postmortem dumps" in report
    assert postmortem("dumps")[0]["end"] == f"was killed by {number.name}"


def test_a_cancelled_suite_makes_no_baseline():
    pathlib.Path("test_it.py").write_text("import os, time\ndef test_it(): os.kill(os.getppid(), 2); time.sleep(9)")
    report = record(*PYTEST, "test_it.py")
    assert report.process.returncode == 2 and "cancelled" in report.data["unjudged"][0]["cause"]
    assert leaktrail("baseline", "dumps", "-o", "baseline").returncode == 2


def test_ctrl_c_stops_the_script_around_the_run(deaths):
    pid, terminal = pty.fork()
    if pid == 0:
        os.execvp("bash", ["bash", "-c", f"{LEAKTRAIL} run -o dumps -- {deaths} hang; exit 0"])
    assert b"ready" in os.read(terminal, 99)
    os.write(terminal, b"\x03")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGINT
    assert b"The run was cancelled" in os.read(terminal, 9999)
    os.close(terminal)


@pytest.mark.parametrize("way, status", [("segv", 139), ("hang", 125)])
def test_a_run_that_was_cut_short_is_never_clean(deaths, way, status):
    report = record(deaths, way, run_options=["--timeout", "1"], options=["--fail-on", "leak"])
    assert (report.process.returncode, report.verdict) == (status, "unjudged")


def test_a_crash_that_makes_its_script_fail_is_shown():
    program = build_text("int main(void) { abort(); }")
    for status, shown in ("$?", True), ("0", False):
        assert ("died of SIGABRT" in record("sh", "-c", f"{program}; exit {status}").process.stderr) == shown


def test_a_hang_after_the_first_thread_has_ended():
    program = build_text(
        """
        static void *stuck(void *unused) { pause(); return unused; }
        int main(void) { start_thread(stuck, NULL); pthread_exit(NULL); }
        """
    )
    assert "stuck" in record(program, run_options=["--timeout", "0.5"]).process.stderr


def test_a_background_child_that_has_no_dump_yet_is_waited_for():
    program = build_text('int main(void) { TEST("t", NULL_FD()); }')
    for _ in range(10):
        assert record("sh", "-c", f"(sleep 0.05; {program}) &").process.returncode == 23


@pytest.mark.parametrize(
    "arguments, cause",
    [(["--pid", "999999999"], "no such process"), (["--pid", "SELF"], "it has no ledger"), (["absent"], "cannot open")],
)
def test_nothing_to_look_at(arguments, cause):
    done = leaktrail("postmortem", *(word.replace("SELF", str(os.getpid())) for word in arguments))
    assert done.returncode == 2 and cause in done.stdout and "Remedy" in done.stdout


def test_a_damaged_dump_does_not_hide_the_others(deaths):
    record(deaths, "segv")
    pathlib.Path("dumps/other.ltdump").write_text("\x1b[2J")
    done = leaktrail("postmortem", "dumps")
    assert (
        done.returncode == 2
        and "other.ltdump: it is not a leaktrail dump" in done.stdout
        and "died of SIGSEGV" in done.stdout
    )


def test_names_with_any_bytes_stay_text():
    program = build_text(
        r'int main(void) { leaktrail_test_begin("\033[2J\377\n"); creat("\033]0;x\a\200", 0600); abort(); }',
        name="\x1b[1m.c",
    )
    record(program)
    assert leaktrail("pack", "dumps", "-o", "p").returncode == 0
    for path in ("dumps", "p"):
        assert postmortem(path)[0]["test"] == "\x1b[2J\\xff\n"
        assert leaktrail("postmortem", path, "--all").stdout.replace("\n", "").isprintable()


class TestTeardownCrashes:
    """tools/examples/teardown_crash"""

    PROVIDER = EXAMPLES / "teardown_crash/provider.c"

    def run(self, fabric):
        need_family("libfabric")
        build(self.PROVIDER, "-shared", "-fPIC", "-lucp", output="libteardown-fi.so")
        settings = {"FI_PROVIDER_PATH": ".", "UCX_TLS": "tcp", "UCX_NET_DEVICES": "lo"}
        return record(build(EXAMPLES / "teardown_crash/pair.c", "-lfabric"), fabric, env=settings)

    def test_the_bad_free_and_its_block(self):
        bad_free, crash = self.run("sockets").failing
        assert (bad_free["problem"], bad_free["count"], crash["problem"]) == ("invalid-release", 2, "crash")
        assert re.search("block of 1024 bytes.* 48 bytes into it", bad_free["detail"])
        assert line_in(bad_free["stack"], self.PROVIDER) == line_of(self.PROVIDER, "calloc(1, 1024)")
        assert line_in(bad_free["related"][0]["stack"], self.PROVIDER) == line_of(
            self.PROVIDER, "free(endpoint->payload)"
        )
        assert [process["in_flight"] for process in postmortem("dumps")] == [["fi_close", "free", "accept"]] * 2

    def test_the_calls_in_flight_and_the_workers_endpoints_in_both_processes(self):
        self.run("ucx")
        processes = postmortem("dumps")
        assert [process["in_flight"] for process in processes] == [["fi_close", "ucp_worker_destroy", "accept"]] * 2
        for process in processes:
            (endpoint,) = process["threads"][0]["calls"][1]["related"]
            assert (endpoint["role"], endpoint["kind"]) == ("it still had", "ucp_ep")
            assert [held["owners"] for held in process["held"] if held["kind"] == "ucp_ep"] == [
                ["ucp_context", "ucp_worker"]
            ]
        text = leaktrail("postmortem", "dumps").stdout
        assert text.count("it still had ucp_ep") == text.count("    > 1 ucp_ep") == 2


def shortages(report):
    return [finding for finding in report.findings if finding["problem"] == "failed-acquire"]


def test_a_child_that_cannot_start_is_explained_by_who_has_the_memory():
    source = pathlib.Path(shutil.copy(EXAMPLES / "child_fails_with_enomem.py", "."))
    report = record(*PYTEST, source)
    (finding,) = [finding for finding in shortages(report) if finding["kind"] == "process"]
    assert (report.process.returncode, report.verdict, report.data["unwatched"]) == (1, "clean", [])
    assert finding["test"].endswith("test_starts_a_child") and line_in(finding["stack"], source) == line_of(
        source, "os.system("
    )
    assert re.search(r"system failed with ENOMEM.*RLIMIT_AS.* 6\d\.\d MB is free but kept", finding["detail"])
    holder = finding["related"][0]
    assert holder["test"].endswith("test_caches_a_model") and holder["detail"] == "96.0 MB in 1 block"
    assert line_in(holder["stack"], source) == line_of(source, "96 * MEGABYTE")
    assert re.search(r"of which 6\d\.\d MB is free but kept, in \S+test_frees_what_it_used", report.process.stderr)
    test = report.tests[f"{source}::test_frees_what_it_used"]
    assert test["resident"] > 160 << 20


HOARD = """
#include <spawn.h>
#include <sys/resource.h>
static void *volatile kept;
static void *nothing(void *unused) { return unused; }
static NOINLINE void hoard(void) { kept = malloc(50 << 20); for (int i = 0; i < 20; i++) NULL_FD(); }
static rlim_t in_use(const char *label)
{
    char text[4096] = "";
    int fd = open("/proc/self/status", O_RDONLY);
    read(fd, text, sizeof text - 1), close(fd);
    return atol(strstr(text, label) + strlen(label)) * 1024;
}
static void limit(int resource, rlim_t value) { ok(setrlimit(resource, &(struct rlimit){value, value})); }
int main(void)
{
    pthread_t thread;
    int ends[2];
    TEST("hoards", hoard());
    leaktrail_test_begin("starves");
    %s;
    leaktrail_test_end();
}
"""
NO_MEMORY, NO_DESCRIPTORS = 'limit(RLIMIT_AS, in_use("VmSize:")); ', "limit(RLIMIT_NOFILE, 23); "


@pytest.mark.parametrize(
    "code, call, error, limit",
    [
        (NO_MEMORY + "CHECK(!use(malloc(1 << 24)) && errno == ENOMEM)", "malloc of 16.0 MB", "ENOMEM", "RLIMIT_AS"),
        (NO_MEMORY + "CHECK(!realloc(kept, 1 << 30))", "realloc of 1.0 GB", "ENOMEM", "RLIMIT_AS"),
        (
            'limit(RLIMIT_DATA, in_use("VmData:")); CHECK(ANONYMOUS(PAGE) == MAP_FAILED)',
            "mmap of 4.0 KB",
            "ENOMEM",
            "RLIMIT_DATA",
        ),
        (NO_MEMORY + "CHECK(pthread_create(&thread, NULL, nothing, NULL))", "pthread_create", "EAGAIN", "RLIMIT_AS"),
        (
            NO_MEMORY + 'CHECK(posix_spawn(NULL, "/bin/true", NULL, NULL, environ, environ))',
            "posix_spawn",
            "ENOMEM",
            "RLIMIT_AS",
        ),
        (NO_DESCRIPTORS + 'CHECK(open("/", O_RDONLY) < 0 && errno == EMFILE)', "open", "EMFILE", "(ulimit -n) is 23"),
        (NO_DESCRIPTORS + 'CHECK(!fopen("/", "r") && errno == EMFILE)', "fopen", "EMFILE", "(ulimit -n) is 23"),
        (NO_DESCRIPTORS + "for (int i = 0; i < 999; i++) CHECK(pipe(ends))", "pipe", "EMFILE", "(ulimit -n) is 23"),
    ],
)
def test_a_shortage_shows_the_limit_and_the_largest_holder(code, call, error, limit):
    report = record(build_text(HOARD % code, "-w"), options=["--fail-on", "failed-acquire"])
    (finding,) = shortages(report)
    assert (report.process.returncode, finding["test"]) == (23, "starves"), report.process.stderr
    assert finding["detail"].startswith(f"{call} failed with {error}") and limit in finding["detail"]
    holder = finding["related"][0]
    assert (holder["test"], holder["detail"]) == ("hoards", "20 fd" if error == "EMFILE" else "50.0 MB in 1 block")
    assert holder["stack"][0]["function"] == "hoard" and "most is held by hoards" in finding["detail"]


def test_a_call_that_would_block_is_no_shortage():
    program = build_text(
        """
        #include <sys/socket.h>
        int main(void)
        {
            int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
            CHECK(bind(fd, &(struct sockaddr){AF_UNIX}, 2) == 0 && listen(fd, 1) == 0);
            return accept(fd, NULL, NULL) != -1 || errno != EAGAIN || close(fd);
        }
        """
    )
    record(program, options=["--strict"]).assert_clean()
