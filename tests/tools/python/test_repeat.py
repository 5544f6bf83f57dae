"""--repeat under pytest and unittest."""

import json
import pathlib
import re
import sysconfig
import xml.etree.ElementTree

import pytest

from support.expectations import check_expectations
from support.harness import BUILD, LEAKTRAIL, PYTEST, PYTHON, build, copy, execute, judge, leaktrail, record, write
from support.suites import python_include

HERE = pathlib.Path(__file__).parent
GROWTH = HERE / "pytest_growth.py"
REPEAT = ["--repeat", "5"]
ONE_GROWING = "kept = []\ndef test_grows(): kept.append(bytearray(10))\ndef test_clean(): pass\n"


def repeated(*command, **keywords):
    return record(*command, run_options=REPEAT, **keywords)


def by_test(findings):
    return {finding["test"].split("::")[-1]: finding for finding in findings}


@pytest.mark.slow
def test_what_grows_and_what_does_not():
    report = repeated(*PYTEST, copy(GROWTH).name)
    assert "30 passed, 1 warning" in report.process.stdout, report.process.stdout
    check_expectations(report, GROWTH)
    found = by_test(f for f in report.findings if f["problem"] == "growth" and "runner" not in f.get("note", ""))
    assert {test: (finding["detail"], finding["held_by"]) for test, finding in found.items() if finding["fails"]} == {
        "test_missing_decref": ("list object", []),
        "test_untracked_object": ("str object", []),
        "test_float": ("float object", []),
        "test_cache_without_a_bound": ("Reply object", ["pytest_growth.replies[…]"]),
        "test_keys_alone": ("str object", ["pytest_growth.names[…]"]),
        "test_cycle_with_a_missing_decref": ("Reply object", []),
        "test_through_a_fixture": ("Reply object", ["fixture client", "Client.seen[…]"]),
        "test_inside_an_old_item_of_a_bounded_cache": found_in(found, "test_inside_an_old_item_of_a_bounded_cache"),
        "test_unbounded_lru_cache": found_in(found, "test_unbounded_lru_cache"),
        "test_longer_string": ("str object, which is larger each time", ["pytest_growth.text"]),
        "test_reference_to_a_type": ("a reference to the type Reply", []),
        "test_reference_to_a_global": ("a reference to the dict CONFIG", []),
        "test_same_callback_again": ("a reference to the function handler", ["pytest_growth.kept[…]"]),
        "test_reference_to_an_attribute": ("a reference to the dict TestMethods.SHARED", []),
        "test_buffer_with_spare_room": ("the bytearray BUFFER, which is longer each time", ["pytest_growth.BUFFER"]),
        "test_stream_in_a_fixture": ("the BytesIO log, which is longer each time", ["fixture client", "Client.log"]),
        "test_exception_with_its_frames": ("KeyError object", ["pytest_growth.kept[…]"]),
        "test_dead_references_beside_a_connections_own": (
            found["test_query"]["detail"],
            ["pytest_growth.DATABASE", "Database.mine[…]"],
        ),
    }
    assert 400 < found["test_cache_without_a_bound"]["bytes"] < 700
    rules = [found[test]["excused"]["rule"] for test in ("test_bounded_lru_cache", "test_new_pattern")]
    assert rules == ["bounded-cache", "dependency-cache"]
    assert all(test["runs"] == 1 for test in report.data["tests"])
    assert leaktrail("pack", "dumps", "-o", "all.ltpack").returncode == 0
    assert judge("report", "all.ltpack").findings == report.findings
    assert "a Py_DECREF is missing" in leaktrail("report", "dumps", "--test", "missing_decref").stdout


def found_in(found, test):
    """What an lru_cache keeps, and the steps through it, depend on the version."""
    assert found[test]["held_by"][0] in ("pytest_growth.shared_client", "pytest_growth.unbounded")
    return found[test]["detail"], found[test]["held_by"]


def test_without_repeat_they_are_clean():
    record(*PYTEST, copy(GROWTH).name).assert_clean()


def test_a_clean_test_runs_three_times_and_a_growing_one_to_the_end():
    write("test_first.py", "def test_warms_the_runner_up(): pass\n")
    write("test_it.py", "kept = []\ndef test_clean(): print('@c')\ndef test_grows(): kept.append([]); print('@g')\n")
    output = repeated(*PYTEST, "-s").process.stdout
    assert (output.count("@c"), output.count("@g")) == (3, 7)


