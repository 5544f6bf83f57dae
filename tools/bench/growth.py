"""What ten times as much costs, in time and in memory."""

import pathlib
from typing import Optional, Sequence

from measure import LEAKTRAIL, Cost, compiled, measure, preload, print_heading, print_row

LARGEST = {
    "blocks": 10_000_000,
    "descriptors": 10_000,
    "mappings": 50_000,
    "tests": 100_000,
    "sites": 100_000,
    "dumps": 10_000,
}


def checked(command: Sequence[str], variables: Optional[dict[str, str]] = None) -> Cost:
    cost = measure(command, variables)
    if cost.status not in (0, 1) or (cost.status and command[0] != LEAKTRAIL):
        raise SystemExit(f"bench: {' '.join(command)} ended with status {cost.status}")
    return cost


def times(what: str, count: int, rounds: int) -> tuple[float, float]:
    """The best of the rounds, for the program with its exit scan, and for the report."""
    program = min(checked([compiled("hold"), what, str(count)], preload()).seconds for _ in range(rounds))
    return program, min(checked([LEAKTRAIL, "report", "dumps", "--format", "json"]).seconds for _ in range(rounds))


def run(rounds: int, only: str) -> None:
    print_heading("Ten times the", "Up to", "Program", "Factor", "Report", "Factor")
    for what, count in LARGEST.items():
        if only in what:
            pairs = zip(times(what, count // 10, rounds), times(what, count, rounds))
            print_row(
                what, f"{count:,}", *(cell for few, many in pairs for cell in (f"{many:.2f} s", f"{many / few:.1f}"))
            )


def memory() -> None:
    def added(count: int) -> int:
        command = [compiled("hold"), "blocks", str(count)]
        return checked(command, preload()).peak - checked(command).peak

    print_heading("Memory", "Measured", "Target")
    print_row("Peak for each of ten million live blocks", f"{added(10_000_000) / 1e7:.1f} bytes", "32 bytes")
    # A child's peak starts from its parent's, which here is an interpreter's. So the process reports its own.
    sizes = []
    for variables in None, preload():
        checked([compiled("hold"), "peak", "100"], variables)
        sizes.append(int(pathlib.Path("peak").read_text().split("VmHWM:")[1].split()[0]))
    print_row("A small process", f"{(sizes[1] - sizes[0]) / 1024:.1f} MB", "4 MB")
    print_row("Its dump", f"{sum(path.stat().st_size for path in pathlib.Path('dumps').iterdir()) // 1024} KB", "64 KB")
