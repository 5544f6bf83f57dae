"""MPI jobs, containers on a shared directory, and suites that run in shards."""

import concurrent.futures
import json
import os
import pathlib
import re
import textwrap

import pytest

from harness import LEAKTRAIL, LIBRARY, ROOT, build_text, execute, judge, leaktrail, need_program, preloaded, record

# Each argument is NAME:RANKS:COUNT, a test that leaks so many descriptors on those ranks. `crash=RANKS` kills those,
# and a last `sleep=RANKS,SECONDS` delays their exit.
JOB = """
#ifdef WITH_MPI
#include <mpi.h>
#endif
NOINLINE void open_peer(void) { NULL_FD(); }
static int applies(const char *ranks, int rank) { return *ranks == '*' || strchr(ranks, '0' + rank); }
int main(int argc, char **argv)
{
    int rank = atoi(getenv("RANK") ?: "0"), count;
    char name[32], ranks[32];
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
#endif
    for (int i = 1; i < argc; i++) {
        if (sscanf(argv[i], "crash=%s", ranks) == 1 && applies(ranks, rank))
            raise(SIGKILL);
        if (sscanf(argv[i], "%[^:]:%[^:]:%d", name, ranks, &count) != 3)
            continue;
        leaktrail_test_begin(name);
        while (applies(ranks, rank) && count--)
            open_peer();
        leaktrail_test_end();
    }
#ifdef WITH_MPI
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
#endif
    if (argc > 1 && sscanf(argv[argc - 1], "sleep=%[^,],%d", ranks, &count) == 2 && applies(ranks, rank))
        sleep(count);
}
"""
OPEN_MPI = {
    f"OMPI_MCA_{name}": value
    for name, value in {"pml": "ob1", "btl": "self,vader", "mtl": "^ofi,psm,psm2", "oob_tcp_if_include": "lo"}.items()
}
FD = "--kinds=fd"
BASELINE = pathlib.Path("baseline.jsonl")


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return build_text(JOB, "-O0", name=tmp_path_factory.mktemp("job") / "job.c")


@pytest.fixture(scope="module")
def mpi_job(tmp_path_factory):
    need_program("mpicc")
    return build_text(JOB, "-O0", "-DWITH_MPI", name=tmp_path_factory.mktemp("mpi") / "job.c", compiler="mpicc")


def mpirun(size):
    need_program("mpirun")
    return ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", str(size)]


def launch(*command):
    return execute(*command, env=OPEN_MPI, memory_cap=None)


def by_test(report):
    return {f["test"]: (f["count"], f.get("rank_ranges"), f.get("per_rank"), f["test_runs"]) for f in report.failing}


def verdict_in(path):
    return json.loads(pathlib.Path(path).read_text())["verdict"]


FOUR = {"all": (8, "0-3", 2, 1), "some": (3, "0, 2-3", 1, 1)}


def test_leaktrail_around_mpirun(mpi_job):
    done = launch(LEAKTRAIL, "run", FD, "-o", "dumps", "--", *mpirun(4), mpi_job, "all:*:2", "some:023:1")
    assert done.returncode == 23 and done.stderr.count("leak: 3 fd [ranks 0, 2-3]") == 1
    report = judge("report", "dumps")
    assert by_test(report) == FOUR and report.failing[1]["ranks"] == [0, 2, 3]
    assert report.data["unjudged"] == report.data["unwatched"] == []
    assert {process.get("rank") for process in judge("postmortem", "dumps").data["processes"]} == {None, 0, 1, 2, 3}


def test_leaktrail_on_each_rank(mpi_job):
    for stale in "r.json", "r.rank4.json":
        pathlib.Path(stale).write_text("{}")
    options = [FD, "-o", "dumps", "--write", "json:r.json"]
    # Rank 1 would be killed a second after rank 0 had exited with 23.
    done = launch(*mpirun(4), LEAKTRAIL, "run", *options, mpi_job, "all:*:2", "some:023:1", "sleep=1,4")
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


def test_a_rank_that_dies_ends_the_job_and_is_no_pass(mpi_job):
    # The other rank waits in MPI_Barrier, so this would time out if the dead one's leaktrail waited for it.
    done = launch(*mpirun(2), LEAKTRAIL, "run", FD, "--rank-wait=1000", "--write=json:r.json", mpi_job, "crash=1")
    assert done.returncode == 137 and [verdict_in(f"r.rank{rank}.json") for rank in "01"] == ["unjudged"] * 2
    launch(LEAKTRAIL, "run", FD, "-o", "dumps", *mpirun(2), mpi_job, "crash=1")
    assert any("killed by signal 9" in remark["cause"] for remark in judge("report", "dumps").data["unjudged"])


def test_a_correct_job_is_clean_with_the_manuals_suppressions(mpi_job):
    manual = (ROOT / "docs/guides/clusters.md").read_text()
    pathlib.Path("rules").write_text(textwrap.dedent(re.search(r"(^    (leak|fd):.*\n)+", manual, re.MULTILINE)[0]))
    done = launch(*mpirun(2), LEAKTRAIL, "run", "--suppressions", "rules", mpi_job)
    assert done.returncode == 0 and done.stderr.count("leaktrail: clean") == 2, done.stderr
    assert not list(pathlib.Path().glob("*leaktrail*"))


