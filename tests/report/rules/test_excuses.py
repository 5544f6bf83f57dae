"""Rules that turn a finding into a note leave a trace, and spare nothing that only has the right name."""

import pathlib
import re

import pytest

from support.harness import PYTHON, ROOT, built, case, copy, judge, leaktrail, record, write
from support.programs import STEPS, steps

HERE = pathlib.Path(__file__).parent
CASES = HERE / "excused.c"


def test_the_manual_has_each_rule():
    rules = re.findall(r'^EXCUSE\(\w+, "(.*?)"', (ROOT / "report/model/excuses.def").read_text(), re.MULTILINE)
    manual = (ROOT / "docs/concepts/excuses.md").read_text()
    assert sorted(re.findall(r"^\| `(.*?)`", manual, re.MULTILINE)) == sorted(rules)


def test_an_excused_finding_is_counted_listed_and_marked():
    report = record(*steps("fork", "leak", "_exit"))
    (note,) = report.findings
    assert note["excused"] == {"rule": "forked-child", "reason": "in a forked child that ended by _exit or exec"}
    assert "Excused, by rule: 1 forked-child." in report.process.stderr
    assert f"[a note, {note['excused']['reason']}]" in leaktrail("report", "dumps", "--all").stdout
    assert ["excused" in finding for finding in judge("report", "dumps", "--strict").failing] == [False]
    assert record(*steps("fork", "leak")).brief() == [("leak", "fd", None, 1)]


def test_a_note_that_would_not_have_failed_is_not_marked():
    assert [(f["problem"], "excused" in f) for f in record(*steps("keep")).findings] == [("retained", False)]


def rules_of(report):
    return {finding["excused"]["rule"] for finding in report.findings if "excused" in finding}


@pytest.mark.parametrize(
    "rule, name, excused, look_alike, finding",
    [
        ("briefly-open", "opens_unseen", "/etc/passwd", CASES, ("late-release", "fd", "opens", 1)),
        ("daemon", "leaves_a_grandchild", "running", "finished", ("leak", "process", None, 1)),
    ],
)
def test_a_rule_and_its_look_alike(rule, name, excused, look_alike, finding):
    report = record(*case(CASES, name, excused))
    assert (report.brief(), rules_of(report)) == ([], {rule})
    assert record(*case(CASES, name, look_alike)).brief() == [finding]


def test_a_launcher_may_die_of_its_childs_signal_but_not_of_its_own():
    report = record("sh", "-c", f"{built(STEPS)} abort; kill -ABRT $$")
    assert [finding["program"] for finding in report.failing] == [str(built(STEPS))] and "passed-on" in rules_of(report)
    (crash,) = record("sh", "-c", f"{built(STEPS)} tidy; kill -ABRT $$").failing
    assert (crash["problem"], crash["program"].endswith("sh")) == ("crash", True)


def test_functions_with_a_runtimes_names_are_the_projects():
    report = record(built(HERE / "look_alikes.cc", "-O0"))
    assert sorted((f["kind"], f["site"].split()[0]) for f in report.failing) == [
        ("fd", "uv_loop_init"), ("thread", "blas_thread_init"), ("thread", "node::start"),
        ("thread", "uv_thread_create"),
    ]


def test_a_program_with_a_launchers_name_is_the_projects():
    for name in "mpirun", "srun", "timeout", "perl":
        assert record(copy(built(STEPS), name), "leak", "lose", "system=true").brief() == [
            ("leak", "fd", None, 1), ("leak", "heap", None, 1),
        ]


def test_python_files_with_the_standard_librarys_names_are_the_projects():
    script = write(
        "mine/multiprocessing/managers.py",
        "import os\ndef _run_server(): os.dup(0)\n_run_server()\n",
    )
    assert record(PYTHON, "-P", script).brief() == [("leak", "fd", None, 1)]
    write("mine/threading.py", "import _thread, time\ndef start(): _thread.start_new_thread(time.sleep, (99,))\n")
    write("test_it.py", "import unittest, mine.threading as t\nclass T(unittest.TestCase):\n def test(self): t.start()")
    assert record(PYTHON, "-m", "unittest", "test_it").brief() == [("leak", "thread", "test_it.T.test", 1)]
