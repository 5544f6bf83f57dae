"""Allocators other than glibc's."""

import ctypes.util
import os
import pathlib

import pytest

from support.harness import LIBRARY, ROOT, SHARED, build, built, execute, judge, leaktrail, need, preloaded, record
from support.programs import steps

HERE = pathlib.Path(__file__).parent
ALLOCATORS = ["jemalloc", "tcmalloc_minimal", "mimalloc"]


@pytest.fixture(scope="module")
def correct_object(tmp_path_factory):
    path = tmp_path_factory.mktemp("correct") / "correct.o"
    assert execute("g++", "-g", "-c", f"-I{ROOT}", SHARED / "correct.cc", "-o", path).returncode == 0
    return path


@pytest.mark.parametrize("place", ["before", "after", "linked"])
@pytest.mark.parametrize("name", ALLOCATORS)
def test_other_allocators(name, place, correct_object):
    library = ctypes.util.find_library(name)
    need(library, f"{name} is missing")
    flags = ["-Wl,--no-as-needed", f"-l:{os.path.basename(library)}"] if place == "linked" else []
    preload = {"before": f"{library} {LIBRARY}", "after": f"{LIBRARY} {library}", "linked": LIBRARY}[place]
    leaky = built(HERE / "fifty_blocks.c", *flags)
    assert execute("g++", correct_object, *flags, "-pthread", "-ldl", "-o", "correct").returncode == 0
    for program, directory in (("./correct", "clean"), (leaky, "leaky")):
        assert preloaded(program, directory=directory, env={"LD_PRELOAD": preload}).returncode == 0
    judge("report", "clean").assert_clean(warnings=["was not watched"] * (place == "before"))
    report = judge("report", "leaky")
    if place == "before":
        assert report.brief() == [("leak", "fd", "t", 1)] and "was not watched" in report.data["warnings"][0]["cause"]
    else:
        descriptor, blocks = report.brief()
        assert descriptor == ("leak", "fd", "t", 1) and blocks[:3] == ("leak", "heap", "t") and blocks[3] > 45


@pytest.mark.parametrize("name", ALLOCATORS)
def test_an_allocators_own_operator_new(name):
    library = ctypes.util.find_library(name)
    need(library, f"{name} is missing")
    program = build(HERE / "operator_new.cc", "-std=c++17", f"-l:{os.path.basename(library)}")
    report = record(program, *["throw"] * (name != "mimalloc"))  # Debian's mimalloc aborts instead
    (finding,) = report.failing
    assert (report.process.returncode, finding["site"]) == (23, "lose < main") and finding["count"] > 45


def test_addresssanitizer_still_reports_its_own_errors():
    command = steps("fault", flags=["-fsanitize=address"])
    done = leaktrail("run", "--", *command, memory_cap=None)
    assert done.returncode == execute(*command, memory_cap=None).returncode == 1
    assert "AddressSanitizer: SEGV" in done.stderr


def test_a_program_with_its_own_allocator_says_so():
    record(build(HERE / "own_malloc.c")).assert_clean(warnings=["was not watched"])


def test_a_program_built_with_addresssanitizer_runs():
    report = record(*steps("tidy-block", "leak", flags=["-fsanitize=address"]), memory_cap=None)
    assert (report.process.returncode, report.brief()) == (23, [("leak", "fd", None, 1)])
