"""Suites that run in shards, whose packs and baselines merge."""

import concurrent.futures
import pathlib

import pytest

from support.baselines import BASELINE, entries_in
from support.harness import judge, leaktrail, record
from support.mpi import by_test, run_job


@pytest.fixture
def shards(job):
    for name, tests in {"a": ["one:*:1", "two:*:2"], "b": ["three:*:3", "four:*:0"]}.items():
        record(job, *tests, directory=name)
        assert leaktrail("pack", name, "-o", f"{name}.ltpack").returncode == 0


def test_packs_of_shards_merge(job, shards):
    run_job(job, 2, "ranked:*:1")
    assert leaktrail("pack", "a.ltpack", "b.ltpack", "-o", "all.ltpack").returncode == 0
    assert leaktrail("pack", "all.ltpack", "a.ltpack", "dumps", "-o", "all.ltpack").returncode == 0
    whole = judge("report", "a", "b", "dumps")
    assert {test: found[:2] for test, found in by_test(whole).items()} == {
        "one": (1, None), "two": (2, None), "three": (3, None), "ranked": (2, "0-1"),
    }
    for paths in ["all.ltpack"], ["b.ltpack", "dumps", "a.ltpack"], ["all.ltpack", "b"]:
        assert judge("report", *paths).data == whole.data
    leaktrail("baseline", "a.ltpack", "b.ltpack", "dumps", "-o", BASELINE)
    judge("diff", "all.ltpack", "--baseline", BASELINE).assert_clean()
    assert judge("diff", "a.ltpack", "absent.ltpack", "--baseline", BASELINE).status == 2


def test_updates_by_shards_add_up_to_the_whole_baseline(shards):
    leaktrail("baseline", "a", "b", "-o", "whole")
    with concurrent.futures.ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: leaktrail("baseline", "--update", name, "-o", BASELINE), "ab"))
    assert BASELINE.read_text() == pathlib.Path("whole").read_text() != ""


def test_an_update_changes_only_what_was_put_to_the_test(job, shards):
    def counts():
        return {(line["test"], line["kind"]): line["count"] for line in entries_in(BASELINE)}

    leaktrail("baseline", "a", "b", "-o", BASELINE)
    others = [
        '{"test":"four","problem":"leak","kind":"heap","frames":["main"],"count":7,"why":"not recorded"}\n',
        '{"test": null, "problem": "leak", "kind": "fd", "frames": ["import_another_shard"], "count": 1}\n',
    ]
    BASELINE.write_text(BASELINE.read_text() + "".join(others))
    record(job, "one:*:0", "two:*:1", "four:*:4", run_options=["--kinds=fd"])
    assert "baseline --update dumps -o" in leaktrail("diff", "dumps", "--baseline", BASELINE).stdout
    done = leaktrail("baseline", "dumps", "--update", "-o", BASELINE)
    assert "5 accepted findings to baseline.jsonl, with 3 kept" in done.stderr
    assert counts() == {("two", "fd"): 1, ("three", "fd"): 3, ("four", "fd"): 4, ("four", "heap"): 7, (None, "fd"): 1}
    assert all(line in BASELINE.read_text() for line in others)
    leaktrail("baseline", "dumps", "-o", BASELINE)
    assert counts() == {("two", "fd"): 1, ("four", "fd"): 4}
