"""The Python runners, and Python frames."""

import os
import pathlib
import re
import shutil
import sysconfig

import pytest

from harness import (
    BUILD,
    PYTEST,
    PYTHON,
    ROOT,
    TESTS,
    build_text,
    check_expectations,
    execute,
    judge,
    leaktrail,
    line_in,
    line_of,
    need_program,
    preloaded,
    record,
)

SUITES = TESTS / "suites"
ONE_LEAK = """
import os, unittest
class T(unittest.TestCase):
    def test_clean(self): pass
    def test_leak(self): os.dup(0)
"""


def copy(source):
    return pathlib.Path(shutil.copy(source, ".")).resolve()


def write(name, text):
    path = pathlib.Path(name).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def outcome_line(process):
    """From 3.12 on, a fork warns if another thread has not quite ended, so warnings are left out."""
    return re.sub(r"(, \d+ warnings?)? in .*", "", process.stdout.splitlines()[-1])


@pytest.mark.parametrize("runner", [PYTEST, ["pytest", "-q"]], ids=["python -m pytest", "pytest"])
def test_pytest_rules(runner):
    need_program(runner[0])
    source = copy(SUITES / "pytest_rules.py")
    report = record(*runner, source.name)
    assert outcome_line(report.process) == outcome_line(execute(*runner, source.name))
    assert report.process.returncode == 1
    check_expectations(report, source)
    outcomes = {
        name: report.tests[f"pytest_rules.py::test_{name}"]["outcome"] for name in ("leaks", "fails", "xfails", "skips")
    }
    assert outcomes == {"leaks": "passed", "fails": "failed", "xfails": "xfailed", "skips": "skipped"}
    assert report.tests["pytest_rules.py::module_wide [module fixture]"]["fixture"]


FLAT_SUITE = """
import unittest, unittest_rules
suite = unittest.TestSuite(t for s in unittest.defaultTestLoader.loadTestsFromModule(unittest_rules) for t in s)
result = suite.run(unittest.TestResult())
"""


@pytest.mark.parametrize(
    "runner",
    [
        ["-m", "unittest", "unittest_rules"],
        ["-I", "-S", "-m", "unittest", "discover", "-p", "*rules.py"],
        ["-c", FLAT_SUITE],
    ],
    ids=["by name", "isolated discovery", "flat suite"],
)
def test_unittest_rules(runner):
    source = copy(SUITES / "unittest_rules.py")
    check_expectations(record(PYTHON, *runner), source)


@pytest.mark.parametrize("call", ["T(name)(result)", "T(name).run(result)", "T(name).run()"])
def test_a_runner_without_a_suite(call):
    script = f"{ONE_LEAK}\nresult = unittest.TestResult()\nfor name in 'test_leak', 'test_clean': {call}"
    assert record(PYTHON, write("runner.py", script)).brief() == [("leak", "fd", "__main__.T.test_leak", 1)]


def test_pytest_names_unittest_cases_its_own_way():
    report = record(*PYTEST, write("test_a.py", ONE_LEAK).name)
    assert report.brief() == [("leak", "fd", "test_a.py::T::test_leak", 1)]
    assert not any(name and name.startswith("test_a.T") for name in report.tests)


def test_the_bare_preload_tells_python_tests_apart():
    write("test_a.py", ONE_LEAK)
    assert preloaded(PYTHON, "-m", "unittest").returncode == 0
    assert judge("report", "dumps").brief() == [("leak", "fd", "test_a.T.test_leak", 1)]


def test_a_launcher_may_set_its_own_pythonpath_and_sitecustomize_keeps_working():
    write("site/sitecustomize.py", "import builtins; builtins.customized = True")
    write("test_a.py", ONE_LEAK + "\nassert customized\n")
    report = record("sh", "-c", f"PYTHONPATH=site {PYTHON} -m unittest; exit $?")
    assert (report.process.returncode, report.brief()) == (23, [("leak", "fd", "test_a.T.test_leak", 1)])


def test_the_interpreter_looks_the_same_to_a_suite():
    script = "import sys, unittest, pytest; print(sys.path, [type(f) for f in sys.meta_path], sys.flags)"
    assert record(PYTHON, "-c", script).process.stdout == execute(PYTHON, "-c", script).stdout


def test_no_gc_leaves_garbage_alone():
    write("test_a.py", "def test_garbage():\n    cycle = [open('/dev/null')]\n    cycle.append(cycle)\n")
    record(*PYTEST).assert_clean()
    assert record(*PYTEST, run_options=["--no-gc"]).brief() == [("late-release", "fd", "test_a.py::test_garbage", 1)]


@pytest.mark.parametrize("when, blamed", [("cycle.append(cycle)", True), ("cycle.clear()", False)])
def test_a_crash_says_whether_leaktrail_started_the_collection(when, blamed):
    bomb = "import os\nclass Bomb:\n    def __del__(self): os.abort()\n"
    write("test_a.py", f"{bomb}def test_bomb():\n    cycle = [open('/dev/null'), Bomb()]\n    {when}\n")
    report = record(*PYTEST)
    (crash,) = report.failing
    assert (report.process.returncode, crash["problem"], crash["test"]) == (134, "crash", "test_a.py::test_bomb")
    assert ("leaktrail started" in crash["detail"]) == blamed


def test_a_correct_suite_is_clean():
    source = copy(SUITES / "pytest_correct.py")
    report = record(*PYTEST, source.name)
    report.assert_clean()
    assert outcome_line(report.process) == outcome_line(execute(*PYTEST, source.name))
    assert all(rule["built_in"] and rule["reason"] for rule in report.data["suppressed"])


