"""`--test` and `--kind`, which narrow a report."""

import pathlib
import re

import pytest

from support.harness import judge, leaktrail, record


@pytest.mark.parametrize(
    "options, tests, kinds",
    [
        (["--test", "both"], ["log.both"], ["fd", "fd", "heap"]),
        (["--test", "^log*h$", "--kind", "heap"], ["log.both"], ["heap"]),
        (["--test", "log.start[a$*]", "--test", "tidy"], ["log.start[a$*]", "tidy"], ["fd"]),
        (["--test", "log", "--kinds=-fd"], ["log.both", "log.start[a$*]"], ["heap"]),
        (["--test", "tidy"], ["tidy"], []),
    ],
)
def test_narrowing(dumps, options, tests, kinds):
    report = judge("report", dumps, *options)
    assert (list(report.tests), [f["kind"] for f in report.failing], report.status) == (tests, kinds, bool(kinds))
    text = leaktrail("report", dumps, *options).stdout
    assert f"; narrowed to {report.data['narrowed']})" in text.splitlines()[0] and options[1] in report.data["narrowed"]
    assert "leaktrail baseline" not in text


def test_narrowing_never_passes_by_accident(suite, dumps):
    for options in ["--test", "absent"], ["--test", "tidy", "--test", "absent"]:
        report = judge("report", dumps, *options)
        assert report.status == 2 and report.data["unjudged"][0]["cause"] == "no test matches 'absent'"
    record(suite, run_options=["--kinds=fd"])
    assert judge("report", "dumps", "--kind", "heap").status == 2
    record(suite, "crash")
    assert judge("report", "dumps", "--kind", "mapping", "--test", "both").brief() == [("crash", "process", "tidy", 1)]


def test_narrowing_changes_no_status(dumps):
    leaktrail("baseline", dumps, "-o", "accepted")
    (line,) = re.findall(r'.*both.*"start".*', pathlib.Path("accepted").read_text())
    pathlib.Path("accepted").write_text(line)
    report = judge("diff", dumps, "--baseline", "accepted", "--test", "log.start")
    assert [finding["status"] for finding in report.findings] == ["new"]
