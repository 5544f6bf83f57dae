"""UCX on the real library, over TCP on loopback."""

import pathlib
import re
import shutil

import pytest

from support.expectations import check_expectations
from support.harness import (
    PYTEST, ROOT, SHARED, build, built, execute, judge, leaktrail, line_in, line_of, need_program, record, roles,
    write,
)
from support.network import reserved_port, run_pair, shape

HERE = pathlib.Path(__file__).parent
ENDPOINTS = HERE / "endpoints.c"
OBJECTS = HERE / "ucx_objects.c"
CREATION = "ucp_ep_create("


def endpoints(mode, *flags, **options):
    return record(built(ENDPOINTS, "-lucp", *flags), mode, **options)


@pytest.mark.parametrize("hook_mode", ["bistro", "reloc"])
def test_correct_use_is_clean_and_each_endpoint_counts_once(hook_mode):
    # UCX 1.13 deadlocks by itself if it also replaces malloc in reloc mode.
    settings = {"UCX_MEM_MMAP_HOOK_MODE": hook_mode, "UCX_MEM_MALLOC_RELOC": "n" if hook_mode == "reloc" else "y"}
    report = endpoints("nothing", env={**settings, "LEAKTRAIL_UNWIND": "check"})
    report.assert_clean()
    assert report.tests["correct"]["acquired"]["ucp_ep"] == 3


@pytest.mark.parametrize("binding", ["-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt", "-no-pie"])
def test_a_leaked_endpoint_is_one_finding_with_its_line(binding):
    report = endpoints("endpoint", binding)
    (finding,) = [finding for finding in report.findings if finding["test"]]
    assert report.brief() == [("outlived-parent", "ucp_ep", "forgets", 1)]
    assert line_in(finding["stack"], ENDPOINTS) == line_of(ENDPOINTS, CREATION)
    assert line_in(finding["related"][0]["stack"], ENDPOINTS) == line_of(ENDPOINTS, "ucp_worker_destroy(sender)")


def test_sockets_and_memory_are_folded_under_what_the_program_asked_for():
    report = endpoints("everything")
    assert report.brief() == [
        ("leak", "ucp_context", None, 1),
        ("leak", "ucp_ep", "forgets", 1),
        ("leak", "ucp_worker", None, 2),
    ]
    assert all("inside it: " in finding["detail"] for finding in report.failing)


def test_what_a_callback_acquires_is_its_own_finding():
    report = endpoints("callback")
    assert report.brief() == [("leak", "fd", "calls back", 1)]
    assert line_in(report.failing[0]["stack"], ENDPOINTS) == line_of(ENDPOINTS, "in the callback")


def test_a_refused_close_leaves_the_endpoint_open():
    assert ("failed-release", "ucp_ep", "forces", 1) in endpoints("refused").brief()


def test_every_kind_of_object():
    report = record(build(OBJECTS, "-lucp"))
    assert report.process.returncode == 23, report.process.stderr
    check_expectations(report, OBJECTS)
    (closing,) = [finding for finding in report.failing if finding["test"] == "begins"]
    assert "its close had begun, and had not finished" in closing["detail"]
    assert roles(closing)[1] == "its close began"
    assert "unmapped-while-registered" in leaktrail("report", "dumps", "--fail-on", "crash").stdout


def test_callbacks_tail_calls_and_reused_addresses():
    report = record(build(OBJECTS, "-O2", "-lucp"), "hard")
    assert sorted(report.brief()) == [("leak", "ucp_config", "tail", 1), ("leak", "ucp_rkey", "key", 1)]


def test_requests_that_other_threads_free_in_callbacks():
    record(build(HERE / "ucx_threads.c", "-lucp")).assert_clean()


@pytest.mark.parametrize("how", ["longjmp", "fork"])
def test_a_send_that_never_returned_excuses_no_later_release(how):
    report = record(built(HERE / "unfinished.c", "-lucp"), how)
    assert ("double-release", "ucp_request", None, 1) in report.brief(report.findings)


@pytest.mark.slow
def test_endpoints_at_teardown_are_explained_by_the_one_run_that_fails():
    source = pathlib.Path(shutil.copy(ROOT / "tools/examples/endpoints_at_teardown.py", "."))
    runs = [
        leaktrail("run", "-o", "nightly", "--", *PYTEST, source, env={"UNLUCKY": unlucky}) for unlucky in ("", "1", "")
    ]
    assert [run.returncode for run in runs] == [0, 1, 0], runs[0].stderr
    assert len(re.findall("its close had (not begun|begun)", runs[1].stderr)) == 3
    found = [finding for finding in judge("report", "nightly").findings if finding["problem"] != "retained"]
    assert {(f["test"], f["runs"], f["test_runs"], f["count"]) for f in found} == {
        (f"{source}::test_exchange[2]", 1, 3, 1)
    }
    accepted, listener, client = found
    assert re.match(r"endpoint 0x\w+ for a connection request from 127.0.0.1:.*had not begun", accepted["detail"])
    assert re.match(r"listener on 127.0.0.1:.*had not begun", listener["detail"])
    assert re.match(r"endpoint 0x\w+ to 127.0.0.1:.*had begun, and had not finished", client["detail"])
    for finding in found:
        assert "test_exchange" in [frame["function"] for frame in finding["stack"]]
        assert "ffi_call" in [frame["function"] for frame in finding["stack"]]
    assert "1 of 3 runs" in leaktrail("report", "nightly").stdout


