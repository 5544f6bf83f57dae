"""The text and JSON reports."""

import json
import os
import re
import shlex

from support.harness import judge, leaktrail, line_of, record
from support.programs import MIXED, STEPS, steps


def test_json_keeps_the_contract(mixed):
    report = record(mixed)
    assert (report.data["schema"], report.verdict) == (1, "findings")
    for finding in report.findings:
        assert finding.keys() >= {
            "problem",
            "kind",
            "test",
            "count",
            "bytes",
            "fails",
            "site",
            "detail",
            "stack",
            "related",
        }
        assert "status" not in finding
        assert all(frame.keys() == {"function", "file", "line", "module"} for frame in finding["stack"])
        assert not any("libleaktrail" in frame["module"] for frame in finding["stack"])
    (late,) = [finding for finding in report.findings if finding["problem"] == "late-release"]
    line = line_of(MIXED, "dup(0)")
    assert late["stack"][0] == {"function": "main", "file": str(MIXED), "line": line, "module": str(mixed)}
    assert late["related"][0].keys() == {"role", "test", "call", "stack"}
    assert json.loads(leaktrail("run", "--format", "json", "--", mixed).stderr)["verdict"] == "findings"


def test_text_gives_the_verdict_then_own_frames_then_commands_that_work(mixed):
    directory = "-it's a $dir"
    lines = leaktrail("run", f"-o{directory}", "--fail-on=leak", "--", mixed).stderr.splitlines()
    assert lines[0].startswith("leaktrail: FAILED: 3 findings")
    own = lines.index(f"      at parse_header ({MIXED}:{line_of(MIXED, 'strdup')})")
    assert lines[own - 2] == "  leak: 1 heap block, 5 bytes" and "through strdup" in lines[own + 2]
    see, accept = (shlex.split(line.split(": ", 1)[1])[1:] for line in lines[-2:])
    assert "retained" in leaktrail(*see).stdout
    assert leaktrail(*accept).returncode == 0
    assert leaktrail("diff", f"./{directory}", "--fail-on=leak", "--baseline", accept[-1]).returncode == 0


def test_text_stays_about_a_screen_long():
    record(*steps(*(word for number in range(500) for word in (f"test={number}", "dup"))))
    brief = leaktrail("report", "dumps").stdout
    assert len(brief.splitlines()) <= 15 and "500 tests, from main" in brief and "and in 496 more tests" in brief
    assert leaktrail("report", "dumps", "--all").stdout.count("leak: 1 fd") == 500


def test_a_grown_finding_shows_each_of_its_lines():
    record(*steps("dup", "dup-again", flags=["-O0"]))
    shown = re.findall(r"steps.c:(\d+)", leaktrail("report", "dumps").stdout)
    assert shown == [str(line_of(STEPS, mark)) for mark in ("the copy", "the other copy")]


def test_names_with_any_bytes_stay_text():
    name = os.fsdecode(b'a\x1b[2J\xff"\\ %s%n\n\xc2\x9b\xc3\xa9')
    report = record(*steps(f"test={name}", f"create={name}"))
    assert report.failing[0]["test"] == name.replace("\udcff", "\\xff")
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\udc80-\udcff]", report.process.stderr)
    assert leaktrail("baseline", "dumps", "-o", "baseline").returncode == 0
    assert [f["status"] for f in judge("diff", "dumps", "--baseline", "baseline").findings] == ["known"]


def test_the_verdict_names_the_kinds_left_out():
    assert "; without heap)" in leaktrail("run", "true", env={"LEAKTRAIL_KINDS": "-heap"}).stderr.splitlines()[0]
