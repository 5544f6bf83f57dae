"""Hooks for functions that only some versions of glibc have."""

import pathlib

import pytest

from support.harness import LIBRARY, case, execute, functions, preloaded, record

SOURCE = pathlib.Path(__file__).parent / "newer.c"
UNSUPPORTED = 77


def run(*words):
    report = record(*case(SOURCE, *words))
    if report.process.returncode == UNSUPPORTED:
        pytest.skip("this glibc lacks the function")
    return report


def test_a_program_finds_no_function_that_it_would_not_find_alone():
    listing = execute("nm", "-D", "--defined-only", LIBRARY).stdout.splitlines()
    names = {line.split()[2].split("@")[0] for line in listing if line.split()[1] == "T"}
    hooks = [name for name in names if not name.startswith(("leaktrail_", "__lsan_", "__gmon_"))]
    flags = ["-fPIC", "-pie", "-Wl,--no-as-needed", "-lrt", "-lutil"]
    for command in case(SOURCE, "looks", *hooks, flags=flags), case(SOURCE, "refers", flags=flags):
        alone = execute(*command).stdout
        assert "1" in alone or "0 0" in alone
        assert preloaded(*command).stdout == execute(*command, env={"LD_PRELOAD": LIBRARY}).stdout == alone


@pytest.mark.parametrize("name, call", [("opens", "openat2"), ("opens_a_pidfd", "pidfd_open")])
def test_a_descriptor_has_its_stack(name, call):
    (finding,) = run(name).failing
    assert finding["detail"].endswith(f"opened by {call}") and name in functions(finding)


@pytest.mark.parametrize("function", ["pidfd_spawn", "pidfd_spawnp"])
def test_pidfd_spawn(function):
    run("spawns", function).assert_clean()
    report = run("spawns", function, "forgets")
    assert report.brief() == [("leak", "fd", None, 1), ("leak", "process", None, 1)]
    assert all("spawns" in functions(finding) for finding in report.failing)
