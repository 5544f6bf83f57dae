"""tools/demo."""

import pytest

from support.harness import ROOT, execute


@pytest.mark.slow
def test_the_demo_ends_with_the_new_leak_and_its_line():
    done = execute(ROOT / "tools/demo")
    assert done.returncode == 0, done.stdout + done.stderr
    last = done.stdout.split("Someone adds")[1]
    assert "test_rotation.py::test_rotates" in last and "at rotate (test_rotation.py:6)" in last
    assert "test_takes_the_lock" not in last
