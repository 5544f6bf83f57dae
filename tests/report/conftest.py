"""Programs that tests in several of these folders report on."""

import pathlib

import pytest

from support.harness import build, built, copy, record
from support.mpi import JOB
from support.programs import MIXED

HERE = pathlib.Path(__file__).parent


@pytest.fixture
def mixed():
    return built(MIXED, "-O0")


@pytest.fixture
def job():
    return built(JOB, "-O0")


@pytest.fixture(scope="session")
def suite(tmp_path_factory):
    """Its source lies beside it, so that a report made in that directory quotes it."""
    source = copy(HERE / "suite.c", tmp_path_factory.mktemp("suite") / "suite.c")
    return build(source, "-O0", output=source.with_suffix(""))


@pytest.fixture(scope="session")
def dumps(suite):
    """Of one run of suite.c."""
    record(suite, directory=suite.parent / "dumps")
    return suite.parent / "dumps"
