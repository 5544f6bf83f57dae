"""The adapter, which tells the tests and fixtures of pytest and unittest apart."""

import os
import pathlib
import re
import shutil

import pytest

from support.expectations import check_expectations
from support.harness import (
    BUILD, PYTEST, PYTHON, ROOT, copy, execute, judge, leaktrail, line_in, line_of, need_program, preloaded, record,
    write,
)
from support.suites import ONE_LEAK

HERE = pathlib.Path(__file__).parent


def outcome_line(process):
    """From 3.12 on, a fork warns if another thread has not quite ended, so warnings are left out."""
    return re.sub(r"(, \d+ warnings?)? in .*", "", process.stdout.splitlines()[-1])


@pytest.mark.parametrize("runner", [PYTEST, ["pytest", "-q"]], ids=["python -m pytest", "pytest"])
def test_pytest_rules(runner):
    need_program(runner[0])
    source = copy(HERE / "pytest_rules.py")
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
    source = copy(HERE / "unittest_rules.py")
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


def test_what_our_collection_sets_off_does_not_fail_the_next_test():
    garbage = "import socket\ndef test_garbage():\n    cycle = [socket.socket()]\n    cycle.append(cycle)\n"
    write("test_a.py", garbage + "def test_innocent(): pass\n")
    report = record(*PYTEST, "-W", "error")
    report.assert_clean()
    assert "2 passed in" in report.process.stdout and "ResourceWarning: unclosed" in report.process.stderr


@pytest.mark.parametrize("when, blamed", [("cycle.append(cycle)", True), ("cycle.clear()", False)])
def test_a_crash_says_whether_leaktrail_started_the_collection(when, blamed):
    bomb = "import os\nclass Bomb:\n    def __del__(self): os.abort()\n"
    write("test_a.py", f"{bomb}def test_bomb():\n    cycle = [open('/dev/null'), Bomb()]\n    {when}\n")
    report = record(*PYTEST)
    (crash,) = report.failing
    assert (report.process.returncode, crash["problem"], crash["test"]) == (134, "crash", "test_a.py::test_bomb")
    assert ("leaktrail started" in crash["detail"]) == blamed


@pytest.mark.slow
def test_a_correct_suite_is_clean():
    source = copy(HERE / "pytest_correct.py")
    report = record(*PYTEST, source.name)
    report.assert_clean(notes=["late-release", "leak", "double-release"])
    own = [f for f in report.findings if f["problem"] != "retained" and f["note"] != "in a system program"]
    assert report.brief(own) == [("late-release", "fd", "pytest_correct.py::test_known_bug", 1)]
    assert outcome_line(report.process) == outcome_line(execute(*PYTEST, source.name))
    assert all(rule["built_in"] and rule["reason"] for rule in report.data["suppressed"])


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

    @pytest.mark.slow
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
    report = record(*PYTEST)
    report.assert_clean(notes=["late-release"])
    (note,) = [finding for finding in report.findings if finding["kind"] == "fd" and finding["test"]]
    assert report.brief([note]) == [("late-release", "fd", "test_a.py::file [module fixture]", 1)]
    assert note["note"] == "after a failed test, whose frames the runner keeps"
