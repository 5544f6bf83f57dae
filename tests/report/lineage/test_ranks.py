"""MPI jobs, and containers on a shared directory."""

import concurrent.futures
import json
import os
import pathlib
import re
import sys

import pytest

from support.baselines import BASELINE
from support.harness import LEAKTRAIL, LIBRARY, built, execute, judge, leaktrail, need_program, preloaded, record
from support.mpi import JOB, OPEN_MPI, as_rank, by_test, mpirun, run_job
from support.programs import steps

HERE = pathlib.Path(__file__).parent
FD = "--kinds=fd"


@pytest.fixture
def mpi_job():
    need_program("mpicc")
    return built(JOB, "-O0", "-DWITH_MPI", compiler="mpicc")


def launch(*command):
    return execute(*command, env=OPEN_MPI, memory_cap=None)


def verdict_in(path):
    return json.loads(pathlib.Path(path).read_text())["verdict"]


FOUR = {"all": (8, "0-3", 2, 1), "some": (3, "0, 2-3", 1, 1)}


def test_leaktrail_around_mpirun(mpi_job):
    done = launch(LEAKTRAIL, "run", FD, "-o", "dumps", "--", *mpirun(4), mpi_job, "all:*:2", "some:023:1")
    assert done.returncode == 23 and done.stderr.count("leak: 11 fd [ranks 0-3]") == 1
    assert "leak: 3 fd [ranks 0, 2-3]" in leaktrail("report", "dumps", "--all").stdout
    report = judge("report", "dumps")
    assert by_test(report) == FOUR and report.failing[1]["ranks"] == [0, 2, 3]
    assert report.data["unjudged"] == report.data["unwatched"] == []
    assert {process.get("rank") for process in judge("postmortem", "dumps").data["processes"]} == {None, 0, 1, 2, 3}


@pytest.mark.slow
def test_leaktrail_on_each_rank(mpi_job):
    for stale in "r.json", "r.rank4.json":
        pathlib.Path(stale).write_text("{}")
    options = [FD, "-o", "dumps", "--write", "json:r.json"]
    # Rank 1 would be killed a second after rank 0 had exited with 23.
    done = launch(*mpirun(4), LEAKTRAIL, "run", *options, mpi_job, "all:*:2", "some:023:1", "sleep=1")
    assert done.returncode == 23
    verdicts = re.findall(r"^leaktrail: FAILED: (\d) .*, 1 process, rank (\d)", done.stderr, re.MULTILINE)
    assert sorted(verdicts) == [("1", "1"), ("2", "0"), ("2", "2"), ("2", "3")]
    assert sorted(map(str, pathlib.Path().glob("r.*"))) == [f"r.rank{rank}.json" for rank in range(4)]
    for rank in range(4):
        findings = json.loads(pathlib.Path(f"r.rank{rank}.json").read_text())["findings"]
        assert (findings[0]["count"], {tuple(finding["ranks"]) for finding in findings}) == (2, {(rank,)})
    assert by_test(judge("report", "dumps")) == FOUR
    assert all(name.endswith(".ltdump") for name in os.listdir("dumps"))


def test_the_bare_preload_makes_one_run_of_each_job(job):
    for _ in range(2):
        launch(*mpirun(3), "-x", f"LD_PRELOAD={LIBRARY}", "-x", "LEAKTRAIL_DIR=dumps", job, "all:*:1")
    assert by_test(judge("report", "dumps")) == {"all": (3, "0-2", 1, 2)}


@pytest.mark.slow
def test_a_rank_that_dies_ends_the_job_and_is_no_pass(mpi_job):
    # The other rank waits in MPI_Barrier, so this would time out if the dead one's leaktrail waited for it.
    done = launch(*mpirun(2), LEAKTRAIL, "run", FD, "--rank-wait=1000", "--write=json:r.json", mpi_job, "crash=1")
    assert done.returncode == 137 and [verdict_in(f"r.rank{rank}.json") for rank in "01"] == ["unjudged"] * 2
    launch(LEAKTRAIL, "run", FD, "-o", "dumps", *mpirun(2), mpi_job, "crash=1")
    assert any("killed by signal 9" in remark["cause"] for remark in judge("report", "dumps").data["unjudged"])


