"""Dumps that are missing or damaged are refused, and the others are still reported."""

import os
import random
import struct

import pytest

from support.harness import TESTS, built, execute, judge, preloaded, record
from support.programs import steps
from support.unjudged import assert_unjudged, the_dump

CLEAN = ["test=t", "tidy"]


def test_no_dumps():
    assert_unjudged("cannot open dumps: No such file", "Name the directory")
    os.mkdir("dumps")
    assert_unjudged("there are no dumps in dumps", "leaktrail run -o")


def test_the_commands_dump_was_deleted():
    record(*steps(*CLEAN))
    the_dump().unlink()
    assert_unjudged("left no dump", "dump directory")


DAMAGE = {
    "is empty": lambda data: b"",
    "not a leaktrail dump": lambda data: b"#!/bin/sh\n" * 99,
    "truncated inside its header": lambda data: data[:100],
    "is truncated:": lambda data: data[:600],
    "format version 9": lambda data: data[:8] + struct.pack("I", 9) + data[12:],
    "checksum does not match": lambda data: data.replace(b"/steps", b"/st3ps"),
    "damaged at byte": lambda data: data[:360] + b"\xff" * 200 + data[560:],
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_dump_is_named_and_the_others_are_still_reported(cause):
    preloaded(*steps(*CLEAN))
    damaged = the_dump()
    damaged.write_bytes(DAMAGE[cause](damaged.read_bytes()))
    preloaded(*steps("leak"))
    assert_unjudged(cause, "newer" if "version" in cause else "the run again")
    report = judge("report", "dumps")
    assert damaged.name in report.data["unjudged"][0]["cause"] and len(report.failing) == 1


@pytest.mark.slow
def test_random_damage_never_crashes_the_command_or_hides_a_leak():
    preloaded(*steps("test=t", "leak", "lose"))
    path, generator = the_dump(), random.Random(1)
    whole = path.read_bytes()
    (used,) = struct.unpack_from("Q", whole, 16)
    for attempt in range(300):
        data = bytearray(whole)
        sealed = attempt % 3 == 0
        if not sealed:
            data[24:32] = bytes(8)  # as from a process that did not get to write its checksum
        for _ in range(generator.randint(1, 4)):
            data[generator.randrange(32, used)] = generator.choice([0, 1, 0x7F, 0xFF, generator.randrange(256)])
        path.write_bytes(data)
        assert judge("report", "dumps").status in ((1, 2) if sealed else (0, 1, 2))


@pytest.mark.parametrize("what", ["kind", "type"])
def test_a_whole_dump_with_something_unknown_is_newer_and_not_damaged(what):
    preloaded(*steps("leak"))
    assert execute(built(TESTS / "report/load/newer.c"), the_dump(), what).returncode == 0
    assert_unjudged("that this leaktrail does not know", "newer")