@pytest.mark.slow
@pytest.mark.parametrize("rounds", ["1", "2", "3", "4"])
def test_fewer_rounds(rounds):
    write("test_it.py", ONE_GROWING)
    report = record(*PYTEST, run_options=["--repeat", rounds])
    assert report.brief() == [("growth", "py_object", "test_it.py::test_grows", 1)]
    assert report.failing[0]["rounds"] == int(rounds) and report.failing[0]["stack"][0]["line"] == 2


MIXED = """
import pytest, warnings
@pytest.fixture(scope="module", params=[1, 2])
def wide(request):
    print("@set up", request.param)
    yield
    print("@torn down", request.param)
    assert request.param == 1
def test_first(wide): warnings.warn("once")
def test_last(wide): pass
def test_fails(): assert False
def test_skips(): pytest.skip()
@pytest.mark.xfail
def test_xfails(): assert False
def test_doc():
    '>>> test_doc()'
"""


@pytest.mark.slow
@pytest.mark.parametrize("workers", [[], ["-n", "2", "--dist", "loadfile"]], ids=["alone", "xdist"])
def test_the_suites_own_results_stay_as_they_are(workers):
    def results(done):
        cases = xml.etree.ElementTree.parse("junit.xml").iter("testcase")
        summary = re.sub(r" in [\d.]+s", "", done.stdout.splitlines()[-1])
        return summary, re.findall("@.*", done.stdout), [(case.get("name"), [e.tag for e in case]) for case in cases]

    write("test_it.py", MIXED)
    command = [*PYTEST, "-rA", "--doctest-modules", "--junitxml=junit.xml", *workers]
    plain = results(execute(*command))
    report = repeated(*command)
    assert results(report.process) == plain and "1 error" in plain[0]
    (warning,) = report.data["warnings"]
    assert report.failing == [] and "failed after --repeat had run other tests several times" in str(warning)


@pytest.mark.slow
def test_growth_in_a_worker_in_a_parameter_and_in_an_async_test():
    write(
        "test_it.py",
        """
import asyncio, pytest
kept = []
@pytest.mark.parametrize("keeps", [False, True])
@pytest.mark.asyncio
async def test_waits(keeps):
    await asyncio.sleep(0)
    kept.extend([bytearray(10)] * keeps)
""",
    )
    assert repeated(*PYTEST, "-n", "2").brief() == [("growth", "py_object", "test_it.py::test_waits[True]", 1)]


@pytest.mark.slow
def test_the_plugin_shows_growth_as_the_tests_failure():
    write("test_it.py", ONE_GROWING)
    environment = {"PYTHONPATH": BUILD / "share/leaktrail/python", "LEAKTRAIL_COMMAND": LEAKTRAIL}
    done = execute(*PYTEST, "-p", "pytest_leaktrail", "--leaktrail", "--leaktrail-repeat", "5", env=environment)
    assert "FAILED test_it.py::test_grows - leaktrail: growth: 1 py_object" in done.stdout, done.stdout
    assert "held by test_it.kept[…]" in done.stdout and "1 failed, 1 passed" in done.stdout


ONCE = """
import pytest
seen = []
def test_counts():
    seen.append(1)
    assert len(seen) < 3, "it has run before"
@pytest.mark.leaktrail_once(reason="it registers a name")
def test_marked():
    assert "name" not in seen
    seen.append("name")
"""


def test_a_test_that_fails_when_repeated_is_never_clean():
    write("test_it.py", ONCE)
    report = repeated(*PYTEST)
    assert "2 passed" in report.process.stdout and report.process.returncode == 23
    found = by_test(finding for finding in report.findings if finding["problem"] == "not-repeatable")
    assert found["test_counts"]["fails"]
    assert found["test_counts"]["detail"].endswith("round 3 failed: AssertionError: it has run before")
    assert found["test_marked"]["excused"]["rule"] == "runs-once"