def test_a_correct_job_is_clean_with_a_run_on_each_rank(mpi_job):
    done = launch(*mpirun(2), LEAKTRAIL, "run", mpi_job)
    assert done.returncode == 0 and done.stderr.count("leaktrail: clean") == 2, done.stderr
    assert not list(pathlib.Path().glob("*leaktrail*"))


def test_the_wait_for_other_ranks_is_bounded(job):
    os.mkfifo("started"), os.mkfifo("go")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        other = pool.submit(leaktrail, "run", "sh", "-c", "echo >started; read word <go", env=as_rank(1, 2))
        pathlib.Path("started").read_text()
        done = leaktrail("run", "--rank-wait=0.2", job, "t:*:1", env=as_rank(0, 2))
        pathlib.Path("go").write_text("\n")
    assert (done.returncode, other.result().returncode) == (23, 0) and "rank 0 waited 0.2 s" in done.stderr


SLURM = "SLURM_JOB_ID=7 SLURM_STEP_ID={job} SLURM_PROCID={rank} SLURM_STEP_NUM_TASKS=2"


@pytest.mark.parametrize(
    "variables, expected",
    [
        (SLURM, (2, "0-1", 1, 2)),
        (SLURM + " PMIX_RANK={rank} PMIX_NAMESPACE=slurm.pmix.7.{job}", (2, "0-1", 1, 2)),
        ("SLURM_PROCID=5 SLURM_STEP_NUM_TASKS=9 PMIX_RANK={rank} PMIX_NAMESPACE=prte@{job}", (2, "0-1", 1, 2)),
        ("OMPI_COMM_WORLD_RANK={rank} PMIX_NAMESPACE=1 OMPI_MCA_orte_precondition_transports={job}", (2, "0-1", 1, 2)),
        ("PMI_RANK={rank} PMI_SIZE=2 LEAKTRAIL_JOB={job}", (2, "0-1", 1, 2)),
        (SLURM + " PMI_RANK={rank} PMI_SIZE=2 PMI_JOBID=7", (2, "0-1", 1, 2)),
        ("PMI_RANK={rank} PMI_SIZE=2 SLURM_STEP_ID=0", (1, "0-1", 1, 4)),
        ("PMI_RANK={rank} PMI_SIZE=2", (1, "0-1", 1, 4)),
        ("SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=2", (1, None, None, 4)),
        ("SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1", (1, None, None, 4)),
        ("PMI_RANK=-1 PMIX_RANK=99999999999 OMPI_COMM_WORLD_RANK=1x", (1, None, None, 4)),
    ],
)
def test_each_launchers_variables(job, variables, expected):
    for name, rank in "a0", "a1", "b0", "b1":
        preloaded(job, "t:*:1", env=dict(word.split("=") for word in variables.format(job=name, rank=rank).split()))
    report = judge("report", "dumps")
    assert (by_test(report), report.data["unwatched"]) == ({"t": expected}, [])


def test_a_ranks_orphan_may_be_killed(job):
    # The inner shells are not watched, so the program's parent is unknown.
    script = f"LD_PRELOAD={LIBRARY} {job} crash=0; true"
    report = record("sh", "-c", """LD_PRELOAD= sh -c 'sh -c "$0"; true' "$0"; true""", script, env=as_rank(0, 2))
    assert report.data["unjudged"] == []
    assert str(job) in [process["program"] for process in judge("postmortem", "dumps").data["processes"]]


