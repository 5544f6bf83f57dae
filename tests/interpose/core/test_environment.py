"""A child that is given an environment without leaktrail's variables is watched, and sees none of them."""

import pathlib
import shutil

import pytest

from support.harness import BUILD, PYTEST, PYTHON, built, case, execute, record, write
from support.programs import STEPS, steps

CASES = pathlib.Path(__file__).parent / "emptied.c"
WAYS = "execv execvp execve execvpe fexecve execl execlp execle posix_spawn null system popen".split()


@pytest.mark.parametrize("way", WAYS)
def test_its_leak_is_found(way):
    report = record(*case(CASES, f"by_{way}", *steps("leak")))
    assert report.brief() == [("leak", "fd", None, 1)]
    report.assert_remarks()


@pytest.mark.parametrize("way", WAYS)
def test_it_sees_what_it_was_given(way):
    command = case(CASES, f"by_{way}", shutil.which("env"), "B=2")
    report = record(*command)
    report.assert_clean()
    assert report.process.stdout == execute(*command).stdout


@pytest.mark.parametrize("preload", ["", "libm.so.6"])
def test_its_own_lists_keep_their_values_and_places_for_generations(preload):
    own = ["Z=1", f"LD_PRELOAD={preload}", "==odd", "ASAN_OPTIONS=a=1", "LEAKTRAIL=1"]
    report = record("env", "-i", *own, *[shutil.which("env")] * 3)
    report.assert_clean()
    assert report.process.stdout.splitlines() == own
    assert record("env", "-i", *own, "/bin/sh", "-c", f"{built(STEPS)} leak").brief() == [("leak", "fd", None, 1)]


def test_its_own_preload_is_loaded():
    command = ["env", "-i", "LD_PRELOAD=libm.so.6", shutil.which("cat"), "/proc/self/maps"]
    assert "/libm" in record(*command).process.stdout


def test_an_environment_that_is_not_there_is_the_kernels_to_refuse():
    record(*case(CASES, "from_nowhere", "/bin/true")).assert_clean()


def test_an_addresssanitizer_program_still_starts():
    program = built(STEPS, "-fsanitize=address")
    report = record("env", "-i", "ASAN_OPTIONS=detect_leaks=0", program, "say=ran", memory_cap=None)
    assert report.process.stdout == "ran\n", report.process.stderr


def test_from_a_prefix_with_a_space():
    for part in "bin", "lib":
        shutil.copytree(BUILD / part, f"my tools/{part}")
    command = ["my tools/bin/leaktrail", "run", "--", "env", "-i", "LD_LIBRARY_PATH=/x"]
    assert execute(*command, *steps("leak")).returncode == 23
    assert execute(*command, shutil.which("env")).stdout == "LD_LIBRARY_PATH=/x\n"


def test_a_suite_that_is_started_as_tox_would():
    sees = "def test_sees(): assert 'LEAKTRAIL' not in str(os.environ)\n"
    write("test_it.py", f"import os\ndef test_leaks(): os.dup(0)\n{sees}")
    report = record(PYTHON, "-c", f"import subprocess; subprocess.run({PYTEST}, env={{}}, check=True)")
    assert report.brief() == [("leak", "fd", "test_it.py::test_leaks", 1)]
    assert "2 passed" in report.process.stdout
