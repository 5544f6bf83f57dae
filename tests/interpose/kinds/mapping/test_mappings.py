"""Mappings, as handles and as memory."""

import pathlib

import pytest

from support.harness import build, record
from support.programs import BUILDS, check_program, self_checking_in

HERE = pathlib.Path(__file__).parent


@pytest.mark.parametrize("variant", BUILDS)
@pytest.mark.parametrize("name", self_checking_in(HERE))
def test_program_gives_the_findings_that_it_states(name, variant):
    check_program(HERE / name, variant)


def test_mappings_are_judged_without_the_heap():
    report = record(build(HERE / "held_by_a_block.c"), run_options=["--kinds", "mapping"])
    assert report.brief() == [("leak", "mapping", "lost", 1)]
