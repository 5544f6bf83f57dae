"""The kinds `watch`, `tls_key` and `library`, which fail only when they are lost or grow."""

import pathlib

import pytest

from support.expectations import check_expectations
from support.harness import PYTEST, build, built, copy, judge, record, write

HERE = pathlib.Path(__file__).parent
# The hook must leave dlopen its caller's RUNPATH.
SEARCH = "-Wl,--enable-new-dtags,-rpath,$ORIGIN"


@pytest.fixture(autouse=True)
def plugins():
    for name in "liba libb libc1 libd libe libf libg hidden/libh".split():
        copy(built(HERE / "plugin.c", "-shared", "-fPIC"), f"{name}.so")


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
def test_what_a_test_can_no_longer_release_is_a_leak(optimisation):
    report = record(build(HERE / "lost.c", optimisation, SEARCH))
    assert report.process.returncode == 23, report.process.stderr
    check_expectations(report, HERE / "lost.c")


def test_without_named_tests_once_is_set_up_and_twice_is_a_leak():
    program = build(HERE / "unnamed.c", "-O0")
    record(program, "1").assert_clean()
    assert ("leak", "library", None, 2) in record(program, "2").brief()
    assert [kind for _, kind, _, _ in record(program, "9").brief()] == ["library", "tls_key"]
    assert judge("provoke", "--", program, "1").brief() == []


def test_an_error_path_has_forgotten_only_what_the_plain_run_releases():
    program = build(HERE / "loader.c", "-O0")
    assert judge("provoke", "--", program).brief() == []
    assert judge("provoke", "--", program, "closes").brief() == [("leak", "library", None, 1)]


def test_what_each_round_adds_is_growth():
    program = build(HERE / "growing.cc", "-O0", SEARCH, "-lgtest", "-lgtest_main")
    record(program).assert_clean()
    assert record(program, run_options=["--repeat", "3"]).brief() == [
        ("growth", "library", "Grows.Library", 1),
        ("growth", "tls_key", "Grows.Key", 1),
        ("growth", "watch", "Grows.Watch", 1),
    ]


@pytest.mark.slow
def test_python_cannot_close_a_library():
    write("test_it.py", "import ctypes\ndef test_loads(): ctypes.CDLL('./liba.so')\n")
    record(*PYTEST, run_options=["--repeat", "3"]).assert_clean()
