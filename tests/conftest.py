import signal

import pytest

pytest.register_assert_rewrite("harness")

_counts = []
SLOWEST = ["test_verbs.py", "test_no_harm.py", "test_sanitizers.py"]

# A background job ignores it, and so would every program that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in SLOWEST)


@pytest.fixture(autouse=True)
def in_scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.delenv("PYTEST_CURRENT_TEST", raising=False)


def pytest_terminal_summary(terminalreporter):
    def count(*categories):
        return sum(len(terminalreporter.stats.get(category, [])) for category in categories)

    _counts[:] = count("passed"), count("failed", "error"), count("skipped")


def pytest_unconfigure():
    if _counts:
        print("{} passed, {} failed, {} skipped".format(*_counts))
