"""Hooks pass calls on unchanged, whoever makes them and whenever."""

import pathlib

import pytest

from support.harness import LIBRARY, build, built_library, case, execute, judge, preloaded, record, write

HERE = pathlib.Path(__file__).parent
CALLS, OTHER_PRELOAD = HERE / "calls.c", HERE / "other_preload.c"


@pytest.mark.also_on("aarch64")
def test_the_first_hook_may_run_before_any_constructor_and_inside_dlsym():
    """The library after ours looks up malloc with dlsym, which may allocate, on its first call."""
    library = built_library(OTHER_PRELOAD, "-DLAZY_MALLOC")
    report = record(build(HERE / "before_constructors.c"), env={"LD_PRELOAD": library})
    assert report.brief() == [("leak", "fd", None, 1)]


@pytest.mark.also_on("aarch64")
def test_a_number_that_another_thread_gets_at_once_is_not_lost():
    assert record(*case(CALLS, "two_threads")).brief() == [("leak", "fd", None, 2)]


def test_close_releases_even_when_it_reports_eintr():
    library = built_library(OTHER_PRELOAD, "-DINTERRUPTED_CLOSE")
    assert preloaded(*case(CALLS, "interrupted_close"), env={"LD_PRELOAD": f"{LIBRARY} {library}"}).returncode == 0
    judge("report", "dumps").assert_clean()


def test_a_caller_of_an_old_symbol_version_gets_the_old_behaviour():
    """Only the old posix_spawn hands a script with no #! line to the shell."""
    write("script", "exit 6\n").chmod(0o755)
    command = case(CALLS, "spawn_a_script", "./script")
    assert record(*command).process.returncode == execute(*command).returncode == 6


@pytest.mark.also_on("aarch64")
def test_another_preload_after_ours_still_gets_its_calls():
    report = record(*case(CALLS, "dup_after_dlopen"), env={"LD_PRELOAD": built_library(OTHER_PRELOAD)})
    assert (report.process.stdout, report.brief()) == ("wrapped", [("leak", "fd", None, 1)])
