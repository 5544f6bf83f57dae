"""libibverbs and librdmacm on a real device, the kernel's Soft-RoCE. Every job here runs in one boot."""

import json
import pathlib
import re
import shutil

import pytest

from support.expectations import check_expectations
from support.harness import PYTHON, ROOT, execute, judge, leaktrail, line_in, line_of, need_family, need_program, roles
from support.harness import LEAKTRAIL, RUNS_LONG, long
from support.ledger import live_handles
from support.machine import ADDRESS, RDMA_CORE, RDMA_LISTENER, TCP_LISTENER, Machine
from support.network import shape
from support.releases import need_recent_verbs

HERE = pathlib.Path(__file__).parent
OBJECTS = HERE / "verbs_objects.c"
INCIDENT = ROOT / "tools/examples/queue_outlives_device.py"
QUEUE_TESTS = ["test_cq", "test_cqex"]
OBJECT_TESTS = ["test_pd", "test_mr", "test_qp", "test_addr", "test_device"]
PINGPONG = ["ibv_rc_pingpong", "-d", "rxe0", "-g", "1", "-n", "20", "-e"]
FI_PINGPONG = ["fi_pingpong", "-p", "verbs", "-e", "msg", "-I", "10", "-S", "64"]
RXE = list(pathlib.Path("/usr/lib").glob("*/librxe-rdmav*.a"))
STATIC = ["-DRDMA_STATIC_PROVIDERS=rxe", *RXE, "-l:libibverbs.a", "-lnl-route-3", "-lnl-3"]
PAIRS = {
    "ibv_rc_pingpong": (PINGPONG, [*PINGPONG, "127.0.0.1"]),
    "rping": (["rping", "-s", "-C", "5", "-a", ADDRESS], ["rping", "-c", "-C", "5", "-a", ADDRESS, "-V", "-v"]),
    "fi_pingpong": (FI_PINGPONG, [*FI_PINGPONG, ADDRESS]),
}

# Counts each test's CQs as the kernel saw them. It numbers a device's CQs in order, so a probe CQ tells how
# many have been made so far.
KERNEL_COUNTS = """
import json, runpy, subprocess, sys, unittest
from pyverbs.cq import CQ
from pyverbs.device import Context

def next_number():
    with Context(name="rxe0") as context, CQ(context, 1):
        return max(cq["cqn"] for cq in json.loads(subprocess.check_output("rdma -j resource show cq".split())))

def counting(test, result, run=unittest.TestCase.run):
    before = next_number()
    run(test, result)
    print("CQs", test.id(), next_number() - before - 1, flush=True)

unittest.TestCase.run = counting
del sys.argv[0]
sys.path.insert(0, "tests")
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    need_family("rdmacm")
    need_recent_verbs()
    machine = Machine(tmp_path_factory.mktemp("machine"))
    machine.copy_upstream_tests()
    (machine.directory / "count.py").write_text(KERNEL_COUNTS)
    shutil.copy(HERE / "pyverbs_suite.py", machine.directory)
    shutil.copy(INCIDENT, machine.directory)
    # The freed device is still there by luck. These make sure of a crash: in the destroy, and after it.
    scribbling = ["env", "MALLOC_PERTURB_=165", "GLIBC_TUNABLES=glibc.malloc.tcache_count=0"]
    crashing = INCIDENT.read_text().replace("gc.collect()", "gc.collect(); __import__('ctypes').string_at(0)")
    (machine.directory / "crashes.py").write_text(crashing)

    objects = machine.build(HERE / "verbs_objects.c", "-libverbs")
    machine.add("objects", objects)
    machine.add("events", objects, "events")
    machine.add("static", machine.build(HERE / "verbs_static.c", *STATIC))
    machine.add("routes", machine.build(HERE / "verbs_routes.c"))
    machine.add("connections", machine.build(HERE / "connections.c", "-lrdmacm", "-libverbs"))
    error_paths = machine.build(HERE / "error_paths.c", "-lrdmacm", "-libverbs")
    machine.add("provoke", LEAKTRAIL, "provoke", "-o", "provoked", "--kinds=-heap", "--", error_paths, watched=False)
    machine.add("random", machine.build(HERE / "verbs_random.c", "-libverbs"), "20261225")
    machine.add("pyverbs", PYTHON, "-m", "unittest", "pyverbs_suite")
    machine.add("dies-inside", *scribbling, PYTHON, INCIDENT.name)
    machine.add("dies-after", PYTHON, "crashes.py")
    machine.add("queues-native", PYTHON, "count.py", *RDMA_CORE[1:], *QUEUE_TESTS, watched=False)
    machine.add("queues", *RDMA_CORE, *QUEUE_TESTS)
    if RUNS_LONG:
        machine.add("upstream-native", *RDMA_CORE, *OBJECT_TESTS, watched=False)
        machine.add("upstream", *RDMA_CORE, *OBJECT_TESTS)
        machine.add("upstream-again", *RDMA_CORE, *OBJECT_TESTS)
    for name, (server, client) in PAIRS.items():
        need_program(name)
        preload = machine.build(HERE / "rping_race.c", "-shared", "-fPIC") if name == "rping" else ""
        listener = RDMA_LISTENER if name == "rping" else TCP_LISTENER
        machine.add_pair(f"{name}-native", server, client, listener, watched=False, preload=preload)
        machine.add_pair(name, server, client, listener, preload=preload)
    machine.boot()
    return machine


def in_test(report, test, kind):
    (finding,) = [f for f in report.findings if (f["test"], f["kind"]) == (test, kind) and f["problem"] != "retained"]
    return finding


def test_every_object_that_the_device_has(machine):
    """Its test "traffic" posts and polls while leaktrail's code cannot be run."""
    assert machine.status("objects") == 23, machine.output("objects")
    report = machine.report("objects")
    check_expectations(report, OBJECTS)
    assert report.tests["correct"]["acquired"]["ibv_cq"] == 2
    assert report.tests["correct"]["acquired"]["ibv_mr"] == 1


