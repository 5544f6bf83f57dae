"""The manual's lines for C and C++ frameworks, against the frameworks themselves."""

import os
import pathlib
import re

import pytest

from support.harness import ROOT, build, execute, judge, leaktrail, need, record, write
from support.manual import example

HERE = pathlib.Path(__file__).parent


def program(framework, header, source, *flags):
    need(pathlib.Path("/usr/include", header).exists(), f"{framework} is missing")
    write("manual.h", example("runners.md", framework))
    return build(HERE / "frameworks" / source, "-O0", "-I.", f"-I{ROOT}/interpose", *flags)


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
    assert_test_by_test(program("Catch2", "catch2/catch.hpp", "test_cases.cc", "-DCATCH_CONFIG_MAIN"))
    assert_renumbering_is_harmless()


@pytest.mark.slow
def test_doctest():
    assert_test_by_test(program("doctest", "doctest/doctest.h", "test_cases.cc"), "--reporters=leaktrail")
    assert_renumbering_is_harmless()


@pytest.mark.parametrize("forking", ["yes", "no"])
def test_check(forking):
    checks = program("Check", "check.h", "check.c", "-lcheck_pic", "-lsubunit", "-lm")
    assert_test_by_test(checks, env={"CK_FORK": forking})


def test_cmocka():
    assert_test_by_test(program("CMocka", "cmocka.h", "cmocka.c", "-lcmocka"))
