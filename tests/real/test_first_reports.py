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


# For each suite, the fewest tests that it must show. Then patterns for the problem, kind, test and cause of the
# findings that are true, and of those that are deliberate. docs/reference/first-reports.md says what each is.
LABELS = {
    tornado: (
        1100,
        [r"^late-release fd \S+(test_asyncio_adapter|test_multi_moment) ", r"^leak py_executor \S+RunOnExecutorTest"],
        [r"^double-release fd \S+test_inline_read_error "],
    ),
    pyzmq: (
        300,
        [
            r"^late-release fd \S+::(test_null|test_instance) ",
            r"^leak fd \S+::(test_blacklist|test_simple) ",
            r"^leak (fd|heap) \S+::test_fail_init ",
            r"^leak process \S+::test_fork_instance ",
            r"^leak (fd|thread) \S+::test_retry_term ",
        ],
        [r"^leak (fd|thread) test_device.py::", r"::test_above_30 "],
    ),
    libarchive: (
        1,
        [r"/archive_read(_open_filename)?\.c:", r"/archive_write\.c:", r"/test_write_filter_lz4\.c:"],
        [],
    ),
    leveldb: (150, [], [r"^leak thread .*/env_posix\.cc:"]),
    c_ares: (350, [], []),
}


@pytest.mark.parametrize("suite", LABELS, ids=lambda suite: suite.__name__)
def test_no_finding_that_fails_is_false(suite):
    command, options = suite()
    execute(*ON_LOOPBACK, LEAKTRAIL, "run", "-o", "dumps", *options, "--timeout=600", "--", *command, timeout=700)
    report = judge("report", "dumps", *options)
    fewest, *patterns = LABELS[suite]
    true, deliberate, false = [], [], []
    for finding in report.failing:
        text = " ".join(str(finding[key]) for key in ("problem", "kind", "test", "cause"))
        is_true, is_deliberate = (any(re.search(pattern, text) for pattern in some) for some in patterns)
        (deliberate if is_deliberate else true if is_true else false).append(text)
    tests = max(1, sum(bool(name) and not test["fixture"] for name, test in report.tests.items()))
    figures = tests, len({finding["cause"] for finding in report.failing}), len(true), len(deliberate), len(false)
    print("\n|", suite.__name__, "|", " | ".join(f"{figure:,}" for figure in figures), "|")
    assert report.data["unjudged"] == [] and false == [] and tests >= fewest
    for some, found in zip(patterns, (true, deliberate)):
        assert [pattern for pattern in some if not re.search(pattern, "\n".join(found), re.MULTILINE)] == []
