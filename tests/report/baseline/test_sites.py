"""A site stays the same in another build, and differs for another caller."""

import pathlib

import pytest

from support.baselines import accept, diff, statuses
from support.harness import PYTHON, build, build_copy, built, judge, leaktrail, need_program

HERE = pathlib.Path(__file__).parent
REBUILT, LAMBDAS = HERE / "rebuilt.c", HERE / "lambdas.cc"


@pytest.mark.parametrize("order", [("-O0", "-O2"), ("-O2", "-O0")], ids="-then".join)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_baseline_survives_another_build_and_a_new_caller_still_fails(compiler, order):
    need_program(compiler)
    accepted = accept(build_copy(REBUILT, order[0], name="here/program.c", compiler=compiler))
    assert len(accepted) == 2
    shifted = build_copy(
        REBUILT, order[1], "-D_FORTIFY_SOURCE=2", name="else/where/moved.c", above="\n" * 17, compiler=compiler
    )
    assert statuses(diff(shifted)) == [("t", "known")] * 2
    (finding,) = diff(shifted, "with the second caller").failing
    assert (finding["status"], finding["site"]) == ("new", "open_log < helper < second_caller < main")


def test_tail_calls_are_tolerated_without_debug_information():
    accept(build(REBUILT, "-DONLY_TAIL_CALLS", "-O0", "-g0"))
    optimised = build(REBUILT, "-DONLY_TAIL_CALLS", "-O2", "-g0")
    (finding,) = diff(optimised).findings
    assert (finding["status"], finding["site"]) == ("known", "open_log < main")
    assert [f["status"] for f in diff(optimised, "with the second caller").failing] == ["grown"]


def test_a_library_update_keeps_the_site():
    program = build(HERE / "thing_user.c", "-O0")
    for name, function in ("libthing-1a2b3c4d.so.1.2", "old"), ("libthing-99ffee00.so.2", "new"):
        build(HERE / "thing.c", f"-DINNER={function}", "-O0", "-s", "-shared", "-fPIC", output=name)
    assert accept(program, "./libthing-1a2b3c4d.so.1.2")[0]["frames"] == ["libthing", "main"]
    assert statuses(diff(program, "./libthing-99ffee00.so.2")) == [(None, "known")]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_new_leak_one_call_deeper_is_not_taken_for_an_old_one(level):
    program = build(HERE / "deeper.c", level)
    accept(program)
    assert statuses(diff(program, "deeper")) == [("t", "fixed"), ("t", "new")]


def test_nor_is_one_from_python():
    script = "import os, sys\ndef deeper(): os.dup(0)\ndeeper() if sys.argv[1:] else os.dup(0)"
    accept(PYTHON, "-c", script)
    assert statuses(diff(PYTHON, "-c", script, "deeper")) == [(None, "fixed"), (None, "new")]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_lambdas_keep_their_sites(compiler, level):
    need_program(compiler)
    entries = accept(built(LAMBDAS, "-O0"))
    assert entries[0]["frames"] == ["app::Task::start::{}::operator()", "app::call", "app::Task::start", "main"]
    program = build_copy(LAMBDAS, level, "-DONE_MORE", name="new.cc", compiler=compiler)
    assert statuses(diff(program)) == [("function", "known"), ("thread", "known")]


FOLDING = ["-ffunction-sections", "-fuse-ld=gold", "-Wl,--icf=all"]
BUILDS = {
    "g++ -g1": ["-g1"],
    "g++ -g1 -O0": ["-g1", "-O0"],
    "g++ lto": ["-flto"],
    "g++ lto -g1": ["-flto", "-g1"],
    "g++ folded": FOLDING,
    "clang++ -g1": ["-gline-tables-only"],
    "clang++ lto": ["-flto", "-fuse-ld=lld"],
    "clang++ folded": ["-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all"],
}


@pytest.mark.parametrize("name", BUILDS)
def test_a_baseline_with_full_debug_information_matches_other_builds(name):
    compiler, flags = name.split()[0], BUILDS[name]
    for program in compiler, *(f"ld.{flag[9:]}" for flag in flags if flag.startswith("-fuse-ld=")):
        need_program(program)
    assert len(accept(built(HERE / "builds.cc", "-O0"))) == 7
    # gcc's last level counts only if there is none before it.
    program = build(HERE / "builds.cc", "-g0", *flags, *["-g"] * ("-g1" not in name), compiler=compiler)
    report = diff(program)
    assert report.failing == [] and "fixed" not in [status for _, status in statuses(report)]
    assert leaktrail("pack", "dumps", "-o", "run.ltpack").returncode == 0
    assert judge("diff", "run.ltpack", "--baseline", "baseline.jsonl").status == 0
    report = diff(program, "one more")
    assert [finding["count"] - finding.get("accepted", 0) for finding in report.failing] == [1]
    assert report.data["warnings"] == []


def test_a_build_that_cannot_match_is_named_as_the_cause():
    accept(built(HERE / "builds.cc", "-O0"))
    report = diff(build(HERE / "builds.cc", "-s"))
    (warning,) = report.data["warnings"]
    assert report.failing and "the build is the likely cause" in warning["cause"]
    assert "no debug information" in warning["cause"]
