"""Builds the loads, and times one command under a cap on memory and time."""

import dataclasses
import os
import pathlib
import shutil
import signal
import subprocess
import time
from typing import Mapping, Optional, Sequence

LOADS = pathlib.Path(__file__).resolve().parent / "loads"
ROOT = LOADS.parents[2]
BUILD = pathlib.Path(os.environ.get("LEAKTRAIL_BUILD", ROOT / "build"))
LEAKTRAIL, LIBRARY = str(BUILD / "bin/leaktrail"), str(BUILD / "lib/libleaktrail.so")
PYTHON = "/usr/bin/python3"
MEMORY_CAP, TIME_CAP = 3 << 30, 120


@dataclasses.dataclass
class Cost:
    seconds: float
    cpu: float  # user and system seconds, of its children too
    peak: int  # resident bytes
    status: int


def compiled(name: str) -> str:
    program = f"./{name}"
    if not os.path.exists(program):
        flags = ["-O2", "-g", "-fomit-frame-pointer", "-pthread", f"-I{ROOT}"]
        subprocess.run(["cc", *flags, str(LOADS / f"{name}.c"), "-o", program, "-ldl"], check=True)
    return program


def preload(**more: str) -> dict[str, str]:
    """The variables of the bare preload, with an empty directory for its dumps."""
    shutil.rmtree("dumps", ignore_errors=True)
    return {"LD_PRELOAD": LIBRARY, "LEAKTRAIL_DIR": os.path.abspath("dumps"), **more}


def resident_in_session(session: int) -> int:
    total = 0
    for path in pathlib.Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = path.read_text().rpartition(")")[2].split()
        except OSError:
            continue
        total += int(fields[21]) * os.sysconf("SC_PAGE_SIZE") * (int(fields[3]) == session)
    return total


def measure(command: Sequence[str], variables: Optional[Mapping[str, str]] = None) -> Cost:
    """The cap is on resident memory, since the peers reserve terabytes that they never touch."""
    environment = {**os.environ, **(variables or {})}
    quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in range(3)]
    began = time.perf_counter()
    pid = os.posix_spawnp(command[0], list(command), environment, file_actions=quiet, setpgroup=0)

    def police(*_: object) -> None:
        if time.perf_counter() - began > TIME_CAP or resident_in_session(pid) > MEMORY_CAP:
            os.killpg(pid, signal.SIGKILL)

    signal.signal(signal.SIGALRM, police)
    signal.setitimer(signal.ITIMER_REAL, 0.5, 0.5)
    try:
        _, status, usage = os.wait4(pid, 0)
    except BaseException:
        os.killpg(pid, signal.SIGKILL)
        raise
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    seconds = time.perf_counter() - began
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, os.waitstatus_to_exitcode(status))


def count_instructions(command: Sequence[str], variables: Mapping[str, str]) -> Optional[int]:
    """None without perf, or where the machine has no such counter, as most virtual ones have not."""
    if not shutil.which("perf"):
        return None
    settings = [f"{name}={value}" for name, value in variables.items()]
    if measure(["perf", "stat", "-x,", "-einstructions", "-ocounts", "env", *settings, *command]).status:
        return None
    counts = [line.split(",")[0] for line in pathlib.Path("counts").read_text().splitlines() if "instructions" in line]
    return sum(int(count) for count in counts if count.isdigit()) or None


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|" + "---|" * len(cells))
