"""Who is charged, and what each test leaves live."""

import pathlib

import pytest

from support.harness import build, record
from support.programs import BUILDS, check_program, self_checking_in

HERE = pathlib.Path(__file__).parent


@pytest.mark.parametrize("variant", BUILDS)
@pytest.mark.parametrize("name", self_checking_in(HERE))
def test_program_gives_the_findings_that_it_states(name, variant):
    check_program(HERE / name, variant)


def test_each_test_has_what_was_live_at_its_end():
    program = build(HERE / "live_counts.c")
    assert [(name, test["live"], test["live_bytes"]) for name, test in record(program).tests.items() if name] == [
        ("tidy", {}, 0),
        ("holds", {"fd": 2, "heap": 1}, 100),
        ("idle", {"fd": 2, "heap": 1}, 100),
        ("releases", {"fd": 1, "heap": 2}, 120),
    ]
