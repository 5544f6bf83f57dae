"""Growth, limits and holders in C and C++."""

import pathlib
import re

import pytest

from support.harness import PYTEST, built, execute, functions, judge, leaktrail, record, write

HERE = pathlib.Path(__file__).parent
GROWING = {
    "pool": ("heap", 1, 40, ["g_pool", "block from pool_grow", "this block"]),
    "list": ("heap", 1, 16, ["g_list", "this block"]),
    "lost": ("heap", 2, 200, []),
    "descriptor": ("fd", 1, 0, None),
    "mapping": ("mapping", 1, 8192, ["g_mappings", "this mapping"]),
    "longer": ("heap", 1, 16, ["g_text", "this block"]),
}


def growth_in(report):
    findings = [finding for finding in report.failing if finding["problem"] == "growth"]
    return {f["test"]: (f["kind"], f["count"], f["bytes"], f.get("held_by")) for f in findings}


@pytest.mark.also_on("aarch64")
def test_the_header_asks_for_rounds(target):
    report = record(built(HERE / "growth.c", "-O0"), run_options=["--repeat", "5"])
    assert {test: found[:3] for test, found in growth_in(report).items()} == {t: g[:3] for t, g in GROWING.items()}
    assert all(test["runs"] == 1 for test in report.data["tests"])
    assert ("leak", "fd", "descriptor", 1) in report.brief()


@pytest.mark.parametrize("times", ["6", "300"])
def test_a_test_that_is_begun_many_times_needs_no_option(times):
    assert growth_in(record(built(HERE / "growth.c", "-O0"), times)) == GROWING


def test_too_few_rounds_are_no_growth_and_repeat_says_so():
    program = built(HERE / "growth.c", "-O0")
    assert growth_in(record(program)) == growth_in(record(program, "3")) == {}
    record(program, "1", run_options=["--repeat", "5"]).assert_remarks(["the growth of pool and 8 more tests"])
    record("true", run_options=["--repeat", "5"]).assert_clean(warnings=["--repeat had no effect"])


def test_retained_memory_has_its_holder():
    report = record(built(HERE / "growth.c", "-O0"), "1", "keep the pool")
    held = {(f["test"], f["bytes"]): f.get("held_by") for f in report.findings if f["kind"] != "fd"}
    assert held["pool", 40] == GROWING["pool"][3] and held["mapping", 8192] == GROWING["mapping"][3]
    assert held["warm-up", 1000] == ["g_once", "this block"] and held["lost", 200] is None
    assert "held by g_pool → block from pool_grow → this block" in leaktrail("report", "dumps", "--all").stdout


@pytest.fixture
def suite():
    return built(HERE / "repeated.cc", "-lgtest", "-lgtest_main")


def without_times(text):
    return re.sub(r'\d+ ms|(time|timestamp)="[^"]*"', "", text)


@pytest.mark.parametrize("options", [[], ["--gtest_color=yes", "--gtest_filter=*"]], ids=["plain", "coloured"])
def test_googletest_prints_what_it_would_have(suite, options):
    report = record(suite, *options, run_options=["--repeat", "5"])
    plain = execute(suite, *options).stdout
    # From 1.12 on, the environments are torn down after the last iteration, and that line is hidden with it.
    if "recreate_environments" in execute(suite, "--help").stdout:
        plain = re.sub(".*Global test environment tear-down\n", "", plain)
    assert without_times(report.process.stdout) == without_times(plain)
    assert {finding["test"] for finding in report.failing} == {"Cache.Grows"}
    assert {finding["held_by"][0] for finding in report.failing} == {"g_log"}
    assert (report.tests["Cache.Grows"]["runs"], report.data["warnings"]) == (1, [])


