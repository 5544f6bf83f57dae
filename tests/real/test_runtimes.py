"""Java and Node, which handle their own faults and manage their own memory.

Neither releases everything at exit. So each test states what the runtime itself leaves, and then adds one leak.
"""

import pathlib
import signal

import pytest

from support.baselines import BASELINE
from support.harness import execute, judge, leaktrail, need_program, record

HERE = pathlib.Path(__file__).parent
EVENT_LOOP = {"anon_inode", "pipe", "null"}  # libuv keeps /dev/null open, to have a number to spare at EMFILE
pytestmark = pytest.mark.slow


def run_unchanged(command, output):
    report = record(*command, memory_cap=None)
    assert report.process.stdout == execute(*command, memory_cap=None).stdout == output
    assert report.data["unjudged"] == []
    report.assert_remarks()
    return report


def targets(findings):
    """What the handles refer to, without inode numbers and pids."""
    details = [text for finding in findings for text in [finding["detail"], *finding.get("others", [])]]
    return {pathlib.Path(text.split(", ")[0].split(":[")[0]).name.rstrip("0123456789") or "PID" for text in details}


def of_kind(kind, findings):
    return [finding for finding in findings if finding["kind"] == kind]


@pytest.fixture
def java():
    need_program("javac")
    assert execute("javac", "-d", ".", HERE / "Main.java", memory_cap=None).returncode == 0
    return ["java", "-Xmx200m", "-cp", ".", "Main"]


def assert_only_the_jvms_own_leaks(report, descriptors):
    leaks = [finding for finding in report.findings if finding["problem"] != "retained"]
    assert {(f["problem"], f["kind"]) for f in leaks} == {("leak", kind) for kind in ("fd", "mapping", "heap")}
    assert targets(of_kind("fd", leaks)) == descriptors
    assert sum(finding["count"] for finding in of_kind("fd", leaks)) == len(descriptors)
    assert targets(of_kind("mapping", leaks)) - {"private anonymous memory"} == {"modules", "classes.jsa", "PID"}
    # OpenJDK 17 loses about 220 blocks, of 17 KB in all. Stale pointers and its compiler threads vary that a little.
    blocks, size = (sum(finding[key] for finding in of_kind("heap", leaks)) for key in ("count", "bytes"))
    assert blocks < 300 and size < 32 << 10


def test_java_handles_its_own_faults_and_reports_its_own_crash(java):
    report = run_unchanged([*java, "child"], "61\n0\n")
    report.assert_clean(notes=["leak"])  # a system program that starts another counts as a launcher
    assert_only_the_jvms_own_leaks(report, {"modules"})
    native, report = execute(*java, "crash"), record(*java, "crash")
    assert (native.returncode, report.process.returncode) == (-signal.SIGABRT, 134)
    assert "A fatal error has been detected by the Java Runtime Environment" in report.process.stdout
    assert "raised by its handler for SIGSEGV" in judge("postmortem", "dumps").data["processes"][0]["end"]


def test_a_java_programs_leak_fails_beside_the_jvms(java):
    report = run_unchanged([*java, "leak"], "61\n")
    assert_only_the_jvms_own_leaks(report, {"modules", "zero"})
    assert report.process.returncode == 23 and "zero" in targets(of_kind("fd", report.failing))


@pytest.fixture
def node():
    need_program("node")
    return ["node", HERE / "script.js"]


def test_node(node):
    report = run_unchanged([*node, "child", "leak"], "RangeError\nchild\n0\n")
    report.assert_clean(notes=["leak"])  # a system program that starts another counts as a launcher
    leaks = [finding for finding in report.findings if finding["problem"] == "leak"]
    assert leaks == of_kind("fd", leaks) and targets(leaks) == EVENT_LOOP | {"zero"}


def test_a_node_programs_leak_is_the_one_finding_beyond_its_event_loop(node):
    tidy = run_unchanged(node, "RangeError\n0\n")
    assert tidy.failing == of_kind("fd", tidy.failing) and targets(tidy.failing) == EVENT_LOOP
    assert leaktrail("baseline", "dumps", "-o", BASELINE).returncode == 0
    leaky = run_unchanged([*node, "leak"], "RangeError\n0\n")
    assert sum(f["count"] for f in leaky.failing) == sum(f["count"] for f in tidy.failing) + 1
    assert "zero" in targets(judge("diff", "dumps", "--baseline", BASELINE).failing)
