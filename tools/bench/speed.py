"""Wall time over native, for leaktrail and its peers."""

import dataclasses
import pathlib
import shutil
import statistics
import subprocess
from typing import Callable, Optional

from measure import LEAKTRAIL, LOADS, PYTHON, compiled, measure, preload, print_heading, print_row

SMALL_TEST = "def test_{0}():\n    assert sorted(str(n) for n in range({0} % 50))[:1] in ([], ['0'])\n"


@dataclasses.dataclass
class Load:
    name: str
    command: list[str]
    target: float
    of_heap: bool = True
    is_suite: bool = False


def write_suite() -> None:
    pathlib.Path("suite").mkdir(exist_ok=True)
    for file in range(50):
        pathlib.Path(f"suite/test_{file}.py").write_text("\n".join(map(SMALL_TEST.format, range(100))))


def loads() -> list[Load]:
    write_suite()
    return [
        Load("churn, 1 thread", [compiled("churn"), "1", "2000000"], 2.0),
        Load("churn, 2 threads", [compiled("churn"), "2", "2000000"], 2.4),
        Load("objects.py", [PYTHON, str(LOADS / "objects.py"), "10"], 1.3),
        Load("rows.sql", ["sqlite3", ":memory:", f".read '{LOADS}/rows.sql'"], 1.25),
        Load("unit.cc", ["g++", "-O1", "-S", "-o", "/dev/null", str(LOADS / "unit.cc")], 1.25),
        Load("handles", [compiled("handles"), "100000"], 1.15, of_heap=False),
        Load("spawn.sh", ["sh", str(LOADS / "spawn.sh"), "300"], 1.7, of_heap=False),
        Load("5,000 pytest tests", [PYTHON, "-m", "pytest", "-q", "suite"], 1.3, of_heap=False, is_suite=True),
    ]


# Each gives the words to put before a load's command and its variables, or None if it does not apply.
Setup = Optional[tuple[list[str], dict[str, str]]]


def under_leaktrail(load: Load) -> Setup:
    return ([LEAKTRAIL, "run", "--"], {}) if load.is_suite else ([], preload())


def under_lsan(load: Load, options: str) -> Setup:
    library = subprocess.check_output(["cc", "-print-file-name=liblsan.so"], text=True).strip()
    found = library.startswith("/") and not load.is_suite
    return ([], {"LD_PRELOAD": library, "LSAN_OPTIONS": f"exitcode=0:symbolize=0{options}"}) if found else None


def under_program(load: Load, *words: str) -> Setup:
    return (list(words), {}) if shutil.which(words[0]) and not load.is_suite else None


OURS: dict[str, Callable[[Load], Setup]] = {
    "leaktrail": under_leaktrail,
    "`--kinds=-heap`": lambda load: ([], preload(LEAKTRAIL_KINDS="-heap")) if load.of_heap else None,
}
PEERS: dict[str, Callable[[Load], Setup]] = {
    "LSan": lambda load: under_lsan(load, ""),
    "LSan, full stacks": lambda load: under_lsan(load, ":fast_unwind_on_malloc=0"),
    "heaptrack": lambda load: under_program(load, "heaptrack", "-r", "-o", "heaptrack-output"),
    "Valgrind": lambda load: under_program(load, "valgrind", "--trace-children=yes", "--leak-check=full"),
}


def seconds(load: Load, setup: Setup) -> Optional[float]:
    assert setup
    malloc = {"PYTHONMALLOC": "malloc"} if load.of_heap else {}
    cost = measure([*setup[0], *load.command], {**malloc, **setup[1]})
    return None if cost.status else cost.seconds


def summary(ratios: list[Optional[float]]) -> str:
    known = [ratio for ratio in ratios if ratio is not None]
    if len(known) < len(ratios) or not known:
        return "fails" if ratios else ""
    digits = 2 if max(known) < 10 else 0
    spread = f" ({min(known):.{digits}f}–{max(known):.{digits}f})" if len(known) > 1 else ""
    return f"{statistics.median(known):.{digits}f}{spread}"


def run(rounds: int, peer_rounds: int, only: str) -> None:
    """Each round runs the load natively and then under each checker, and divides by that round's native time."""
    checkers = {**OURS, **(PEERS if peer_rounds else {})}
    print_heading("Load", "Native", "Target", *checkers)
    for load in (load for load in loads() if only in load.name):
        natives, ratios = [], {name: list[Optional[float]]() for name in checkers}
        seconds(load, ([], {}))
        for number in range(rounds):
            native = seconds(load, ([], {}))
            if native is None:
                raise SystemExit(f"bench: {load.name} fails natively; `tools/bootstrap bench` installs what it needs")
            natives.append(native)
            for name, prepare in checkers.items():
                if (name in OURS or number < peer_rounds) and None not in ratios[name] and (setup := prepare(load)):
                    taken = seconds(load, setup)
                    ratios[name].append(taken and taken / native)
        print_row(load.name, f"{statistics.median(natives):.2f} s", load.target, *map(summary, ratios.values()))
