"""Suppression files, and the rules that `--print-suppressions` writes."""

import json
import pathlib

import pytest

from support.baselines import entries_in
from support.harness import TESTS, build, judge, leaktrail, record
from support.programs import MIXED_FAILING, failing_functions


@pytest.mark.parametrize(
    "rule, hidden",
    [
        ("leak:parse_header", {"leak heap parse_header"}),
        ("leak:^parse_*er$", {"leak heap parse_header"}),
        ("leak:strdup", {"leak heap parse_header"}),
        ("heap:mixed.c", {"leak heap parse_header"}),
        ("leak:^arse", set()),
        ("leak:parse$", set()),
        ("leak:open_log", set()),
        ("fd:open_log", {"leak fd open_log"}),
        ("fd: /mixed$", {"leak fd open_log", "late-release fd main"}),
        ("fd:eventfd", {"leak fd [eventfd]"}),
        ("*:*", MIXED_FAILING),
    ],
)
def test_suppressions(mixed, rule, hidden):
    pathlib.Path("rules").write_text(f"# a comment\n{rule}\n")
    report = record(mixed, options=["--suppressions", "rules"])
    assert failing_functions(report) == MIXED_FAILING - hidden
    counted = sum(each["count"] for each in report.data["suppressed"] if each["rule"] == rule)
    assert counted >= len(hidden) and bool(counted) == bool(hidden) == ("suppressed" in report.process.stderr)
    leaktrail("baseline", "dumps", "--suppressions", "rules", "-o", "baseline")
    assert len(entries_in("baseline")) == len(MIXED_FAILING - hidden)


@pytest.mark.parametrize(
    "line, message",
    [
        ("open_log", "expected KIND:PATTERN"),
        ("fds:x", "'fds' is no kind"),
        ("fd:", "pattern is empty"),
        ("# leaktrail suppressions, version 3", "newer leaktrail"),
        ('{"kind": "fd"', "not valid JSON"),
        ('{"kind": "fd", "problem": "leak"}', "names no finding"),
        ('{"kind": "fd", "problem": "leak", "frames": ["main"], "count": 1}', "give a baseline with --baseline"),
    ],
)
def test_a_bad_suppression_gets_its_line(line, message):
    pathlib.Path("rules").write_text(f"leak:fine\n{line}\n")
    done = leaktrail("run", "--suppressions", "rules", "--", "true")
    assert done.returncode == 125 and "rules:2: " in done.stderr and message in done.stderr


def identities(report):
    return [(f["problem"], f["kind"], f["test"], f["site"], f["count"]) for f in report.failing]


def check_each_printed_rule(directory, notes=()):
    everything = identities(judge("report", directory))
    printed = leaktrail("report", directory, "--print-suppressions")
    rules = [line for line in printed.stdout.splitlines() if not line.startswith("#")]
    assert printed.returncode == 1 and len(rules) == len(everything) > 4
    for finding, rule in zip(everything, rules):
        pathlib.Path("rules").write_text(rule)
        left = identities(judge("report", directory, "--suppressions", "rules"))
        assert left == [other for other in everything if other != finding]
    pathlib.Path("rules").write_text(printed.stdout)
    judge("report", directory, "--suppressions", "rules").assert_clean(notes)


def test_a_printed_suppression_hides_exactly_its_finding(dumps):
    check_each_printed_rule(dumps)


def test_printed_suppressions_for_misuse():
    record(build(TESTS / "interpose/kinds/fd/closing.c"))
    check_each_printed_rule("dumps", notes=["exec-inherited"])


def test_a_printed_suppression_without_its_test_holds_for_every_test(dumps):
    rule = json.loads(leaktrail("report", dumps, "--test=start", "--print-suppressions").stdout.splitlines()[-1])
    del rule["test"]
    pathlib.Path("rules").write_text(json.dumps(rule))
    sites = [finding["site"] for finding in judge("report", dumps, "--suppressions", "rules").failing]
    assert sites == ["open_log < reload < main", "parse < main", "[eventfd]"]


def test_no_suppression_is_printed_for_a_crash_or_in_silence(suite):
    record(suite, "crash")
    done = leaktrail("report", "dumps", "--test=tidy", "--test=absent", "--print-suppressions")
    assert done.returncode == 2 and "no test matches" in done.stderr
    assert "{" not in done.stdout and "which no rule can hide" in done.stdout
