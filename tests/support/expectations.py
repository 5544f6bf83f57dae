"""Checks findings against what a source file says it expects.

A source states a finding in a comment on the line that acquires the resource:

    expect: PROBLEM KIND [count=N] [bytes=N] [test=END_OF_NAME] [by=END_OF_NAME] [note] [nostack]

The test is the one most recently named above, unless `test=` says otherwise ("-" for none). `by=` is the test
that released it. Every finding that fails must be stated.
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


def check_expectations(report, source):
    assert report.data["unjudged"] == []
    left, missing = list(report.findings), []
    for expected in expectations(source):
        match = next((finding for finding in left if _meets(finding, expected, source)), None)
        if match:
            left.remove(match)
        else:
            missing.append(expected)
    surplus = [(f["problem"], f["kind"], f["test"], f["count"], f["bytes"], f["site"]) for f in left if f["fails"]]
    assert not missing and not surplus, f"missing: {missing}\nnot expected: {surplus}"
