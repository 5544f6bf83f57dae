"""No thread, fork or signal handler leaves one of the library's locks held."""

import pathlib

import pytest

from support.harness import built, execute, record

HERE = pathlib.Path(__file__).parent
BY_BLOCKING = [pytest.param(name, marks=pytest.mark.slow) for name in ("park in real time", "park once", "cancel")]


@pytest.mark.parametrize("case", ["fork", "park", "jump", "trim", *BY_BLOCKING])
def test_threads_and_handlers_never_strand_a_lock(case):
    program = built(HERE / "locks.c")
    assert execute(program, case).returncode == 0
    for _ in range(5):
        report = record(program, case, timeout=30)
        assert (report.data["unjudged"], report.process.returncode) == ([], 23)
        assert [f["kind"] for f in report.failing if f["test"] == "afterwards"] == ["fd", "heap"]


@pytest.mark.parametrize(
    "name",
    ["each_arrives_once_with_its_details", "the_program_sees_only_its_own_handlers", "handles_cost_no_signal_mask"],
)
def test_signals_are_deferred_unseen(name):
    command = [built(HERE / "deferred.c"), name]
    assert execute(*command).returncode == 0
    report = record(*command, timeout=30)
    assert report.process.returncode == 0, report.process.stderr
    report.assert_clean()
