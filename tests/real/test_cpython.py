"""CPython's own tests, which give the same results when watched, and pass against their baseline."""

import pathlib
import re

import pytest

from support.harness import PYTHON, execute, judge, leaktrail, long, need, record

pytestmark = pytest.mark.slow
CPYTHON = ["test.test_os", "test.test_mmap", "test.test_tempfile"]
RERUNS = [pytest.param(["-m", "unittest"], marks=long)] * 9
LONG_MODULES = [pytest.param(name, marks=long) for name in ("test_subprocess", "test_threading")]
SHUFFLED = """
import random, sys, unittest
def flatten(suite):
    return [t for s in suite for t in (flatten(s) if isinstance(s, unittest.TestSuite) else [s])]
def shuffled():
    tests = flatten(unittest.defaultTestLoader.loadTestsFromNames(sys.argv[1:]))
    random.Random(2).shuffle(tests)
    return unittest.TestSuite(tests)
sys.exit(not unittest.TextTestRunner().run(shuffled()).wasSuccessful())
"""


def results(process):
    return re.findall(r"^(?:.* \.\.\. .*|ok|Ran \d+ tests|OK.*|FAILED \(.*)", process.stderr, re.MULTILINE)


class TestCPython:
    @pytest.fixture(scope="class")
    def first(self, tmp_path_factory):
        need(execute(PYTHON, "-c", "import test.test_os").returncode == 0, "CPython's tests are missing")
        directory = tmp_path_factory.mktemp("cpython")
        report = record(PYTHON, "-m", "unittest", "-v", *CPYTHON, directory=directory / "dumps", cwd=directory)
        assert leaktrail("baseline", directory / "dumps", "-o", directory / "baseline").returncode == 0
        return report, directory / "baseline"

    def test_results_are_the_same(self, first):
        native = execute(PYTHON, "-m", "unittest", "-v", *CPYTHON)
        assert results(first[0].process) == results(native)
        assert len(results(native)) > 400 and len(first[0].tests) > 400

    @pytest.mark.parametrize("runner", [["-m", "unittest"], ["-c", SHUFFLED], *RERUNS], ids=lambda words: words[0])
    def test_the_baseline_passes(self, first, runner):
        done = leaktrail("run", "--baseline", first[1], "--", PYTHON, *runner, *CPYTHON)
        assert done.returncode == 0 and "leaktrail: clean against the baseline" in done.stderr, done.stderr

    def test_one_added_leak_fails_and_only_it_is_named(self, first):
        pathlib.Path("added.py").write_text(
            "import tempfile, unittest\nclass T(unittest.TestCase):\n"
            "    def test_leak(self): tempfile.mkstemp(dir='.')\n"
        )
        command = [PYTHON, "-m", "unittest", CPYTHON[0], "added", *CPYTHON[1:]]
        assert record(*command, run_options=["--baseline", first[1]]).process.returncode == 23
        report = judge("diff", "dumps", "--baseline", first[1])
        assert report.status == 1
        assert report.brief() == [("leak", kind, "added.T.test_leak", 1) for kind in ("fd", "file")]


@pytest.mark.parametrize("module", [*LONG_MODULES, "test_posix", "test_fork1", "test_ctypes"])
def test_cpythons_own_tests_give_the_same_results(module):
    need(execute(PYTHON, "-c", f"import test.{module}").returncode == 0, "CPython's tests are missing")
    command = [PYTHON, "-m", "unittest", "-v", f"test.{module}"]

    def results(process):
        # A child that has become another user may not be able to read the library, and the loader says so.
        output = re.sub(r"ERROR: ld\.so: .*\n", "", process.stderr)
        # A fork that races with a thread's end may warn, in the middle of its test's line.
        output = re.sub(r"(?<=\.\.\. )(?:.*DeprecationWarning: This process .* is multi-threaded.*\n.*\n)+", "", output)
        return re.findall(
            r"^(?:FAIL: .*|ERROR: .*|Ran \d+ tests|OK.*|FAILED \(.*)|\.\.\. (?:ok|skipped.*)$",
            output,
            re.MULTILINE,
        )

    native, watched = execute(*command, timeout=400), leaktrail("run", "--", *command, timeout=400)
    assert len(results(native)) > 3 and results(watched) == results(native)