@pytest.mark.slow
def test_a_baseline_and_the_marker_accept_growth():
    write("test_it.py", ONE_GROWING)
    repeated(*PYTEST)
    assert leaktrail("baseline", "dumps", "-o", "baseline").returncode == 0
    assert json.loads(pathlib.Path("baseline").read_text().splitlines()[1])["frames"] == ["test_grows", "[bytearray]"]
    assert record(*PYTEST, run_options=[*REPEAT, "--baseline", "baseline"]).process.returncode == 0
    write("test_it.py", ONE_GROWING.replace("append(bytearray(10))", "extend([bytearray(1), bytearray(1)])"))
    repeated(*PYTEST)
    assert [f["status"] for f in judge("diff", "dumps", "--baseline", "baseline").failing] == ["grown"]
    write("test_it.py", "import pytest\npytestmark = pytest.mark.leaktrail_allow('py_object')\n" + ONE_GROWING)
    repeated(*PYTEST).assert_clean(excused=["runner-keeps"])


def test_unittest():
    write(
        "suite.py",
        """
import unittest
kept, classes = [], []
class T(unittest.TestCase):
    @classmethod
    def setUpClass(cls): classes.append(cls)
    def setUp(self): self.own = getattr(self, "own", []) + [bytearray(10)]
    def test_clean(self): self.assertEqual((len(classes), len(self.own)), (1, 1))
    def test_grows(self): kept.append(bytearray(10))
    def test_once(self):
        self.assertNotIn(self.id(), kept)
        kept.append(self.id())
class Async(unittest.IsolatedAsyncioTestCase):
    async def test_clean(self): pass
""",
    )
    report = repeated(PYTHON, "-m", "unittest", "suite")
    assert "Ran 4 tests" in report.process.stderr and "\nOK\n" in report.process.stderr
    assert report.brief() == [
        ("growth", "py_object", "suite.T.test_grows", 1),
        ("not-repeatable", "process", "suite.T.test_once", 1),
    ]


LOOK_ALIKES = """
import threading, ctypes, _pytest_helpers, library
my_cache = []
def test_own_cache(): my_cache.append(bytearray(1))
def test_named_like_the_runner(): _pytest_helpers.result.failures.append(bytearray(1))
def test_library_cache(): library.remember()
def test_handed_to_a_cache(): library._cache.append(bytearray(1))
def test_library_registry(): library.register()
def test_thread():
    my_cache.append(bytearray(1))
    threading.Thread(target=lambda own: threading.Event().wait(), args=[None], daemon=True).start()
"""
LIBRARY = """
_cache, _registry = [], []
def remember(): _cache.append(bytearray(1))
def register(): _registry.append(bytearray(1))
"""


@pytest.mark.slow
def test_a_name_alone_excuses_no_growth():
    write("test_it.py", LOOK_ALIKES)
    write("_pytest_helpers.py", "class TestResult:\n def __init__(self): self.failures = []\nresult = TestResult()\n")
    write("lib/site-packages/library.py", LIBRARY)
    report = repeated(*PYTEST, "test_it.py", env={"PYTHONPATH": "lib/site-packages"})
    objects = [finding for finding in report.findings if finding["detail"] == "bytearray object"]
    assert {test: f.get("excused", {}).get("rule") for test, f in by_test(objects).items()} == {
        "test_own_cache": None,
        "test_named_like_the_runner": None,
        "test_library_cache": "dependency-cache",
        "test_handed_to_a_cache": None,
        "test_library_registry": None,
        "test_thread": None,
    }
    of_thread = [finding for finding in report.findings if finding["test"] == "test_it.py::test_thread"]
    assert "with-thread" in [finding.get("excused", {}).get("rule") for finding in of_thread]
    assert ("growth", "thread", "test_it.py::test_thread", 1) in report.brief()
    assert "test_library_cache" in by_test(judge("report", "dumps", "--project", "library").failing)


@pytest.mark.slow
def test_the_buffer_behind_a_numpy_array():
    write("test_it.py", "import numpy\nkept = []\ndef test_keeps(): kept.append(numpy.zeros(500_000)[1:])\n")
    (finding,) = repeated(*PYTEST).failing
    assert (finding["kind"], finding["detail"], finding["count"]) == ("py_object", "numpy.ndarray object", 1)
    assert 4_000_000 < finding["bytes"] < 4_001_000 and finding["held_by"] == ["test_it.kept[…]"]


