"""GoogleTest binaries, judged test by test as they are.

Other builds of GoogleTest are checked on request. LEAKTRAIL_TEST_GTEST is a list, separated by colons, of prefixes
that have it as a shared library, and of source trees such as /usr/src/googletest, which are built in several ways.
"""

import contextlib
import os
import pathlib
import pty
import re
import subprocess

import pytest

from support.expectations import check_expectations
from support.harness import (
    LEAKTRAIL, LIBRARY, PYTHON, build, built, built_library, execute, judge, leaktrail, need, need_program, preloaded,
    record,
)
from support.releases import need_release

HERE = pathlib.Path(__file__).parent
RULES = HERE / "rules.cc"
UNTIMED = "--gtest_print_time=0"
ENVIRONMENT = ("leak", "fd", "Environment [global fixture]", 1)
CORRECT = "--gtest_filter=*.Clean:Printing.Captured:DeathTest.*"
NOT_BY_TEST = "was not judged test by test"


def build_rules(directory, *flags, **options):
    need(pathlib.Path("/usr/include/gmock/gmock.h").exists(), "GoogleTest's mocks are missing")
    return build(RULES, *flags, "-lgmock", "-lgtest", output=directory / "rules", **options)


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    return build_rules(tmp_path_factory.mktemp("rules"), "-O0")


@pytest.fixture(scope="module")
def expected(rules, tmp_path_factory):
    return record(rules, directory=tmp_path_factory.mktemp("dumps")).brief()


@pytest.fixture(scope="module")
def optimised(tmp_path_factory):
    return build_rules(tmp_path_factory.mktemp("optimised"), "-O2", "-no-pie", "-fno-pie", "-Wl,-z,now")


def warnings(report):
    return " ".join(warning["cause"] for warning in report.data["warnings"])


def names(report):
    return {name for name in report.tests if name and not name.endswith(" fixture]")}


def assert_followed(report, expected):
    assert report.brief() == expected
    assert (report.data["unjudged"], report.data["unwatched"], report.data["warnings"]) == ([], [], [])


@pytest.mark.parametrize(
    "options",
    [[], ["--gtest_color=yes"], ["--gtest_death_test_style=threadsafe"], ["--gtest_death_test_use_fork"]],
    ids=" ".join,
)
def test_findings_and_unchanged_output(rules, options):
    report = record(rules, UNTIMED, *options)
    check_expectations(report, RULES)
    assert report.process.stdout == execute(rules, UNTIMED, *options).stdout
    assert report.process.returncode == 23
    assert (report.data["unwatched"], report.data["warnings"]) == ([], [])
    assert "crash" not in [finding["problem"] for finding in report.findings]


def test_names_and_outcomes_are_googletests(rules):
    report = record(rules, env={"FAIL": "1"})
    listed = re.findall(r"^\[ RUN      \] (\S+)$", report.process.stdout, re.MULTILINE)
    assert names(report) == set(listed) - {"Made.Up"}
    outcomes = {name: report.tests[name]["outcome"] for name in names(report)}
    assert (outcomes.pop("Outcome.Fails"), outcomes.pop("Outcome.Skips")) == ("failed", "skipped")
    assert set(outcomes.values()) == {"passed"}
    assert report.process.returncode == 1
    check_expectations(report, RULES)


@pytest.mark.parametrize("style", ["fast", "threadsafe"])
def test_correct_tests_have_no_note(rules, style):
    assert record(rules, CORRECT, f"--gtest_death_test_style={style}", options=["--strict"]).brief() == [ENVIRONMENT]


@pytest.mark.parametrize("options", [[], [UNTIMED], ["--gtest_recreate_environments_when_repeating"]], ids=" ".join)
def test_repeats_are_runs_of_one_test(rules, expected, options):
    need_release("GoogleTest 1.12", "recreate" not in str(options) or "recreate" in execute(rules, "--help").stdout)
    report = record(rules, "--gtest_repeat=3", *options)
    assert_followed(report, expected)
    assert report.tests["Plain.LeaksFd"]["runs"] == 3


def test_shuffled(rules, expected):
    report = record(rules, "--gtest_shuffle", "--gtest_random_seed=7", "--gtest_filter=-Late.*")
    assert_followed(report, [finding for finding in expected if finding[2] != "Late.Opens"])


def test_shards_add_up(rules, expected):
    shards = [record(rules, "--gtest_filter=-Late.*", env={"GTEST_TOTAL_SHARDS": "2", "GTEST_SHARD_INDEX": index})
              for index in "01"]
    assert not names(shards[0]) & names(shards[1])
    assert {*shards[0].brief(), *shards[1].brief()} == {found for found in expected if found[2] != "Late.Opens"}