EXTENSION = """
NOINLINE int leak_in_c(void) { return ok(dup(0)); }
void calls_back(void (*callback)(void)) { callback(); use(NULL); }
void loses_memory(void) { use(malloc(77)); }
"""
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
    build_text(EXTENSION, "-shared", "-fPIC", name="library.c", output="library.so")
    return write("test_漢字.py", MIXED)


def test_python_frames_are_merged_with_native_ones(mixed):
    report = record(*PYTEST, mixed.name, env={"LEAKTRAIL_UNWIND": "check"})
    assert report.data["unjudged"] == []
    memory, handle = sorted(report.failing, key=lambda finding: finding["test"])
    own = [(f["function"], f["line"]) for f in handle["stack"] if f["file"].startswith(str(mixed.parent))]
    assert own == [("leak_in_c", 3), ("inner", 5), ("calls_back", 4), ("outer", 7), ("test_mixed", 9)]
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
        "import os, threading, time\n"
        "def busy():\n"
        "    while True: os.close(os.open(os.devnull, 0))\n"
        "for _ in range(4): threading.Thread(target=busy, daemon=True).start()\n"
        "time.sleep(0.02)\n",
    )
    assert [preloaded(PYTHON, script).returncode for _ in range(20)] == [0] * 20


def test_a_daemon_threads_frames_are_no_leak_but_a_mapping_that_looks_like_them_is():
    mapper = build_text(
        "void lose(void) { size_t *chunk = (size_t *)ANONYMOUS(16384); chunk[1] = 16384; use(chunk); }",
        "-shared",
        "-fPIC",
    )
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


def test_a_missing_adapter_cannot_be_judged():
    for part in "bin", "lib":
        shutil.copytree(BUILD / part, f"alone/{part}")
    write("test_a.py", ONE_LEAK.replace("os.dup(0)", "pass"))
    done = execute("alone/bin/leaktrail", "run", "--", PYTHON, "-m", "unittest")
    assert done.returncode == 125
    assert "adapter failed" in done.stderr and "Keep share/leaktrail" in done.stderr


@pytest.mark.skipif(not hasattr(os, "memfd_create"), reason="this Python was built without os.memfd_create")
class TestCountingBlamesTheWrongTest:
    """tools/examples/shared_gpu_memory.py"""

    @pytest.fixture
    def source(self):
        return copy(ROOT / "tools/examples/shared_gpu_memory.py")

    def test_counting_fails_the_innocent_test_and_misses_the_leaks(self, source):
        errors = [
            line for line in execute(*PYTEST, source.name).stdout.splitlines() if line.startswith(("ERROR", "FAILED"))
        ]
        assert [line.split()[1] for line in errors] == [f"{source.name}::test_innocent"]

    def test_identity_names_the_tests_at_fault(self, source):
        report = record(*PYTEST, source.name)
        found = {finding["test"].split("::")[1]: finding for finding in report.failing}
        assert report.process.returncode == 23 and len(found) == len(report.failing)
        assert {test: (f["problem"], f["count"]) for test, f in found.items()} == {
            "test_first_use": ("leak", 2),
            "test_hands_a_buffer_on": ("late-release", 1),
            "test_leak_hidden_by_a_close": ("leak", 1),
            "test_child_gets_a_buffer": ("leak", 1),
        }
        assert found["test_hands_a_buffer_on"]["related"][0]["test"].endswith("test_leak_hidden_by_a_close")
        assert "memfd:gpu-export" in found["test_leak_hidden_by_a_close"]["detail"]
        assert line_in(found["test_child_gets_a_buffer"]["stack"], source) == line_of(source, "recv_fds")

    def test_first_use_passes_a_baseline_in_any_order(self, source):
        tests = [f"{source.name}::test_{name}" for name in ("first_use", "leaves_garbage", "at_the_limit")]
        record(*PYTEST, *tests)
        assert leaktrail("baseline", "dumps", "-o", "baseline").returncode == 0
        for order in tests[::-1], tests[1:], tests[1::-1]:
            assert record(*PYTEST, *order, run_options=["--baseline", "baseline"]).process.returncode == 0
            (moved,) = [
                f
                for f in judge("diff", "dumps", "--baseline", "baseline").findings
                if f["kind"] == "fd" and f["test"] and f["problem"] == "leak"
            ]
            assert (moved["status"], moved["test"], moved["moved_from"]) == ("moved", order[0], tests[0])


def test_the_adapter_leaves_no_frames_or_notes_of_its_own():
    write("test_a.py", ONE_LEAK)
    for runner in PYTEST, [PYTHON, "-m", "unittest"]:
        report = record(*runner)
        assert not any("_leaktrail" in frame["file"] for frame in report.failing[0]["stack"])
        assert not any(f["test"].endswith("test_leak") and f["kind"] == "heap" for f in report.findings if f["test"])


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


def test_a_runner_that_is_imported_on_another_thread():
    write("test_a.py", ONE_LEAK)
    script = "import threading; t = threading.Thread(target=lambda: __import__('unittest').main('test_a')); t.start()"
    assert record(PYTHON, "-c", f"{script}; t.join()").brief() == [("leak", "fd", "test_a.T.test_leak", 1)]


def test_an_xfail_that_keeps_a_fixtures_value_gives_a_note():
    write(
        "test_a.py",
        "import pytest\n@pytest.fixture(scope='module')\ndef file(): return open('/dev/null')\n"
        "@pytest.mark.xfail\ndef test_a(file): assert file.closed\n",
    )
    record(*PYTEST).assert_clean()