@pytest.mark.parametrize(
    "kind, pattern",
    [
        ("ibv_cq", r"CQ of 1\d\d entries on rxe0, created by ibv_create_cq_ex"),
        ("ibv_qp", r"UD QP number \d+ on rxe0, created by ibv_create_qp_ex"),
        ("ibv_mr", r"MR of 4096 bytes at 0x\w+ with lkey 0x\w+ on rxe0, created by ibv_reg_mr"),
        ("ibv_ah", r"AH for GID \[::ffff:c000:201\] on rxe0"),
    ],
)
def test_descriptions(machine, kind, pattern):
    assert re.match(pattern, in_test(machine.report("objects"), "rest", kind)["detail"])


def test_a_forgotten_region_is_one_finding_that_names_it(machine):
    finding = in_test(machine.report("objects"), "region", "ibv_pd")
    refusal, blocker, closing = finding["related"]
    assert "EBUSY" in refusal["role"] and closing["role"] == "then its ibv_context was released"
    assert (blocker["role"], blocker["kind"]) == ("blocked by", "ibv_mr") and "MR of 100 bytes" in blocker["detail"]
    assert line_in(blocker["stack"], OBJECTS) == line_of(OBJECTS, "the forgotten MR")


def test_later_refusals_follow_from_the_first(machine):
    later = roles(in_test(machine.report("objects"), "chain", "ibv_cq"))[2:]
    assert [role.split(" failed")[0].split()[-1] for role in later] == ["ibv_comp_channel", "ibv_pd"]


def test_suppressing_a_refusal_uncovers_its_blockers(machine, tmp_path):
    (tmp_path / "rules").write_text("ibv_pd:forget_a_region")
    report = judge("report", machine.directory / "objects", "--suppressions", "rules")
    assert [(f["problem"], f["kind"]) for f in report.failing if f["test"] == "region"] == [
        ("outlived-parent", "ibv_mr")
    ]


def test_leaks_are_shown_as_ownership_trees(machine):
    assert in_test(machine.report("objects"), "tree", "ibv_qp")["owners"] == ["ibv_context", "ibv_pd"]
    text = leaktrail("report", machine.directory / "objects", "--all").stdout.split("\ntree\n")[1].split("\n\n")[0]
    assert [line for line in text.splitlines() if "leak: " in line] == [
        "  leak: 1 ibv_context",
        "    > leak: 1 ibv_cq (ibv_context > ibv_cq)",
        "    > leak: 1 ibv_pd (ibv_context > ibv_pd)",
        "        > leak: 1 ibv_qp (ibv_context > ibv_pd > ibv_qp)",
        "  leak: 1 ibv_device_list",
    ]


