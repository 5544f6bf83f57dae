"""Time and instructions over native, for leaktrail and its peers."""

import dataclasses
import pathlib
import shutil
import subprocess
from typing import Callable, Optional

from measure import (
    LEAKTRAIL, LOADS, PYTHON, Cost, compiled, count_instructions, measure, preload, print_heading, print_row,
)

SMALL_TEST = "def test_{0}():\n    assert sorted(str(n) for n in range({0} % 50))[:1] in ([], ['0'])\n"
NUMPY = "core/tests/test_numeric.py core/tests/test_ufunc.py lib/tests/test_function_base.py ma/tests/test_extras.py"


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
    pathlib.Path("test_empty.py").write_text("".join(f"def test_{number}(): pass\n" for number in range(3000)))
    pytest = [PYTHON, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    numpy = [f"/usr/lib/python3/dist-packages/numpy/{name}" for name in NUMPY.split()]
    return [
        Load("churn, 1 thread", [compiled("churn"), "1", "2000000"], 1.6),
        Load("churn, 2 threads", [compiled("churn"), "2", "2000000"], 1.6),
        Load("objects.py", [PYTHON, str(LOADS / "objects.py"), "10"], 1.4),
        Load("rows.sql", ["sqlite3", ":memory:", f".read '{LOADS}/rows.sql'"], 1.15),
        Load("unit.cc", ["g++", "-O1", "-S", "-o", "/dev/null", str(LOADS / "unit.cc")], 1.2),
        Load("hashes.pl", ["perl", str(LOADS / "hashes.pl"), "200000"], 1.3),
        Load("handles", [compiled("handles"), "100000"], 1.15, of_heap=False),
        Load("handles, thread and handler", [compiled("handles"), "100000", "busy"], 1.15, of_heap=False),
        Load("spawn.sh", ["sh", str(LOADS / "spawn.sh"), "300"], 1.4, of_heap=False),
        Load("3,000 empty pytest tests", [*pytest, "test_empty.py"], 1.25, of_heap=False, is_suite=True),
        Load("NumPy, four files", [*pytest, "-m", "not slow", *numpy], 1.2, of_heap=False, is_suite=True),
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


# Those that are timed in every round, and the slow ones.
QUICK: dict[str, Callable[[Load], Setup]] = {
    "native": lambda load: ([], {}),
    "leaktrail": under_leaktrail,
    "LSan": lambda load: under_lsan(load, ""),
}
SLOW: dict[str, Callable[[Load], Setup]] = {
    "`--kinds=-heap`": lambda load: ([], preload(LEAKTRAIL_KINDS="-heap")) if load.of_heap else None,
    "LSan, full stacks": lambda load: under_lsan(load, ":fast_unwind_on_malloc=0"),
    "heaptrack": lambda load: under_program(load, "heaptrack", "-r", "-o", "heaptrack-output"),
    "Valgrind": lambda load: under_program(load, "valgrind", "--trace-children=yes", "--leak-check=full"),
}


def whole(load: Load, setup: Setup) -> tuple[list[str], dict[str, str]]:
    assert setup
    malloc = {"PYTHONMALLOC": "malloc"} if load.of_heap else {}
    return [*setup[0], *load.command], {"PYTHONHASHSEED": "0", **malloc, **setup[1]}


def typical(times: list[float]) -> float:
    """The mean of the faster half. Other work on the machine only ever adds time."""
    faster = sorted(times)[: (len(times) + 1) // 2]
    return sum(faster) / len(faster)


def ratio(costs: list[Cost], native: list[Cost], field: str = "cpu") -> float:
    return typical([getattr(cost, field) for cost in costs]) / typical([getattr(cost, field) for cost in native])


def cell(costs: list[Cost], native: list[Cost], field: str = "cpu") -> str:
    if not costs or costs[-1].status:
        return "fails" if costs else ""
    value = ratio(costs, native, field)
    return f"{value:.{2 if value < 10 else 0}f}"


def noise(costs: list[Cost], native: list[Cost]) -> str:
    """How far the odd rounds and the even rounds are from their middle."""
    if len(costs) < 2:
        return ""
    odd, even = (ratio(costs[first::2], native[first::2]) for first in (0, 1))
    return f"±{abs(odd - even) / (odd + even):.0%}"


def instructions(load: Load) -> str:
    if not count_instructions(["true"], {}):
        return "n/a"
    native, ours = (count_instructions(*whole(load, QUICK[name](load))) for name in ("native", "leaktrail"))
    return f"{ours / native:.2f}" if native and ours else "fails"


def run(rounds: int, peer_rounds: int, only: str) -> None:
    """The checkers take turns, so that a slow spell of the machine falls on all alike."""
    checkers = {**QUICK, **(SLOW if peer_rounds else {})}
    others = list(checkers)[2:]
    print_heading("Load", "Native", "Target", "CPU", "Noise", "Wall", "Instructions", *others)
    for load in (load for load in loads() if only in load.name):
        costs = {name: list[Cost]() for name in checkers}
        if measure(*whole(load, ([], {}))).status:
            raise SystemExit(f"bench: {load.name} fails natively; `tools/bootstrap bench` installs what it needs")
        for number in range(rounds):
            for name, prepare in checkers.items():
                is_due = (name in QUICK or number < peer_rounds) and not (costs[name] and costs[name][-1].status)
                if is_due and (setup := prepare(load)):
                    costs[name].append(measure(*whole(load, setup)))
        native, ours = costs["native"], costs["leaktrail"]
        figures = cell(ours, native), noise(ours, native), cell(ours, native, "seconds"), instructions(load)
        seconds = f"{typical([cost.cpu for cost in native]):.2f} s"
        print_row(load.name, seconds, load.target, *figures, *(cell(costs[name], native) for name in others))
