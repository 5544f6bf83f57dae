"""A baseline of heap leaks holds whichever blocks stale pointers hide."""

import pathlib
import random

import pytest

from support.baselines import BASELINE, accept, statuses_of_a_run
from support.harness import build_text, leaktrail, record

# Each argument is TEST:LETTERS. An `l` loses a block, and an `h` is the same leak with a stale pointer to it. A `c`
# keeps one in a cache, and a `d` drops one from there. An `f` is a `d` that points to an `l`. All come from one call of
# malloc.
SCRIPTED = """
static void *volatile pointers[999];
static int used;
NOINLINE void *wrapper(void) { return use(calloc(1, 16)); }
NOINLINE void leaky(int hide) { pointers[used] = wrapper(); if (hide) used++; pointers[used] = NULL; }
NOINLINE void cache(int keep) { pointers[used] = wrapper(); if (keep) used++; pointers[used] = NULL; }
NOINLINE void join(void) { used -= 2; *(void **)pointers[used] = pointers[used + 1];
    pointers[used] = pointers[used + 1] = NULL; }
int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        leaktrail_test_begin(strsep(&argv[i], ":"));
        for (char *c = argv[i]; *c; c++) {
            if (strchr("cdf", *c)) cache(*c != 'd');
            if (strchr("lhf", *c)) leaky(*c != 'l');
            if (*c == 'f') join();
        }
        leaktrail_test_end();
    }
}
"""
KNOWN = "a=known b=known c=known"


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    return build_text(SCRIPTED, "-O0", name=tmp_path_factory.mktemp("scripted") / "scripted.c")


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


OWN_FUNCTIONS = """
static void *volatile kept[2];
NOINLINE void *wrapper(void) { return use(calloc(1, 16)); }
NOINLINE void leaky(int hide) { kept[0] = wrapper(); if (!hide) kept[0] = NULL; }
NOINLINE void cache(int keep) { kept[1] = wrapper(); if (!keep) kept[1] = NULL; }
#define CASE(name, call) NOINLINE void name(int first) { TEST(#name, call); }
CASE(a, leaky(0)) CASE(b, leaky(0)) CASE(c, leaky(0)) CASE(hidden, leaky(first)) CASE(cached, cache(first))
int main(int argc, char **argv) { a(0); b(0); c(0); hidden(argc == 1); cached(argc == 1); }
"""


def test_sites_that_differ_only_in_their_tests_functions_tell_of_one_another():
    program = build_text(OWN_FUNCTIONS, "-O0")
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
