"""Test names, paths and symbols stay text in every format, whatever their bytes. Some of this is in test_html.py."""

import json
import os
import pathlib
import re
import urllib.parse

import pytest

from support.harness import build_copy, line_of
from support.outputs import (
    FORMATS, HOSTILE, HOSTILE_FILE, HOSTILE_LINE, HOSTILE_SYMBOL, junit, markdown, outcomes, place_of, read_sarif,
    record_hostile, record_tests, render, rows, run, sarif, static_html, verdict_in,
)
from support.programs import ONE_LEAK_IN_C


@pytest.fixture(autouse=True)
def in_a_repository(in_scratch_directory):
    pathlib.Path(".git").mkdir()


def test_junit_splits_other_names_and_keeps_them_apart():
    names = {
        "Sizes/Queue.Pops/0": ("Sizes/Queue", "Pops/0"),
        "Typed/1.Works": ("Typed/1", "Works"),
        "pkg.mod.Case.test_a (x=1.5)": ("pkg.mod.Case", "test_a (x=1.5)"),
        "pkg.mod.Case [class fixture]": ("pkg.mod", "Case [class fixture]"),
        "parser": ("leaktrail", "parser"),
        "checks/start.sh": ("leaktrail", "checks/start.sh"),
        "a/b.py::c": ("a.b", "c"),
        "a.b.c (2)": ("a.b", "c (2)"),
        "a.b.c": ("a.b", "c (3)"),
    }
    found = outcomes(junit("report", record_tests(name.encode() for name in names)))
    assert [key for key, outcome in found.items() if outcome == "failure"] == list(names.values())


def test_markdown_is_bounded_whatever_the_names_and_remarks():
    names = [f"{number}".encode() + b"\x01|`" * 1300 for number in range(60)]
    missing = [f"{number}" + "/\x02" * 1000 for number in range(30)]
    dumps = record_tests(names)
    for command in "report", "postmortem":
        page = markdown(command, "--all", dumps, *missing)
        causes, listed = len(page.find("ul")), len(rows(page))
        assert causes and listed
        assert f"{30 - causes} more causes, {60 - listed} more that fail" in page[-1].text_content()


@pytest.mark.parametrize("command", ["report", "postmortem"])
def test_names_stay_text_in_junit(command):
    suite = junit(command, record_hostile(["no \uffff\ufffe".encode(), b"[[ATTACHMENT|/etc/passwd]]"]), "--all")
    names = {name for _, name in outcomes(suite)}
    assert names >= {*HOSTILE.values(), r"no \xef\xbf\xbf\xef\xbf\xbe"}
    text = "".join(suite.itertext())
    assert HOSTILE_FILE in text and HOSTILE_SYMBOL in text and r"<i>]]>`\xff\x0a" in text
    assert "[[ATTACHMENT" not in text + "".join(names)


def plain_message(message):
    """As section 3.11 of the standard reads one. There must be no placeholder or link."""
    text = message["text"]
    assert not re.search(r"[{}]", re.sub(r"\{\{|\}\}", "", text)) and "](" not in re.sub(r"\\.", "", text)
    return (re.sub(r"\\([][\\])", r"\1", text) if "](" in text else text).replace("{{", "{").replace("}}", "}")


def test_names_stay_text_in_sarif():
    results = sarif("report", record_hostile(), "--all")["results"]
    results = [result for result in results if result["level"] == "error"]
    messages = "\n".join(plain_message(result["message"]) for result in results)
    assert all(name in messages for name in HOSTILE.values())
    assert {result["properties"]["test"] for result in results} == {
        name.decode(errors="backslashreplace") for name in HOSTILE
    } | {None}
    assert {place_of(result)[0] for result in results} == {"script.py", urllib.parse.quote(HOSTILE_FILE)}
    frames = [frame["location"] for result in results for frame in result["stacks"][0]["frames"]]
    assert HOSTILE_SYMBOL in [plain_message(frame["message"]) for frame in frames]


def assert_only_code_has_names(page):
    """GitHub looks for mentions, issue numbers and emoji in all text that is not code."""
    for code in page.findall(".//code"):
        code.drop_tree()
    assert not re.search(r"[@#<>`|$\\]|:\w|example", page.text_content())


@pytest.mark.parametrize("command", ["report", "postmortem"])
def test_names_stay_text_in_markdown(command):
    more = {b"a\\|b": r"a\x5c|b", b"`" * 100 + b"@me": None, b"  ": None}
    page = markdown(command, record_hostile(more), "--all", "@me <b>`missing`\n# [x](y)")
    assert_only_code_has_names(markdown(command, "dumps"))
    assert {element.tag for element in page.iter()} <= set(
        "div h2 h3 p strong ul li table thead tbody tr th td details summary pre code".split()
    )
    assert all(len(row) == 5 for row in rows(page))
    failing = [row[1:] for row in rows(page) if row[0] == "fails"]
    assert len(failing) == len(HOSTILE) + len(more) + 1
    wanted = {text.replace("```", r"`\x60`") for text in [*HOSTILE.values(), *more.values()] if text}
    assert wanted <= {row[0] for row in failing}
    assert f"{HOSTILE_FILE}:{HOSTILE_LINE}" in [row[3] for row in failing]
    assert HOSTILE_SYMBOL in page.text_content()
    assert_only_code_has_names(page)


@pytest.mark.parametrize("format", FORMATS)
def test_a_program_and_a_checkout_may_have_any_bytes_in_their_paths(format):
    directory = pathlib.Path(os.fsdecode(b"<a>\xff\n]]>")).resolve()
    program = build_copy(ONE_LEAK_IN_C, name=f"{directory}/main.c", output=f"{directory}/\udcfe<b>")
    dumps = pathlib.Path(run(program)).resolve()
    text = render(format, "postmortem", dumps, "--source-root", directory)
    assert verdict_in(format, text) == "findings" and b"xfe" in text and b"return dup(0)" in text
    if format == "sarif":
        (result,) = read_sarif(text)["results"]
        assert place_of(result) == ("main.c", line_of(ONE_LEAK_IN_C, "the leak"))
        assert result["stacks"][0]["frames"][0]["module"] == r"\xfe<b>"


def test_names_stay_text_in_the_markup_of_html():
    page = static_html("report", record_hostile(), "--all", "</p><script>missing")
    plain = static_html("report", record_tests([b"a.b"]), "missing")
    assert [element.tag for element in page.iter()] == [element.tag for element in plain.iter()]
    assert all(name in page.findtext(".//pre") for name in HOSTILE.values())
    data = json.loads(page.get_element_by_id("data").text)
    assert {finding["test"] for finding in data["findings"]} == {None, *HOSTILE.values()}
