"""CTest, Meson and Automake, with the manual's own lines. PATH chooses which releases of them are tested."""

import json
import os
import pathlib
import re
import shutil

import pytest

from support.baselines import entries_in
from support.harness import BUILD, SHARED, built, copy, execute, judge, need_program, record, write
from support.manual import example
from support.releases import need_version

pytestmark = pytest.mark.slow
HERE = pathlib.Path(__file__).parent
BASELINE = "leaktrail-baseline.jsonl"
PROGRAM = SHARED / "unmarked_test.c"


def write_project(files):
    copy(PROGRAM, "source/program.c")
    for name, text in {f"source/{BASELINE}": "", **files}.items():
        write(name, text)


def succeed(*command, **options):
    done = execute(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def leaking_tests(report):
    assert report.data["unjudged"] == []
    return {finding["test"] for finding in report.failing if finding["problem"] == "leak"}


def check_gate(run_tests, native, leaking, later):
    """`run_tests` returns each test's result, and `native` is what it gives without the wrapper. `leaking` has the
    results that the wrapper changes. `later` is a test that leaks only when asked to."""
    assert run_tests() == {**native, **leaking}
    succeed("leaktrail", "baseline", "build/leaktrail-dumps", "-o", f"source/{BASELINE}")
    assert run_tests() == native
    assert {name for name, result in run_tests(LEAK_LATER="1").items() if result != native[name]} == {later}
    return {entry["test"] for entry in entries_in(pathlib.Path("source", BASELINE))}


@pytest.fixture(autouse=True)
def in_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{BUILD}/bin:{os.environ['PATH']}")
    for name in "MAKEFLAGS", "MAKELEVEL", "TESTS":
        monkeypatch.delenv(name, raising=False)


CMAKE = """
cmake_minimum_required(VERSION 3.22)
project(example C CXX)
enable_testing()
add_executable(program program.c)
add_subdirectory(wrapped)
add_subdirectory(bare)
"""

WRAPPED = r"""
add_test(NAME clean COMMAND program)
add_test(NAME "it's; $leaky" COMMAND program leaks)
add_test(NAME later COMMAND program later)
add_test(NAME script COMMAND sh -c "\"$0\" leaks; true" $<TARGET_FILE:program>)
add_test(NAME skips COMMAND program skips)
add_test(NAME fails COMMAND program fails)
add_test(NAME expected COMMAND program fails)
add_test(NAME unexpected COMMAND program leaks)
add_test(NAME words COMMAND program "a b" "" "c\;d" "[" "\${e}")
add_test(NAME matched COMMAND program leaks)
add_test(old_style marked)
set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
set_tests_properties(expected unexpected PROPERTIES WILL_FAIL ON)
set_tests_properties(words PROPERTIES PASS_REGULAR_EXPRESSION "^<a b><><c.?.d><.><..e.>\n*$")
set_tests_properties(matched PROPERTIES PASS_REGULAR_EXPRESSION leaks FAIL_REGULAR_EXPRESSION never)
add_executable(marked marked.c)
target_link_libraries(marked leaktrail::header)
add_subdirectory(below)
"""

BELOW = """
find_package(GTest REQUIRED)
include(GoogleTest)
add_executable(unit unit.cc)
target_link_libraries(unit GTest::gtest_main)
gtest_discover_tests(unit)
gtest_discover_tests(unit TEST_PREFIX late. TEST_FILTER *Clean DISCOVERY_MODE PRE_TEST)
"""


def ctest(*options, directory="build", **env):
    output = execute("ctest", "-j2", *options, cwd=directory, env=env).stdout
    return dict(re.findall(r"Test +#\d+: (.*?) \.+[ *]*(\w+)", output))


def test_ctest(tmp_path):
    need_version("cmake", 3, 22)
    prefix = tmp_path / "moved 'prefix'"
    for part in "bin", "lib", "include":
        shutil.copytree(BUILD / part, prefix / part)
    write_project({
        "source/CMakeLists.txt": CMAKE,
        "source/wrapped/CMakeLists.txt": example("runners.md", "CTest").replace(BASELINE, f"../{BASELINE}") + WRAPPED,
        "source/wrapped/marked.c": (HERE / "project/marked.c").read_text(),
        "source/wrapped/below/CMakeLists.txt": BELOW,
        "source/wrapped/below/unit.cc": (HERE / "project/unit.cc").read_text(),
        "source/bare/CMakeLists.txt": "add_test(NAME bare COMMAND program leaks)",
    })
    succeed("cmake", "-S", "source", "-B", "build", env={"PATH": f"{prefix}/bin:{os.environ['PATH']}"})
    assert f"leaktrail_DIR:PATH={prefix}/" in pathlib.Path("build/CMakeCache.txt").read_text()
    succeed("cmake", "--build", "build")

    passing = ["clean", "later", "expected", "words", "old_style", "bare", "Unit.Clean", "late.Unit.Clean"]
    leaking = ["it's; $leaky", "script", "matched", "Unit.Leaks"]
    native = dict.fromkeys(passing + leaking, "Passed")
    native.update({"skips": "Skipped", "Unit.Skips": "Skipped", "fails": "Failed", "unexpected": "Failed"})
    assert ctest(directory="build/wrapped/below")["Unit.Leaks"] == "Failed"
    assert check_gate(ctest, native, dict.fromkeys(leaking, "Failed"), "later") == set(leaking)
    assert "late.Unit.Clean" in judge("report", "build/leaktrail-dumps").tests


def test_ctest_as_a_whole_and_the_modules_options():
    need_version("cmake", 3, 22)
    project = """
        cmake_minimum_required(VERSION 3.22)
        project(example C)
        enable_testing()
        add_executable(program program.c)
        add_test(NAME one COMMAND program leaks)
        add_test(NAME two COMMAND program leaks)
        add_test(NAME dies COMMAND program aborts)
        if(DEFINED WRAP)
          find_package(leaktrail REQUIRED)
          leaktrail_wrap_tests(${WRAP})
        endif()
    """
    write_project({"source/CMakeLists.txt": project})
    succeed("cmake", "-S", "source", "-B", "build")
    succeed("cmake", "--build", "build")
    native = ctest()
    report = record("ctest", "-j2", "--test-dir", "build", "-E", "dies")
    assert (report.process.returncode, report.brief()) == (23, [("leak", "fd", None, 2)])

    succeed("cmake", "build", "-DWRAP=EXCLUDE;^t;OUTPUT;kept")
    assert ctest() == {**native, "one": "Failed"}
    assert leaking_tests(judge("report", "build/kept")) == {"one"}
    succeed("cmake", "build", "-DWRAP=OPTIONS;--kinds=heap")
    assert ctest() == native
    assert "leaktrail_wrap_tests takes" in execute("cmake", "build", "-DWRAP=BASELINE").stderr


MESON = """
project('example', 'c')
program = executable('program', 'program.c')
foreach name : ['clean', 'leaks', 'later', 'skips', 'fails']
  test(name, program, args: name)
endforeach
test('expected', program, args: 'fails', should_fail: true)
test('unexpected', program, args: ['leaks', 'too'], should_fail: true)
test('named', program, args: 'leaks', env: {'LEAKTRAIL_TEST': 'parser'})
test('tap', executable('tap', 'program.c'), protocol: 'tap')
test('tap_leaks', executable('tap_leaks', 'program.c'), protocol: 'tap')
"""


def test_meson():
    def meson(*options, log="testlog-leaktrail.json", **env):
        execute("meson", "test", "-C", "build", "--num-processes=2", *(options or ["--setup", "leaktrail"]), env=env)
        results = map(json.loads, pathlib.Path("build/meson-logs", log).read_text().splitlines())
        return {re.split("[: ]", result["name"])[-1]: result["result"] for result in results}

    need_program("meson")
    write_project({"source/meson.build": MESON + example("runners.md", "Meson")})
    succeed("meson", "setup", "source", "build")
    native = meson("--quiet", log="testlog.json")
    assert [native[name] for name in ("skips", "expected", "unexpected", "tap")] == [
        "SKIP", "EXPECTEDFAIL", "UNEXPECTEDPASS", "OK"]
    leaking = dict.fromkeys(["leaks", "unexpected", "named", "tap_leaks"], "ERROR")
    assert check_gate(meson, native, leaking, "later") == {"program leaks", "program leaks too", "parser", "tap_leaks"}

    report = record("meson", "test", "--no-rebuild", "-C", "build", "clean", "leaks", "named")
    assert (report.process.returncode, report.brief()) == (23, [("leak", "fd", "parser", 1), ("leak", "fd", None, 1)])


CONFIGURE = """
AC_INIT([example], [1])
AM_INIT_AUTOMAKE([foreign no-dependencies])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
"""

# A test named "clean" would depend on that target, which removes the others' logs while they run.
AUTOMAKE = """
TESTS = tidy leaks later skips fails fails_as_expected leaks_unexpectedly tap.test tap_leaks.test script.sh
XFAIL_TESTS = fails_as_expected leaks_unexpectedly
TEST_EXTENSIONS = .test .sh
TEST_LOG_DRIVER = $(SHELL) $(top_srcdir)/tap-driver.sh
SH_LOG_COMPILER = $(LEAKTRAIL) $(SHELL)
"""


def test_automake():
    def make_check(*options, **env):
        execute("make", "-j2", "check", *options, cwd="build", env=env)
        return {
            path.stem: re.findall(r"^:test-result: (\w+)", path.read_text(), re.MULTILINE)
            for path in pathlib.Path("build").glob("*.trs")
        }

    need_program("automake")
    write_project({
        "source/configure.ac": CONFIGURE,
        "source/Makefile.am": AUTOMAKE + example("runners.md", "Automake"),
        "build/script.sh": "./leaks; true",
    })
    succeed("autoreconf", "--install", cwd="source")
    succeed("../source/configure", cwd="build")
    program = built(PROGRAM)
    for name in AUTOMAKE.splitlines()[1].split()[2:-1]:
        shutil.copy(program, f"build/{name}")

    native = make_check("LEAKTRAIL=")
    assert [native[name] for name in ("skips", "fails_as_expected", "leaks_unexpectedly", "tap")] == [
        ["SKIP"], ["XFAIL"], ["XPASS"], ["PASS", "SKIP"]]
    leaking = {"leaks": ["ERROR"], "leaks_unexpectedly": ["ERROR"], "script": ["ERROR"]}
    leaking["tap_leaks"] = ["PASS", "SKIP", "ERROR"]
    assert check_gate(make_check, native, leaking, "later") == set(leaking)

    report = record("make", "-C", "build", "-j2", "check", "LEAKTRAIL=", "TESTS=tidy leaks skips tap.test")
    assert (report.process.returncode, report.brief()) == (23, [("leak", "fd", None, 1)])
