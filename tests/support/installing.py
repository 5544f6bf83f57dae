"""Trying an installed leaktrail."""

import pathlib

from support.harness import PYTEST, execute

OLD = "import os\ndef test_old(): os.dup(0)\ndef test_clean(): os.close(os.dup(0))\n"
NEW = "def test_new(): os.dup(1)\n"


def succeed(*command, **options):
    done = execute(*command, **{"timeout": 900, **options})
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_main_job_runs(command):
    pathlib.Path("test_suite.py").write_text(OLD)
    first = execute(command, "run", "-o", "dumps", "--", *PYTEST, "test_suite.py")
    assert first.returncode == 23 and "at test_old (test_suite.py:2)" in first.stderr, first.stderr
    succeed(command, "baseline", "dumps", "-o", "baseline.jsonl")
    gate = [command, "run", "--baseline", "baseline.jsonl", "--", *PYTEST, "test_suite.py"]
    succeed(*gate)
    pathlib.Path("test_suite.py").write_text(OLD + NEW)
    last = execute(*gate)
    assert last.returncode == 23 and "test_suite.py::test_new" in last.stderr and "test_old" not in last.stderr
