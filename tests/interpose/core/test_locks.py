"""No thread, fork or signal handler leaves one of the library's locks held."""

import pathlib

import pytest

from support.harness import built, execute, record

HERE = pathlib.Path(__file__).parent


@pytest.mark.parametrize("case", ["fork", "park", "jump", "trim"])
def test_threads_and_handlers_never_strand_a_lock(case):
    program = built(HERE / "locks.c")
    assert execute(program, case).returncode == 0
    for _ in range(5):
        report = record(program, case, timeout=30)
        assert (report.data["unjudged"], report.process.returncode) == ([], 23)
        assert [f["kind"] for f in report.failing if f["test"] == "afterwards"] == ["fd", "heap"]
