"""Starts jobs on this machine alone, under Open MPI or with a launcher's variables."""

from support.harness import SHARED, need_program, preloaded

OPEN_MPI = {
    f"OMPI_MCA_{name}": value
    for name, value in {"pml": "ob1", "btl": "self,vader", "mtl": "^ofi,psm,psm2", "oob_tcp_if_include": "lo"}.items()
}
JOB = SHARED / "job.c"


def mpirun(size):
    need_program("mpirun")
    return ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", str(size)]


def as_rank(rank, size, name="1"):
    variables = {"PMI_RANK": rank, "RANK": rank, "PMI_SIZE": size, "PMI_JOBID": name}
    return {name: str(value) for name, value in variables.items()}


def run_job(job, size, *tests, directory="dumps", ranks=None):
    for rank in ranks or range(size):
        preloaded(job, *tests, directory=directory, env=as_rank(rank, size, directory))


def by_test(report):
    return {f["test"]: (f["count"], f.get("rank_ranges"), f.get("per_rank"), f["test_runs"]) for f in report.failing}