def as_rank(rank, size, name="1"):
    variables = {"PMI_RANK": rank, "RANK": rank, "PMI_SIZE": size, "PMI_JOBID": name}
    return {name: str(value) for name, value in variables.items()}


def run_job(job, size, *tests, directory="dumps", ranks=None):
    for rank in ranks or range(size):
        preloaded(job, *tests, directory=directory, env=as_rank(rank, size, directory))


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
    # The inner shell is not watched, so the program's parent is unknown.
    script = f"LD_PRELOAD={LIBRARY} {job} crash=0; true"
    report = record("sh", "-c", 'LD_PRELOAD= sh -c "$0"; true', script, env=as_rank(0, 2))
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
    return [*unshare, "sh", "-c", 'hostname "$0" && exec "$@"', host, *command]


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
    program = build_text(
        """
        int main(int argc, char **argv)
        {
            if (argc > 1)
                return NULL_FD() < 0;
            leaktrail_test_begin(getenv("RANK"));
            if (!fork()) {
                close(ok(open("meeting", *getenv("RANK") == '0' ? O_RDONLY : O_WRONLY)));
                execl(argv[0], argv[0], "child", NULL);
            }
            wait(NULL);
            leaktrail_test_end();
        }
        """
    )
    os.mkfifo("meeting")
    command = contained(LEAKTRAIL, "run", FD, "-o", "dumps", program)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda rank: execute(*command, env=as_rank(rank, 2)).returncode, range(2))) == [23, 23]
    report = judge("report", "dumps")
    assert (by_test(report), report.data["unwatched"]) == ({"0": (1, "0", 1, 1), "1": (1, "1", 1, 1)}, [])


def test_a_child_in_a_new_pid_namespace_stays_with_its_test():
    report = record(*contained()[:6], build_text("int main(void) { NULL_FD(); }"), run_options=["--test", "outer"])
    assert report.brief() == [("leak", "fd", "outer", 1)]
    assert "still running" not in report.process.stderr


@pytest.fixture
def shards(job):
    for name, tests in {"a": ["one:*:1", "two:*:2"], "b": ["three:*:3", "four:*:0"]}.items():
        record(job, *tests, directory=name)
        assert leaktrail("pack", name, "-o", f"{name}.ltpack").returncode == 0


def test_packs_of_shards_merge(job, shards):
    run_job(job, 2, "ranked:*:1")
    assert leaktrail("pack", "a.ltpack", "b.ltpack", "-o", "all.ltpack").returncode == 0
    assert leaktrail("pack", "all.ltpack", "a.ltpack", "dumps", "-o", "all.ltpack").returncode == 0
    whole = judge("report", "a", "b", "dumps")
    assert {test: found[:2] for test, found in by_test(whole).items()} == {
        "one": (1, None), "two": (2, None), "three": (3, None), "ranked": (2, "0-1"),
    }
    for paths in ["all.ltpack"], ["b.ltpack", "dumps", "a.ltpack"], ["all.ltpack", "b"]:
        assert judge("report", *paths).data == whole.data
    leaktrail("baseline", "a.ltpack", "b.ltpack", "dumps", "-o", BASELINE)
    judge("diff", "all.ltpack", "--baseline", BASELINE).assert_clean()
    assert judge("diff", "a.ltpack", "absent.ltpack", "--baseline", BASELINE).status == 2


def test_updates_by_shards_add_up_to_the_whole_baseline(shards):
    leaktrail("baseline", "a", "b", "-o", "whole")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: leaktrail("baseline", "--update", name, "-o", BASELINE), "ab"))
    assert BASELINE.read_text() == pathlib.Path("whole").read_text() != ""


def test_an_update_changes_only_what_was_put_to_the_test(job, shards):
    def counts():
        return {(line["test"], line["kind"]): line["count"] for line in map(json.loads, BASELINE.open())}

    leaktrail("baseline", "a", "b", "-o", BASELINE)
    others = [
        '{"test":"four","problem":"leak","kind":"heap","frames":["main"],"count":7,"why":"not recorded"}\n',
        '{"test": null, "problem": "leak", "kind": "fd", "frames": ["import_another_shard"], "count": 1}\n',
    ]
    BASELINE.write_text(BASELINE.read_text() + "".join(others))
    record(job, "one:*:0", "two:*:1", "four:*:4", run_options=[FD])
    assert "baseline --update dumps -o" in leaktrail("diff", "dumps", "--baseline", BASELINE).stdout
    done = leaktrail("baseline", "dumps", "--update", "-o", BASELINE)
    assert "5 accepted findings to baseline.jsonl, with 3 kept" in done.stderr
    assert counts() == {("two", "fd"): 1, ("three", "fd"): 3, ("four", "fd"): 4, ("four", "heap"): 7, (None, "fd"): 1}
    assert all(line in BASELINE.read_text() for line in others)
    leaktrail("baseline", "dumps", "-o", BASELINE)
    assert counts() == {("two", "fd"): 1, ("four", "fd"): 4}
