"""A baseline of heap leaks holds whatever the blocks' sizes are, and whichever of them stale pointers hide."""

import json
import pathlib
import random
import sysconfig

import pytest

from harness import PYTHON, build_text, judge, leaktrail, need, record

BASELINE = pathlib.Path("baseline.jsonl")
SMALL, LARGE = 1000, 2 << 20
TEST = "__main__.T.test_a"


def accept(*command, options=()):
    record(*command)
    done = leaktrail("baseline", "dumps", "-o", BASELINE, *options)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in BASELINE.read_text().splitlines()]


def statuses(*command, options=()):
    record(*command)
    report = judge("diff", "dumps", "--baseline", BASELINE, *options)
    found = [f for f in report.findings if f["problem"] != "retained"]
    assert report.status == any(f["status"] in ("new", "grown") for f in found)
    return " ".join(sorted(f"{f['test']}={f['status']}" for f in found))


EXTENSION = """
#include <Python.h>
NOINLINE void lose(size_t size) { use(malloc(size)); use(NULL); }
NOINLINE void free_inside(size_t size) { free((char *)use(calloc(1, size)) + 64); use(NULL); }
static PyObject *by_libc(PyObject *self, PyObject *size) { lose(PyLong_AsSize_t(size)); Py_RETURN_NONE; }
static PyObject *by_python(PyObject *self, PyObject *size) { use(PyMem_Malloc(PyLong_AsSize_t(size))); Py_RETURN_NONE; }
static PyObject *through(PyObject *self, PyObject *args)
{ return use(PyObject_CallOneArg(PyTuple_GetItem(args, 0), PyTuple_GetItem(args, 1))); }
static PyMethodDef methods[] = {
    {"by_libc", by_libc, METH_O}, {"by_python", by_python, METH_O}, {"through", through, METH_VARARGS}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "leaky", NULL, -1, methods};
PyMODINIT_FUNC PyInit_leaky(void) { return PyModule_Create(&module); }
"""
SUITE = """
import ctypes, sys, unittest, leaky
libc, library = ctypes.CDLL(None), ctypes.CDLL(leaky.__file__)
def allocate(size):
    {}
class T(unittest.TestCase):
    def test_a(self):
        for size in sys.argv[1:]:
            allocate(int(size))
unittest.main(argv=["suite"])
"""


def suite(statement):
    include = pathlib.Path(sysconfig.get_path("include"))
    need((include / "Python.h").exists(), "Python's headers are missing")
    build_text(EXTENSION, "-shared", "-fPIC", f"-I{include}", name="leaky.c", output="leaky.so")
    pathlib.Path("suite.py").write_text(SUITE.format(statement))
    return lambda *sizes: [PYTHON, "suite.py", *map(str, sizes)]


@pytest.mark.parametrize(
    "statement, site",
    [
        ("leaky.by_libc(size)", "lose < by_libc"),
        ("leaky.by_python(size)", "python < by_python"),
        ("leaky.through(leaky.by_libc, size)", "lose < by_libc"),
        ("library.lose(size)", "lose"),
        ("libc.malloc(size)", "python"),
        ("libc.realloc(None, size)", "python"),
    ],
)
def test_a_leak_from_python_is_known_at_any_size(statement, site):
    """There are enough blocks that stale pointers cannot hide all of one size."""
    command = suite(statement)
    small, large = sorted(accept(*command(*[SMALL, LARGE] * 10)), key=lambda line: "native" in line)
    assert " < ".join(small["frames"]) == site
    assert large["native"] == small["frames"] and "allocate" in large["frames"]
    for size in SMALL, LARGE:
        assert statuses(*command(*[size] * 20)) == f"{TEST}=known"
    for before, now in (SMALL, LARGE), (LARGE, SMALL):
        accept(*command(*[before] * 20))
        assert statuses(*command(*[now] * 20)) == f"{TEST}=known"
        assert statuses(*command(*[before, now] * 10)) == f"{TEST}=known {TEST}=known"
    assert statuses(*command(*[LARGE] * 15, *[SMALL] * 15)) == f"{TEST}=known {TEST}=new"


