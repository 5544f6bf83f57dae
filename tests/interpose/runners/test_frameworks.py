"""The manual's lines for C and C++ frameworks, against the frameworks themselves."""

import os
import pathlib
import re

import pytest

from support.harness import ROOT, build, execute, judge, leaktrail, need, record
from support.manual import example

BODIES = """
#include <fcntl.h>
#include <unistd.h>
#define CLEAN close(open("/dev/null", O_RDONLY))
#define LEAK open("/dev/null", O_RDONLY)
"""
CASES = 'TEST_CASE("clean") { CHECK(CLEAN == 0); }\nTEST_CASE("leaks") { CHECK(LEAK >= 0); }\n'
CHECK = """
WATCHED_TEST(clean) { CLEAN; }
WATCHED_TEST(leaks) { LEAK; }
int main(void) {
    Suite *suite = suite_create("suite");
    TCase *tests = tcase_create("tests");
    tcase_add_checked_fixture(tests, NULL, leaktrail_test_end);
    tcase_add_test(tests, clean);
    tcase_add_test(tests, leaks);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_NORMAL);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed;
}
"""
CMOCKA_HEADERS = "".join(f"#include <{name}.h>\n" for name in ("setjmp", "stdarg", "stddef", "stdint", "cmocka"))
CMOCKA = """
static void clean(void **state) { CLEAN; }
static void leaks(void **state) { LEAK; }
int main(void) {
    const struct CMUnitTest tests[] = {watched_test(clean), watched_test(leaks)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
"""


def program(framework, header, name, tests, *libraries, before=""):
    need(pathlib.Path("/usr/include", header).exists(), f"{framework} is missing")
    source = pathlib.Path(name).resolve()
    source.write_text(before + example("runners.md", framework) + BODIES + tests)
    return build(source, "-O0", f"-I{ROOT}/interpose", *libraries)


def assert_test_by_test(*command, env=None):
    native, report = execute(*command, env=env), record(*command, env=env)
    assert (native.returncode, report.process.returncode) == (0, 23)
    assert report.process.stdout == native.stdout
    assert report.brief() == [("leak", "fd", "leaks", 1)]
    assert "clean" in report.tests


def assert_renumbering_is_harmless():
    """The baseline is changed as if a test had been removed from before the leaking one."""
    assert leaktrail("baseline", "dumps", "-o", "baseline").returncode == 0
    baseline = pathlib.Path("baseline")
    text, changes = re.subn(r'(?<=[A-Z]_)\d+(?=")', "1000", baseline.read_text())
    assert changes == 1
    baseline.write_text(text.replace('"loose": true, ', ""))
    findings = judge("diff", "dumps", "--baseline", baseline).findings
    assert [finding["status"] for finding in findings if finding["problem"] == "leak"] == ["known"]


@pytest.mark.skipif("LEAKTRAIL_TEST_CATCH2" not in os.environ, reason="on request: set LEAKTRAIL_TEST_CATCH2=1")
def test_catch2():
    assert_test_by_test(program("Catch2", "catch2/catch.hpp", "t.cc", CASES, before="#define CATCH_CONFIG_MAIN\n"))
    assert_renumbering_is_harmless()


def test_doctest():
    assert_test_by_test(program("doctest", "doctest/doctest.h", "t.cc", CASES), "--reporters=leaktrail")
    assert_renumbering_is_harmless()


@pytest.mark.parametrize("forking", ["yes", "no"])
def test_check(forking):
    checks = program("Check", "check.h", "t.c", CHECK, "-lcheck_pic", "-lsubunit", "-lm")
    assert_test_by_test(checks, env={"CK_FORK": forking})


def test_cmocka():
    assert_test_by_test(program("CMocka", "cmocka.h", "t.c", CMOCKA, "-lcmocka", before=CMOCKA_HEADERS))
