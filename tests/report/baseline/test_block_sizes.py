"""A baseline of heap leaks from Python holds whatever the blocks' sizes are."""

import json
import pathlib

import pytest

from support.baselines import BASELINE, accept, statuses_of_a_run
from support.harness import PYTHON, built_library, copy, judge, leaktrail, record
from support.suites import python_include

pytestmark = pytest.mark.slow
HERE = pathlib.Path(__file__).parent
SMALL, LARGE = 1000, 2 << 20
TEST = "__main__.T.test_a"

SUITE = """
import ctypes, sys, unittest, leaky
libc, library = ctypes.CDLL(None), ctypes.CDLL(leaky.__file__)
def allocate(size):
    {}
class T(unittest.TestCase):
    def test_a(self):
        for size in sys.argv[1:]:
            allocate(int(size))
unittest.main(argv=["suite"])
"""


def suite(statement):
    copy(built_library(HERE / "leaky_module.c", python_include()), "leaky.so")
    pathlib.Path("suite.py").write_text(SUITE.format(statement))
    return lambda *sizes: [PYTHON, "suite.py", *map(str, sizes)]


@pytest.mark.parametrize(
    "statement, site",
    [
        ("leaky.by_libc(size)", "lose < by_libc"),
        ("leaky.by_python(size)", "python < by_python"),
        ("leaky.through(leaky.by_libc, size)", "lose < by_libc"),
        ("library.lose(size)", "lose"),
        ("libc.malloc(size)", "python"),
        ("libc.realloc(None, size)", "python"),
    ],
)
def test_a_leak_from_python_is_known_at_any_size(statement, site):
    """There are enough blocks that stale pointers cannot hide all of one size."""
    command = suite(statement)
    small, large = sorted(accept(*command(*[SMALL, LARGE] * 10)), key=lambda line: "native" in line)
    assert " < ".join(small["frames"]) == site
    assert large["native"] == small["frames"] and "allocate" in large["frames"]
    for size in SMALL, LARGE:
        assert statuses_of_a_run(*command(*[size] * 20)) == f"{TEST}=known"
    for before, now in (SMALL, LARGE), (LARGE, SMALL):
        accept(*command(*[before] * 20))
        assert statuses_of_a_run(*command(*[now] * 20)) == f"{TEST}=known"
        assert statuses_of_a_run(*command(*[before, now] * 10)) == f"{TEST}=known {TEST}=known"
    assert statuses_of_a_run(*command(*[LARGE] * 15, *[SMALL] * 15)) == f"{TEST}=known {TEST}=new"


def test_runs_with_either_size_do_not_add_up():
    command = suite("library.lose(size)")
    record(*command(*[LARGE] * 20), directory="large")
    record(*command(*[SMALL] * 20), directory="small")
    assert leaktrail("baseline", "large", "small", "-o", BASELINE).returncode == 0
    assert statuses_of_a_run(*command(*[SMALL, LARGE] * 10)) == f"{TEST}=known {TEST}=known"
    assert statuses_of_a_run(*command(*[LARGE] * 25)) == f"{TEST}=grown"


def test_a_large_leak_from_another_python_function_is_new():
    for call in "library.lose(size)", "libc.malloc(size)":
        accept(*suite(f"(lambda: {call})()")(*[LARGE] * 3))
        assert statuses_of_a_run(*suite(f"sum(1 for _ in [0] if {call})")(*[LARGE] * 3)) == f"{TEST}=fixed {TEST}=new"


def test_a_bad_free_is_known_at_any_size_in_a_pack_too():
    command, options = suite("library.free_inside(size)"), ["--fail-on", "invalid-release"]
    record(*command(LARGE))
    assert leaktrail("pack", "dumps", "-o", "run.ltpack").returncode == 0
    line = {"test": TEST, "problem": "invalid-release", "kind": "heap", "frames": ["free_inside"], "count": 1}
    BASELINE.write_text(json.dumps(line))
    for path in "dumps", "run.ltpack":
        found = judge("diff", path, "--baseline", BASELINE, *options).findings
        assert [(f["site"], f["status"]) for f in found if f["kind"] == "heap"] == [
            ("free_inside < allocate < T.test_a", "known")
        ]


def test_any_covers_both_sizes_and_survives_rewriting():
    command = suite("library.lose(size)")
    (line,) = accept(*command(*[LARGE] * 3))
    line.pop("live", None)
    BASELINE.write_text(json.dumps({**line, "count": "any"}))
    assert statuses_of_a_run(*command(*[SMALL] * 20)) == f"{TEST}=known"
    assert accept(*command(*[SMALL] * 20)) == [{**line, "count": "any"}]
