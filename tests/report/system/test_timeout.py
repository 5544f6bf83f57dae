"""`run --timeout`: what a hang is blamed on, and which processes are ended."""

import os
import pathlib
import re
import signal

import pytest

from support.harness import LEAKTRAIL, PYTHON, case, execute, leaktrail, line_in, line_of, record, roles
from support.postmortems import DEATHS, assert_state_before_the_end, postmortem
from support.waiting import state_of

HERE = pathlib.Path(__file__).parent
LINGERING = HERE / "lingering.c"


class TestTimeout:
    @pytest.mark.slow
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
    @pytest.mark.slow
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
        inner = "setsid sh -c 'env -i LEAKTRAIL_RUN= sleep 60 & echo $! >orphan' & "
        inner += "trap '' TERM; sleep 60 & echo $! >child; wait"
        outer = 'sleep 60 >/dev/null 2>&1 & echo $! >bystander; exec "$0" run --timeout 1 -- sh -c "$1"'
        done = execute("sh", "-c", outer, LEAKTRAIL, inner)
        pids = {name: int(pathlib.Path(name).read_text()) for name in ("orphan", "child", "bystander")}
        survivors = {name for name, pid in pids.items() if state_of(pid) not in (None, "Z")}
        for name in survivors:
            os.kill(pids[name], signal.SIGKILL)
        assert (done.returncode, survivors) == (23, {"bystander"})

    def test_a_command_that_is_in_time_keeps_its_status(self):
        """`run` reaps an orphan first, whose status is another."""
        script = "pid=$(sleep 60 >&- & echo $!); kill $pid; while [ -e /proc/$pid ]; do :; done; exit 5"
        assert leaktrail("run", "--timeout", "30", "--", "sh", "-c", script).returncode == 5

    def test_a_program_that_blocks_every_signal(self):
        (hang,) = record(*case(LINGERING, "block_every_signal"), run_options=["--timeout", "0.5"]).failing
        assert "blocked in pause" in hang["detail"]

    @pytest.mark.parametrize("value", ["0", "-1", "5s", "nan", "1e99"])
    def test_a_bad_value(self, value):
        done = leaktrail("run", f"--timeout={value}", "--", "true")
        assert done.returncode == 125 and "is no timeout" in done.stderr


@pytest.mark.parametrize("way, status", [("segv", 139), ("hang", 125)])
def test_a_run_that_was_cut_short_is_never_clean(deaths, way, status):
    report = record(deaths, way, run_options=["--timeout", "1"], options=["--fail-on", "leak"])
    assert (report.process.returncode, report.verdict) == (status, "unjudged")


def test_a_hang_after_the_first_thread_has_ended():
    assert "stuck" in record(*case(LINGERING, "first_thread_ends"), run_options=["--timeout", "0.5"]).process.stderr
