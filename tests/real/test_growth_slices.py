"""--repeat on slices of the suites of NumPy, pandas and CPython. It runs on request, for about twenty minutes.

The lists of true growth are model-labelled, for Debian 12's versions. Any other growth counts as false.

    apt-get install python3-numpy python3-pandas python3-hypothesis libpython3.11-testsuite
    LEAKTRAIL_TEST_SLICES=1 make test TESTS="-s tests/real/test_growth_slices.py"
"""

import os
import re

import pytest

from support.harness import PYTEST, PYTHON, record

pytestmark = pytest.mark.skipif(not os.getenv("LEAKTRAIL_TEST_SLICES"), reason="on request: set LEAKTRAIL_TEST_SLICES")

NUMPY = """core/tests/test_numeric.py core/tests/test_umath_complex.py core/tests/test_scalarmath.py
core/tests/test_arrayprint.py core/tests/test_nditer.py core/tests/test_ufunc.py lib/tests/test_function_base.py
lib/tests/test_arraysetops.py lib/tests/test_stride_tricks.py lib/tests/test_recfunctions.py
lib/tests/test_index_tricks.py lib/tests/test_twodim_base.py ma/tests/test_extras.py polynomial/tests fft/tests"""
PANDAS = """series/test_api.py series/test_constructors.py series/test_missing.py series/test_unary.py
frame/test_api.py frame/test_iteration.py frame/test_unary.py groupby/test_counting.py groupby/test_nth.py
reshape/test_melt.py reshape/test_cut.py scalar/timedelta tslibs/test_parsing.py tslibs/test_conversion.py
dtypes/test_common.py"""
CPYTHON = """dict list json re collections functools csv struct enum dataclasses string textwrap operator heapq copy
bytes set tuple array argparse configparser contextlib fractions typing abc descr generators coroutines exceptions
pathlib tempfile base64 codecs ordered_dict optparse unittest warnings weakset xml_etree asyncio.test_tasks
asyncio.test_locks asyncio.test_queues asyncio.test_futures asyncio.test_taskgroups asyncio.test_streams
asyncio.test_runners asyncio.test_selector_events asyncio.test_waitfor asyncio.test_timeouts"""


def files(package, names):
    return [f"/usr/lib/python3/dist-packages/{package}/{name}" for name in names.split()]


# The command, and a pattern for the test, description and holder of what truly grows.
SLICES = {
    "cpython": (
        [PYTHON, "-m", "unittest", *(f"test.test_{name}" for name in CPYTHON.split())],
        r"RFile\.seen|copyreg\.dispatch_table|_active_patches",
    ),
    "pandas": (
        [*PYTEST, "--skip-network", "--skip-db", "--skip-slow", *files("pandas/tests", PANDAS)],
        r"a reference to None|test_cut_with_nonexact_categorical_indices allocated by malloc",
    ),
    "numpy": ([*PYTEST, "-m", "not slow", *files("numpy", NUMPY)], r"_pointer_type_cache"),
}


@pytest.mark.parametrize("name", SLICES)
def test_false_growth_is_under_one_in_a_thousand_tests(name):
    command, true = SLICES[name]
    report = record(*command, run_options=["--repeat", "5"], timeout=1200, memory_cap=12 << 30)
    found = [f"{f['test']} {f['detail']} {f.get('held_by')}" for f in report.failing if f["problem"] == "growth"]
    false = [text for text in found if not re.search(true, text)]
    print(f"{name}: {len(report.tests)} tests, {len(found) - len(false)} true, {len(false)} false", *false, sep="\n")
    assert report.data["unjudged"] == [] and len(found) > len(false)
    assert len(false) * 1000 < len(report.tests)
