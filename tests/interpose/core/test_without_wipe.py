"""A sandbox that refuses MADV_WIPEONFORK."""

import pathlib

from support.harness import built, record


def test_the_child_of_a_raw_fork_keeps_out_of_its_parents_dump():
    report = record(built(pathlib.Path(__file__).parent / "without_wipe.c"), "sandbox")
    assert (report.brief(), report.data["unjudged"]) == ([("leak", "fd", None, 1)], [])
