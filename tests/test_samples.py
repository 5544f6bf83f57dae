"""A file of each released format version. These are never regenerated: a new version adds its own.

The dumps are of two runs: a C program that is no longer there, with a forked child, and a unittest suite.
"""

from harness import TESTS, judge

SAMPLES = TESTS / "samples"
DUMPS = SAMPLES / "dumps-1"


def test_dumps_of_version_1():
    report = judge("report", DUMPS)
    assert report.data["unjudged"] == []
    found = {(f["problem"], f["kind"], f["test"]): f for f in report.failing}
    assert {key: (f["count"], f["bytes"]) for key, f in found.items()} == {
        ("leak", "heap", "child"): (1, 40),
        ("leak", "mapping", "handles"): (1, 8192),
        ("late-release", "fd", "handles"): (1, 0),
        ("outlived-parent", "ucp_worker", "order"): (1, 0),
        ("leak", "fd", "test_sample.T.test_leak"): (2, 0),
    }
    assert found["late-release", "fd", "handles"]["related"][0]["test"] == "child"
    frame = found["leak", "fd", "test_sample.T.test_leak"]["stack"][0]
    assert (frame["function"], frame["line"]) == ("test_leak", 4)
    assert report.tests["test_sample.T.test_leak"]["outcome"] == "passed"


def test_a_baseline_of_version_1():
    report = judge("diff", DUMPS, "--baseline", SAMPLES / "baseline-1.jsonl")
    assert (report.status, [f["status"] for f in report.findings if f["problem"] != "retained"]) == (0, ["known"] * 5)


def test_suppressions_of_version_1():
    report = judge("report", DUMPS, "--suppressions", SAMPLES / "suppressions-1.txt")
    assert report.brief() == [("late-release", "fd", "handles", 1), ("leak", "mapping", "handles", 1)]
