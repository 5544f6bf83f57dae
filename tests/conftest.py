"""Fixtures that every folder uses, the reruns on aarch64, and the closing count."""

import compileall
import signal

import pytest

pytest.register_assert_rewrite("support")

from support import harness  # noqa: E402
from support.aarch64 import emulated  # noqa: E402
from support.postmortems import DEATHS  # noqa: E402

_counts = []
# These start first, so that no worker is left alone with one at the end.
SLOWEST = ["test_verbs.py", "test_cpython.py", "test_sanitizers.py"]
# A test that takes one of these is marked `slow`.
SLOW_FIXTURES = {"aarch64", "browser", "machine", "released", "sanitized"}

# A background job ignores it, and so would every program that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure(config):
    """The tests write no bytecode, and would otherwise compile the adapter some hundreds of times."""
    if not hasattr(config, "workerinput"):
        compileall.compile_dir(harness.BUILD / "share/leaktrail/python/_leaktrail", quiet=2)


def pytest_generate_tests(metafunc):
    if marker := metafunc.definition.get_closest_marker("also_on"):
        others = [pytest.param(name, marks=pytest.mark.slow) for name in marker.args]
        metafunc.parametrize("target", ["native", *others], indirect=True)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)
    items.sort(key=lambda item: item.path.name not in SLOWEST)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """harness.execute() looks for a broken invariant in what it reads. This covers programs with our own stderr."""
    report = (yield).get_result()
    if report.when == "call" and report.passed and harness.BROKEN_INVARIANT in report.capstderr:
        report.outcome, report.longrepr = "failed", report.capstderr


@pytest.fixture(scope="session", autouse=True)
def directory_for_programs(tmp_path_factory):
    harness.PROGRAM_DIRECTORY = tmp_path_factory.mktemp("programs")


@pytest.fixture(autouse=True)
def in_scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    # libc's debug package, where there is one, would take each report a tenth of a second.
    monkeypatch.setenv("LEAKTRAIL_DEBUG_PATH", "/nonexistent")
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)
    monkeypatch.delenv("PYTEST_CURRENT_TEST", raising=False)


@pytest.fixture(autouse=True)
def target(request, monkeypatch):
    """What programs are built for and run on: this machine, unless the marker `also_on` gives another name."""
    if getattr(request, "param", "native") != "native":
        monkeypatch.setattr(harness, "TARGET", emulated(request.param))
    return harness.TARGET


@pytest.fixture
def aarch64(monkeypatch):
    """For a test that runs only under qemu-user."""
    monkeypatch.setattr(harness, "TARGET", emulated("aarch64"))
    return harness.TARGET


@pytest.fixture
def deaths(target):
    return harness.built(DEATHS, *target.signing)


def pytest_terminal_summary(terminalreporter):
    def count(*categories):
        return sum(len(terminalreporter.stats.get(category, [])) for category in categories)

    _counts[:] = count("passed"), count("failed", "error"), count("skipped")


def pytest_unconfigure():
    if _counts:
        print("{} passed, {} failed, {} skipped".format(*_counts))
