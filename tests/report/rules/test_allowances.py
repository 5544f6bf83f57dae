"""Regions that say that a leak is meant, and the report of rules that matched nothing."""

import pathlib

import pytest

from support.expectations import check_expectations
from support.harness import BUILD, PYTEST, PYTHON, case, execute, judge, leaktrail, line_of, record, write
from support.outputs import FORMATS, render

ALLOWED = pathlib.Path(__file__).parent / "allowed.c"
MODULE = {"PYTHONPATH": BUILD / "share/leaktrail/python"}


def counts(report):
    return {rule["reason"]: rule["count"] for rule in report.data["suppressed"] if not rule["built_in"]}


def test_a_region_covers_its_kinds_on_its_thread_until_it_ends():
    report = record(*case(ALLOWED, "regions", flags=["-O0"]))
    assert leaktrail("pack", "dumps", "-o", "run.ltpack").returncode == 0
    for judged in report, judge("report", "run.ltpack"):
        check_expectations(judged, ALLOWED)
        assert counts(judged) == {"everything": 3, "outer": 1, "inner": 1, "EBADF is the point": 1, "left open": 1}
    assert "3 allowed in the source: everything" in report.process.stderr
    assert judge("report", "dumps", "--strict").brief() == report.brief()


def test_it_does_nothing_without_the_preload():
    assert execute(*case(ALLOWED, "regions", flags=["-O0"])).returncode == 0
    script = "import leaktrail\nwith leaktrail.allow('whatever', reason='none'): print('ran')"
    assert execute(PYTHON, "-c", script, env=MODULE).stdout == "ran\n"


def test_a_forked_child_is_in_its_parents_region():
    report = record(*case(ALLOWED, "forks", flags=["-O0"]))
    (finding,) = report.failing
    assert "opened by dup" in finding["detail"] and counts(report) == {"in the child too": 1}


SUITE = """
import leaktrail, os, pytest, unittest
kept = []
class T(unittest.TestCase):
    def test_meant(self):
        with leaktrail.allow("fd", "heap", reason="é on purpose"):
            os.close(fd := os.dup(0))
            self.assertRaises(OSError, os.close, fd)
            os.dup(0)
    @leaktrail.allow()
    def test_decorated(self):
        kept.append(open(os.devnull))
    def test_after_an_exception(self):
        with self.assertRaises(KeyError), leaktrail.allow(reason="needless"):
            raise KeyError
        os.dup(0)
    def test_misspelt(self):
        with self.assertRaisesRegex(ValueError, "reason="), leaktrail.allow("fd", "a reason"):
            pass
@pytest.mark.leaktrail_allow("fd")
def test_marked(): os.dup(0)
@pytest.mark.leaktrail_allow
def test_marked_in_vain(): kept.append(bytearray(9999))
@pytest.mark.leaktrail_allow
@pytest.mark.skip
def test_skipped(): pass
"""


@pytest.mark.parametrize("runner", [PYTEST, [PYTHON, "-m", "unittest"]], ids=["pytest", "unittest"])
def test_python_needs_no_installation_under_a_runner(runner):
    write("test_it.py", SUITE)
    report = record(*runner, "test_it.py")
    assert report.process.returncode == 23, report.process.stdout + report.process.stderr
    (finding,) = report.failing
    assert finding["test"].endswith("test_after_an_exception") and counts(report)["é on purpose"] == 2


def test_what_grows_on_purpose():
    write("test_it.py", "import leaktrail\nkept = []\nclass A: pass\n" + "".join(
        f"def test_{kind}():\n    with leaktrail.allow('{kind}', reason='a registry'): kept.append(A())\n"
        for kind in ("py_object", "fd")
    ))
    report = record(*PYTEST, "test_it.py", run_options=["--repeat", "3"])
    assert report.brief() == [("growth", "py_object", "test_it.py::test_fd", 1)]


def test_what_matched_nothing_is_listed_on_request():
    source = write("test_it.py", SUITE)
    write("rules", "# first\nfd:test_after\nfd:an_exception\nleak:no_such_function\n")
    options = ["--suppressions", "rules"]
    assert "unused" not in record(*PYTEST, "test_it.py", options=options).data
    report = judge("report", "dumps", *options, "--unused")
    report.assert_clean()
    causes = [remark["cause"] for remark in report.data["unused"]]
    assert causes == [
        "the suppression at rules:4 matched nothing: leak:no_such_function",
        f"the allowance for every kind at {source}:{line_of(source, 'needless')} matched nothing",
        "the leaktrail_allow marker on test_it.py::test_marked_in_vain matched nothing",
    ]
    for format in "text", *FORMATS:
        assert all(cause in render(format, "report", "dumps", *options, "--unused").decode() for cause in causes)
