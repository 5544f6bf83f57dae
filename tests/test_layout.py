"""The rules for the test suite's own files."""

import ast
import re

import pytest

from support.harness import TESTS

PYTHON_FILES = sorted(TESTS.rglob("*.py"))

C_SOURCE = re.compile(r"#\s*include\b|^\s*#define \w+ [^(]|\b(void|int|long|size_t)[ *]+\w+\([^)]*\)\s*[{;]")
# headers.py writes an include line for each header that it is asked about, and so does test_check_layers.py for each
# wrong one. This file has examples.
MAY_HAVE_C = [TESTS / "support/headers.py", TESTS / "tools/test_check_layers.py", TESTS / "test_layout.py"]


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


def embedded_c(text):
    strings = [node.value for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Constant)]
    return [string for string in strings if isinstance(string, str) and C_SOURCE.search(string)]


def test_no_c_source_is_embedded_in_python():
    """As a file, a program is formatted and linted, and its lines can be found."""
    files = [path for path in PYTHON_FILES if path not in MAY_HAVE_C]
    assert [(path, found) for path in files if (found := embedded_c(path.read_text()))] == []


@pytest.mark.parametrize("text", ["'int main(void) {}'", "f'void *{0}(void); void f(void) {{}}'", "'#include <a.h>'"])
def test_such_source_would_be_noticed(text):
    assert embedded_c(text)
