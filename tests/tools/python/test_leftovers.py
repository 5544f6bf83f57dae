"""asyncio's tasks and transports, executors, and who holds a handle that a Python test left."""

import pathlib
import sys

import pytest

from support.expectations import check_expectations
from support.harness import PYTEST, PYTHON, copy, execute, judge, record, write

LEFTOVERS = pathlib.Path(__file__).parent / "pytest_leftovers.py"


def test_what_is_left_and_what_is_owned():
    report = record(*PYTEST, copy(LEFTOVERS).name)
    assert "20 passed" in report.process.stdout, report.process.stdout
    check_expectations(report, LEFTOVERS)
    by_test = {(f["test"].split("::")[-1], f["kind"]): f for f in report.failing}
    assert "running sleep" in by_test["test_task_on_a_shared_loop", "py_task"]["detail"]
    assert by_test["test_executor_left", "py_executor"]["held_by"] == ["pytest_leftovers.kept[…]"]
    holder = "hold()" if sys.version_info >= (3, 11) else "hold().cr_frame"  # which is an object of its own there
    assert by_test["test_socket_in_a_task", "fd"]["held_by"][-1].endswith(holder)
    assert "nobody closed its asyncio transport" in by_test["test_transport_on_its_own_loop", "fd"]["detail"]


def test_they_are_notes_under_a_baseline_from_before_them():
    record(*PYTEST, copy(LEFTOVERS).name)
    report = judge("diff", "dumps", "--baseline", write("baseline", ""))
    # This one is an ordinary descriptor, which was a finding then too.
    assert [f["test"] for f in report.failing] == ["pytest_leftovers.py::test_its_own_server_closes_its_end_later"]
    assert {f["kind"] for f in report.findings if f.get("excused", {}).get("rule") == "older-baseline"} == {
        "fd",
        "py_task",
        "py_executor",
    }


@pytest.mark.parametrize("place", ["import asyncio, concurrent.futures.thread\nimport unittest", "import unittest"])
def test_the_order_of_imports_does_not_matter(place):
    source = """
class T(unittest.TestCase):
    def test_leaves(self):
        import asyncio, concurrent.futures
        loop = asyncio.new_event_loop()
        self.addCleanup(loop.close)
        kept.extend([loop.create_task(asyncio.sleep(9)), concurrent.futures.ThreadPoolExecutor()])
kept = []
unittest.main()
"""
    report = record(PYTHON, write("suite.py", place + source))
    assert [finding[:2] for finding in report.brief()] == [("leak", "py_executor"), ("leak", "py_task")]


def test_a_task_looks_the_same_to_the_program():
    source = """
import asyncio, sys, unittest
async def main():
    task = asyncio.get_running_loop().create_task(asyncio.sleep(0))
    print(repr(task).split("created at")[1], len(asyncio.all_tasks()), len(sys.meta_path))
    await task
class T(unittest.TestCase):
    def test_prints(self): asyncio.run(main(), debug=True)
unittest.main()
"""
    report = record(PYTHON, write("suite.py", source))
    report.assert_clean()
    assert report.process.stdout == execute(PYTHON, pathlib.Path("suite.py").resolve()).stdout


HOLDERS = """
import ctypes, socket, subprocess, threading
from mypkg import client
def test_socket(): client.replies["first"] = client.Reply(socket.socket())
def test_child(): client.child = subprocess.Popen(["true"])
def test_lost(): ctypes.pythonapi.Py_IncRef(ctypes.py_object(socket.socket()))
def test_thread(): threading.Thread(target=client.wait, name="listener", daemon=True).start()
"""
CLIENT = """
import threading
replies = {}
class Reply:
    def __init__(self, connection): self.connection = connection
def wait(): threading.Event().wait()
"""


def test_who_holds_a_handle_and_what_a_thread_runs():
    write("mypkg/client.py", CLIENT)
    write("test_it.py", HOLDERS)
    report = record(*PYTEST, "test_it.py")
    by_test = {finding["test"].split("::")[-1]: finding for finding in report.failing}
    assert by_test["test_socket"]["held_by"] == ["mypkg.client.replies['first']", "Reply.connection"]
    assert by_test["test_child"]["held_by"] == ["mypkg.client.child"]
    assert by_test["test_lost"]["held_by"] == []
    assert "'listener', with the target wait" in by_test["test_thread"]["detail"]
    assert "    held by mypkg.client.replies['first'] → Reply.connection\n" in report.process.stderr
