"""The aarch64 library and command on Debian's arm64 kernel, in a virtual machine. This has what qemu-user lacks.

It runs on request, takes a few minutes, and needs the package qemu-system-arm:

    LEAKTRAIL_TEST_ARM64_KERNEL=1 make test TESTS=tests/interpose/os/test_aarch64_kernel.py
"""

import base64
import io
import json
import os
import pathlib
import re
import shutil
import tarfile

import pytest

from support import harness
from support.aarch64 import GLIBC, SIGNED, Aarch64, cross_build
from support.expectations import check_expectations
from support.harness import BUILD, ROOT, SHARED, TESTS, Report, build, execute, functions, need_program
from support.programs import SELF_CHECKING

pytestmark = pytest.mark.skipif(
    "LEAKTRAIL_TEST_ARM64_KERNEL" not in os.environ, reason="on request: set LEAKTRAIL_TEST_ARM64_KERNEL"
)
PROGRAMS = {source.name: source for source in [*SELF_CHECKING, TESTS / "interpose/core/hard_places.cc"]}
DEATHS = {
    "segv": (139, "fault"),
    "abort": (134, "abort"),
    "thread-overflow": (139, "overflow"),
    "wild-call": (139, "die"),
    "to-abort": (134, "fault"),
    "to-exit": (1, "fault"),
}

RUNS = {
    **{name: f"./{pathlib.Path(name).stem}" for name in PROGRAMS},
    **{way: f"./deaths {way}" for way in DEATHS},
    "hang": "--timeout 10 ./deaths hang",
    "stacks": "./stacks",
}

INIT = """#!/usr/bin/busybox sh
/usr/bin/busybox --install -s /usr/bin
mount -t proc proc /proc; mount -t devtmpfs dev /dev; mkdir /dev/shm /dev/pts; mount -t devpts pts /dev/pts
ip link set lo up
cd /work
run() { name=$1; shift; leaktrail run --write json:out/$name.json "$@" </dev/null >out/$name.log 2>&1
        echo $? >out/$name.status; }
%s
echo BEGIN; tar -cz out | base64; echo END
poweroff -f
"""


def fill(root, parts):
    for directory in "usr/bin", "usr/lib", "proc", "dev", "tmp", "work/out":
        (root / directory).mkdir(parents=True)
    for directory in "bin", "lib":
        (root / directory).symlink_to(f"usr/{directory}")
    for library in [*pathlib.Path(GLIBC).glob("lib/*.so.?"), *parts.glob("lib/*.so.*")]:
        shutil.copy(library, root / "usr/lib")
    shutil.copy(parts / "busybox", root / "usr/bin")
    for goal in "bin/leaktrail", "lib/libleaktrail.so":
        shutil.copy(cross_build(BUILD / "signed", goal, f"CFLAGS=-O2 -g {SIGNED}"), root / "usr" / goal)
    runs = "\n".join(f"run {name} {command}" for name, command in RUNS.items())
    for name, text in ("init", INIT % runs), ("usr/bin/bash", '#!/bin/sh\nexec sh "$@"\n'):
        (root / name).write_text(text)
        (root / name).chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(harness, "TARGET", Aarch64())
        patch.chdir(root / "work")
        build(TESTS / "interpose/core/plugin.c", "-shared", "-fPIC", output="plugin.so")
        for source in *PROGRAMS.values(), SHARED / "deaths.c", TESTS / "interpose/stack/stacks.c":
            build(source, "-fomit-frame-pointer", SIGNED, "-Wl,-z,now")


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    need_program("qemu-system-aarch64")
    fetched = execute(ROOT / "tools/arm64-libraries", "machine", timeout=600)
    assert fetched.returncode == 0, fetched.stderr
    parts, root = pathlib.Path(fetched.stdout.strip()), tmp_path_factory.mktemp("root")
    fill(root, parts)
    assert execute("sh", "-c", "find . | cpio --quiet -o -H newc >../initrd", cwd=root).returncode == 0
    console = execute(
        *"qemu-system-aarch64 -M virt -cpu max,pauth-impdef=on -smp 2 -m 2048 -nographic -no-reboot -nic none".split(),
        *["-kernel", parts / "vmlinuz", "-initrd", root.parent / "initrd", "-append", "loglevel=0 panic=-1"],
        timeout=1800,
    )
    encoded = re.search(r"^BEGIN$(.*)^END$", console.stdout, re.MULTILINE | re.DOTALL)
    assert encoded, console.stdout + console.stderr
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(encoded[1]))) as archive:
        files = {item.name: archive.extractfile(item).read().decode() for item in archive if item.isfile()}

    def report(name, status):
        assert int(files[f"out/{name}.status"]) == status, files[f"out/{name}.log"]
        return Report(status, json.loads(files[f"out/{name}.json"]))

    return report


@pytest.mark.parametrize("name", PROGRAMS)
def test_program_gives_the_findings_that_it_states(result, name):
    check_expectations(result(name, 23), PROGRAMS[name])


@pytest.mark.parametrize("way", DEATHS)
def test_a_crash_keeps_its_status_and_has_its_stack(result, way):
    status, function = DEATHS[way]
    (crash,) = result(way, status).failing
    assert crash["problem"] == "crash" and function in [frame["function"] for frame in crash["stack"][:4]]


def test_a_hang_has_the_call_that_is_stuck(result):
    (hang,) = result("hang", 23).failing
    assert hang["problem"] == "hang" and "read" in hang["detail"] and "die" in functions(hang)


def test_stacks_pass_the_kernels_signal_frames(result):
    stacks = {finding["test"]: functions(finding) for finding in result("stacks", 23).failing}
    for test in "signal", "signal stack":
        assert stacks[test][-5:] == ["leak", "with_alloca", "handle", "with_signal", "main"]
