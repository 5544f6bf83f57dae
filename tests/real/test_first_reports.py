"""First reports on five real suites, with each failing finding sorted. It runs on request, for about ten minutes.

The labels are model-labelled, for Debian 12's versions. A finding that no pattern names counts as false. The suites run
as root in a network namespace that has only loopback. In an empty DIRECTORY, with deb-src lines in apt's sources:

    apt-get install python3-tornado python3-zmq libbenchmark-dev
    apt-get source libarchive leveldb c-ares
    LEAKTRAIL_TEST_FIRST=DIRECTORY make test TESTS="-s tests/real/test_first_reports.py"
"""

import os
import pathlib
import re

import pytest

from support.harness import LEAKTRAIL, PYTEST, PYTHON, execute, judge

SOURCES = pathlib.Path(os.environ.get("LEAKTRAIL_TEST_FIRST", ""))
pytestmark = pytest.mark.skipif("LEAKTRAIL_TEST_FIRST" not in os.environ, reason="on request: set LEAKTRAIL_TEST_FIRST")

ON_LOOPBACK = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]


def compiled(package, targets, *options):
    """Returns the build's directory, and the options that name its source."""
    (source,) = (path for path in SOURCES.glob(f"{package}-*") if path.is_dir())
    flags = [f"-DCMAKE_{language}_FLAGS=-O1" for language in ("C", "CXX")]
    for command in (
        ["cmake", "-G", "Ninja", "-S", source, "-B", source / "out", "-DCMAKE_BUILD_TYPE=Debug", *flags, *options],
        ["ninja", "-j2", "-C", source / "out", *targets],
    ):
        done = execute(*command, timeout=900)
        assert done.returncode == 0, done.stdout + done.stderr
    return source / "out", ["--source-root", source]


def tornado():
    command = ["env", "NO_NETWORK=1", PYTHON, "-m", "tornado.test.runtests"]
    return command, ["--project", "tornado"]


def pyzmq():
    tests = "/usr/lib/python3/dist-packages/zmq/tests"
    left_out = [f"--ignore={tests}/test_mypy.py", "-k", "not cython and not test_large_send"]
    return [*PYTEST, tests, *left_out], ["--project", "zmq"]


def libarchive():
    out, options = compiled("libarchive", ["libarchive_test"], "-DENABLE_WERROR=OFF")
    return [out / "bin/libarchive_test", "-r", out.parent / "libarchive/test"], options


def leveldb():
    names = "db autocompact corruption env env_posix fault_injection log recovery table cache version_set"
    out, options = compiled("leveldb", [f"{name}_test" for name in names.split()], "-DLEVELDB_BUILD_BENCHMARKS=OFF")
    return ["sh", "-c", f"for name in {names}; do {out}/${{name}}_test --gtest_brief=1; done"], options


def c_ares():
    out, options = compiled("c-ares", ["arestest"], "-DCARES_BUILD_TESTS=ON", "-DCARES_STATIC=ON", "-DCARES_SHARED=OFF")
    return [out / "bin/arestest", "--gtest_filter=-*Live*"], options


# For each suite, patterns for the problem, kind, test and cause of the findings that are true, and that are deliberate.
LABELS = {
    tornado: ("NONE", "NONE"),
    pyzmq: ("NONE", "NONE"),
    libarchive: ("NONE", "NONE"),
    leveldb: ("NONE", "NONE"),
    c_ares: ("NONE", "NONE"),
}


@pytest.mark.parametrize("suite", LABELS, ids=lambda suite: suite.__name__)
def test_no_finding_that_fails_is_false(suite):
    command, options = suite()
    execute(*ON_LOOPBACK, LEAKTRAIL, "run", "-o", "dumps", *options, "--timeout=600", "--", *command, timeout=700)
    report = judge("report", "dumps", *options)
    true, deliberate, false = [], [], []
    for finding in report.failing:
        text = " ".join(str(finding[key]) for key in ("problem", "kind", "test", "cause"))
        is_true, is_deliberate = (re.search(pattern, text) for pattern in LABELS[suite])
        (deliberate if is_deliberate else true if is_true else false).append(text)
    tests = max(1, sum(bool(name) and not test["fixture"] for name, test in report.tests.items()))
    figures = tests, len({finding["cause"] for finding in report.failing}), len(true), len(deliberate), len(false)
    print("\n|", suite.__name__, "|", " | ".join(f"{figure:,}" for figure in figures), "|")
    assert report.data["unjudged"] == [] and false == []