@pytest.mark.parametrize("option", ["--gtest_list_tests", "--gtest_filter=None", "--help"])
def test_running_no_test_is_clean_and_silent(rules, option):
    report = record(rules, option)
    report.assert_clean()
    assert not warnings(report)


@pytest.mark.parametrize(
    "options, variables",
    [
        (["--gtest_brief"], {}),
        (["--gtest_brief=1", "--gtest_color=yes", "--gtest_death_test_style=threadsafe"], {}),
        (["--gtest_shuffle", "--gtest_random_seed=3", "--gtest_filter=*-None.*"], {"GTEST_BRIEF": "1"}),
        (["--gtest_brief=0"], {"GTEST_BRIEF": "1"}),
    ],
    ids=["plain", "colour", "variable", "turned off"],
)
def test_the_brief_printer_is_followed_and_its_output_unchanged(rules, expected, options, variables):
    report = record(rules, UNTIMED, *options, env=variables)
    assert {entry for entry in expected if entry[0] == "leak"} <= set(report.brief()) and not warnings(report)
    assert report.process.stdout == execute(rules, UNTIMED, *options, env=variables).stdout


@pytest.mark.parametrize(
    "options", [[], ["--gtest_color=yes"], ["--gtest_repeat=2"], ["--gtest_filter=*.Passes"]], ids=str
)
def test_brief_output_is_unchanged_for_every_outcome(options):
    command = [built(HERE / "outcomes.cc", "-lgtest_main", "-lgtest"), UNTIMED, "--gtest_brief=1", *options]
    report, native = record(*command), execute(*command)
    assert (report.process.stdout, report.process.returncode) == (native.stdout, native.returncode)
    outcomes = {name: report.tests[name]["outcome"] for name in names(report)}
    expected = {"A.Passes": "passed", "A.Fails": "failed", "A.Skips": "skipped", "N/P.Fails/0": "failed"}
    assert outcomes.items() <= expected.items()
    assert len(outcomes) == (1 if "filter" in str(options) else 4)


def test_a_program_that_only_passes_the_brief_option_on_sees_it():
    report = record("sh", "-c", 'echo "$1 $GTEST_BRIEF"', "-", "--gtest_brief", env={"GTEST_BRIEF": "1"})
    assert report.process.stdout == "--gtest_brief 1\n"


def test_without_progress_lines_the_binary_is_one_test(rules, expected):
    report = record(rules, "none")
    assert NOT_BY_TEST in warnings(report) and NOT_BY_TEST in report.process.stderr
    assert {finding["test"] for finding in report.failing} == {None}
    assert sum(finding["count"] for finding in report.failing) == sum(f[3] for f in expected if f[0] == "leak")


def test_a_printer_that_leaves_out_ends_gets_a_warning(rules):
    report = record(rules, "starts-only")
    assert NOT_BY_TEST in warnings(report)
    assert {("leak", "fd", "Plain.LeaksFd", 1), ("leak", "fd", "Typed/1.Leaks", 1)} <= set(report.brief())


@pytest.mark.parametrize("printer", [UNTIMED, "--gtest_brief", "none"])
def test_a_listener_may_call_the_header(rules, printer):
    report = record(rules, printer, "--gtest_filter=Plain.*", env={"MARK": "1"})
    assert not warnings(report)
    assert {("leak", "fd", "Plain.LeaksFd", 1), ("leak", "heap", "Plain.LosesBlock", 1)} <= set(report.brief())
    assert [report.tests[name]["runs"] for name in names(report)] == [1, 1, 1]


@pytest.mark.slow
def test_stripped(optimised, expected):
    assert execute("strip", optimised, "-o", "stripped").returncode == 0
    assert_followed(record("./stripped"), expected)


def test_a_baseline_survives_optimisation(rules, optimised):
    for name, program in ("plain", rules), ("optimised", optimised):
        report = record(program, directory=name)
        assert not [finding["site"] for finding in report.failing if re.search("testing::|main", finding["site"])]
        assert leaktrail("baseline", name, "-o", f"{name}.jsonl").returncode == 0
    assert " main (" not in leaktrail("report", "optimised").stdout
    for name, other in ("plain", "optimised"), ("optimised", "plain"):
        findings = judge("diff", name, "--baseline", f"{other}.jsonl").findings
        # The leaked descriptors also reach a test's shell. That is a note, and a baseline holds no notes.
        judged = [found for found in findings if found["problem"] != "exec-inherited" and "excused" not in found]
        assert {found["status"] for found in judged} == {"known"}


def test_output_to_a_file(rules, expected):
    assert_followed(record("sh", "-c", f"exec {rules} >log"), expected)


