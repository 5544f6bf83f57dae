"""A baseline of heap leaks holds whichever blocks stale pointers hide."""

import pathlib
import random

import pytest

from support.baselines import BASELINE, accept, statuses_of_a_run
from support.harness import build, built, leaktrail, record

HERE = pathlib.Path(__file__).parent
KNOWN = "a=known b=known c=known"


@pytest.fixture
def scripted():
    """Its first comment explains the letters."""
    return built(HERE / "hidden_blocks.c", "-O0")


@pytest.mark.parametrize(
    "accepted, now, expected",
    [
        ("t:llhh", "t:llll", "t=known"),
        ("t:llhh", "t:lllhh", "t=grown"),
        ("t:llhh", "u:llll", "u=new"),
        ("t:lcc", "t:ll", "t=grown"),
        # Where all of a test's blocks are hidden, the other tests tell.
        ("a:l b:l c:l t:h", "a:l b:l c:l t:l", f"{KNOWN} t=known"),
        ("a:l b:l c:l t:h", "a:l b:l c:l t:ll", f"{KNOWN} t=new"),
        ("a:l b:l c:l t:h", "a:l b:l c:l t:lh", f"{KNOWN} t=new"),
        ("a:l b:l c:l t:h", "a:l b:l c:l t:", KNOWN),
        ("a:l b:l c:l t:l", "a:l b:l c:l t:h", KNOWN),
        ("a:l b:l c:l t:l", "a:l b:l c:l t:", f"{KNOWN} t=fixed"),
        ("a:lc b:lc c:lc t:hc", "a:lc b:lc c:lc t:lc", f"{KNOWN} t=known"),
        # A block that was folded under another is lost for sure, so one other test is enough.
        ("a:l t:f", "a:l t:dl", "a=known t=known t=known"),
        ("a:d t:f", "a:d t:dl", "a=known t=known t=new"),
        # What is kept on purpose, and later lost, is a new leak.
        ("t:h", "t:l", "t=new"),
        ("a:l b:l t:h", "a:l b:l t:l", "a=known b=known t=new"),
        ("a:l b:l c:l t:h u:h", "a:l b:l c:l t:l u:h", f"{KNOWN} t=new"),
        ("a:l b:l c:l t:c", "a:l b:l c:l t:d", f"{KNOWN} t=new"),
        ("a:l a:l a:l t:h", "a:l t:l", "a=known t=new"),
        ("a:lc b:lc c:lc t:c", "a:lc b:lc c:lc t:d", f"{KNOWN} t=new"),
    ],
)
def test_status(scripted, accepted, now, expected):
    accept(scripted, *accepted.split())
    assert statuses_of_a_run(scripted, *now.split()) == expected


def test_sites_that_differ_only_in_their_tests_functions_tell_of_one_another():
    program = build(HERE / "own_functions.c", "-O0")
    accept(program)
    assert statuses_of_a_run(program, "again") == f"{KNOWN} cached=new hidden=known"


def test_the_line_for_hidden_blocks_is_explained_and_accepts_no_finding_of_its_own(scripted):
    lines = accept(scripted, "a:l", "b:l", "c:l", "t:hh")
    assert [(line["test"], line["count"], line.get("live")) for line in lines][2:] == [("c", 1, None), ("t", 0, 2)]
    said = leaktrail("baseline", "dumps", "-o", BASELINE).stderr
    assert "wrote 3 accepted findings" in said and 'also wrote 1 line with "count": 0' in said


@pytest.mark.parametrize("options", [["--fail-on=-leak"], ["--suppressions", "rules"]])
def test_leaks_that_do_not_fail_give_no_such_line(scripted, options):
    pathlib.Path("rules").write_text("leak:leaky\n")
    assert accept(scripted, "a:l", "b:l", "c:l", "t:h", options=options) == []


def test_tests_with_a_process_each_tell_of_one_another_in_a_pack_too(scripted):
    record("sh", "-c", f'for test in a:l b:l c:l t:h; do {scripted} "$test"; done')
    assert leaktrail("pack", "dumps", "-o", "run.ltpack").returncode == 0
    assert leaktrail("baseline", "run.ltpack", "-o", BASELINE).returncode == 0
    assert statuses_of_a_run(scripted, "t:l") == "t=known"


def test_a_large_suite_passes_whichever_few_blocks_are_hidden(scripted):
    chance = random.Random(20261225)
    sizes = [chance.randint(1, 2) for _ in range(100)]

    def run():
        return [f"t{i}:" + "".join(chance.choices("lh", (9, 1), k=size)) + "c" for i, size in enumerate(sizes)]

    for _ in range(10):
        assert any(line["count"] == 0 for line in accept(scripted, *run()))
        assert {word.split("=")[1] for word in statuses_of_a_run(scripted, *run()).split()} == {"known"}
        grown = [f"t{i}:" + "l" * (size + (i == 7)) for i, size in enumerate(sizes)]
        found = statuses_of_a_run(scripted, *grown).split()
        assert [word[:3] for word in found if not word.endswith("known")] == ["t7="]