def test_runs_with_either_size_do_not_add_up():
    command = suite("library.lose(size)")
    record(*command(*[LARGE] * 20), directory="large")
    record(*command(*[SMALL] * 20), directory="small")
    assert leaktrail("baseline", "large", "small", "-o", BASELINE).returncode == 0
    assert statuses(*command(*[SMALL, LARGE] * 10)) == f"{TEST}=known {TEST}=known"
    assert statuses(*command(*[LARGE] * 25)) == f"{TEST}=grown"


def test_a_large_leak_from_another_python_function_is_new():
    for call in "library.lose(size)", "libc.malloc(size)":
        accept(*suite(f"(lambda: {call})()")(*[LARGE] * 3))
        assert statuses(*suite(f"sum(1 for _ in [0] if {call})")(*[LARGE] * 3)) == f"{TEST}=fixed {TEST}=new"


def test_a_bad_free_is_known_at_any_size_in_a_pack_too():
    command, options = suite("library.free_inside(size)"), ["--fail-on", "invalid-release"]
    record(*command(LARGE))
    assert leaktrail("pack", "dumps", "-o", "run.ltpack").returncode == 0
    line = {"test": TEST, "problem": "invalid-release", "kind": "heap", "frames": ["free_inside"], "count": 1}
    BASELINE.write_text(json.dumps(line))
    for path in "dumps", "run.ltpack":
        found = judge("diff", path, "--baseline", BASELINE, *options).findings
        assert [(f["site"], f["status"]) for f in found if f["kind"] == "heap"] == [
            ("free_inside < allocate < T.test_a", "known")
        ]


def test_any_covers_both_sizes_and_survives_rewriting():
    command = suite("library.lose(size)")
    (line,) = accept(*command(*[LARGE] * 3))
    line.pop("live", None)
    BASELINE.write_text(json.dumps({**line, "count": "any"}))
    assert statuses(*command(*[SMALL] * 20)) == f"{TEST}=known"
    assert accept(*command(*[SMALL] * 20)) == [{**line, "count": "any"}]


# Each argument is TEST:LETTERS. An `l` loses a block, and an `h` is the same leak with a stale pointer to it. A `c`
# keeps one in a cache, and a `d` drops one from there. An `f` is a `d` that points to an `l`. All come from one call of
# malloc.
SCRIPTED = """
static void *volatile pointers[999];
static int used;
NOINLINE void *wrapper(void) { return use(calloc(1, 16)); }
NOINLINE void leaky(int hide) { pointers[used] = wrapper(); if (hide) used++; pointers[used] = NULL; }
NOINLINE void cache(int keep) { pointers[used] = wrapper(); if (keep) used++; pointers[used] = NULL; }
NOINLINE void join(void) { used -= 2; *(void **)pointers[used] = pointers[used + 1];
    pointers[used] = pointers[used + 1] = NULL; }
int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        leaktrail_test_begin(strsep(&argv[i], ":"));
        for (char *c = argv[i]; *c; c++) {
            if (strchr("cdf", *c)) cache(*c != 'd');
            if (strchr("lhf", *c)) leaky(*c != 'l');
            if (*c == 'f') join();
        }
        leaktrail_test_end();
    }
}
"""
KNOWN = "a=known b=known c=known"


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    return build_text(SCRIPTED, "-O0", name=tmp_path_factory.mktemp("scripted") / "scripted.c")