def test_a_googletest_that_fails_when_repeated(suite):
    command = [suite, "--gtest_filter=Other.*", "--gtest_output=xml:results.xml"]
    execute(*command, env={"ONLY_ONCE": "1"})
    plain = without_times(pathlib.Path("results.xml").read_text())
    report = record(*command, env={"ONLY_ONCE": "1"}, run_options=["--repeat", "5"])
    assert report.brief() == [("not-repeatable", "process", "Other.Counts", 1)] and report.process.returncode == 23
    assert without_times(pathlib.Path("results.xml").read_text()) == plain
    assert re.search(r"round 2 failed: .*repeated.cc:\d+: Failure", report.failing[0]["detail"])
    assert "Failure" not in report.process.stdout
    assert leaktrail("baseline", "dumps", "-o", "baseline").returncode == 0
    accepted = record(*command, env={"ONLY_ONCE": "1"}, run_options=["--repeat", "5", "--baseline", "baseline"])
    assert accepted.process.returncode == 0


def test_googletests_own_repeats(suite):
    report = record(suite, "--gtest_repeat=6", "--gtest_filter=Cache.*")
    assert set(growth_in(report)) == {"Cache.Grows"} and report.process.stdout.count("[ RUN      ] Cache.Grows") == 6


def test_a_peak_over_a_limit_fails_with_its_sites():
    report = record(built(HERE / "peaks.c", "-O0"), run_options=["--limit", "heap=10M", "--limit", "fd=8"])
    assert report.brief() == [("over-limit", "fd", "descriptors", 9), ("over-limit", "heap", "memory", 1)]
    of_descriptors, of_memory = report.failing
    assert of_memory["bytes"] == 20 << 20 and functions(of_memory["related"][0])[0] == "hold_memory"
    assert of_descriptors["detail"] == "limit fd=8, and a peak of 9"
    assert "at the peak, held heap: 20.0 MB in 20 blocks" in report.process.stderr


def test_a_command_without_tests_is_one_for_a_limit():
    command = [built(HERE / "peaks.c", "-O0"), "whole"]
    assert record(*command, run_options=["--limit", "heap=19MB"]).brief() == [("over-limit", "heap", None, 1)]
    record(*command, run_options=["--limit", "heap=20MiB"]).assert_clean()


@pytest.mark.parametrize(
    "option", ["--limit=heap", "--limit=heap=1.5G", "--limit=memory=1", "--limit=fd=-1", "--limit=heap=999999999999G"]
    + ["--limit=py_object=1", "--limit=,", "--repeat=0", "--repeat=101", "--repeat=5x"]
)
def test_a_bad_value_is_refused(option):
    done = leaktrail("run", option, "--", "true")
    assert done.returncode == 125 and re.search("is no (limit|number of rounds); give", done.stderr)


def test_the_marker_for_a_limit():
    write(
        "test_it.py",
        """
import pytest
pytestmark = pytest.mark.leaktrail_limit("heap=20M")
def test_small_objects(): [str(number) for number in range(1_000_000)]
@pytest.mark.leaktrail_limit(heap="200M", fd=1)
def test_nearer_marker(): bytearray(50 << 20)
@pytest.mark.leaktrail_limit("lots")
def test_mistake(): pass
""",
    )
    report = record(*PYTEST)
    assert report.brief() == [("over-limit", "heap", "test_it.py::test_small_objects", 1)]
    assert "leaktrail_limit takes limits" in report.process.stdout


def test_a_clean_report_says_who_kept_much():
    tests = "".join(f"def test_{size}(): kept.append(bytearray({size} << 20))\n" for size in (2, 9, 3, 7))
    write("test_it.py", f"kept = []\n{tests}def test_frees(): bytearray(50 << 20)\n")
    report = record(*PYTEST)
    report.assert_clean()
    lines = report.process.stderr.splitlines()
    start = next(at for at, line in enumerate(lines) if re.fullmatch(r"4 tests kept 2[12]\.\d MB .*", line))
    assert [line.split("::")[1] for line in lines[start + 1:][:3]] == ["test_9", "test_7", "test_3"]
    assert lines[start + 4].endswith(f"leaktrail run --repeat 5 -- {' '.join(PYTEST)}")
    assert judge("report", "dumps").tests["test_it.py::test_9"]["kept_bytes"] >> 20 in (9, 10)
    assert " kept " not in record(*PYTEST, "-k", "test_2 or frees").process.stderr
