"""Wrong releases of descriptors."""

import pathlib

import pytest

from support.expectations import check_expectations
from support.harness import build, case, judge, leaktrail, line_in, line_of, lines_of_each_stack, record, roles

HERE = pathlib.Path(__file__).parent
CASES = HERE / "fd_cases.c"
SOURCE = HERE / "misuse.c"


@pytest.mark.also_on("aarch64")
def test_descriptors():
    report = record(build(SOURCE))
    assert report.process.returncode == 23, report.process.stderr
    check_expectations(report, SOURCE)
    lines = {f["test"]: [line_in(related["stack"], SOURCE) for related in f["related"]] for f in report.failing}
    assert lines["twice"] == [line_of(SOURCE, "the first close"), line_of(SOURCE, "the second close")]
    assert lines["stream"] == [line_of(SOURCE, "behind the stream's back"), line_of(SOURCE, "the stream's own close")]


def test_a_long_clean_up_loop_is_not_taken_for_one_that_closes_every_number():
    (finding,) = record(*case(CASES, "long_clean_up", flags=["-O0"])).failing
    assert (finding["problem"], finding["count"]) == ("double-release", 1)
    marks = ["opens each", "closes one early", "closes each"]
    assert lines_of_each_stack(finding, CASES) == [line_of(CASES, mark) for mark in marks]


def test_a_suppression_may_name_where_the_wrong_release_was(tmp_path):
    assert record(*case(CASES, "close_twice", 1)).brief() == [("double-release", "fd", None, 1)]
    (tmp_path / "rules").write_text("fd:^sloppy$")
    judge("report", "dumps", "--suppressions", "rules").assert_clean()


def test_misuse_in_a_loop_does_not_grow_the_dump(tmp_path):
    sizes = []
    for count in (2000, 20000):
        assert record(*case(CASES, "close_twice", count)).brief() == [("double-release", "fd", None, count)]
        sizes.append(sum(path.stat().st_size for path in (tmp_path / "dumps").iterdir()))
    assert sizes[0] == sizes[1]


def test_misuse_takes_part_in_baselines_kinds_and_suppressions(tmp_path):
    program = build(SOURCE)
    record(program, run_options=["--kinds=-fd"]).assert_clean()
    assert roles(record(program).failing[0]) == ["released by", "released again by"]
    assert leaktrail("baseline", "dumps", "-o", "baseline").returncode == 0
    judge("diff", "dumps", "--baseline", "baseline").assert_clean(excused=["close-all"])
    (tmp_path / "rules").write_text("fd:main")
    judge("report", "dumps", "--suppressions", "rules").assert_clean()
