"""Qualified names for Python functions, read from their source."""

import pathlib
import sys

import pytest

from support.harness import BUILD, ROOT, build, execute
from support.suites import LIBRARY_SOURCES, PYTHON_SITES, code_in

HERE = pathlib.Path(__file__).parent


def test_names_from_the_source_agree_with_pythons_own():
    """3.10 needs them, and later versions can tell whether they are right."""
    if sys.version_info < (3, 11):
        pytest.skip("3.10 has no qualified names to compare with")
    objects = [path for path in (BUILD / "obj/report").rglob("*.o") if path.name != "main.o"]
    execute("ar", "rcs", "report.a", *objects)
    libraries = ["report.a", "-ldw", "-lelf", "-ljansson", "-l:libstdc++.so.6"]
    namer = build(HERE / "namer.c", f"-I{ROOT / 'report'}", *libraries)
    windows = pathlib.Path("windows.py").resolve()
    windows.write_bytes(b"\xef\xbb\xbfclass A:\r\n\tx = \\\r\n1\r\n\tasync  def f(self): pass\r\ndef g(): pass")
    sources = [*LIBRARY_SOURCES, PYTHON_SITES, windows]
    codes = [code for source in sources for code in code_in(source)]
    # Newer versions add code for annotations, and one lambda inside another has no line of its own.
    codes = [code for code in codes if code.co_name != "__annotate__" and code.co_qualname.count("<lambda>") < 2]
    codes = [code for code in codes if "comp>." not in code.co_qualname and "<genexpr>." not in code.co_qualname]
    questions = "".join(f"{code.co_firstlineno} {code.co_name} {code.co_filename}\n" for code in codes)
    answers = execute(namer, input=f"{questions}1 moved {windows}\n").stdout.splitlines()
    assert len(codes) > 500 and answers == [*(code.co_qualname for code in codes), "moved", "1"]
