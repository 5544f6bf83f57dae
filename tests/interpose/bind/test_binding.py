"""Libraries that load later reach the hooks, and the loader's own functions behave as before."""

import pathlib

import pytest

from support.aarch64 import PAGE_SIZES
from support.harness import build, built_library, case, copy, record

HERE = pathlib.Path(__file__).parent
BINDING, ANSWER = HERE / "binding.c", HERE / "answer.c"


@pytest.mark.also_on(*PAGE_SIZES)
def test_calls_through_glibcs_own_handle_are_seen():
    report = record(*case(BINDING, "own_handle"))
    assert report.brief() == [("leak", "fd", "leaks", 1), ("leak", "heap", "leaks", 1)]
    assert [finding["site"] for finding in report.failing] == ["own_handle < main"] * 2


@pytest.mark.also_on("aarch64")
def test_dlopen_still_searches_the_callers_runpath():
    copy(built_library(ANSWER), "private/libplugin.so")
    program = build(BINDING, "-Wl,--enable-new-dtags,-rpath,$ORIGIN/private")
    assert record(program, "loaded_answer").process.returncode == 4


@pytest.mark.also_on("aarch64")
def test_rtld_next_still_means_next_after_the_caller():
    program = build(BINDING, "-Wl,--no-as-needed", built_library(ANSWER, "-DWRAPS"), built_library(ANSWER))
    assert record(program, "linked_answer").process.returncode == 40
