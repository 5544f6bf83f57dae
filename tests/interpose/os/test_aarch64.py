"""The aarch64 library under qemu-user, with its dumps judged by the native command.

Tests in other folders run there too, if they have the marker `also_on` or take the fixture `aarch64`.
"""

import json
import pathlib
import re

import pytest

from support.aarch64 import GLIBC, SIGNED, cross_build
from support.expectations import check_expectations
from support.harness import BUILD, LEAKTRAIL, TESTS, build, built, execute, functions, judge, record, write
from support.programs import OTHER_EXPORTS, SELF_CHECKING, steps

HERE = pathlib.Path(__file__).parent
NEEDS_EXEC = "qemu-user cannot start another aarch64 program"

# What qemu-user cannot run, by the name that the program gives the test. test_aarch64_kernel.py runs these.
LEFT_OUT = {
    "children.c": {
        **dict.fromkeys(["exec", "vfork", "spawn", "next", "system"], NEEDS_EXEC),
        "raw fork": "qemu-user ignores MADV_WIPEONFORK",
    },
    "mappings.c": {"lost": "qemu-user maps upwards, so the loader's pointer to the end of its memory keeps this"},
    "reaping.c": {
        **dict.fromkeys(["reaps", "clone"], "qemu-user refuses a clone that sends no signal"),
        **dict.fromkeys(["vfork", "exec fails"], "qemu-user makes vfork a fork, whose child is not recorded"),
        "does not wait": "qemu-user ignores SA_NOCLDWAIT",
    },
    "unseen.c": dict.fromkeys(["full", "still full"], "qemu-user refuses the clone of the helper that has descriptors"),
}

# The host's programs cannot load the aarch64 library, and the emulated loader is not at the path that it has inside.
ONLY_UNDER_QEMU = {
    "closing.c": "expect-warning: frames in /lib/ld-linux-aarch64.so.1 have no names;"
    "expect-unwatched: in in time, left no dump; expect-unwatched: in c, left no dump",
    "opening.c": "expect-unwatched: in popen, left no dump",
    "reaping.c": "".join(
        f"expect-unwatched: in {test}, left no dump\n" for test in ["ignores", "handles", "posix_spawn", "popen"]
    ),
}

# The first is a stress test that takes ten seconds under qemu-user, and test_wrong_closes.py runs the second there.
PROGRAMS = [source for source in SELF_CHECKING if source.name not in ("harmless.c", "misuse.c")]
pytestmark = pytest.mark.slow
CASES = HERE / "aarch64.c"


def runnable_part(source):
    text = source.read_text()
    for test in LEFT_OUT.get(source.name, ()):
        text, count = re.subn(rf'TEST\("{test}".*', "", text)
        text = re.sub(rf"expect: [^;\n]*test={test}\b", "", text)
        text = re.sub(rf"expect-notes: [^;\n]*test={test}\b|expect-unwatched: in {test},", "", text)
        assert count == 1
    text = text.replace("expect: exec-inherited fd test=- note", "") if source.name == "children.c" else text
    return write(source.name, re.sub(r"    with_none_free\(\);|// expect-notes: retained fd 1 test=-; .*", "", text))


@pytest.mark.parametrize("whole", PROGRAMS, ids=lambda source: source.name)
def test_program_gives_the_findings_that_it_states(aarch64, whole):
    source = runnable_part(whole)
    report = record(build(source, f"-I{whole.parent}", "-fomit-frame-pointer", SIGNED))
    assert report.process.returncode == 23, report.process.stderr
    check_expectations(report, source, also=ONLY_UNDER_QEMU.get(whole.name, ""))


def test_the_emulator_does_sign_return_addresses(aarch64):
    assert execute(built(CASES), "signs").returncode == 0


@pytest.mark.parametrize("unwinder", ["rules", "check"])
def test_a_signal_in_a_function_with_no_frame_keeps_its_caller(aarch64, unwinder):
    report = record(built(CASES), "fault_in_leaf", env={"LEAKTRAIL_UNWIND": unwinder})
    assert report.data["unjudged"] == []
    assert [functions(finding) for finding in report.failing] == [["handle", "leaf", "fault_in_leaf", "main"]]


def test_libunwind_alone_gives_stacks(aarch64):
    report = record(built(CASES, "-fomit-frame-pointer"), "leak", env={"LEAKTRAIL_UNWIND": "libunwind"})
    assert [finding["site"] for finding in report.failing] == ["leak < main"]


def test_the_far_end_of_a_threads_large_thread_locals_is_a_root(aarch64):
    assert [finding["bytes"] for finding in record(built(HERE / "thread_locals.c")).failing] == [6]


@pytest.mark.parametrize("target, size", [("aarch64-16k", "16384"), ("aarch64-64k", "65536")], indirect=["target"])
def test_larger_pages(size):
    """Other tests rely on these two targets."""
    assert execute(built(CASES), "page_size").stdout.split() == [size, size]


def test_the_library_exports_only_what_this_glibc_has(aarch64):
    def exported(path):
        return {line.split()[2] for line in execute("nm", "-D", "--defined-only", path).stdout.splitlines()}

    ours, glibc = exported(aarch64.library), {name.split("@")[0] for name in exported(f"{GLIBC}/lib/libc.so.6")}
    assert "posix_spawn" in ours
    assert {name for name in ours - glibc if not name.startswith("leaktrail_")} == OTHER_EXPORTS - glibc


def test_the_command_builds_and_agrees_with_the_native_one(aarch64):
    command = cross_build(BUILD / "unoptimised", "bin/leaktrail", "CFLAGS=-O0")
    record(*steps(b"test=\xc3\xa9 \xff \x1b", "leak", "lose"))
    for path in "dumps", TESTS / "samples/pack-1.ltpack":
        native = judge("report", path)
        assert native.failing and json.loads(execute(command, "report", "--format", "json", path).stdout) == native.data
        assert execute(command, "report", "--all", path).stdout == execute(LEAKTRAIL, "report", "--all", path).stdout
