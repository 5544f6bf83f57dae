"""Wrong releases of heap blocks."""

import pathlib

import pytest

from support.harness import case, execute, judge, lines_of_each_stack, preloaded, record
from support.programs import steps

HERE = pathlib.Path(__file__).parent
SOURCE = HERE / "wrong_frees.c"


def misuse_in(name, *arguments):
    """Returns the case's report, its one misuse, and what the comments say on the lines that its stacks show."""
    report = record(*case(SOURCE, name, *arguments, flags=["-O0"]))
    (finding,) = [f for f in report.failing if f["problem"] not in ("crash", "leak")]
    lines = [SOURCE.read_text().splitlines()[number - 1] for number in lines_of_each_stack(finding, SOURCE)]
    return report, finding, [line.partition(f"/* {name}: ")[2].removesuffix(" */") for line in lines]


@pytest.mark.parametrize("size", [24, 2000, 1 << 20])
@pytest.mark.also_on("aarch64")
def test_a_double_free_has_three_stacks_though_the_process_dies(size):
    report, finding, lines = misuse_in("twice", size)
    assert report.process.returncode in (134, 139) and "crash" in [f["problem"] for f in report.failing]
    assert (finding["problem"], finding["kind"], lines) == ("double-release", "heap", ["acquires", "frees", "errs"])
    assert f"block of {size} bytes" in finding["detail"]


@pytest.mark.parametrize(
    "size, options, first",
    [
        (24, [], ["first_free"]),
        (24, ["--free-stacks"], ["first_free", "through_a_helper"]),
        (5000, [], ["first_free", "through_a_helper"]),
    ],
)
def test_a_small_blocks_first_free_keeps_only_its_caller_unless_asked(size, options, first):
    report = record(*case(SOURCE, "through_a_helper", size, flags=["-O0"]), run_options=options)
    (finding,) = [f for f in report.failing if f["problem"] == "double-release"]
    places = [finding, *finding["related"]]
    own = [[frame["function"] for frame in place["stack"] if frame["file"].endswith(SOURCE.name)] for place in places]
    assert own == [["through_a_helper"], first, ["first_free", "through_a_helper"]]


def test_a_free_after_realloc_has_moved_the_block():
    _, finding, lines = misuse_in("moved")
    assert (finding["problem"], lines) == ("double-release", ["acquires", "frees", "errs"])


@pytest.mark.parametrize("release", ["free", "realloc"])
@pytest.mark.parametrize("size", [100, 20 << 20])
def test_an_invalid_free_names_the_block_that_the_pointer_lies_in(release, size):
    _, finding, lines = misuse_in("inside", release, size, size - 60)
    assert (finding["problem"], lines) == ("invalid-release", ["acquires", f"errs in {release}"])
    assert f"block of {size} bytes" in finding["detail"] and f"{size - 60} bytes into it" in finding["detail"]


@pytest.mark.also_on("aarch64")
def test_a_free_of_something_else_counts_if_the_process_dies_in_it():
    _, finding, lines = misuse_in("no_block")
    assert (finding["problem"], lines) == ("invalid-release", ["errs", "errs"])
    assert "which is no live block; the call never returned" in finding["detail"]


def test_a_block_that_no_hook_saw_may_be_freed():
    record(*case(SOURCE, "unseen_blocks")).assert_clean()


def test_the_real_call_goes_ahead():
    native, watched = execute(*steps("free-twice")), preloaded(*steps("free-twice"))
    assert (watched.returncode, watched.stderr) == (native.returncode, native.stderr) and "double free" in native.stderr
    assert ("double-release", "heap", None, 1) in judge("report", "dumps").brief()


def test_a_double_free_is_recognised_after_many_other_calls_but_not_across_a_fork():
    misuse = {f["problem"]: f for f in record(*case(SOURCE, "much_later")).findings if f["kind"] == "heap"}
    assert sorted(misuse) == ["double-release", "invalid-release"]
    assert "first_free" in [related["stack"][0]["function"] for related in misuse["double-release"]["related"]]
