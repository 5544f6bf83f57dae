"""What --repeat costs on clean suites."""

import statistics

from measure import LEAKTRAIL, PYTHON, measure, print_heading, print_row
from speed import write_suite

TARGET = 4
NUMPY = [f"numpy.core.tests.test_{name}" for name in ("indexing", "shape_base", "records", "datetime", "einsum")]
CPYTHON = [f"test.test_{name}" for name in "dict list csv struct string textwrap operator heapq".split()]


def seconds(options: list[str], command: list[str]) -> float:
    cost = measure([LEAKTRAIL, "run", *options, "--", PYTHON, "-m", *command], {})
    if cost.status:
        raise SystemExit(f"bench: {command} is not clean; `tools/bootstrap bench` installs what it needs")
    return cost.seconds


def run(rounds: int, only: str) -> None:
    write_suite()
    suites = {
        "5,000 pytest tests": ["pytest", "-q", "suite"],
        "NumPy's tests, five files": ["pytest", "-q", "-p", "no:cacheprovider", "-m", "not slow", "--pyargs", *NUMPY],
        "CPython's tests, eight files": ["unittest", *CPYTHON],
    }
    print_heading("Suite", "`leaktrail run`", "With `--repeat 5`", "Factor", "Target")
    for name, command in suites.items():
        if only in name:
            pairs = [(seconds([], command), seconds(["--repeat", "5"], command)) for _ in range(rounds)]
            plain, repeated = (statistics.median(times) for times in zip(*pairs))
            print_row(name, f"{plain:.1f} s", f"{repeated:.1f} s", f"{repeated / plain:.1f}", TARGET)
