"""Runs the unit tests in this folder, which `make test` and `make check` build."""

import pytest

from support.harness import BUILD, TESTS, execute


@pytest.mark.parametrize("name", sorted(source.stem for source in (TESTS / "unit").glob("*.c")))
def test_unit(name):
    done = execute(BUILD / "unit" / name)
    assert (done.returncode, done.stderr) == (0, "")