def test_unmapping_registered_memory_names_both_places(machine):
    (unmapping,) = in_test(machine.report("objects"), "unmapped", "ibv_mr")["related"]
    assert line_in(unmapping["stack"], OBJECTS) == line_of(OBJECTS, "too early")


def test_events_that_were_not_acknowledged(machine):
    report = machine.report("events")
    assert in_test(report, "events", "ibv_cq_event")["count"] == 3
    assert in_test(report, "events", "ibv_async_event")["count"] == 1
    assert '"CQ error"' in in_test(report, "events", "ibv_async_event")["detail"]


def test_dlsym_dlvsym_and_the_old_interface(machine):
    assert machine.status("routes") == 23, machine.output("routes")
    routes, kinds = ("dlsym", "dlvsym", "old"), ("ibv_context", "ibv_pd")
    # The old interface wraps each object in a block of its own.
    expected = [("leak", "heap", "old", 1)] + [("leak", kind, route, 1) for kind in kinds for route in routes]
    assert machine.report("routes").brief() == expected


def test_a_library_that_is_linked_in_is_never_clean(machine):
    assert machine.status("static") == 125, machine.output("static")
    assert "has libibverbs linked into it" in machine.output("static")
    execute("strip", machine.directory / "verbs_static.c.program")
    (unwatched,) = machine.report("static").data["unwatched"]
    assert "opened /dev/infiniband/uverbs0 outside every hook" in unwatched["cause"]


def test_connections(machine):
    assert machine.status("connections") == 23, machine.output("connections")
    report = machine.report("connections")
    check_expectations(report, HERE / "connections.c")
    assert f"to {ADDRESS}:7005" in in_test(report, "each", "rdma_cm_id")["detail"]
    assert "RDMA_CM_EVENT_ADDR_RESOLVED" in in_test(report, "each", "rdma_cm_event")["detail"]


@pytest.mark.parametrize("checkpoint", [1, 2, 3])
def test_the_live_set_equals_the_kernels(machine, checkpoint):
    assert int(machine.output("random").split()[0]) > 2000, machine.output("random")
    handles = list(live_handles(machine.directory / f"ledger-{checkpoint}"))

    def in_ledger(kind, pattern):
        return sorted(re.search(pattern, handle.detail)[1] for handle in handles if handle.kind == f"ibv_{kind}")

    def in_kernel(kind, template):
        listed = json.loads((machine.directory / f"{kind}-{checkpoint}.json").read_text())
        assert len(listed) > 10
        return sorted(template.format(**entry) for entry in listed)

    assert in_ledger("qp", r"(\w+ QP number \d+)") == in_kernel("qp", "{type} QP number {lqpn}")
    assert in_ledger("mr", r"of (\d+) bytes") == in_kernel("mr", "{mrlen}")
    assert in_ledger("cq", r"of (\d+) entries") == in_kernel("cq", "{cqe}")
    assert in_ledger("pd", "(PD)") == in_kernel("pd", "PD")
    assert in_ledger("srq", "(SRQ)") == in_kernel("srq", "SRQ")


def test_an_extended_queue_leaked_from_python(machine):
    assert machine.status("pyverbs") == 23, machine.output("pyverbs")
    check_expectations(machine.report("pyverbs"), HERE / "pyverbs_suite.py")


@pytest.mark.parametrize(
    "job, destroy", [("dies-after", "its release failed with EBADF"), ("dies-inside", "its own release never returned")]
)
def test_a_queue_that_outlives_its_device_is_explained_despite_the_crash(machine, job, destroy):
    assert machine.status(job) == 139, machine.output(job)
    report = machine.report(job)
    queue = in_test(report, "__main__.Suite.test_a_skips", "ibv_cq")
    assert (queue["problem"], queue["outcome"]) == ("outlived-parent", "skipped")
    assert queue["stack"] and any(frame["function"] == "test_a_skips" for frame in queue["stack"])
    closing, destroying = queue["related"]
    assert closing["role"] == "its ibv_context was released" and destroying["role"].startswith(destroy)
    assert closing["test"] == destroying["test"] == "__main__.Suite.test_b_innocent"
    assert ("crash", "process", "__main__.Suite.test_b_innocent", 1) in report.brief()
    assert re.search(
        f"test_a_skips.*ibv_create_cq_ex.*ibv_context was released.*{destroy}", machine.output(job), re.DOTALL
    )


