"""leaktrail.yaml, which every command that judges reads from the source root."""

import pathlib
import shlex

import pytest

from support.baselines import entries_in
from support.harness import TESTS, judge, leaktrail, preloaded, record, write

FILE = pathlib.Path("leaktrail.yaml")


def kinds(report):
    return {finding["kind"] for finding in report.failing}


def test_the_gate_needs_no_options_from_any_directory(mixed):
    write(FILE, "baseline: ci/accepted.jsonl\nsuppressions: [ci/rules]\nfail-on:\n  - -late-release\n")
    write("ci/rules", "leak:parse_header\n")
    first = leaktrail("run", "-o", "dumps", "--", mixed)
    assert first.returncode == 125 and "ci/accepted.jsonl" in first.stderr
    assert leaktrail("baseline", "../dumps", cwd="ci").returncode == 0
    entries = entries_in("ci/accepted.jsonl")
    assert entries and "parse_header" not in str(entries) and "late-release" not in str(entries)
    for directory in ".", "ci":
        assert leaktrail("run", "--", mixed, cwd=directory).returncode == 0
    assert leaktrail("diff", "dumps").returncode == 0
    assert leaktrail("run", "--no-settings", "--", mixed).returncode == 23


@pytest.mark.parametrize("option", ["--baseline=empty", "--suppressions=empty", "--fail-on=late-release"])
def test_a_flag_takes_the_place_of_a_setting(mixed, option):
    write("empty", "")
    write("rules", "leak:parse_header\n")
    write(FILE, "baseline: accepted\nsuppressions: rules\nfail-on: -late-release\n")
    record(mixed)
    assert leaktrail("baseline", "dumps").returncode == 0
    assert (leaktrail("diff", "dumps").returncode, leaktrail("diff", "dumps", option).returncode) == (0, 1)


def test_every_command_agrees_on_the_kinds(mixed):
    write(FILE, "kinds: [fd]\n")
    report = record(mixed)
    assert kinds(report) == {"fd"} and "narrowed" not in report.data
    preloaded(mixed, directory="all")
    assert kinds(judge("report", "all")) == {"fd"} and kinds(judge("report", "all", "--kind=heap")) == {"heap"}
    assert leaktrail("baseline", "all", "-o", "accepted").returncode == 0
    assert {entry["kind"] for entry in entries_in("accepted")} == {"fd"}
    assert leaktrail("diff", "all", "--baseline", "accepted").returncode == 0

    text = leaktrail("run", "-o", "heap", "--", mixed, env={"LEAKTRAIL_KINDS": "heap"}).stderr
    see, accept = (shlex.split(line.split(": ", 1)[1])[1:] for line in text.splitlines()[-2:])
    assert "heap block" in leaktrail(*see).stdout and leaktrail(*accept).returncode == 0
    assert judge("report", "heap").verdict == "unjudged"


def test_the_project_and_the_sample_of_version_1():
    pack = TESTS / "samples/pack-2.ltpack"
    assert len(judge("report", pack).failing) == 1
    FILE.write_bytes((TESTS / "samples/settings-1.yaml").read_bytes())
    write("leaks.supp", "mpi_comm:*\n")
    write("leaktrail-baseline.jsonl", "")
    assert [finding["inside"] for finding in judge("report", pack).failing] == ["libexample-fi.so.1"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it(mixed, encoding):
    FILE.write_bytes("---\r\n# é\r\n\r\nkinds:   'fd'  # only these \r\nproject: []".encode(encoding))
    assert kinds(record(mixed)) == {"fd"}


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "---\n"])
def test_an_empty_file_sets_nothing(text):
    write(FILE, text)
    assert leaktrail("run", "true").returncode == 0


@pytest.mark.parametrize(
    "line, words",
    [
        (b"basline: x", "'basline' is no setting"),
        (b"kinds: fd,nonsense", "selects no kind at 'nonsense'"),
        (b"fail-on: [leak, leek]", "'leek' is no problem"),
        (b"baseline:", "needs one value"),
        (b"baseline: [a, b]", "needs one value"),
        (b"suppressions: {a: b}", "needs a value, or a list"),
        (b"project: other", "set already, at leaktrail.yaml:2"),
        (b"kinds: *", "not valid YAML"),
        (b"baseline: \xff", "not valid YAML"),
        (b"version: 2", "reads settings of version 1"),
    ],
)
def test_a_mistake_names_its_line_and_nothing_runs(line, words):
    FILE.write_bytes(b"# ours\nproject: libours\n" + line + b"\n")
    done = leaktrail("run", "--", "echo", "ran")
    assert (done.returncode, done.stdout) == (125, "") and "leaktrail.yaml:3: " in done.stderr and words in done.stderr
    done = leaktrail("diff", "dumps")
    assert done.returncode == 2 and words in done.stderr


def test_another_format_and_a_huge_file_are_refused():
    for text, words in ("kinds = fd\n", "leaktrail.yaml:1: expected NAME: VALUE"), ("#" * 70000, "limit of 64 KB"):
        write(FILE, text)
        assert words in leaktrail("run", "true").stderr


def test_the_file_counts_only_at_the_source_root(mixed):
    write(".git", "")
    write("part/leaktrail.yaml", "kinds: fd\n")
    assert "heap block" in leaktrail("run", "--", mixed, cwd="part").stderr
    assert "heap block" not in leaktrail("run", "--source-root", "part", "--", mixed).stderr
