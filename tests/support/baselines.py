"""Makes baselines, and compares later runs with them."""

import json
import pathlib

from support.harness import judge, leaktrail, record

BASELINE = pathlib.Path("baseline.jsonl")


def entries_in(path):
    head, *entries = map(json.loads, pathlib.Path(path).read_text().splitlines())
    assert "kinds" in head
    return entries


def accept(*command, options=()):
    record(*command)
    done = leaktrail("baseline", "dumps", "-o", BASELINE, *options)
    assert done.returncode == 0, done.stderr
    return entries_in(BASELINE)


def diff(*command, **options):
    before = BASELINE.read_bytes()
    process = record(*command, run_options=["--baseline", BASELINE, *options.get("run_options", ())]).process
    report = judge("diff", "dumps", "--baseline", BASELINE)
    assert (process.returncode, report.status) == ((23, 1) if report.failing else (0, 0))
    assert BASELINE.read_bytes() == before
    return report


def statuses(report):
    return sorted((f["test"], f["status"]) for f in report.findings if f["problem"] != "retained")


def statuses_of_a_run(*command, options=()):
    """Runs the command, and returns TEST=STATUS for each of its findings, as one sorted line."""
    record(*command)
    report = judge("diff", "dumps", "--baseline", BASELINE, *options)
    found = [f for f in report.findings if f["problem"] != "retained"]
    assert report.status == any(f["status"] in ("new", "grown") for f in found)
    return " ".join(sorted(f"{f['test']}={f['status']}" for f in found))
