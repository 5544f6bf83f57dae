"""Checks findings against what a source file says it expects.

A source states a finding in a comment on the line that acquires the resource:

    expect: PROBLEM KIND [count=N] [bytes=N] [test=END_OF_NAME] [by=END_OF_NAME] [note] [nostack]

The test is the one most recently named above, unless `test=` says otherwise ("-" for none). `by=` is the test
that released it. Every finding, note, warning and unwatched process must be stated. These may be on any line:

    expect-notes: PROBLEM KIND NUMBER [test=END_OF_NAME]
    expect-warning: PART OF ITS CAUSE
    expect-unwatched: PART OF ITS CAUSE
    expect-excused: RULE NUMBER
    expect-inside: SONAME

The first stands for that number of further notes, wherever they were acquired. NUMBER is `any` where other people's
code decides it, as with the memory that Python keeps. `expect-excused` stands for the notes that one rule excused, and
`expect-inside` for all notes inside an installed library.
"""

import re

from support.harness import line_in


def expectations(source):
    test, first = None, 1
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if named := re.search(r'(?:TEST|test_begin)\("([^"]+)"|def (test_\w+)', line):
            test = named[1] or named[2]
        for words in re.findall(r"expect: ([^;*]+)", line):
            problem, kind, *rest = words.split()
            settings = dict((word.split("=", 1) + [True])[:2] for word in rest)
            lines = range(first, number + 1)
            yield {"lines": lines, "problem": problem, "kind": kind, "test": test, "count": 1, **settings}
        if source.suffix == ".py" or not line.endswith((",", "(", "=")):  # else the C statement goes on
            first = number + 1


def _same_test(name, wanted):
    if wanted in (None, "-"):
        return name is None
    return name is not None and re.search(rf"(^|[:.]){re.escape(wanted)}( \[\w+ fixture\])?$", name)


def _meets(finding, expected, source):
    return (
        (finding["problem"], finding["kind"]) == (expected["problem"], expected["kind"])
        and _same_test(finding["test"], expected["test"])
        and finding["fails"] != ("note" in expected)
        and finding["count"] == int(expected["count"])
        and finding["bytes"] == int(expected.get("bytes", finding["bytes"]))
        and ("by" not in expected or _same_test(finding["related"][0]["test"], expected["by"]))
        and (not finding["stack"] if "nostack" in expected else line_in(finding["stack"], source) in expected["lines"])
    )


def check_expectations(report, source, also=""):
    """`also` has further statements, for what depends on how the source was run."""
    assert report.data["unjudged"] == []
    left, missing = list(report.findings), []
    for expected in expectations(source):
        match = next((finding for finding in left if _meets(finding, expected, source)), None)
        if match:
            left.remove(match)
        else:
            missing.append(expected)

    def stated(what):
        return [words.strip() for words in re.findall(rf"expect-{what}: ([^;*\n]+)", source.read_text() + also)]

    for rule, number in map(str.split, stated("excused")):
        notes = [finding for finding in left if finding.get("excused", {}).get("rule") == rule]
        if number not in ("any", str(len(notes))):
            missing.append(f"{rule} {number}, and there are {len(notes)}")
        left = [finding for finding in left if finding not in notes]
    left = [f for f in left if f["fails"] or not f.get("inside", "").startswith(tuple(stated("inside")))]
    for words in stated("notes"):
        problem, kind, number, test = re.fullmatch(r"(\S+) (\S+) (\d+|any)(?: test=(.+))?", words).groups()
        notes = [f for f in left if (f["problem"], f["kind"], f["fails"]) == (problem, kind, False)]
        notes = [f for f in notes if not test or _same_test(f["test"], test)]
        if number in ("any", str(len(notes))):
            left = [finding for finding in left if finding not in notes]
        else:
            missing.append(f"{words}, and there are {len(notes)}")
    surplus = [(f["problem"], f["kind"], f["test"], f["count"], f["bytes"], f["site"], f["fails"]) for f in left]
    assert not missing and not surplus, f"missing: {missing}\nnot expected: {surplus}"
    report.assert_remarks(stated("warning"), stated("unwatched"))
