"""A pack says what its dumps said, without the binaries."""

import os
import pathlib
import shutil
import struct
import zlib

import pytest

from support.harness import PYTEST, TESTS, build, built, copy, judge, leaktrail, record
from support.programs import ONE_LEAK_IN_C, STEPS
from support.suites import PYTEST_RULES

HEADER = "=8sIIQQ"


def pack(*paths, output="run.ltpack", status=0):
    done = leaktrail("pack", *paths, "-o", output)
    assert done.returncode == status, done.stderr
    return pathlib.Path(output)


def every_answer(path):
    assert leaktrail("baseline", path, "-o", "baseline").returncode in (0, 2)
    baseline = pathlib.Path("baseline")
    answers = [baseline.exists() and baseline.read_text(), judge("report", path).data, judge("postmortem", path).data]
    answers += [judge("diff", path, "--baseline", baseline).data, leaktrail("postmortem", path, "--all").stdout]
    baseline.unlink(missing_ok=True)
    return answers


@pytest.mark.parametrize(
    "source, arguments",
    [
        ("interpose/kinds/heap/heap.c", []),
        ("interpose/life/children.c", []),
        ("interpose/kinds/fd/misuse.c", []),
        ("interpose/kinds/heap/cxx.cc", []),
        ("support/c/deaths.c", ["segv"]),
        ("support/c/deaths.c", ["hang"]),
    ],
)
def test_every_command_gives_the_same_answer_without_the_binaries(source, arguments):
    program = build(TESTS / source)
    record(program, *arguments, run_options=["--timeout", "1" if "hang" in arguments else "60"])
    before = every_answer("dumps")
    pack("dumps")
    program.unlink()
    shutil.rmtree("dumps")
    assert before[1]["findings"] and every_answer("run.ltpack") == before


@pytest.mark.parametrize("start", [["./steps"], ["env", "steps"], ["sh", "-c", "./steps; true"]], ids=" ".join)
def test_why_a_program_left_no_dump_stays_once_it_is_gone(start, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.getcwd()}:{os.environ['PATH']}")
    program = copy(built(STEPS, "-static"))
    before = record(*start).data
    assert "is statically linked" in before["unjudged"][0]["cause"]
    pack("dumps")
    program.unlink()
    assert judge("report", "run.ltpack").data == before


@pytest.mark.slow
def test_a_python_suites_pack_is_small():
    record(*PYTEST, copy(PYTEST_RULES).name)
    size = pack("dumps").stat().st_size
    assert size < 300_000 and size * 10 < sum(path.stat().st_size for path in pathlib.Path("dumps").iterdir())
    assert every_answer("run.ltpack") == every_answer("dumps")


@pytest.fixture
def packed():
    record(copy(built(ONE_LEAK_IN_C), "program"))
    return pack("dumps")


def test_packs_merge_and_are_found_in_directories(packed):
    assert packed.stat().st_mode & 0o077 == 0
    record("./program", directory="second")
    os.remove("program")
    os.mkdir("artifacts")
    pack(packed, packed, output="artifacts/again.ltpack")
    (finding,) = judge("report", "artifacts", "dumps").failing
    assert (finding["runs"], finding["stack"][0]["function"]) == (1, "main")
    pack("second", output="artifacts/second.ltpack")
    assert "have no names" in judge("report", "artifacts").data["warnings"][0]["cause"]


def test_data_after_a_packs_end_is_not_ignored(packed):
    packed.write_bytes(packed.read_bytes() * 2)
    assert "other data follows" in judge("report", packed).data["unjudged"][0]["cause"]


def test_a_dump_that_could_not_be_packed_is_not_forgotten(packed):
    pathlib.Path("dumps/cut.ltdump").write_bytes(b"LKTRAIL\n")
    report = judge("report", pack("dumps", status=2))
    assert report.verdict == "unjudged" and "cut.ltdump" in report.data["unjudged"][0]["cause"] and report.failing


def test_nothing_is_lost_when_packing_fails(packed):
    before = packed.read_bytes()
    os.mkdir("empty")
    pack("empty", status=2)
    dump = next(pathlib.Path("dumps").iterdir())
    pack("dumps", output=dump, status=2)
    pack("dumps", output="absent/run.ltpack", status=2)
    assert packed.read_bytes() == before and dump.read_bytes().startswith(b"LKTRAIL")


def with_header(data, **changes):
    fields = dict(zip(["magic", "version", "unused", "index", "size"], struct.unpack_from(HEADER, data)))
    return struct.pack(HEADER, *{**fields, **changes}.values()) + data[32:]


@pytest.mark.parametrize(
    "damage, cause",
    [
        (lambda data: data[:20], "truncated inside its header"),
        (lambda data: data[:-9], "truncated or damaged"),
        (lambda data: data[:200] + bytes([data[200] ^ 0x55]) + data[201:], "truncated or damaged"),
        (lambda data: with_header(data, version=99), "format version 99"),
        (lambda data: with_header(data, size=1 << 40), "more than the limit of 2 GB"),
        (lambda data: with_header(data, size=1 << 30), "truncated or damaged"),
        (
            lambda data: data[:32] + zlib.compress(zlib.decompress(data[32:]).replace(b'"size"', b'"sise"')),
            "index is damaged",
        ),
    ],
)
def test_a_damaged_pack_is_named_and_the_rest_is_still_reported(packed, damage, cause):
    packed.write_bytes(damage(packed.read_bytes()))
    report = judge("report", packed, "dumps")
    (obstacle,) = report.data["unjudged"]
    assert report.status == 2 and report.failing
    assert f"the pack {packed}: " in obstacle["cause"] and cause in obstacle["cause"] and obstacle["remedy"]
