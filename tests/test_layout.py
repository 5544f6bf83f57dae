"""The rules for the test suite's own files."""

import ast

import pytest

from support.harness import TESTS

PYTHON_FILES = sorted(TESTS.rglob("*.py"))


def imported_tests(text):
    """The test files and conftest files that this Python source imports."""
    names = []
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            names += [alias.name for alias in node.names] + [getattr(node, "module", None) or ""]
    return [name for name in names if any(part.startswith(("test_", "conftest")) for part in name.split("."))]


def test_no_file_imports_a_test_file():
    """What two test files share belongs in tests/support, or in a conftest.py as a fixture."""
    assert [(path, names) for path in PYTHON_FILES if (names := imported_tests(path.read_text()))] == []


@pytest.mark.parametrize("text", ["import test_a", "from report.test_a import b", "from . import test_a"])
def test_such_an_import_would_be_noticed(text):
    assert imported_tests(text)
