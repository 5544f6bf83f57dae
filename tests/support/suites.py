"""Python code that tests in several folders run or read."""

import pathlib
import sysconfig
import types

from support.harness import TESTS, need

ONE_LEAK = """
import os, unittest
class T(unittest.TestCase):
    def test_clean(self): pass
    def test_leak(self): os.dup(0)
"""
PYTEST_RULES = TESTS / "tools/python/pytest_rules.py"
PYTHON_SITES = TESTS / "interpose/stack/python_sites.py"
LIBRARY_SOURCES = [
    pathlib.Path(sysconfig.get_path("stdlib"), name)
    for name in ("argparse.py", "asyncio/base_events.py", "dataclasses.py", "tarfile.py", "tokenize.py", "pydoc.py")
]


def code_objects(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from code_objects(constant)


def code_in(path):
    return code_objects(compile(path.read_bytes(), str(path), "exec"))


def python_include():
    include = pathlib.Path(sysconfig.get_path("include"))
    need((include / "Python.h").exists(), "Python's headers are missing")
    return f"-I{include}"
