"""Java and Node, which handle their own faults and manage their own memory.

Neither releases everything at exit. So each test states what the runtime itself leaves, and then adds one leak.
"""

import pathlib
import signal

import pytest

from support.harness import execute, judge, need_program, record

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


def rules_of_the_leaks(report):
    return {f["excused"]["rule"] for f in report.findings if f["problem"] == "leak" and not f["fails"]}


def test_java_handles_its_own_faults_and_reports_its_own_crash(java):
    report = run_unchanged([*java, "child"], "61\n0\n")
    report.assert_clean(notes=["leak", "exec-inherited"])
    leaks = [finding for finding in report.findings if finding["problem"] == "leak"]
    assert rules_of_the_leaks(report) == {"interpreter"} and targets(of_kind("fd", leaks)) == {"modules"}
    native, report = execute(*java, "crash"), record(*java, "crash")
    assert (native.returncode, report.process.returncode) == (-signal.SIGABRT, 134)
    assert "A fatal error has been detected by the Java Runtime Environment" in report.process.stdout
    assert "raised by its handler for SIGSEGV" in judge("postmortem", "dumps").data["processes"][0]["end"]


def test_a_java_programs_leak_is_the_one_that_fails(java):
    report = run_unchanged([*java, "leak"], "61\n")
    assert (report.brief(), targets(report.failing)) == ([("leak", "fd", None, 1)], {"zero"})


@pytest.fixture
def node():
    need_program("node")
    return ["node", HERE / "script.js"]


def test_node_keeps_only_its_event_loop(node):
    report = run_unchanged([*node, "child"], "RangeError\nchild\n0\n")
    report.assert_clean(notes=["leak"])
    libuv = [int(part) for part in execute("node", "-p", "process.versions.uv").stdout.split(".")[:2]]
    forks = libuv < [1, 53]  # and then it uses posix_spawn
    assert rules_of_the_leaks(report) == {"interpreter", *["forked-child"] * forks}
    own = [f for f in of_kind("fd", report.findings) if f.get("excused", {}).get("rule") == "interpreter"]
    assert targets(own) == EVENT_LOOP


def test_a_node_programs_leak_is_the_one_that_fails(node):
    report = run_unchanged([*node, "child", "leak"], "RangeError\nchild\n0\n")
    assert (report.brief(), targets(report.failing)) == ([("leak", "fd", None, 1)], {"zero"})
