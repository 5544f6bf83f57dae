"""The baseline as a file that people read, edit and merge."""

import json
import os
import pathlib

import pytest

from support.baselines import BASELINE, accept, diff, statuses
from support.harness import built, judge, leaktrail

HERE = pathlib.Path(__file__).parent


@pytest.fixture
def scripted():
    return built(HERE / "callers.c", "-O0")


def test_the_file_is_sorted_readable_and_free_of_paths_and_lines(scripted):
    entries = accept(scripted, "z:a", "b:oo", "m:b")
    lines = BASELINE.read_text().splitlines()[1:]
    assert lines == sorted(lines)
    assert entries[0] == {
        "test": "b",
        "problem": "leak",
        "kind": "fd",
        "frames": ["other", "main"],
        "count": 2,
        "version": 1,
    }


AS_SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "no final newline": lambda text: text.rstrip().encode(),
    "blank lines and comments": lambda text: ("# why\n\n  " + text.replace("\n", " \n\n")).encode(),
    "reordered and doubled": lambda text: "".join(text.splitlines(True)[::-1] * 2).encode(),
}


@pytest.mark.parametrize("save", AS_SAVED.values(), ids=AS_SAVED)
def test_files_as_people_save_them_read_like_clean_ones(scripted, save):
    accept(scripted, "é:a", "u:o")
    BASELINE.write_bytes(save(BASELINE.read_text()))
    assert statuses(diff(scripted, "é:a", "u:oo")) == [("u", "grown"), ("é", "known")]
    pathlib.Path("rules").write_bytes(save("fd:^helper$\nfd:^other$\n"))
    assert judge("report", "dumps", "--suppressions", "rules").status == 0


@pytest.mark.parametrize(
    "old, new, message",
    [
        ('{"test": "u"', '<<<<<<< HEAD\n{"test": "u"', "merge conflict marker"),
        ('"u", "problem": "leak"', '"u", "problem": "leek"', "'leek' is no problem"),
        ('"fd", "frames": ["other"', '"socket", "frames": ["other"', "'socket' is no kind"),
        ('"count": 2', '"count": "all"', "must be a whole number"),
        ('"count": 2', '"native": "other", "count": 2', '"native" must be a list'),
        ('"count": 2', '"cuont": 2', "count"),
        ('"count": 2', '"count": any', "not valid JSON"),
        ('2, "version": 1', '2, "version": 3', "up to version 2"),
    ],
)
def test_a_mistake_gets_its_line_and_the_file_is_kept(scripted, old, new, message):
    accept(scripted, "t:a", "u:oo")
    BASELINE.write_text(broken := BASELINE.read_text().replace(old, new))
    report = judge("diff", "dumps", "--baseline", BASELINE)
    assert report.status == 2
    assert f"{BASELINE}:3: " in report.data["unjudged"][0]["cause"] and message in report.data["unjudged"][0]["cause"]
    assert leaktrail("baseline", "dumps", "-o", BASELINE).returncode == 2
    assert BASELINE.read_text() == broken


def test_an_oversized_file_is_refused_unread(scripted):
    accept(scripted)
    os.truncate(BASELINE, 1 << 36)
    assert "limit of 256 MB" in leaktrail("diff", "dumps", "--baseline", BASELINE, timeout=5).stdout


def test_rewriting_keeps_the_mode_and_a_link(scripted):
    pathlib.Path("real").touch(0o640)
    BASELINE.symlink_to("real")
    assert len(accept(scripted, "t:a")) == 1
    assert BASELINE.is_symlink() and BASELINE.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("key, name", [("kinds", "fd"), ("problems", "leak")])
def test_what_its_writer_could_not_see_is_a_note(scripted, key, name):
    accept(scripted, "t:")
    head = json.loads(BASELINE.read_text())
    assert diff(scripted, "t:a").status == 1
    older = {**head, key: [word for word in head[key] if word != name] + ["from the future"]}
    for lines in [older], [head, older], [older, head]:
        BASELINE.write_text("".join(json.dumps(line) + "\n" for line in lines))
        report = judge("diff", "dumps", "--baseline", BASELINE, "--strict")
        assert [(f["kind"], f["excused"]["rule"]) for f in report.findings] == [("fd", "older-baseline")]
        assert report.status == 0