@pytest.fixture
def extension():
    suffix = sysconfig.get_config_var("EXT_SUFFIX")
    build(HERE / "forgetful.c", "-shared", "-fPIC", "-O0", python_include(), output=f"forgetful{suffix}")


@pytest.mark.slow
def test_an_extensions_missing_decrefs(extension):
    write(
        "test_it.py",
        """
import forgetful, pytest
def test_result(): forgetful.forget_result()
@pytest.mark.parametrize("value", [["an argument"]])
def test_argument(value): forgetful.forget_argument(value)
def test_correct(): forgetful.use_memory()
""",
    )
    found = by_test(repeated(*PYTEST).failing)
    assert {test: (finding["detail"], finding["held_by"]) for test, finding in found.items()} == {
        "test_result": ("bytes object", []),
        "test_argument[value0]": ("a reference to the list value", []),
    }
    assert [frame["function"] for frame in found["test_result"]["stack"][:2]] == ["forget_result", "test_result"]


@pytest.mark.skipif(bool(sysconfig.get_config_var("Py_GIL_DISABLED")), reason="its allocator never calls malloc")
@pytest.mark.parametrize("allocator", ["default", "debug"])
def test_a_small_block_that_an_extension_loses_has_its_python_frames(extension, allocator):
    tests = "def test_loses(): forgetful.lose_memory()\ndef test_ok(): forgetful.use_memory()\n"
    write("test_it.py", "import forgetful\n" + tests)
    (finding,) = record(*PYTEST, env={"PYTHONMALLOC": allocator}).failing
    assert (finding["test"], finding["count"]) == ("test_it.py::test_loses", 1) and "test_loses" not in finding["site"]
    assert finding["detail"] == "allocated by PyMem_Malloc" and (finding["bytes"] == 24 or allocator == "debug")
    assert [frame["function"] for frame in finding["stack"][:2]] == ["lose_memory", "test_loses"]
    assert judge("diff", "dumps", "--baseline", write("baseline", "")).failing == []


@pytest.mark.slow
def test_a_runner_that_a_test_starts_does_not_repeat():
    write("inner.py", "import unittest\nclass T(unittest.TestCase):\n    def test_prints(self): print('once')\n")
    write(
        "test_it.py",
        """
import os, subprocess, sys
def test_starts_a_runner():
    command = f"{sys.executable} -m unittest inner; true"
    assert subprocess.check_output(command, shell=True, env=dict(os.environ)) == b"once\\n"
""",
    )
    repeated(*PYTEST).assert_clean(excused=["system-program", "launcher", "runner-keeps"])
    assert [path.name for path in pathlib.Path("dumps").iterdir() if path.suffix != ".ltdump"] == []


@pytest.mark.slow
def test_a_full_lru_cache_that_keeps_turning_over():
    write(
        "test_it.py",
        """
import typing
def make():
    class Local(typing.Generic[typing.TypeVar("T")]): pass
    return typing.Optional[Local[int]], typing.Callable[..., typing.List[Local]]
for _ in range(200): make()
def test_types(): make()
""",
    )
    assert repeated(*PYTEST).failing == []


TABLES = """
import atexit, collections, ctypes
kept, table, rounds = [None] * 9, {}, collections.Counter()
blocks = (ctypes.c_void_p * 9)()
allocate = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)(("PyMem_Malloc", ctypes.pythonapi))
atexit.register(lambda: [ctypes.pythonapi.PyMem_Free(ctypes.c_void_p(block)) for block in blocks])
def test_warms_the_runner_up(): pass
def test_a_table_appears_and_is_enlarged_once():
    rounds[0] += 1
    if rounds[0] <= 5:
        kept[rounds[0]] = [None]
    for key in range({6: 3, 7: 8}.get(rounds[0], 0)):
        table[key] = None
def test_a_larger_block_appears_each_time():
    rounds[1] += 1
    blocks[rounds[1]] = allocate(40 * rounds[1])
"""


@pytest.mark.slow
def test_a_block_that_appears_in_the_last_rounds_has_not_grown_each_time():
    write("test_it.py", TABLES)
    assert repeated(*PYTEST).brief() == [("growth", "heap", "test_it.py::test_a_larger_block_appears_each_time", 1)]
