"""Checks that a run is refused, with its cause and remedy."""

import os
import pathlib

from support.harness import judge, leaktrail


def assert_unjudged(cause, remedy, *paths):
    """`report`, `diff` and `baseline` all refuse."""
    paths = paths or ["dumps"]
    pathlib.Path("empty").touch()
    for command, options in ("report", []), ("diff", ["--baseline", "empty"]):
        report = judge(command, *paths, *options)
        assert (report.status, report.verdict) == (2, "unjudged")
        assert any(cause in each["cause"] and remedy in each["remedy"] for each in report.data["unjudged"]), report
        text = leaktrail(command, *paths, *options).stdout
        assert text.startswith("leaktrail: COULD NOT JUDGE") and cause in text and remedy in text
    done = leaktrail("baseline", *paths, "-o", "new")
    assert (done.returncode, os.path.exists("new")) == (2, False) and cause in done.stderr


def assert_run_unjudged(report, cause, remedy, status=125):
    assert report.process.returncode == status
    assert "COULD NOT JUDGE" in report.process.stderr and cause in report.process.stderr
    assert_unjudged(cause, remedy)


def the_dump():
    (path,) = [path for path in pathlib.Path("dumps").iterdir() if not path.name.endswith("-run.ltdump")]
    return path