@pytest.mark.parametrize("job", ["queues", pytest.param("upstream", marks=long)])
def test_rdma_cores_own_tests_give_the_same_results(machine, job):
    def results(name):
        output = machine.output(name)
        found = re.findall(r"^Ran \d+ tests|\.\.\. (?:ok|skipped.*|FAIL|ERROR)$", output, re.MULTILINE)
        # With Debian 13's kernel, rdma-core's test_resize_cq now and then loses a completion, watched or not.
        if re.findall(r"^(?:ERROR|FAIL): (\w+)", output, re.MULTILINE) == ["test_resize_cq"]:
            assert "Got timeout on polling" in output, output
            return [result.replace("ERROR", "ok") for result in found]
        assert re.search("^OK", output, re.MULTILINE), output
        return found

    assert results(job) == results(f"{job}-native")
    assert machine.report(job).data["unjudged"] == []


@long
def test_a_baseline_of_rdma_cores_tests_passes_a_rerun(machine):
    assert leaktrail("baseline", machine.directory / "upstream", "-o", "baseline").returncode == 0
    report = judge("diff", machine.directory / "upstream-again", "--baseline", "baseline")
    # Tests that skip in setUp get no tearDown, and leave their device to the garbage collector.
    assert {(f["problem"], f["kind"]) for f in report.findings if f["status"] == "known"} == {
        ("late-release", "ibv_context"),
        ("leak", "heap"),
    }
    report.assert_clean()


def test_each_of_rdma_cores_queues_is_charged_to_its_test(machine):
    in_kernel = {name: int(count) for name, count in re.findall(r"CQs (\S+) (\d+)", machine.output("queues-native"))}
    tests = machine.report("queues").tests
    charged = {name: test["acquired"].get("ibv_cq", 0) for name, test in tests.items()}
    assert {name: count for name, count in charged.items() if count or name in in_kernel} == in_kernel
    assert any(count for name, count in in_kernel.items() if ".test_cqex." in name)
    assert any(count for name, count in in_kernel.items() if ".test_cq." in name)


@pytest.mark.parametrize("side", ["server", "client"])
@pytest.mark.parametrize("name", PAIRS)
def test_real_programs_behave_as_without_leaktrail(machine, name, side):
    native, watched = f"{name}-native-{side}", f"{name}-{side}"
    report = machine.report(watched)
    assert machine.status(native) == 0, machine.output(native)
    assert shape(machine.output(watched)) == shape(machine.output(native))
    assert sum(report.tests[None]["acquired"].get(kind, 0) for kind in ("ibv_qp", "fid_ep")) > 0
    # rping's server destroys its id before the id's QP, which rdma_destroy_id(3) forbids.
    expected = [("outlived-parent", "ibv_qp", None, 1)] if watched == "rping-server" else []
    # A newer rping has an eventfd, which it never closes.
    if name == "rping" and b"eventfd\0" in pathlib.Path(shutil.which("rping")).read_bytes():
        expected.insert(0, ("leak", "fd", None, 1))
    assert (report.brief(), machine.status(watched)) == (expected, 23 if expected else 0)


def test_provoked_calls_fail_as_their_manuals_say(machine):
    (finding,) = machine.report("provoked").failing
    assert (machine.status("provoke"), finding["kind"]) == (1, "ibv_pd")
    assert (finding["provoked"]["call"], finding["provoked"]["error"]) == ("ibv_create_cq_ex", "ENOMEM")
    said = "".join(path.read_text() for path in machine.directory.glob("provoked/*/output.txt"))
    assert sorted(re.findall(r"@(\w+) (\S+) 12$", said, re.MULTILINE)) == [
        ("ibv_alloc_pd", "0"),
        ("ibv_attach_mcast", "12"),
        ("ibv_create_cq_ex", "0"),
        ("ibv_create_qp", "0"),
        ("rdma_create_id", "-1"),
    ]
