"""Qualified names for Python functions, read from their source."""

import pathlib
import sys

import pytest

from support.harness import BUILD, ROOT, build_text, execute
from support.suites import LIBRARY_SOURCES, PYTHON_SITES, code_in

NAMER = r"""
#include "symbols/python_names.h"
int main(void) {
    static struct { struct lt_record head; char text[4088]; } strings[3];
    struct dump dump = {.header = (void *)strings};
    struct lt_python_frame_record frame = {.file = 512, .function = 1024};
    struct list warnings = {0};
    while (scanf("%u %s %[^\n]", &frame.first_line, strings[2].text, strings[1].text) == 3)
        puts(python_name(&dump, &frame, &warnings));
    printf("%zu\n", warnings.count);
}
"""


def test_names_from_the_source_agree_with_pythons_own():
    """3.10 needs them, and later versions can tell whether they are right."""
    if sys.version_info < (3, 11):
        pytest.skip("3.10 has no qualified names to compare with")
    objects = [path for path in (BUILD / "obj/report").rglob("*.o") if path.name != "main.o"]
    execute("ar", "rcs", "report.a", *objects)
    namer = build_text(NAMER, f"-I{ROOT / 'report'}", "report.a", "-ldw", "-lelf", "-ljansson", "-l:libstdc++.so.6")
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
