"""Shared memory, semaphores and queues, which are judged over the whole run."""

import ctypes
import pathlib
import re
import shutil
import uuid

import pytest

from support.expectations import check_expectations
from support.harness import (
    LEAKTRAIL, PYTEST, PYTHON, SHARED, build, built, case, execute, judge, leaktrail, line_in, line_of, need_program,
    preloaded, record, write,
)
from support.releases import need_ucx_on_loopback

HERE = pathlib.Path(__file__).parent
CASES = HERE / "ipc_cases.c"
SOURCE = HERE / "ipc.c"
SHM = pathlib.Path("/dev/shm")


@pytest.fixture
def name():
    """Whatever has a name that begins with this is removed afterwards."""
    unique = f"leaktrail-{uuid.uuid4().hex}"
    yield unique
    for path in [*SHM.glob(f"{unique}*"), *SHM.glob(f"sem.{unique}*")]:
        path.unlink()
    for ending in "abcdefghijklmno":
        ctypes.CDLL("librt.so.1").mq_unlink(f"/{unique}-{ending}".encode())


def remove_listed(output):
    """The kernel does not give an id out again so soon, so those that are gone already are refused."""
    execute("ipcrm", *(word for pair in re.findall(r"^(-[msq]) (\d+)$", output, re.MULTILINE) for word in pair))


def shm(report):
    return report.brief([finding for finding in report.findings if finding["kind"] == "shm"])


@pytest.mark.slow
def test_what_the_run_created_and_left_behind_is_a_leak(name):
    (SHM / f"{name}-from-before").touch()
    report = record(build(SOURCE, "-O0"), name)
    remove_listed(report.process.stdout)
    assert report.process.returncode == 23, report.process.stderr
    check_expectations(report, SOURCE)
    found = {finding["test"]: finding for finding in report.failing}
    assert found["semaphore"]["detail"] == f"named semaphore /{name}-a, created by sem_open"
    assert found["segment"]["detail"].startswith(f"System V segment with id {report.process.stdout.split()[1]},")
    (removal,) = found["late, by a child"]["related"]
    assert (removal["call"], line_in(removal["stack"], SOURCE)) == ("sem_unlink", line_of(SOURCE, 'TEST("sweep"'))
    # The objects are gone by now, and so is everything else that another machine would lack.
    leaktrail("pack", "dumps", "-o", "run.ltpack")
    shutil.rmtree("dumps")
    pathlib.Path("ipc").unlink()
    assert judge("report", "run.ltpack").findings == report.findings


@pytest.mark.parametrize(
    "removal", ["rm /dev/shm/$1", "cd /dev/shm; unlink ./$1", "find /dev/shm -maxdepth 1 -name $1 -delete", ":"]
)
def test_the_dumps_alone_show_a_removal_after_the_creators_end(name, removal):
    preloaded("sh", "-c", f"touch $1; {built(CASES)} leave $1; rm $1; {removal}", "sh", name)
    assert shm(judge("report", "dumps")) == [("leak", "shm", None, 1)] * (removal == ":")


def test_an_unwatched_process_may_remove_it_after_the_creators_end(name):
    # cat ends once the creator has; the shell waits for the remover, which leaves no dump.
    script = f"{built(CASES)} leave $1 | env -u LD_PRELOAD sh -c 'cat; rm /dev/shm/$0' $1"
    report = record("sh", "-c", script, "sh", name)
    report.assert_clean(unwatched=["sh, started by env, left no dump"])
    assert report.tests[None]["acquired"]["shm"] == 1
    next(pathlib.Path("dumps").glob("*-run.ltdump")).unlink()
    assert shm(judge("report", "dumps")) == [("leak", "shm", None, 1)]


def test_a_system_v_segment_that_outlives_a_system_program():
    report = record("sh", "-c", "ipcrm -q $(ipcmk -Q | tr -dc 0-9); echo -m $(ipcmk -M 8192 | tr -dc 0-9)")
    remove_listed(report.process.stdout)
    assert report.brief() == [("leak", "shm", None, 1)] and report.failing[0]["bytes"] == 8192


def test_after_a_crash_it_is_held_and_no_leak(name):
    report = record(*case(CASES, "crash", name))
    assert [finding["problem"] for finding in report.failing] == ["crash"]
    (process,) = judge("postmortem", "dumps").data["processes"]
    assert [held["detail"] for held in process["held"]] == [f"POSIX shared memory /{name}, created by shm_open"]


def test_the_ledger_does_not_grow_with_objects_that_are_gone(name):
    sizes = []
    for count in "300", "3000":
        record(*case(CASES, "churn", name, count)).assert_clean()
        sizes.append(max(path.stat().st_size for path in pathlib.Path("dumps").iterdir()))
    assert sizes[1] < sizes[0] + 2048


