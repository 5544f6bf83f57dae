"""The allocator's own aborts and locks, and the functions that C23 added to it."""

import pathlib
import signal

import pytest

from support.harness import build, built, execute, preloaded, record

SOURCE = pathlib.Path(__file__).parent / "in_the_allocator.c"


@pytest.mark.parametrize("call", ["free", "realloc"])
def test_the_handler_of_the_allocators_abort_has_the_programs_signal_mask(call):
    program = built(SOURCE, "-O0")
    assert preloaded(program, "aborts", call).returncode == execute(program, "aborts", call).returncode
    assert execute(program, "aborts", call).returncode == 40 + signal.SIGABRT


def test_a_call_may_fail_in_a_handler_that_interrupted_the_allocator():
    assert preloaded(built(SOURCE, "-O0"), "trims", timeout=20).stdout == "done\n"


def test_a_library_that_frees_with_sizes_is_seen():
    library = build(SOURCE.with_name("sized.c"), "-shared", "-fPIC", output="libsized.so")
    program = build(SOURCE, "-O0", "-Wl,--no-as-needed", pathlib.Path(library).resolve())
    assert execute(program, "frees_with_sizes").returncode == 0
    report = record(program, "frees_with_sizes")
    report.assert_clean()
    assert report.findings == []
