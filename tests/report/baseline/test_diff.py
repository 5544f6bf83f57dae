"""The status of each finding against a baseline."""

import pathlib
import random

import pytest

from support.baselines import BASELINE, accept, diff, statuses
from support.harness import built, judge, leaktrail, preloaded, record
from support.programs import steps

HERE = pathlib.Path(__file__).parent


@pytest.fixture
def scripted():
    return built(HERE / "callers.c", "-O0")


@pytest.mark.parametrize(
    "accepted, now, expected",
    [
        ("t:a", "t:a", "t=known"),
        ("t:aa", "t:a", "t=known"),
        ("t:a", "t:aa", "t=grown"),
        ("t:a", "t:", "t=fixed"),
        ("t:a", "u:", ""),
        ("t:", "t:a", "t=new"),
        ("t:a", "t:ab", "t=known t=new"),
        ("t:aa", "t:ab", "t=known t=new"),
        ("t:a", "t:b", "t=fixed t=new"),
        ("t:a", "t:o", "t=fixed t=new"),
        ("t:1", "t:z", "t=known"),  # bytes do not gate
        ("t:z", "t:11", "t=grown"),
        ("t:a", "t: u:a", "u=moved"),
        ("t:a", "u:b", "u=moved"),
        ("t:a", "t:a u:a", "t=known u=new"),
        ("t:a", "t:b u:a", "t=fixed t=new u=new"),
        ("t:a", "u:aa", "u=new"),
        ("t:a", "u:a v:a", "u=moved v=new"),
        ("t:a v:b", "u:a", "u=new"),
        ("t:a", "u:o", "u=new"),
    ],
)
def test_status(scripted, accepted, now, expected):
    accept(scripted, *accepted.split())
    report = diff(scripted, *now.split())
    assert statuses(report) == [tuple(pair.split("=")) for pair in expected.split()]
    assert all(f["fails"] == (f["status"] in ("new", "grown")) for f in report.findings if f["problem"] == "leak")


@pytest.mark.slow
def test_random_suites_agree_with_a_model(scripted):
    """Two accepted tests use every site, so nothing can move."""
    generator = random.Random(7)

    def suite():
        return {f"t{n}": "".join(generator.choices("abo", k=generator.randrange(4))) for n in range(5)}

    for _ in range(15):
        old, new = {**suite(), "x": "abo", "y": "abo"}, suite()
        accept(scripted, *map(":".join, old.items()))
        report = diff(scripted, *map(":".join, generator.sample(sorted(new.items()), len(new))))
        worse = [test for test, calls in new.items() for c in "abo" if calls.count(c) > old[test].count(c)]
        assert sorted(finding["test"] for finding in report.failing) == worse


def test_any_accepts_every_count_and_survives_rewriting(scripted):
    accept(scripted, "t:a", "u:o")
    BASELINE.write_text(BASELINE.read_text().replace('"count": 1', '"count": "any"'))
    assert statuses(diff(scripted, "t:aaaa")) == [("t", "known")]
    assert statuses(diff(scripted, "t:aab")) == [("t", "known"), ("t", "new")]
    counts = [(entry["test"], entry["count"]) for entry in accept(scripted, "t:aab", "u:")]
    assert counts == [("t", "any"), ("t", 1), ("u", "any")]


def test_counts_add_up_over_processes_and_the_highest_run_stands(scripted):
    for calls in "t:a", "t:":
        assert preloaded(scripted, calls).returncode == 0
    preloaded("sh", "-c", f"{scripted} t:a; {scripted} t:aa")
    (finding,) = judge("report", "dumps").failing
    assert (finding["count"], finding["runs"], finding["test_runs"]) == (3, 2, 3)
    assert "2 of 3 runs" in leaktrail("report", "dumps").stdout


def test_a_test_repeated_in_one_process_is_repeated_runs(scripted):
    (finding,) = record(scripted, "t:a", "t:", "t:a").failing
    assert (finding["count"], finding["runs"], finding["test_runs"]) == (1, 2, 3)


def test_a_kind_that_was_not_recorded_is_not_fixed(scripted):
    accept(scripted, "t:a1")
    assert statuses(diff(scripted, "t:a1", run_options=["--kinds=-heap"])) == [("t", "known")]


def test_strict_baselines_hold_notes():
    command = steps("test=t", "keep")
    assert accept(*command) == []
    assert judge("diff", "dumps", "--strict", "--baseline", BASELINE).status == 1
    assert [entry["problem"] for entry in accept(*command, options=["--strict"])] == ["retained"]
    assert judge("diff", "dumps", "--strict", "--baseline", BASELINE).status == 0