SUITE = """
import multiprocessing, os, pytest
from multiprocessing.shared_memory import SharedMemory
NAME = os.environ["NAME"]

def create(name, lock):
    with lock:
        SharedMemory(name, create=True, size=10).close()

@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_correct(method):
    context = multiprocessing.get_context(method)
    SharedMemory(NAME + "a", create=True, size=10).unlink()
    lock = context.Lock()
    child = context.Process(target=create, args=(NAME + "a", lock))
    child.start()
    child.join()
    child.close()
    SharedMemory(NAME + "a").unlink()

@pytest.fixture(scope="module")
def names():
    names = []
    yield names
    for name in names:
        SharedMemory(name).unlink()

def test_left_to_a_fixture(names):
    names.append(SharedMemory(NAME + "b", create=True, size=10).name)

def test_left_to_the_tracker():
    SharedMemory(NAME + "c", create=True, size=10).close()
"""


@pytest.mark.slow
def test_multiprocessing_under_the_pytest_plugin(name):
    write("test_it.py", SUITE)
    env = {"NAME": name, "PYTHONPATH": LEAKTRAIL.parents[1] / "share/leaktrail/python", "LEAKTRAIL_COMMAND": LEAKTRAIL}
    done = execute(*PYTEST, "-p", "pytest_leaktrail", "--leaktrail", "--leaktrail-dir=dumps", env=env)
    assert done.returncode == 1 and "1 failed, 3 passed" in done.stdout and "1 shm" in done.stdout, done.stdout
    (finding,) = judge("report", "dumps").failing
    assert (finding["kind"], finding["test"]) == ("shm", "test_it.py::test_left_to_the_tracker")
    assert line_in(finding["stack"], pathlib.Path("test_it.py")) == len(SUITE.splitlines())


def test_a_script_may_leave_it_to_the_resource_tracker(name):
    script = f"from multiprocessing.shared_memory import SharedMemory as S; S('{name}', True, 10).close()"
    # The tracker has the pipe too, so the command lasts until that has ended.
    report = record("sh", "-c", '"$@" 2>&1 | cat', "sh", PYTHON, "-c", script)
    report.assert_clean(notes=["leak"])  # the shell's copy of its stderr
    assert shm(report) == []
    assert report.tests[None]["acquired"]["shm"] == 1


@pytest.mark.parametrize(
    "settings",
    [
        {"pml": "ob1", "btl": "self,vader", "shmem": "posix"},
        {"pml": "ob1", "btl": "self,vader", "shmem": "sysv"},
        {"pml": "ucx", "btl": "self", "pml_ucx_tls": "any", "pml_ucx_devices": "any"},
    ],
    ids=["posix", "sysv", "ucx"],
)
def test_open_mpi_is_charged_with_just_what_it_leaves(settings):
    need_program("mpirun")
    if settings["pml"] == "ucx":
        need_ucx_on_loopback()
    env = {f"OMPI_MCA_{key}": value for key, value in {**settings, "oob_tcp_if_include": "lo"}.items()}
    command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2"]
    program = build(SHARED / "ranks.c", compiler="mpicc")
    before = set(pathlib.Path("/dev/shm").glob("open_mpi.*"))
    report = record(*command, program, env={**env, "UCX_TLS": "self,posix,sysv"}, memory_cap=None)
    left = set(pathlib.Path("/dev/shm").glob("open_mpi.*")) - before  # by version 5, with shmem=posix
    for path in left:
        path.unlink()
    assert "rank 0 got 41" in report.process.stdout and report.tests[None]["acquired"]["shm"] >= 2
    assert shm(report) == [("leak", "shm", None, len(left))] * bool(left)


def test_shm_timers_and_passed_descriptors_take_part_in_everything(name):
    command = case(CASES, "one_of_each")
    expected = [("exec-inherited", "fd", "t", 1), ("leak", "shm", "t", 1), ("leak", "timer", "t", 1)]
    report = record(*command, name + "1", options=["--strict"])
    assert report.brief() == expected
    for format in "text", "junit", "sarif", "markdown", "html":
        output = leaktrail("report", "dumps", "--strict", "--format", format).stdout
        assert all(text in output for text in (f"{name}1", "timer on CLOCK_MONOTONIC", "got it as descriptor")), format
    assert judge("report", "dumps", "--fail-on", "exec-inherited").brief() == expected
    write("rules", "shm:forget\ntimer:forget\nfd:forget\n")
    assert judge("report", "dumps", "--suppressions", "rules").findings == []
    leaktrail("baseline", "dumps", "--strict", "-o", "accepted")
    assert record(*command, name + "2", run_options=["--baseline", "accepted", "--strict"]).process.returncode == 0
    assert record(*command, name + "3", run_options=["--kinds=-shm,-timer,-fd"]).findings == []