@pytest.mark.parametrize("benchmark", ["tag_lat", "ucp_put_bw", "ucp_am_lat"])
def test_ucx_perftest_behaves_as_without_leaktrail(benchmark):
    need_program("ucx_perftest")
    without_mpi = ["-P", "0"] * ("MPI mode" in execute("ucx_perftest", "-h").stdout)

    def pair(watched):
        with reserved_port() as port:
            server = ["ucx_perftest", *without_mpi, "-p", port]
            client = [*server, "127.0.0.1", "-t", benchmark, "-n", "200", "-w", "10", "-f"]
            return run_pair(server, client, port, watched)

    for native, watched in zip(pair(False), pair(True)):
        watched.assert_clean(inside=["libmpi", "libopen-pal", "libpmix"] * bool(without_mpi))  # it still starts MPI
        assert (native.returncode, shape(native.stdout)) == (0, shape(watched.process.stdout))
        assert watched.tests[None]["acquired"]["ucp_ep"] == 1


@pytest.mark.slow
def test_open_mpi_over_ucx_behaves_as_without_leaktrail():
    need_program("mpirun")
    program = build(SHARED / "ranks.c", compiler="mpicc")
    settings = {"pml": "ucx", "pml_ucx_tls": "any", "pml_ucx_devices": "any", "btl": "self", "oob_tcp_if_include": "lo"}
    options = {"env": {f"OMPI_MCA_{name}": value for name, value in settings.items()}, "memory_cap": None}
    command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2", program]
    native, report = execute(*command, **options), record(*command, **options)
    assert (
        sorted(native.stdout.splitlines())
        == sorted(report.process.stdout.splitlines())
        == ["rank 0 got 41", "rank 1 got 40"]
    )
    assert report.tests[None]["acquired"]["ucp_ep"] >= 2 and report.data["unjudged"] == []
    # Open MPI releases all that it got from UCX. It does lose memory, and version 4 keeps a descriptor from a probe.
    leaks = [finding for finding in report.findings if finding["problem"] == "leak" and "inside" in finding]
    others = [f for f in leaks if f["kind"] != "heap" and f["program"] == str(program)]
    assert {finding["kind"] for finding in others} <= {"fd"}
    if " 4." in execute("mpirun", "--version").stdout:
        assert [(f["count"], "mca_shmem_posix" in f["site"]) for f in others] == [(2, True)]
    assert report.failing == [] and {finding["excused"]["rule"] for finding in leaks} == {"dependency"}


def test_ucxs_cache_may_see_its_memory_unmapped_and_one_with_such_a_name_may_not():
    program = build(HERE / "registration_cache.c", "-lucp", "-lucs")
    report = record(program, options=["--fail-on", "unmapped-while-registered"])
    assert report.brief() == [("unmapped-while-registered", "ucp_mem", test, 1) for test in ("BufferCache", "prefix")]
    assert [f["test"] for f in report.findings if f.get("excused", {}).get("rule") == "registration-cache"] == ["cache"]


def test_dropping_a_kind_does_not_unfold_it():
    # UCX 1.23 caches a registration during a send, and that is lost along with the forgotten context.
    endpoints("everything", run_options=["--kinds=-ucp_*"]).assert_clean(inside=["libucs"])


def test_fabric_objects_fail_in_a_forked_child_that_ends_by_exit():
    assert record(build(HERE / "forked_child.c", "-lucp")).brief() == [("leak", "ucp_context", None, 1)]


@pytest.mark.parametrize("linking", [[], ["-Wl,--no-as-needed", "-lucp"]], ids=["dlopen", "linked"])
def test_ucx_and_leaktrail_both_see_what_is_unmapped(linking):
    """UCX rewrites the code of munmap, for its registration cache."""
    program = build(HERE / "memory_events.c", *linking)
    assert execute(program).returncode == 0
    report = record(program)
    assert (report.process.returncode, report.brief()) == (23, [("leak", "mapping", "t", 1)])


def test_a_cache_that_gains_a_worker_each_round_is_growth():
    report = record(built(HERE / "worker_cache.c", "-O0", "-lucp"), run_options=["--repeat", "5"])
    (growth,) = [finding for finding in report.failing if finding["problem"] == "growth"]
    assert (growth["kind"], growth["test"], growth["count"]) == ("ucp_worker", "caches", 1)
    assert growth["held_by"] == ["g_workers", "this ucp_worker"]


def test_a_python_test_is_told_who_holds_its_object():
    write(
        "test_it.py",
        """
import ctypes
ucp = ctypes.CDLL("libucp.so.0")
class Config:
    def __init__(self):
        self.handle = ctypes.c_void_p()
        assert ucp.ucp_config_read(None, None, ctypes.byref(self.handle)) == 0
configs = {}
def test_reads(): configs["default"] = Config()
""",
    )
    (finding,) = record(*PYTEST).failing
    assert finding["held_by"] == ["test_it.configs['default']", "Config.handle", "c_void_p"]
