"""Reading CPython's frames. tests/test_python_versions.py runs this on each version."""

import ast
import ctypes
import json
import pathlib
import sys
import sysconfig
import types

import pytest

from harness import BUILD, PYTEST, PYTHON, ROOT, build, build_text, execute, judge, need, record
from test_python import ONE_LEAK, SUITES, copy, write

INCLUDE = pathlib.Path(sysconfig.get_path("include"))
LIBRARY_SOURCES = [
    pathlib.Path(sysconfig.get_path("stdlib"), name)
    for name in ("argparse.py", "asyncio/base_events.py", "dataclasses.py", "tarfile.py", "tokenize.py", "pydoc.py")
]


def code_objects(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from code_objects(constant)


def code_in(path):
    return code_objects(compile(path.read_bytes(), str(path), "exec"))


def test_the_layout_agrees_with_pythons_headers():
    need((INCLUDE / "Python.h").exists(), "Python's headers are missing")
    done = execute(build("python_layout.c", f"-I{INCLUDE}"))
    assert done.returncode == 0, f"interpose/stack/python/layout.h lacks this row: {done.stdout}"


def test_lines_agree_with_pythons_own():
    class Lines(ctypes.Structure):
        _fields_ = [("table", ctypes.c_char_p), ("size", ctypes.c_size_t), ("first", ctypes.c_int)]

    path = build(ROOT / "interpose/stack/python/lines.c", f"-I{ROOT / 'interpose'}", "-shared", "-fPIC", output="lines.so")
    line_at = ctypes.CDLL(str(path))["lt_python_line" if sys.version_info >= (3, 11) else "lt_python_old_line"]
    line_at.argtypes = [Lines, ctypes.c_ssize_t]
    for code in (code for source in LIBRARY_SOURCES for code in code_in(source)):
        lines = Lines(code.co_linetable, len(code.co_linetable), code.co_firstlineno)
        for start, end, line in code.co_lines():
            assert start == end or line_at(lines, start // 2) == line_at(lines, end // 2 - 1) == (line or 0), code
        assert line_at(lines, len(code.co_code)) == 0


NAMER = r"""
#include "symbols/python_names.h"
int main(void) {
    static struct { struct lt_record head; char text[4088]; } strings[3];
    struct dump dump = {.header = (void *)strings};
    struct lt_python_frame_record frame = {.file = 512, .function = 1024};
    struct list warnings = {0};
    while (scanf("%u %s %[^\n]", &frame.first_line, strings[2].text, strings[1].text) == 3)
        puts(python_name(&dump, &frame, &warnings));
    printf("%zu\n", warnings.count);
}
"""


def test_names_from_the_source_agree_with_pythons_own():
    """3.10 needs them, and later versions can tell whether they are right."""
    if sys.version_info < (3, 11):
        pytest.skip("3.10 has no qualified names to compare with")
    objects = [path for path in (BUILD / "obj/report").rglob("*.o") if path.name != "main.o"]
    execute("ar", "rcs", "report.a", *objects)
    namer = build_text(NAMER, f"-I{ROOT / 'report'}", "report.a", "-ldw", "-lelf", "-ljansson", "-l:libstdc++.so.6")
    windows = pathlib.Path("windows.py").resolve()
    windows.write_bytes(b"\xef\xbb\xbfclass A:\r\n\tx = \\\r\n1\r\n\tasync  def f(self): pass\r\ndef g(): pass")
    sources = [*LIBRARY_SOURCES, SUITES / "python_sites.py", windows]
    codes = [code for source in sources for code in code_in(source)]
    # Newer versions add code for annotations, and one lambda inside another has no line of its own.
    codes = [code for code in codes if code.co_name != "__annotate__" and code.co_qualname.count("<lambda>") < 2]
    codes = [code for code in codes if "comp>." not in code.co_qualname and "<genexpr>." not in code.co_qualname]
    questions = "".join(f"{code.co_firstlineno} {code.co_name} {code.co_filename}\n" for code in codes)
    answers = execute(namer, input=f"{questions}1 moved {windows}\n").stdout.splitlines()
    assert len(codes) > 500 and answers == [*(code.co_qualname for code in codes), "moved", "1"]


@pytest.mark.parametrize("runner", [[*PYTEST, "python_sites.py"], [PYTHON, "-m", "unittest", "python_sites"]])
def test_sites_do_not_depend_on_the_version(runner):
    source = copy(SUITES / "python_sites.py")
    functions = [node for node in ast.walk(ast.parse(source.read_text())) if getattr(node, "name", "")[:5] == "test_"]
    report = record(*runner)
    sites = {finding["test"].replace(":", ".").split(".")[-1]: finding["site"] for finding in report.failing}
    assert sites == {function.name: ast.get_docstring(function) for function in functions}
    assert (report.process.returncode, report.data["warnings"]) == (23, [])
    lines = source.read_text().splitlines()
    assert all("os.dup(0)" in lines[finding["stack"][0]["line"] - 1] for finding in report.failing)


def test_older_baselines_with_comprehensions_and_event_loops_hold():
    copy(SUITES / "python_sites.py")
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
