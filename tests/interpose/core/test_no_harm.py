"""Programs run as they would without leaktrail, wherever they call it from."""

import pathlib
import resource

import pytest

from support.expectations import check_expectations
from support.harness import build, built_library, copy, execute, judge, preloaded, record
from support.programs import BUILDS, check_program, self_checking_in

HERE = pathlib.Path(__file__).parent


@pytest.mark.parametrize("variant", BUILDS)
@pytest.mark.parametrize("name", self_checking_in(HERE))
def test_program_gives_the_findings_that_it_states(name, variant):
    check_program(HERE / name, variant)


def test_harmless_program_passes_its_own_checks_without_the_preload():
    assert execute(build(HERE / "harmless.c")).returncode == 0


def test_hard_places():
    source = HERE / "hard_places.cc"
    copy(built_library(HERE / "plugin.c"))
    program = build(source, "-Wl,-z,now")
    assert execute(program).returncode == 0
    report = record(program)
    assert report.process.returncode == 23, report.process.stderr
    check_expectations(report, source)


def test_a_program_that_uses_all_of_its_memory_limit_runs_on():
    program = build(HERE / "all_memory.c")
    done = preloaded(program, limits=[(resource.RLIMIT_AS, 100 << 20)])
    assert (done.returncode, done.stdout, done.stderr) == (0, "survived\n", "")
    assert "ran out of memory" in judge("report", "dumps").data["unjudged"][0]["cause"]
