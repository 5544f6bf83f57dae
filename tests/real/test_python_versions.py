"""The same build of leaktrail on other versions of Python. It runs on request:

    for v in 3.10 3.11 3.12 3.13 3.14 3.15; do
        micromamba create -p PREFIX/$v -c conda-forge python=$v pytest pytest-xdist pytest-asyncio pip setuptools numpy
    done
    LEAKTRAIL_TEST_PYTHONS="$(echo PREFIX/*/bin/python)" make test TESTS=tests/real/test_python_versions.py

Add python-freethreading to a prefix for that build. A debug build, such as Debian's python3-dbg, can be listed too.
"""

import os
import pathlib
import tempfile

import pytest

from support.harness import BUILD, PYTHON, TESTS, copy, execute, judge, leaktrail, record
from support.suites import PYTHON_SITES

PYTHONS = os.environ.get("LEAKTRAIL_TEST_PYTHONS", "").split()
ABOUT_PYTHON = [
    "interpose/scan/test_python_memory.py",
    "interpose/stack/test_python_frames.py",
    "report/symbols/test_python_names.py",
    "tools/python/test_adapter.py",
    "tools/python/test_leftovers.py",
    "tools/python/test_plugin.py",
    "tools/python/test_repeat.py",
]
pytestmark = [
    pytest.mark.skipif(not PYTHONS, reason="on request: set LEAKTRAIL_TEST_PYTHONS to a list of interpreters"),
    pytest.mark.parametrize("python", PYTHONS or ["none"]),
]


@pytest.mark.parametrize("tests", ABOUT_PYTHON)
def test_everything_about_python(python, tests):
    path = f"{pathlib.Path(python).parent}:{os.environ['PATH']}"
    environment = {"PATH": path, "LEAKTRAIL_BUILD": BUILD, "CI": "true"}  # so that a missing package is no skip
    # Below our own scratch directory, the fork server's socket would have too long a path.
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        options = ["-c", TESTS / "pytest.ini", f"--basetemp={scratch}"]
        done = execute(python, "-m", "pytest", *options, TESTS / tests, env=environment, timeout=1800)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("runner", [["pytest", "python_sites.py"], ["unittest", "python_sites"]], ids=lambda r: r[0])
def test_a_baseline_from_another_version_holds(python, runner):
    copy(PYTHON_SITES)
    accepted = record(PYTHON, "-m", *runner).failing
    assert len(accepted) == 16 and leaktrail("baseline", "dumps", "-o", "baseline").returncode == 0
    assert record(python, "-m", *runner, run_options=["--baseline", "baseline"]).process.returncode == 0
    findings = judge("diff", "dumps", "--baseline", "baseline").findings
    assert sorted(f["site"] for f in findings if f["status"] == "known") == sorted(f["site"] for f in accepted)
