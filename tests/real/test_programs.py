"""Other people's programs, run from their packages."""

import pathlib

import pytest

from support.harness import PYTHON, SHARED, build, execute, need, need_program, record

pytestmark = pytest.mark.slow
SAMPLES = pathlib.Path("/usr/src/googletest/googletest/samples")
CHECKED = {"LEAKTRAIL_UNWIND": "check"}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_threaded_cxx_is_clean(level):
    record(build(SHARED / "correct.cc", level), env=CHECKED).assert_clean()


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
    report = record(PYTHON, "-c", script, env=CHECKED)
    report.assert_clean(notes=["leak"])
    assert {finding["note"] for finding in report.findings if finding["problem"] == "leak"} <= {"in a system program"}
