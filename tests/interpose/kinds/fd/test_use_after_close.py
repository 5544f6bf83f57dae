"""The problem `use-after-release`."""

import pathlib

import pytest

from support.expectations import check_expectations
from support.harness import PYTEST, build, judge, line_in, line_of, record, write

SOURCE = pathlib.Path(__file__).parent / "used_after_close.c"


@pytest.mark.parametrize("flags", [["-O0"], ["-O2", "-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64"]])
def test_it_is_a_note_with_the_stack_of_the_close(flags):
    report = record(build(SOURCE, *flags))
    assert report.process.returncode == 0, report.process.stderr
    check_expectations(report, SOURCE)
    close, use = next(finding for finding in report.findings if finding["test"] == "add")["related"]
    assert line_in(close["stack"], SOURCE) == line_of(SOURCE, "// the close")
    assert (use["test"], use["call"]) == ("in a later test", "epoll_ctl")
    assert len(judge("report", "dumps", "--fail-on", "use-after-release").failing) == 8


@pytest.mark.slow
def test_it_is_shown_beside_a_test_that_failed():
    write(
        "test_it.py",
        "import os, pytest\n"
        "def closed(): fd = os.dup(0); os.close(fd); return fd\n"
        "def test_meant(): pytest.raises(OSError, os.read, closed(), 1)\n"
        "def test_not_meant(): os.read(closed(), 1)\n",
    )
    text = record(*PYTEST).process.stderr
    assert "use-after-release" in text and "::test_not_meant" in text and "::test_meant" not in text
