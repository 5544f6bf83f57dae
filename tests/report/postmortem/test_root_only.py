"""Hangs on a real device, and trouble that takes root to arrange. Every job here runs in one boot."""

import json
import pathlib
import struct

import pytest

from support.harness import LEAKTRAIL, build, judge, line_in, line_of, need_family
from support.machine import Machine
from support.postmortems import DEATHS

HERE = pathlib.Path(__file__).parent
HANGS, EXHAUST = HERE / "hangs.c", HERE / "exhaust.c"
SHORT_OF_LOCKED = ["setpriv", "--bounding-set", "-ipc_lock", "prlimit", f"--memlock={4 << 20}"]


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    need_family("rdmacm")
    machine = Machine(tmp_path_factory.mktemp("machine"))
    hangs, exhaust = machine.build(HANGS, "-lrdmacm", "-libverbs"), machine.build(EXHAUST, "-libverbs")
    deaths = build(DEATHS, "-no-pie", output=machine.directory / "deaths")

    def run_in(name, mount_options, *command):
        machine.script.append(f"mkdir -p /tmp/{name}; mount -t tmpfs -o {mount_options} none /tmp/{name}")
        machine.add(name, LEAKTRAIL, "run", "-o", f"/tmp/{name}", "--format", "json", "--", *command, watched=False)

    for mode in "busy", "idle", "id":
        machine.add(mode, hangs, mode, options=["--timeout", "10"])  # set-up is slow in an emulated machine
    machine.add("register", *SHORT_OF_LOCKED, exhaust, "register")
    run_in("fills-up", "size=256k", exhaust, "fill")
    run_in("full-for-child", "size=1m", "sh", "-c", f"cat /dev/zero >/tmp/full-for-child/x; {exhaust} fill; true")
    run_in("read-only", "ro", exhaust, "fill")
    machine.script.append("ulimit -c unlimited")
    for name in "core-native", "core":
        machine.script.append(f"echo /tmp/{name}.core >/proc/sys/kernel/core_pattern")
        machine.add(name, deaths, "segv", watched=name == "core")
        machine.script.append(f"head -c 65536 /tmp/{name}.core >{name}.core")
    machine.script.append("echo 2 >/proc/sys/vm/overcommit_memory")
    machine.add("fork", exhaust, "fork")
    machine.boot()
    return machine


def only(report, problem, test):
    (finding,) = [f for f in report.findings if (f["problem"], f["test"]) == (problem, test)]
    return finding


@pytest.mark.parametrize("mode, words", [("busy", "3 unacknowledged"), ("idle", "3 more")])
def test_events_acknowledged_on_the_wrong_queue_hang_its_destroy(machine, mode, words):
    assert machine.status(mode) == 23, machine.output(mode)
    finding = only(machine.report(mode), "hang", "t")
    assert line_in(finding["stack"], HANGS) == line_of(HANGS, "waits for the CQ")
    assert "ibv_destroy_cq" in finding["detail"] and words in finding["detail"]


def test_a_forgotten_connection_event_hangs_the_ids_destroy(machine):
    assert machine.status("id") == 23, machine.output("id")
    finding = only(machine.report("id"), "hang", "t")
    assert line_in(finding["stack"], HANGS) == line_of(HANGS, "waits for the id")
    assert "rdma_destroy_id" in finding["detail"] and "ADDR_RESOLVED" in finding["detail"]
    assert line_of(HANGS, "the forgotten event") in [line_in(other["stack"], HANGS) for other in finding["related"]]


def test_a_failed_registration_shows_the_limit_and_who_has_pinned_the_most(machine):
    finding = only(machine.report("register"), "failed-acquire", "starves")
    assert "RLIMIT_MEMLOCK (ulimit -l) is 4.0 MB" in finding["detail"] and finding["related"][0]["test"] == "pins"
    assert line_in(finding["related"][0]["stack"], EXHAUST) == line_of(EXHAUST, "pins the most")


def test_a_failed_fork_shows_the_commit_limit_and_who_has_the_memory(machine):
    finding = only(machine.report("fork"), "failed-acquire", "starves")
    assert finding["detail"].startswith("fork failed with ENOMEM") and "overcommit" in finding["detail"]
    assert finding["related"][0]["test"] == "hoards"


@pytest.mark.parametrize(
    "name, cause", [("fills-up", "No space left"), ("full-for-child", "it is empty"), ("read-only", "Read-only")]
)
def test_without_room_for_dumps_the_program_runs_on_and_is_not_judged(machine, name, cause):
    output = machine.output(name)
    assert machine.status(name) == 125 and "survived\n" in output, output
    report = json.JSONDecoder().raw_decode(output, output.index("{"))[0]
    assert report["verdict"] == "unjudged" and any(cause in item["cause"] for item in report["unjudged"])


def fault_in(core):
    """The signal's number, code and address from NT_SIGINFO, and rip from the first NT_PRSTATUS."""
    data = core.read_bytes()
    status, info = (data.index(struct.pack("<I", kind) + b"CORE\0") + 12 for kind in (1, 0x53494749))
    return struct.unpack_from("<i4xi4xQ", data, info) + struct.unpack_from("<Q", data, status + 112 + 16 * 8)


def test_the_core_dump_shows_the_same_fault_at_the_same_instruction(machine):
    assert machine.status("core") == machine.status("core-native") == 139
    fault = fault_in(machine.directory / "core.core")
    assert fault == fault_in(machine.directory / "core-native.core") and fault[:2] == (11, 1)
    assert "SIGSEGV" in judge("postmortem", machine.directory / "core").data["processes"][0]["end"]
