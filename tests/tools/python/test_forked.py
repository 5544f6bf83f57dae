"""pytest-forked runs each test in a child that ends by os._exit()."""

import importlib.util

import pytest

from support.harness import PYTEST, need, record, write

SUITE = """
import ctypes, os, pytest, socket, threading
@pytest.fixture(scope="module")
def server():
    with socket.socket() as listener:
        yield listener
def test_clean(server, tmp_path):
    (tmp_path / "file").write_text("x" * 100000)
    cycle = [open(os.devnull)]
    cycle.append(cycle)
    if not (child := os.fork()):
        os.dup(0)
        os._exit(0)
    os.waitpid(child, 0)
@pytest.mark.forked
def test_descriptor(server):
    os.dup(0)
@pytest.mark.forked
def test_block():
    ctypes.CDLL(None).malloc(777)
@pytest.mark.forked
@pytest.mark.leaktrail_allow("fd")
def test_allowed():
    os.dup(0)
@pytest.mark.forked
def test_skipped():
    pytest.skip()
"""


@pytest.mark.parametrize("options", [["--forked"], ["-k", "not clean"], ["--forked", "-n", "2"]], ids=" ".join)
def test_a_leak_in_the_child_fails_its_test(options):
    need(importlib.util.find_spec("pytest_forked"), "pytest-forked is missing")
    write("test_it.py", SUITE)
    report = record(*PYTEST, *options, "test_it.py")
    assert report.process.returncode == 23, report.process.stdout
    assert report.brief() == [
        ("leak", "fd", "test_it.py::test_descriptor", 1),
        ("leak", "heap", "test_it.py::test_block", 1),
    ]
    assert report.data["unjudged"] == report.data["warnings"] == []
    tests = [report.tests[f"test_it.py::test_{name}"] for name in ("descriptor", "skipped")]
    assert [(test["outcome"], test["runs"]) for test in tests] == [("passed", 1), ("skipped", 1)]
