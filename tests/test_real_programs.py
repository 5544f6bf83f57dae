"""Other people's programs, run from their packages."""

import pathlib
import re

import pytest

from harness import PYTHON, build, execute, judge, leaktrail, need, need_program, record

CPYTHON = ["test.test_os", "test.test_mmap", "test.test_tempfile"]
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
SAMPLES = pathlib.Path("/usr/src/googletest/googletest/samples")
CHECKED = {"LEAKTRAIL_UNWIND": "check"}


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

    @pytest.mark.parametrize("runner", [["-m", "unittest"]] * 10 + [["-c", SHUFFLED]], ids=[*"0123456789", "shuffled"])
    def test_the_baseline_passes(self, first, runner):
        done = leaktrail("run", "--baseline", first[1], "--", PYTHON, *runner, *CPYTHON)
        assert done.returncode == 0 and "leaktrail: clean against the baseline" in done.stderr, done.stderr

    def test_one_added_leak_fails_and_only_it_is_named(self, first):
        pathlib.Path("added.py").write_text(
            "import tempfile, unittest\nclass T(unittest.TestCase):\n    def test_leak(self): tempfile.mkstemp()\n"
        )
        command = [PYTHON, "-m", "unittest", CPYTHON[0], "added", *CPYTHON[1:]]
        assert record(*command, run_options=["--baseline", first[1]]).process.returncode == 23
        report = judge("diff", "dumps", "--baseline", first[1])
        assert (report.status, report.brief()) == (1, [("leak", "fd", "added.T.test_leak", 1)])


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_threaded_cxx_is_clean(level):
    record(build("correct.cc", level), env=CHECKED).assert_clean()


def test_sqlite_is_clean():
    need_program("sqlite3")
    script = (
        "pragma journal_mode = wal; pragma mmap_size = 1000000; pragma threads = 2; create table t (x, y);"
        "with recursive n (i) as (select 1 union all select i + 1 from n limit 5000)"
        " insert into t select i, hex(randomblob(20)) from n;"
        "create index by_y on t (y); vacuum; select count(*) from t;"
    )
    report = record("sqlite3", "test.db", input=script, env=CHECKED)
    report.assert_clean()
    assert report.process.stdout.split()[-1] == "5000"
    assert report.tests[None]["acquired"]["fd"] > 0


def sample(number):
    need(SAMPLES.is_dir(), "googletest's samples are missing")
    implementation = [SAMPLES / f"sample{1 if number == 5 else number}.cc"]
    libraries = [*(path for path in implementation if path.exists()), "-lgtest_main", "-lgtest"]
    return build(SAMPLES / f"sample{number}_unittest.cc", "-O0", *libraries)


@pytest.mark.parametrize("number", range(1, 10))
def test_googletest_sample_is_clean(number):
    record(sample(number), env=CHECKED).assert_clean()


def test_googletest_sample_10_leaks_the_byte_that_valgrind_finds():
    need_program("valgrind")
    program = sample(10)
    (finding,) = record(program).failing
    assert (finding["problem"], finding["count"], finding["bytes"]) == ("leak", 1, 1)
    assert finding["site"] == "Water::operator new < ListenersTest_LeaksWater_Test::TestBody"
    second_opinion = execute("valgrind", "--leak-check=full", program).stderr
    assert "definitely lost: 1 bytes in 1 blocks" in second_opinion
    assert f"sample10_unittest.cc:{finding['stack'][1]['line']})" in second_opinion


def test_the_stack_walk_agrees_with_libunwind_in_python_and_its_children():
    script = "import decimal, json, sqlite3, ssl, subprocess; subprocess.run('ls / | sort', shell=True)"
    record(PYTHON, "-c", script, env=CHECKED).assert_clean()
