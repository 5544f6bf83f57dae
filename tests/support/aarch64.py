"""Builds for aarch64, and runs the result under qemu-user."""

import fcntl
import functools
import os
import pathlib

from support.harness import BUILD, LEAKTRAIL, LIBRARY, ROOT, Target, execute, need, need_program
from support.releases import need_version

GLIBC = "/usr/aarch64-linux-gnu"
SIGNED = "-mbranch-protection=standard"
PAGE_SIZES = {"aarch64": 4096, "aarch64-16k": 16384, "aarch64-64k": 65536}


def is_for_aarch64(path):
    return os.path.isfile(path) and pathlib.Path(path).read_bytes()[18:20] == b"\xb7\0"


class Aarch64(Target):
    signing = [SIGNED]

    def __init__(self):
        self.flags = []

    def compile(self, compiler):
        cross = [compiler, "--target=aarch64-linux-gnu"] if "clang" in compiler else [f"aarch64-linux-gnu-{compiler}"]
        need_program(cross[0])
        return [*cross, *self.flags]


class Emulated(Aarch64):
    def __init__(self, library, libraries, page_size):
        super().__init__()
        self.library = library
        self.flags = ["-DRESERVED=(1UL << 30)"]  # qemu-user keeps a record of each page
        self.qemu = ["qemu-aarch64", "-cpu", "max,pauth-impdef=on", "-L", GLIBC]
        self.qemu += ["-E", f"LD_LIBRARY_PATH={GLIBC}/lib:{libraries}/lib"]
        if page_size != 4096:
            self.qemu += ["-p", str(page_size)]
            self.flags += [f"-DPAGE=(size_t){page_size}"]

    def launch(self, command, env):
        """The static busybox takes the native library out of qemu's way, and leaves no dump of its own."""
        at = command.index("--") + 1 if command[0] == LEAKTRAIL and "--" in command else 0
        if not is_for_aarch64(command[at]):
            return command, env
        env = dict(env)
        preload = f"{LIBRARY if at else ''} {env.pop('LD_PRELOAD', '')}".replace(str(LIBRARY), str(self.library))
        qemu = ["busybox", "env", "-u", "LD_PRELOAD", *self.qemu, "-E", f"LD_PRELOAD={preload}"]
        return [*command[:at], *qemu, *command[at:]], env


def arm64_libraries():
    done = execute(ROOT / "tools/arm64-libraries")
    need(done.returncode == 0, done.stderr)
    return done.stdout.strip()


def cross_build(directory, goal, *settings):
    need_program("aarch64-linux-gnu-gcc")
    path = directory / "aarch64" / goal
    # Tests on several workers may want the same build at once.
    with open(BUILD / "aarch64.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        make = ["make", "-s", "-j2", "-C", ROOT, "aarch64", "WERROR=1", f"BUILD={directory}", f"GOALS={path}"]
        done = execute(*make, *settings, env={"MAKEFLAGS": ""}, timeout=900)
    assert done.returncode == 0, done.stderr
    return path


@functools.cache
def emulators_needs():
    need_version("qemu-aarch64", 6, 0)
    need_program("busybox")
    libraries = arm64_libraries()
    return cross_build(BUILD, "lib/libleaktrail.so"), libraries


def emulated(name):
    """The target for a name in PAGE_SIZES."""
    return Emulated(*emulators_needs(), PAGE_SIZES[name])