def test_output_to_a_terminal(rules, expected):
    def shown(*command):
        ours, theirs = pty.openpty()
        with subprocess.Popen(command, stdout=theirs, stderr=subprocess.DEVNULL, env={**os.environ, "TERM": "xterm"}):
            os.close(theirs)
            text = b""
            with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
                while chunk := terminal.read(4096):
                    text += chunk
        return text

    native = shown(rules, UNTIMED)
    assert b"\033[0;32m[ RUN" in native
    assert shown(LEAKTRAIL, "run", "-o", "dumps", "--", rules, UNTIMED) == native
    assert_followed(judge("report", "dumps"), expected)


def test_relayed_lines_mark_nothing(rules, expected):
    relay = f"import subprocess; print(subprocess.run('{rules}', stdout=subprocess.PIPE, text=True).stdout)"
    script = f'{PYTHON} -c "$0" | tee log | while read -r line; do printf "%s\\n" "$line"; done'
    report = record("sh", "-c", script, relay)
    assert_followed(report, expected)
    assert report.tests["Plain.LeaksFd"]["runs"] == 1
    assert names(record("cat", "log")) == set()


def test_a_crash_is_its_tests(rules):
    report = record(rules, "--gtest_also_run_disabled_tests", "--gtest_filter=Plain.LeaksFd:*Crashes")
    assert report.brief() == [("crash", "process", "Ends.DISABLED_Crashes", 1), ("leak", "fd", "Plain.LeaksFd", 1)]


def test_a_hang_is_its_tests(rules):
    command = [rules, "--gtest_also_run_disabled_tests", "--gtest_filter=*Hangs"]
    environment = {**os.environ, "LD_PRELOAD": LIBRARY, "LEAKTRAIL_DIR": "dumps"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as hanging:
        try:
            assert any(line.startswith(b"[ RUN") for line in hanging.stdout)
            (process,) = judge("postmortem", "--pid", str(hanging.pid)).data["processes"]
        finally:
            hanging.kill()
    assert process["test"] == "Ends.DISABLED_Hangs"


def test_a_library_that_replaces_printf_keeps_it():
    program = build(HERE / "library_user.c", built_library(HERE / "own_printf.c"))
    assert preloaded(program, "print").stdout == "replaced\n"


def test_getenv_works_in_another_librarys_ifunc_resolver():
    library = built_library(HERE / "early_getenv.c", "-Wl,-z,now")
    record(build(HERE / "library_user.c", "-Wl,--no-as-needed", library), "ask").assert_clean()


def other_builds():
    for place in map(pathlib.Path, filter(None, os.environ.get("LEAKTRAIL_TEST_GTEST", "").split(":"))):
        if (place / "lib/libgtest.so").exists():
            flags = [f"-I{place}/include", f"-L{place}/lib", f"-Wl,-rpath,{place}/lib"]
            yield pytest.param("g++", flags, id=f"{place.name}-shared")
            continue
        flags = [f"-I{place}/google{part}{inside}" for part in ("test", "mock") for inside in ("", "/include")]
        flags += [place / "googletest/src/gtest-all.cc", place / "googlemock/src/gmock-all.cc"]
        for build_as in ("g++ -O0", "g++ -Os -D_FORTIFY_SOURCE=2 -fno-plt", "clang++ -O0", "clang++ -O2 -flto",
                         "g++ -O0 -fsanitize=address", "clang++ -O0 -fsanitize=address"):
            compiler, *more = build_as.split()
            yield pytest.param(compiler, more + flags, id=f"{place.name}-{build_as}")


ON_REQUEST = pytest.param(None, None, marks=pytest.mark.skip(reason="on request: set LEAKTRAIL_TEST_GTEST"))


@pytest.mark.parametrize("compiler, flags", list(other_builds()) or [ON_REQUEST])
def test_other_builds(tmp_path, rules, expected, compiler, flags):
    need_program(compiler)
    program = build_rules(tmp_path, "-std=c++17", *flags, compiler=compiler)
    sanitized = "-fsanitize=address" in flags
    options = {"memory_cap": None, "env": {"ASAN_OPTIONS": "detect_leaks=0"}}
    record(rules, directory="plain")
    assert leaktrail("baseline", "plain", "-o", "baseline").returncode == 0
    for arguments in [UNTIMED], [UNTIMED, "--gtest_color=yes", "--gtest_death_test_style=threadsafe"]:
        report = record(program, *arguments, run_options=["--kinds=fd"] * sanitized, **options)
        assert_followed(report, [finding for finding in expected if finding[1] == "fd" or not sanitized])
        assert report.process.stdout == execute(program, *arguments, **options).stdout
        judge("diff", "dumps", "--baseline", "baseline").assert_clean()
