"""Leaks that other projects have fixed: the faulty version fails under --repeat, and the fixed one passes.

It runs on request. The faulty versions are Debian 12's:

    apt-get install python3-ujson cython3 python3-pandas
    micromamba create -p PREFIX/3.11 -c conda-forge python=3.11 pytest ujson=5.12.0 cython=3.0.12 pandas
    micromamba create -p PREFIX/3.12 -c conda-forge python=3.12 pytest ujson=6.0.0
    micromamba create -p PREFIX/3.14 -c conda-forge python=3.14 pytest
    LEAKTRAIL_TEST_FIXED=PREFIX make test TESTS=tests/real/test_fixed_leaks.py
"""

import os
import pathlib

import pytest

from support.harness import PYTHON, build, execute, record, write
from support.suites import python_include

PREFIX = pathlib.Path(os.environ.get("LEAKTRAIL_TEST_FIXED", ""))
pytestmark = pytest.mark.skipif("LEAKTRAIL_TEST_FIXED" not in os.environ, reason="on request: set LEAKTRAIL_TEST_FIXED")

# The module, the test's body, the prefix with the fix, and what grows.
LEAKS = {
    "large integer": ("ujson", 'ujson.loads("1" * 40)', "3.11", "allocated by PyObject_Malloc"),
    "key": ("ujson", "ujson.dumps({None: 1, 1.5: 2, True: 3, 10**30: 4})", "3.11", "str object"),
    "dump": ("ujson, io", "pytest.raises(TypeError, ujson.dump, ['text'], io.BytesIO())", "3.12", "str object"),
    "memoryview": ("views", "pytest.raises(TypeError, views.two, bytearray(9), 3)", "3.11", "views.memoryview object"),
    "hash": (
        "pandas, numpy",
        "pandas.util.hash_array(numpy.array([1, 'a'], dtype=object), categorize=False)",
        "3.11",
        "allocated by malloc",
    ),
    "transpose": ("pandas", "pandas.DataFrame().T", "3.11", "a reference to None"),
    "tracemalloc": ("tracemalloc", "tracemalloc.start(); bytes(9); tracemalloc.stop()", "3.14", "allocated by malloc"),
}


def growth_under(python, module):
    if module == "views":
        write("views.pyx", "def two(unsigned char[:] a, unsigned char[:] b): pass\n")
        assert execute(python, "-m", "cython", "-3", "views.pyx").returncode == 0
        build("views.c", "-shared", "-fPIC", "-w", python_include(), output="views.so")
    report = record(python, "-m", "pytest", "-p", "no:cacheprovider", run_options=["--repeat", "5"])
    assert "1 passed" in report.process.stdout and report.data["unjudged"] == []
    return report


@pytest.mark.parametrize("name", LEAKS)
def test_the_faulty_version_fails_and_the_fixed_one_passes(name):
    module, body, fixed, detail = LEAKS[name]
    write("test_it.py", f"import pytest, {module}\ndef test_it(): {body}\n")
    assert [f["detail"] for f in growth_under(PYTHON, module).failing if f["problem"] == "growth"] == [detail]
    assert growth_under(PREFIX / fixed / "bin/python", module).verdict == "clean"