@pytest.mark.parametrize(
    "accepted, now, expected",
    [
        ("t:llhh", "t:llll", "t=known"),
        ("t:llhh", "t:lllhh", "t=grown"),
        ("t:llhh", "u:llll", "u=new"),
        ("t:lcc", "t:ll", "t=grown"),
        # Where all of a test's blocks are hidden, the other tests tell.
        ("a:l b:l c:l t:h", "a:l b:l c:l t:l", f"{KNOWN} t=known"),
        ("a:l b:l c:l t:h", "a:l b:l c:l t:ll", f"{KNOWN} t=new"),
        ("a:l b:l c:l t:h", "a:l b:l c:l t:lh", f"{KNOWN} t=new"),
        ("a:l b:l c:l t:h", "a:l b:l c:l t:", KNOWN),
        ("a:l b:l c:l t:l", "a:l b:l c:l t:h", KNOWN),
        ("a:l b:l c:l t:l", "a:l b:l c:l t:", f"{KNOWN} t=fixed"),
        ("a:lc b:lc c:lc t:hc", "a:lc b:lc c:lc t:lc", f"{KNOWN} t=known"),
        # A block that was folded under another is lost for sure, so one other test is enough.
        ("a:l t:f", "a:l t:dl", "a=known t=known t=known"),
        ("a:d t:f", "a:d t:dl", "a=known t=known t=new"),
        # What is kept on purpose, and later lost, is a new leak.
        ("t:h", "t:l", "t=new"),
        ("a:l b:l t:h", "a:l b:l t:l", "a=known b=known t=new"),
        ("a:l b:l c:l t:h u:h", "a:l b:l c:l t:l u:h", f"{KNOWN} t=new"),
        ("a:l b:l c:l t:c", "a:l b:l c:l t:d", f"{KNOWN} t=new"),
        ("a:l a:l a:l t:h", "a:l t:l", "a=known t=new"),
        ("a:lc b:lc c:lc t:c", "a:lc b:lc c:lc t:d", f"{KNOWN} t=new"),
    ],
)
def test_status(scripted, accepted, now, expected):
    accept(scripted, *accepted.split())
    assert statuses(scripted, *now.split()) == expected


OWN_FUNCTIONS = """
static void *volatile kept[2];
NOINLINE void *wrapper(void) { return use(calloc(1, 16)); }
NOINLINE void leaky(int hide) { kept[0] = wrapper(); if (!hide) kept[0] = NULL; }
NOINLINE void cache(int keep) { kept[1] = wrapper(); if (!keep) kept[1] = NULL; }
#define CASE(name, call) NOINLINE void name(int first) { TEST(#name, call); }
CASE(a, leaky(0)) CASE(b, leaky(0)) CASE(c, leaky(0)) CASE(hidden, leaky(first)) CASE(cached, cache(first))
int main(int argc, char **argv) { a(0); b(0); c(0); hidden(argc == 1); cached(argc == 1); }
"""


def test_sites_that_differ_only_in_their_tests_functions_tell_of_one_another():
    program = build_text(OWN_FUNCTIONS, "-O0")
    accept(program)
    assert statuses(program, "again") == f"{KNOWN} cached=new hidden=known"


def test_the_line_for_hidden_blocks_is_explained_and_accepts_no_finding_of_its_own(scripted):
    lines = accept(scripted, "a:l", "b:l", "c:l", "t:hh")
    assert [(line["test"], line["count"], line.get("live")) for line in lines][2:] == [("c", 1, None), ("t", 0, 2)]
    said = leaktrail("baseline", "dumps", "-o", BASELINE).stderr
    assert "wrote 3 accepted findings" in said and 'also wrote 1 line with "count": 0' in said


@pytest.mark.parametrize("options", [["--fail-on=-leak"], ["--suppressions", "rules"]])
def test_leaks_that_do_not_fail_give_no_such_line(scripted, options):
    pathlib.Path("rules").write_text("leak:leaky\n")
    assert accept(scripted, "a:l", "b:l", "c:l", "t:h", options=options) == []


def test_tests_with_a_process_each_tell_of_one_another_in_a_pack_too(scripted):
    record("sh", "-c", f'for test in a:l b:l c:l t:h; do {scripted} "$test"; done')
    assert leaktrail("pack", "dumps", "-o", "run.ltpack").returncode == 0
    assert leaktrail("baseline", "run.ltpack", "-o", BASELINE).returncode == 0
    assert statuses(scripted, "t:l") == "t=known"


def test_a_large_suite_passes_whichever_few_blocks_are_hidden(scripted):
    chance = random.Random(20261225)
    sizes = [chance.randint(1, 2) for _ in range(100)]

    def run():
        return [f"t{i}:" + "".join(chance.choices("lh", (9, 1), k=size)) + "c" for i, size in enumerate(sizes)]

    for _ in range(10):
        assert any(line["count"] == 0 for line in accept(scripted, *run()))
        assert {word.split("=")[1] for word in statuses(scripted, *run()).split()} == {"known"}
        grown = [f"t{i}:" + "l" * (size + (i == 7)) for i, size in enumerate(sizes)]
        assert [word[:3] for word in statuses(scripted, *grown).split() if not word.endswith("known")] == ["t7="]