def test_ranks_without_dumps_are_listed_and_fix_nothing(job):
    run_job(job, 4, "t:3:1", directory="whole")
    leaktrail("baseline", "whole", "-o", BASELINE)
    run_job(job, 4, "t:3:1", ranks=[0, 1])
    report = judge("diff", "dumps", "--baseline", BASELINE)
    assert report.findings == [] and "had 4 ranks, and only ranks 0-1" in report.data["unwatched"][0]["cause"]
    assert judge("report", "dumps", "--fail-on", "unwatched").status == 2
    assert "with 1 kept" in leaktrail("baseline", "dumps", "--update", "-o", BASELINE).stderr


@pytest.mark.parametrize(
    "accepted, size, test, status",
    [
        ("t:*:2", 4, "t:*:2", "known"),
        ("t:*:2", 9, "t:*:2", "known"),
        ("t:*:2", 1, "t:*:2", "known"),
        ("t:*:2", 4, "t:*:3", "grown"),
        ("t:*:2", 2, "t:*:3", "grown"),
        ("t:*:2", 9, "t:8:3", "grown"),
        ("t:*:2", 4, "t:0:8", "known"),
        ("t:0:1", 4, "t:01:1", "grown"),
        ("t:0:1", 9, "t:0:1", "known"),
        ("t:0:1", 9, "t:*:1", "grown"),
    ],
)
def test_a_baseline_from_four_ranks(job, accepted, size, test, status):
    run_job(job, 4, accepted, directory="before")
    leaktrail("baseline", "before", "-o", BASELINE)
    run_job(job, size, test)
    report = judge("diff", "dumps", "--baseline", BASELINE)
    assert (report.status, [finding["status"] for finding in report.findings]) == (status == "grown", [status])


def test_one_rank_alone_is_held_to_its_share_of_the_baseline(job):
    run_job(job, 4, "t:*:2")
    leaktrail("baseline", "dumps", "-o", BASELINE)
    command = ["run", "--rank-wait=0.01", "--baseline", BASELINE, job]
    assert [leaktrail(*command, test, env=as_rank(3, 4)).returncode for test in ("t:*:2", "t:*:3")] == [0, 23]


def contained(*command, host="same"):
    unshare = ["unshare", "--map-root-user", "--uts", "--pid", "--fork", "--mount-proc"]
    if execute(*unshare, "true").returncode:
        pytest.skip("this machine allows no user, pid and uts namespaces")
    named = "import os, socket, sys; socket.sethostname(sys.argv[1]); os.execv(sys.argv[2], sys.argv[2:])"
    return [*unshare, sys.executable, "-c", named, host, *command]


def test_containers_with_the_same_pids_share_a_directory(job):
    def shard(number):
        command = contained(LEAKTRAIL, "run", "-o", "dumps", job, f"t{number}:*:1", host=f"host{number // 2}")
        return execute(*command).stderr

    with concurrent.futures.ThreadPoolExecutor() as pool:
        assert all("FAILED: 1 finding (1 test, 1 process)" in text for text in pool.map(shard, range(4)))
    report = judge("report", "dumps")
    assert len(report.failing) == 4 and len({finding["pid"] for finding in report.failing}) == 1


def test_ranks_in_containers_keep_their_own_children():
    # Both parents fork before either child calls exec, so pids and times alone would mix them up.
    program = built(HERE / "meeting.c")
    os.mkfifo("meeting")
    command = contained(LEAKTRAIL, "run", FD, "-o", "dumps", program)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda rank: execute(*command, env=as_rank(rank, 2)).returncode, range(2))) == [23, 23]
    report = judge("report", "dumps")
    assert (by_test(report), report.data["unwatched"]) == ({"0": (1, "0", 1, 1), "1": (1, "1", 1, 1)}, [])


def test_a_child_in_a_new_pid_namespace_stays_with_its_test():
    report = record(*contained()[:6], *steps("leak"), run_options=["--test", "outer"])
    assert report.brief() == [("leak", "fd", "outer", 1)]
    assert "still running" not in report.process.stderr
