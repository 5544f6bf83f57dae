"""The memory scan in a Python process, which is full of stale pointers and of threads that end abruptly."""

import pathlib
import sys
import sysconfig

import pytest

from support.harness import PYTEST, PYTHON, built_library, execute, record, write

HERE = pathlib.Path(__file__).parent


def test_a_daemon_threads_frames_are_no_leak_but_a_mapping_that_looks_like_them_is():
    mapper = built_library(HERE / "like_frames.c")
    script = write(
        "script.py",
        "import ctypes, sys, threading\n"
        "waiting = threading.Barrier(4)\n"
        "def deep(n): deep(n - 1) if n else (waiting.wait(), threading.Event().wait())\n"
        "for depth in 0, 10, 900: threading.Thread(target=deep, args=[depth], daemon=True).start()\n"
        "waiting.wait()\n"
        "for library in sys.argv[1:]: [ctypes.PyDLL(library).lose() for _ in range(10)]\n",
    )
    record(PYTHON, script).assert_clean()
    assert {(f["kind"], f["stack"][0]["function"]) for f in record(PYTHON, script, mapper).failing} == {
        ("mapping", "lose")
    }


def test_daemon_threads_that_wake_while_python_exits_answer_only_for_their_own_leaks():
    """3.10 loses their frames, if too large for its arenas, and free-threaded builds their collectors' stacks."""
    script = f"""
import ctypes, gc, sys, threading, time
started = threading.Barrier(9)
def work():
    {" = ".join(f"local{i}" for i in range(50))} = None
    gc.collect()
    for size in sys.argv[1:]: ctypes.CDLL(None).malloc(int(size))
    started.wait()
    while True: time.sleep(0.001)
for _ in range(8): threading.Thread(target=work, daemon=True).start()
started.wait()
class Slow:
    def __del__(self, sleep=time.sleep): sleep(0.1)
sys.slow = Slow()
"""
    record(PYTHON, "-c", script).assert_clean()
    assert {f["bytes"] / f["count"] for f in record(PYTHON, "-c", script, *["1000"] * 5).failing} == {1000}


def test_stale_pointers_in_a_python_process_do_not_hide_lost_blocks():
    write("test_a.py", "import ctypes\ndef test_a():\n    for i in range(100): ctypes.CDLL(None).malloc(40 + i * 50)\n")
    (finding,) = record(*PYTEST).failing
    assert finding["count"] >= 95  # a plain scan finds about 88


@pytest.mark.parametrize(
    "holder, offset, problem",
    [
        ("(b'\\xff' * 8 + address.to_bytes(8, sys.byteorder)).decode('latin-1')", 4096, "leak"),
        ("(b'\\xff' * 8 + address.to_bytes(8, sys.byteorder)).decode('latin-1')", 16, "retained"),
        ("address.to_bytes(8, sys.byteorder)", 4096, "retained"),
        ("ctypes.c_void_p(address)", 4096, "retained"),
    ],
)
def test_what_looks_like_a_pointer_in_a_python_string_does_not_hide_a_large_block(holder, offset, problem):
    if problem == "leak" and sysconfig.get_config_var("Py_GIL_DISABLED"):
        pytest.skip("a free-threaded build keeps its objects in mimalloc, whose memory is scanned whole")
    script = f"""
import ctypes, sys
malloc = ctypes.CDLL(None).malloc
malloc.restype = ctypes.c_void_p
for _ in range(9):
    address = malloc(1 << 20) + {offset}
    ctypes.pythonapi.Py_IncRef(ctypes.py_object({holder}))
"""
    found = record(PYTHON, "-c", script).findings
    counts = {f["problem"]: f["count"] for f in found if f["kind"] == "heap" and f["bytes"] >= 5 << 20}
    assert counts.keys() == {problem} and (problem == "leak" or counts[problem] >= 9)


def test_a_daemon_thread_is_no_leak_in_a_stripped_interpreter():
    write("env/conda-meta/history", "")
    assert execute("strip", "-o", "env/python3", pathlib.Path(PYTHON).resolve()).returncode == 0
    source = """
import threading, time, unittest
threading.Thread(target=lambda: [time.sleep(0.0001) for _ in range(10**6)], daemon=True).start()
class T(unittest.TestCase):
    def test(self): time.sleep(0.01)
unittest.main()
"""
    record("env/python3", write("suite.py", source), env={"PYTHONHOME": sys.base_prefix}).assert_clean()
