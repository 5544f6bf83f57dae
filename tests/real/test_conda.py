"""The same build of leaktrail, over the newest libraries from conda-forge. It runs on request:

    micromamba create -p PREFIX -c conda-forge ucx libfabric rdma-core
    LEAKTRAIL_TEST_CONDA=PREFIX make test TESTS=tests/real/test_conda.py

The programs are compiled against the system's headers, so they also ask for old symbol versions.
"""

import os
import pathlib

import pytest

from support.expectations import check_expectations
from support.harness import TESTS, build, built, record
from support.headers import HEADERS, unaccounted
from support.machine import Machine

FABRIC = TESTS / "interpose/fabric"
PREFIX = pathlib.Path(os.environ.get("LEAKTRAIL_TEST_CONDA", ""))
ENVIRONMENT = {"LD_LIBRARY_PATH": str(PREFIX / "lib"), "UCX_TLS": "tcp", "UCX_NET_DEVICES": "lo"}
pytestmark = pytest.mark.skipif(
    "LEAKTRAIL_TEST_CONDA" not in os.environ, reason="on request: set LEAKTRAIL_TEST_CONDA to a conda prefix"
)


def assert_used_the_prefix(dumps, library):
    assert any(f"{PREFIX}/lib/{library}".encode() in path.read_bytes() for path in pathlib.Path(dumps).iterdir())


@pytest.mark.parametrize("family", ["verbs", "rdmacm", "ucx"])  # conda-forge's libfabric comes without headers
def test_the_newest_headers_have_no_unknown_lifetime_function(family):
    assert unaccounted(HEADERS[family], f"-I{PREFIX / 'include'}") == []


@pytest.mark.parametrize(
    "source, library, arguments",
    [("ucx/ucx_objects.c", "ucp", []), ("libfabric/libfabric_objects.c", "fabric", ["tcp"])],
)
def test_objects(source, library, arguments):
    report = record(build(FABRIC / source, f"-l{library}"), *arguments, env=ENVIRONMENT)
    assert report.process.returncode == 23, report.process.stderr
    check_expectations(report, FABRIC / source)
    assert_used_the_prefix("dumps", f"lib{library}")


@pytest.mark.parametrize("provider", ["tcp", "tcp;ofi_rxm", "shm"])
def test_libfabric_traffic(provider):
    traffic = built(FABRIC / "libfabric/libfabric_traffic.c", "-lfabric")
    record(traffic, provider, "guarded", env=ENVIRONMENT).assert_clean()


def test_verbs_and_connections(tmp_path):
    machine = Machine(tmp_path)
    sources = {"objects": "verbs/verbs_objects.c", "connections": "verbs/connections.c"}
    for name, source in sources.items():
        program = machine.build(FABRIC / source, "-lrdmacm", "-libverbs")
        machine.add(name, "env", f"LD_LIBRARY_PATH={PREFIX / 'lib'}", program)
    machine.boot(PREFIX)
    for name, source in sources.items():
        assert machine.status(name) == 23, machine.output(name)
        check_expectations(machine.report(name), FABRIC / source)
        assert_used_the_prefix(name, "libibverbs")
