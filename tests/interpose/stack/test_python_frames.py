"""Reading CPython's frames. tests/real/test_python_versions.py runs this on each version."""

import ast
import ctypes
import json
import pathlib
import sys
import sysconfig
import types

import pytest

from support.harness import (
    PYTEST, PYTHON, ROOT, build, build_copy, copy, execute, judge, line_in, line_of, need, preloaded, record, write,
)
from support.suites import LIBRARY_SOURCES, ONE_LEAK, code_in

HERE = pathlib.Path(__file__).parent
EXTENSION = HERE / "extension.c"
INCLUDE = pathlib.Path(sysconfig.get_path("include"))


def test_the_layout_agrees_with_pythons_headers():
    need((INCLUDE / "Python.h").exists(), "Python's headers are missing")
    done = execute(build(HERE / "python_layout.c", f"-I{INCLUDE}"))
    assert done.returncode == 0, f"interpose/stack/python/layout.h lacks this row: {done.stdout}"


def test_lines_agree_with_pythons_own():
    class Lines(ctypes.Structure):
        _fields_ = [("table", ctypes.c_char_p), ("size", ctypes.c_size_t), ("first", ctypes.c_int)]

    source = ROOT / "interpose/stack/python/lines.c"
    path = build(source, f"-I{ROOT / 'interpose'}", "-shared", "-fPIC", output="lines.so")
    line_at = ctypes.CDLL(str(path))["lt_python_line" if sys.version_info >= (3, 11) else "lt_python_old_line"]
    line_at.argtypes = [Lines, ctypes.c_ssize_t]
    for code in (code for source in LIBRARY_SOURCES for code in code_in(source)):
        lines = Lines(code.co_linetable, len(code.co_linetable), code.co_firstlineno)
        for start, end, line in code.co_lines():
            assert start == end or line_at(lines, start // 2) == line_at(lines, end // 2 - 1) == (line or 0), code
        assert line_at(lines, len(code.co_code)) == 0


@pytest.mark.parametrize("runner", [[*PYTEST, "python_sites.py"], [PYTHON, "-m", "unittest", "python_sites"]])
def test_sites_do_not_depend_on_the_version(runner):
    source = copy(HERE / "python_sites.py")
    functions = [node for node in ast.walk(ast.parse(source.read_text())) if getattr(node, "name", "")[:5] == "test_"]
    report = record(*runner)
    sites = {finding["test"].replace(":", ".").split(".")[-1]: finding["site"] for finding in report.failing}
    assert sites == {function.name: ast.get_docstring(function) for function in functions}
    assert (report.process.returncode, report.data["warnings"]) == (23, [])
    lines = source.read_text().splitlines()
    assert all("os.dup(0)" in lines[finding["stack"][0]["line"] - 1] for finding in report.failing)


def test_older_baselines_with_comprehensions_and_event_loops_hold():
    copy(HERE / "python_sites.py")
    older = {
        "Coroutines.test_coroutine": ["helper", "Coroutines.test_coroutine", "Runner.run"],
        "Sites.test_recursion": ["helper", *["recurse", "recurse.<locals>.<listcomp>"] * 3, "recurse"],
    }
    entries = (
        {"test": f"python_sites.{test}", "problem": "leak", "kind": "fd", "frames": frames, "count": 1}
        for test, frames in older.items()
    )
    write("baseline", "\n".join(map(json.dumps, entries)))
    record(PYTHON, "-m", "unittest", *(f"python_sites.{test}" for test in older))
    findings = judge("diff", "dumps", "--baseline", "baseline").findings
    assert [finding["status"] for finding in findings if finding["kind"] == "fd"] == ["known", "known"]


def altered_interpreter(symbol, change):
    """A copy of the interpreter, in which `change` has edited the 64 bytes from a symbol on."""
    binary = bytearray(pathlib.Path(PYTHON).read_bytes())
    symbols = execute("nm", "-D", PYTHON).stdout.splitlines()
    address = next(int(line.split()[0], 16) for line in symbols if line.endswith(f" {symbol}"))
    segments = [line.split() for line in execute("readelf", "-lW", PYTHON).stdout.splitlines() if " LOAD " in line]
    offset, start = max((int(s[1], 16), int(s[2], 16)) for s in segments if int(s[2], 16) <= address)
    change(memoryview(binary)[address - start + offset:][:64])
    pathlib.Path("python").write_bytes(binary)
    pathlib.Path("python").chmod(0o755)
    return pathlib.Path("python").resolve()


def as_version_99(version):
    version[2] = 99


def as_an_alpha(version):
    version[0] = 0xA1


def with_larger_code_objects(code_type):
    words = code_type.cast("Q")
    words[words.tolist().index(types.CodeType.__basicsize__)] += 8


@pytest.mark.parametrize(
    "symbol, change",
    [("Py_Version", as_version_99), ("Py_Version", as_an_alpha), ("PyCode_Type", with_larger_code_objects)],
)
def test_an_unknown_build_falls_back_to_native_frames(symbol, change):
    if symbol == "Py_Version" and sys.version_info < (3, 11):
        pytest.skip("3.10 has no Py_Version")
    python = altered_interpreter(symbol, change)
    write("test_a.py", ONE_LEAK)
    environment = {"PYTHONHOME": sys.base_prefix, "LD_LIBRARY_PATH": f"{sys.base_prefix}/lib"}
    (finding,) = record(python, "-m", "unittest", env=environment).failing
    assert (finding["test"], finding["site"]) == ("test_a.T.test_leak", "python")
    assert finding["stack"][0]["module"] == str(python)


BUSY_THREADS = """
import os, sys, threading
def churn(rounds):
    for _ in range(rounds):
        os.close(os.dup(0))
    together.wait()
    os.dup(0)
together = threading.Barrier(4)
threads = [threading.Thread(target=churn, args=[2000]) for _ in range(4)]
for thread in threads: thread.start()
for thread in threads: thread.join()
"""


def test_threads_that_run_the_same_code():
    """A free-threaded build gives each thread its own copy of the instructions."""
    (finding,) = record(PYTHON, write("script.py", BUSY_THREADS)).failing
    assert (finding["count"], finding["site"], finding["stack"][0]["line"], finding["related"]) == (4, "churn", 7, [])


MIXED = """import ctypes
library = ctypes.CDLL("./library.so")  # which releases the GIL for each call
class Größe:
    def inner(self):
        library.leak_in_c()
def outer():
    library.calls_back(ctypes.CFUNCTYPE(None)(Größe().inner))
def test_mixed():
    outer()
def test_memory():
    library.loses_memory()
"""


@pytest.fixture
def mixed():
    build_copy(EXTENSION, "-shared", "-fPIC", name="library.c", output="library.so")
    return write("test_漢字.py", MIXED)


@pytest.mark.slow
def test_python_frames_are_merged_with_native_ones(mixed):
    report = record(*PYTEST, mixed.name, env={"LEAKTRAIL_UNWIND": "check"})
    assert report.data["unjudged"] == []
    memory, handle = sorted(report.failing, key=lambda finding: finding["test"])
    own = [(f["function"], f["line"]) for f in handle["stack"] if f["file"].startswith(str(mixed.parent))]
    leak, callback = line_of(EXTENSION, "the leak"), line_of(EXTENSION, "the callback")
    assert own == [("leak_in_c", leak), ("inner", 5), ("calls_back", callback), ("outer", 7), ("test_mixed", 9)]
    assert line_in(handle["stack"], mixed) == 5
    assert not any("/bin/python" in frame["module"] for frame in handle["stack"])
    assert handle["site"] == "leak_in_c < Größe.inner < calls_back < outer < test_mixed"
    assert (memory["test"], memory["bytes"], memory["site"]) == ("test_漢字.py::test_memory", 77, "loses_memory")


def test_suppressions_match_python_frames(mixed):
    record(*PYTEST, mixed.name)
    for pattern in "^outer$", "Größe.inner", "test_漢字.py":
        report = judge("report", "dumps", "--suppressions", write("rules", f"fd:{pattern}"))
        assert [finding["kind"] for finding in report.failing] == ["heap"]


def test_python_frames_on_threads_that_outlive_the_interpreter():
    script = write(
        "script.py",
        "import os, threading\n"
        "started = threading.Semaphore(0)\n"
        "def busy():\n"
        "    started.release()\n"
        "    while True: os.close(os.open(os.devnull, 0))\n"
        "for _ in range(4): threading.Thread(target=busy, daemon=True).start()\n"
        "for _ in range(4): started.acquire()\n",
    )
    assert [preloaded(PYTHON, script).returncode for _ in range(20)] == [0] * 20
