"""The checks that other tests rely on can fail."""

import pytest

from support.expectations import check_expectations
from support.harness import execute, record, write
from support.programs import steps


@pytest.mark.parametrize(
    "words, stated",
    [
        (["system=env -u LD_PRELOAD true"], {"unwatched": ["left no dump"]}),
        (["_exit"], {"warnings": ["was not scanned"]}),
        (["fork", "abort"], {"notes": ["crash"]}),
    ],
    ids=["unwatched", "warning", "note"],
)
def test_a_clean_report_has_only_what_is_stated(words, stated):
    report = record(*steps(*words))
    report.assert_clean(**stated)
    with pytest.raises(AssertionError):
        report.assert_clean()


@pytest.mark.parametrize("sort", ["warnings", "unwatched"])
def test_a_stated_remark_must_be_there(sort):
    with pytest.raises(AssertionError, match=f"none of the {sort}"):
        record(*steps()).assert_clean(**{sort: ["anything"]})


@pytest.mark.parametrize(
    "words, right, wrong",
    [
        (["test=t", "keep"], "expect-notes: retained heap 1 test=t", "expect-notes: retained heap 2"),
        (["test=t", "keep"], "expect-notes: retained heap any", "expect-notes: retained heap any test=other"),
        (["_exit"], "expect-warning: was not scanned", "expect-warning: was not watched"),
        (["system=env -u LD_PRELOAD true"], "expect-unwatched: left no dump", "expect-unwatched: is static"),
    ],
)
def test_a_source_must_state_its_notes_and_remarks(words, right, wrong):
    report = record(*steps(*words))
    check_expectations(report, write("source", right))
    for text in "", wrong:
        with pytest.raises(AssertionError):
            check_expectations(report, write("source", text))


def test_a_statement_of_notes_covers_no_finding_that_fails():
    with pytest.raises(AssertionError, match="not expected"):
        check_expectations(record(*steps("leak")), write("source", "expect-notes: leak fd any"))


def test_a_broken_invariant_fails_the_test_whatever_the_status():
    with pytest.raises(AssertionError):
        execute("sh", "-c", "echo 'leaktrail: assertion failed' >&2")
