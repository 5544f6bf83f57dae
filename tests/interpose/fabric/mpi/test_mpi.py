"""MPI's handles, with Debian's Open MPI and MPICH. On request, also with those in conda prefixes:

    micromamba create -p PREFIX/openmpi -c conda-forge openmpi=5 mpi4py
    micromamba create -p PREFIX/mpich -c conda-forge mpich mpi4py
    LEAKTRAIL_TEST_MPI="$(echo PREFIX/*)" make test TESTS=tests/interpose/fabric/mpi
"""

import dataclasses
import os
import pathlib

import pytest

from support.expectations import check_expectations
from support.harness import PYTHON, build, built, execute, line_in, line_of, need, need_program, record, write
from support.mpi import OPEN_MPI, mpirun

HERE = pathlib.Path(__file__).parent
HANDLES = HERE / "handles.c"
ON_THIS_MACHINE = {**OPEN_MPI, "OMPI_MCA_osc": "sm", "UCX_TLS": "self,sm", "FI_PROVIDER": "shm"}
pytestmark = pytest.mark.slow


@dataclasses.dataclass
class Mpi:
    compile: list
    fortran: str = None
    python: str = None


@pytest.fixture(params=["openmpi", "mpich", *os.environ.get("LEAKTRAIL_TEST_MPI", "").split()])
def mpi(request):
    if "/" in (name := request.param):
        flags = [f"-I{name}/include", f"-L{name}/lib", f"-Wl,-rpath,{name}/lib", "-lmpi"]
        return Mpi(flags, None, f"{name}/bin/python")
    need_program(f"mpicc.{name}")
    flags = execute(f"mpicc.{name}", "-show").stdout.split()[1:]
    return Mpi([flag for flag in flags if "lto" not in flag], f"mpif90.{name}", PYTHON if name == "openmpi" else None)


def run(*command, **options):
    return record(*command, env={**ON_THIS_MACHINE, **options.pop("env", {})}, **options)


def assert_only_mpis_own_notes(report):
    assert (report.process.returncode, report.brief(), report.data["unjudged"]) == (0, [], []), report.process.stderr
    assert {finding["kind"] for finding in report.findings if "inside" not in finding} <= {"fd", "heap", "mapping"}
    for finding in (f for f in report.findings if "excused" in f):
        of_mpirun = ["launcher", "close-all"] * finding["program"].startswith("/usr/")
        assert finding["excused"]["rule"] in ["dependency", "system-program", *of_mpirun]


def test_a_correct_program_is_clean_with_no_suppressions(mpi):
    assert_only_mpis_own_notes(run(built(HANDLES, *mpi.compile), "tidy"))


def test_each_handle_that_is_forgotten_is_a_leak(mpi):
    report = run(built(HANDLES, *mpi.compile))
    report.data["findings"] = [
        f for f in report.findings if f["fails"] or (f["kind"].startswith("mpi_") and "inside" not in f)
    ]
    check_expectations(report, HANDLES)
    assert run(built(HANDLES, *mpi.compile), "window").brief() == [("leak", "mpi_win", "window", 1)]


def test_ranks_add_up():
    need_program("mpicc.openmpi")
    program = build(HANDLES, compiler="mpicc.openmpi")
    assert_only_mpis_own_notes(run(*mpirun(2), program, "tidy"))
    found = {(f["kind"], f["count"], f["rank_ranges"]) for f in run(*mpirun(2), program).failing if f["test"] == "wide"}
    assert found == {("mpi_datatype", 2, "0-1")}


def test_an_unknown_abi_is_called_unwatched():
    library = built(HERE / "other_abi.c", "-DLIBRARY", "-shared", "-fPIC", name="libmpi.so")
    (remark,) = record(built(HERE / "other_abi.c", library)).data["unwatched"]
    assert remark["cause"].startswith(f"{library} has an ABI that leaktrail does not know")


@pytest.mark.parametrize("route", ["linked", "preloaded"])
def test_a_profiling_tool_still_sees_each_call(mpi, route):
    tool = built(HERE / "profiler.c", "-shared", "-fPIC", *mpi.compile, name="libprofiler.so")
    program = built(HANDLES, *[tool] * (route == "linked"), *mpi.compile)
    command = ["sh", "-c", f'LD_PRELOAD="$LD_PRELOAD {tool}" exec "$@"', "sh"] * (route == "preloaded") + [program]
    tidy, leaky = run(*command, "tidy"), run(*command, directory="leaky")
    assert (tidy.process.stdout, tidy.brief(), tidy.data["unwatched"]) == ("made 1, freed 1\n", [], [])
    assert leaky.process.stdout == "made 1, freed 0\n" and ("leak", "mpi_comm", "forgets", 1) in leaky.brief()


@pytest.mark.parametrize("binding, types", [("mpi", "integer"), ("mpi_f08", "type(MPI_{})")])
def test_fortran(mpi, binding, types):
    if not mpi.fortran:
        pytest.skip("a prefix's Fortran modules need its own compiler")
    source = HERE / "handles.f90"
    flags = [f"-DBINDING={binding}", f"-DCOMM={types.format('Comm')}", f"-DREQUEST={types.format('Request')}"]
    done = execute(mpi.fortran, "-g", "-cpp", *flags, source, "-o", "program")
    assert done.returncode == 0, done.stderr
    assert_only_mpis_own_notes(run("./program", "tidy"))
    (finding,) = run("./program").failing
    assert (finding["kind"], line_in(finding["stack"], source)) == ("mpi_comm", line_of(source, "the communicator"))


SUITE = """
import unittest
from mpi4py import MPI

class T(unittest.TestCase):
    def test_tidy(self):
        copy = MPI.COMM_SELF.Dup()
        received = copy.irecv(source=0)
        copy.isend({"a": 1}, dest=0).wait()
        assert received.wait() == {"a": 1} and copy.allreduce([1]) == [1]
        copy.Free()

    def test_forgets(self):
        MPI.INT.Create_contiguous(4).Commit()

unittest.main()
"""


def test_mpi4py(mpi):
    if not mpi.python:
        pytest.skip("Debian's mpi4py is built for Open MPI")
    need(execute(mpi.python, "-c", "import mpi4py").returncode == 0, "mpi4py is missing")
    source = write("suite.py", SUITE)
    (finding,) = run(mpi.python, source).failing
    assert (finding["kind"], finding["test"]) == ("mpi_datatype", "__main__.T.test_forgets")
    assert line_in(finding["stack"], source) == line_of(source, "Create_contiguous")
