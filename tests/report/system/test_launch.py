"""How `run` treats its command: input and output, signals, and descendants that outlive it."""

import os
import pathlib
import pty
import signal
import subprocess

import pytest

from support.harness import LEAKTRAIL, PYTEST, PYTHON, case, leaktrail, record
from support.postmortems import assert_state_before_the_end, postmortem
from support.programs import steps
from support.waiting import read_to_end, state_of, until

HERE = pathlib.Path(__file__).parent
LINGERING = HERE / "lingering.c"


def test_run_leaves_input_and_output_alone():
    done = leaktrail("run", "--", PYTHON, "-c", "print(input().upper())", input="text\n")
    assert (done.returncode, done.stdout) == (0, "TEXT\n")
    assert done.stderr.startswith("leaktrail: clean")
    assert os.listdir() == []


def test_a_signal_to_run_is_passed_on_and_still_gives_a_report():
    script = "import signal, sys; signal.signal(15, lambda *_: sys.exit(5)); print(flush=True); signal.pause()"
    command = [LEAKTRAIL, "run", "--", PYTHON, "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert process.communicate(timeout=20)[1].startswith(
            "leaktrail: COULD NOT JUDGE\n\nCause: the run was cancelled"
        )
    assert process.returncode == 5


def test_run_waits_a_moment_for_a_child_that_ends_just_after_the_command():
    assert leaktrail("run", "--", *case(LINGERING, "child_leaks_afterwards")).returncode == 23


def test_a_descendant_that_is_still_running_is_listed():
    done = leaktrail("run", "--fail-on", "unwatched", "--", *case(LINGERING, "child_outlives_the_run"))
    assert done.returncode == 125 and "still running" in done.stderr


@pytest.fixture
def hanging(deaths):
    command = [LEAKTRAIL, "run", "-o", "dumps", "--", deaths, "hang"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as run:
        assert run.stdout.readline() == "ready\n"
        pid = int(next(pathlib.Path("dumps").glob("*-*-*.ltdump")).name.split("-")[1])
        until(lambda: state_of(pid) == "S")
        yield run, pid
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
    assert b"The run was cancelled" in read_to_end(terminal)


def test_a_background_child_that_has_no_dump_yet_is_waited_for():
    script = '(while [ -e /proc/$$ ]; do :; done; "$@") &'
    for _ in range(10):
        assert record("sh", "-c", script, "sh", *steps("test=t", "leak")).process.returncode == 23
