"""The command under AddressSanitizer and UBSan: its own tests, and a few seconds of each fuzzer."""

import pytest

from support.harness import BUILD, PYTEST, ROOT, RUNS_LONG, SANITIZED, TESTS, execute, need_program

OF_THE_COMMAND = """
    report/baseline/test_diff.py report/baseline/test_file.py report/baseline/test_sites.py
    report/commands/test_options.py report/lineage/test_launchers.py report/load report/pack/test_pack.py
    report/postmortem/test_postmortem.py report/render/test_names.py report/render/test_text.py report/rules
    report/system tools/test_demo.py
    interpose/fabric/verbs/test_stand_in.py interpose/kinds/fd/test_wrong_closes.py
    interpose/kinds/heap/test_wrong_frees.py interpose/life/test_crashes.py
""".split()
SETTINGS = {"ASAN_OPTIONS": "detect_leaks=0:abort_on_error=1", "UBSAN_OPTIONS": "abort_on_error=1:print_stacktrace=1"}


@pytest.fixture(scope="module")
def sanitized():
    assert not SANITIZED
    need_program("clang")
    done = execute("make", "-s", "-j2", "-C", ROOT, f"BUILD={BUILD}", "sanitized", timeout=400)
    assert done.returncode == 0, done.stderr
    return BUILD / "sanitized"


def test_the_commands_tests_pass(sanitized):
    files = [TESTS / name for name in OF_THE_COMMAND]
    done = execute(
        *PYTEST,
        "-c",
        TESTS / "pytest.ini",
        *files,
        "-k",
        "not aarch64" if RUNS_LONG else "not slow",
        env={**SETTINGS, "LEAKTRAIL_BUILD": sanitized},
        memory_cap=None,
        timeout=900,
    )
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("target", [path.stem for path in sorted((TESTS / "fuzz").glob("*.c"))])
def test_a_fuzzer_finds_nothing(sanitized, target):
    done = execute(ROOT / "tools/fuzz", sanitized, "3", target, env=SETTINGS, memory_cap=None)
    assert done.returncode == 0 and int(done.stdout.split()[3]) > 20, done.stderr
