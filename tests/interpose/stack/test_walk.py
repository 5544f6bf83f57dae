"""Native stacks: the full walk, the quick one, and the mode that checks both against libunwind."""

import pathlib
import platform
import re
import struct

import pytest

from support.aarch64 import SIGNED
from support.harness import LIBRARY, build, built_library, case, copy, execute, functions, judge, preloaded, record
from support.programs import BUILDS, build_as, steps

HERE = pathlib.Path(__file__).parent
WALKS = HERE / "walks.c"
CHECKED = {"LEAKTRAIL_UNWIND": "check"}


def check_stacks(variant, unwinder):
    report = record(build_as(HERE / "stacks.c", variant), env={"LEAKTRAIL_UNWIND": unwinder})
    assert report.data["unjudged"] == []
    own = {
        f["test"]: [frame["function"] for frame in f["stack"] if frame["file"].endswith("stacks.c")]
        for f in report.failing
    }
    handler = ["leak", "with_alloca", "handle", "with_signal", "main"]
    assert own.pop("deep")[:30] == ["leak"] + ["recurse"] * 29
    assert own == {
        "realigned": ["leak", "with_alloca", "with_realignment", "main"],
        "large": ["leak", "with_large_frame", "main"],
        "signal": handler,
        "signal stack": handler,
        "callback": ["leak", "compare", "with_callback", "main"],
        "generated": ["leak", "with_generated_code", "main"],
        "fibre": ["leak", "with_alloca", "on_fibre"],
        "inlined": ["leak", "inlined", "main"],
        "tail calls": ["jumps_to_open", "jumps_on", "main"],
    }


@pytest.mark.parametrize("unwinder", ["rules", "libunwind", "check"])
@pytest.mark.parametrize("variant", BUILDS)
def test_stacks_are_whole_without_frame_pointers(variant, unwinder):
    check_stacks(variant, unwinder)


@pytest.mark.parametrize(
    "variant, unwinder, flags",
    [
        ("gcc-O0", "check", []),
        ("gcc-O2", "check", []),
        ("clang-O2", "check", []),
        # libunwind 1.6 cannot read signed return addresses.
        ("gcc-O2", "rules", [SIGNED]),
        ("clang-O2", "rules", ["-mbranch-protection=pac-ret+leaf+b-key", "-fno-omit-frame-pointer"]),
    ],
)
def test_stacks_are_whole_on_aarch64(aarch64, variant, unwinder, flags):
    aarch64.flags += flags
    check_stacks(variant, unwinder)


def build_two_libraries(*flags):
    """The second will be loaded where the first was, and has a frame of another size."""
    for name, room in ("first", 16), ("second", 4000):
        build(HERE / "unloaded.c", f"-DNAME={name}", f"-DROOM={room}", "-shared", "-fPIC", *flags, output=f"{name}.so")


def test_libraries_unloaded_before_exit_keep_their_names():
    build_two_libraries()
    report = record(*case(WALKS, "same_address", 1, flags=["-O1"]))
    assert report.process.returncode == 23
    assert {f["test"]: functions(f) for f in report.failing} == {
        f"./{name}.so": [name, "entry", "call", "same_address", "main"] for name in ("first", "second")
    }


def test_the_quick_walk_tells_apart_stacks_that_differ_in_any_one_frame():
    """Frames with and without a frame pointer alternate, and some have a size that varies."""
    command = case(WALKS, "one_frame_differs")
    quick, checked = record(*command), record(*command, env=CHECKED)
    assert checked.data["unjudged"] == []
    for report in quick, checked:
        assert len({finding["site"] for finding in report.failing}) > 1
    assert {finding["site"] for finding in quick.failing} == {finding["site"] for finding in checked.failing}


def test_the_quick_walk_tells_apart_neighbouring_calls_in_many_threads():
    assert record(*case(WALKS, "neighbouring_calls"), env=CHECKED).data["unjudged"] == []


@pytest.mark.slow
def test_return_addresses_left_over_in_unused_room_do_not_pass_for_a_stack():
    """Three sizes of frame in random order, and room that alloca leaves as it was, under the same top frames."""
    record(*case(WALKS, "left_over_addresses", flags=["-O1"]), env=CHECKED).assert_clean()


def test_a_library_at_an_unloaded_ones_address_gets_its_own_frames():
    build_two_libraries("-O0")
    for variables in {}, CHECKED:
        report = record(*case(WALKS, "same_address", 20), env={"LOSE_BLOCKS": "1", **variables})
        assert report.process.returncode == 23
        assert sorted(finding["site"] for finding in report.failing) == [
            f"{name} < entry < call < same_address < main" for name in ("first", "second")
        ]


def test_the_check_fails_if_libunwind_gives_other_frames():
    library = built_library(HERE / "short_libunwind.c", name="libunwind.so.8")
    record(*steps("tidy"), env=CHECKED).assert_clean()
    report = record(*steps("tidy"), env={**CHECKED, "LD_LIBRARY_PATH": library.parent})
    (refusal,) = report.data["unjudged"]
    assert report.process.returncode == 125 and re.search("frame 0 is .* libunwind has 0{16}", refusal["cause"])


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has the quick walk")
def test_the_check_fails_if_the_quick_walk_takes_one_stack_for_another():
    """The quick walk knows a stack by a weighted sum of its return addresses. In this copy of the library the
    weights are all the same, so stacks that have the same frames in another order collide."""
    symbols = [line.split() for line in execute("nm", "-S", LIBRARY).stdout.splitlines()]
    ((address, size, *_),) = [words for words in symbols if words[-1].endswith("_weights")]
    library = copy(LIBRARY)
    with open(library, "r+b") as file:
        file.seek(int(address, 16))  # read-only data lies at its own address
        file.write(struct.pack("Q", 1) * (int(size, 16) // 8))
    assert preloaded(*case(WALKS, "one_frame_differs"), env={**CHECKED, "LD_PRELOAD": library}).returncode == 0
    (refusal,) = judge("report", "dumps").data["unjudged"]
    assert "the quick walk gave another stack" in refusal["cause"]
