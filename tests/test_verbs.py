"""libibverbs on a real device, the kernel's Soft-RoCE. Every job here runs in one boot of tools/softroce."""

import gzip
import pathlib
import re
import shlex
import shutil

import pytest

from harness import (
    BUILD,
    LEAKTRAIL,
    PYTHON,
    ROOT,
    TESTS,
    build,
    check_expectations,
    execute,
    judge,
    need,
    need_family,
    need_program,
)

UPSTREAM = pathlib.Path("/usr/share/doc/rdma-core/tests")
RDMA_CORE = [PYTHON, "tests/run_tests.py", "--dev", "rxe0", "--gid", "1", "-v", "test_cq", "test_cqex"]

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


class Machine:
    def __init__(self, directory):
        self.directory = directory
        self.script = []

    def add(self, name, *command, watched=True):
        prefix = [LEAKTRAIL, "run", "-o", name, "--"] if watched else []
        words = shlex.join(str(word) for word in [*prefix, *command])
        self.script.append(f"{words} >{name}.out 2>&1; echo $? >{name}.status")

    def boot(self):
        (self.directory / "jobs").write_text("\n".join(self.script))
        done = execute(ROOT / "tools/softroce", "-w", BUILD, "bash", "jobs", cwd=self.directory, timeout=700)
        assert done.returncode == 0, done.stderr

    def output(self, name):
        return (self.directory / f"{name}.out").read_text()

    def status(self, name):
        return int((self.directory / f"{name}.status").read_text())

    def report(self, name):
        return judge("report", self.directory / name)


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    need_family("verbs")
    need_program("qemu-system-x86_64")
    need(UPSTREAM.is_dir(), "rdma-core's tests are missing")
    directory = tmp_path_factory.mktemp("machine")
    (directory / "tests").mkdir()
    for path in UPSTREAM.glob("*.py*"):
        text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        (directory / "tests" / path.name.removesuffix(".gz")).write_bytes(text)
    # The guest's processor is emulated, and compiling there is slow.
    execute(PYTHON, "-m", "compileall", "-q", directory / "tests")
    (directory / "count.py").write_text(KERNEL_COUNTS)
    shutil.copy(TESTS / "fabric/pyverbs_suite.py", directory)

    machine = Machine(directory)
    machine.add("queues", build(TESTS / "fabric/queues.c", "-libverbs", output=directory / "program"))
    machine.add("pyverbs", PYTHON, "-m", "unittest", "pyverbs_suite")
    machine.add("native", PYTHON, "count.py", *RDMA_CORE[1:], watched=False)
    machine.add("upstream", *RDMA_CORE)
    machine.boot()
    return machine


def test_contexts_and_queues(machine):
    assert machine.status("queues") == 23, machine.output("queues")
    report = machine.report("queues")
    check_expectations(report, TESTS / "fabric/queues.c")
    assert report.tests["correct"]["acquired"]["ibv_cq"] == 2
    (extended,) = [finding for finding in report.failing if finding["test"] == "extended"]
    assert re.match(r"CQ of 1\d\d entries on rxe0, created by ibv_create_cq_ex", extended["detail"])


def test_an_extended_queue_leaked_from_python(machine):
    assert machine.status("pyverbs") == 23, machine.output("pyverbs")
    check_expectations(machine.report("pyverbs"), TESTS / "fabric/pyverbs_suite.py")


def test_rdma_cores_own_tests_give_the_same_results(machine):
    def results(name):
        return re.findall(r"^(?:Ran \d+ tests|OK.*|FAILED.*)", machine.output(name), re.MULTILINE)

    assert results("upstream") == results("native")
    assert machine.status("native") == 0, machine.output("native")
    assert machine.report("upstream").data["unjudged"] == []


def test_each_of_rdma_cores_queues_is_charged_to_its_test(machine):
    in_kernel = {name: int(count) for name, count in re.findall(r"CQs (\S+) (\d+)", machine.output("native"))}
    tests = machine.report("upstream").tests
    charged = {name: test["acquired"].get("ibv_cq", 0) for name, test in tests.items()}
    assert {name: count for name, count in charged.items() if count or name in in_kernel} == in_kernel
    assert any(count for name, count in in_kernel.items() if ".test_cqex." in name)
    assert any(count for name, count in in_kernel.items() if ".test_cq." in name)
