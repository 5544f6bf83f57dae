"""Stacks that share their outer frames in the dump, and those that Python's own frames stand for."""

import pathlib
import struct

import pytest

from support.harness import PYTHON, build_copy, built, judge, leaktrail, preloaded, record, write
from support.ledger import records

HERE = pathlib.Path(__file__).parent
STACK, CHECKSUM = 5, 24  # a record's type, and an offset in the header
LINK = 0xFFFF << 48 | 1 << 32
NESTED = """import sys
for shape in range(int(sys.argv[1])):
    value = 1.5
    for bit in range(10):
        value = [value] if shape >> bit & 1 else (value,)
    repr(value)
"""


def stacks_in(path):
    """Each stack record's offset and words."""
    data = path.read_bytes()
    stacks, (at,) = {}, struct.unpack_from("=I", data, 12)
    for kind, record_ in records(memoryview(data)):
        if kind == STACK:
            stacks[at] = tuple(record_[8:].cast("Q"))
        at += len(record_)
    return stacks


def assert_each_path_is_whole(report):
    assert report.data["unjudged"] == [] and sum(finding["count"] for finding in report.failing) >= 2040
    for finding in report.failing:
        names = [frame["function"] for frame in finding["stack"] if frame["file"].endswith("branches.c")]
        turns = ["right" if bit == "1" else "left" for bit in f"{int(finding['test']):b}"[1:]]
        assert names == [*turns, "lose_all", "main"]


@pytest.mark.slow
def test_linked_stacks_read_as_whole_ones_in_dumps_and_packs():
    assert_each_path_is_whole(record(built(HERE / "branches.c", "-O0")))
    for dump in sorted(pathlib.Path("dumps").glob("*.ltdump"), key=lambda path: path.stat().st_size)[-2:]:
        lengths = sorted(map(len, stacks_in(dump).values()))
        assert len(lengths) >= 1024 and lengths[len(lengths) // 2] <= 4
    assert leaktrail("pack", "dumps", "-o", "all.ltpack").returncode == 0
    assert_each_path_is_whole(judge("report", "all.ltpack"))


@pytest.mark.parametrize("fault", ["loop", "no stack", "too many"])
def test_a_bad_link_is_refused(fault):
    preloaded(built(HERE / "branches.c", "-O0"))
    dump = next(pathlib.Path("dumps").glob("*.ltdump"))
    at, words = next((at, words) for at, words in stacks_in(dump).items() if words[-1] >= LINK)
    link = {"loop": words[-1] >> 32 << 32 | at // 8, "no stack": words[-1] + 1, "too many": words[-1] + (64 << 32)}
    data = bytearray(dump.read_bytes())
    struct.pack_into("Q", data, at + 8 * len(words), link[fault])
    struct.pack_into("Q", data, CHECKSUM, 0)
    dump.write_bytes(data)
    (refusal,) = judge("report", "dumps").data["unjudged"]
    assert f"damaged at byte {at}" in refusal["cause"]


def test_the_interpreters_recursion_makes_no_new_stacks():
    script = write("nested.py", NESTED)
    counts = []
    for shapes in "16", "1024":
        preloaded(PYTHON, "-S", script, shapes, directory=shapes, env={"PYTHONMALLOC": "malloc"})
        counts.append(len(stacks_in(*pathlib.Path(shapes).glob("*.ltdump"))))
    assert counts[1] - counts[0] < 200


def test_an_extensions_frames_behind_the_interpreters_still_tell_blocks_apart():
    build_copy(HERE / "through_python.c", "-shared", "-fPIC", "-O0", name="library.c", output="library.so")
    script = write("script.py", "import ctypes\nctypes.PyDLL('./library.so').lose_two()\n")
    report = record(PYTHON, script, env={"PYTHONMALLOC": "malloc"})
    # From 3.12 on, the interpreter loses blocks of its own.
    lost = [finding for finding in report.failing if "lose_two" in finding["site"]]
    sites = sorted((finding["site"].split(" < ")[1], finding["bytes"] // 1000) for finding in lost)
    assert sites == [("lose_first", 1), ("lose_second", 2)]
