"""Wrong releases of descriptors."""

import pathlib

import pytest

from support.expectations import check_expectations
from support.harness import build, build_text, judge, leaktrail, line_in, line_of, record, roles

HERE = pathlib.Path(__file__).parent
SOURCE = HERE / "misuse.c"


@pytest.mark.also_on("aarch64")
def test_descriptors():
    report = record(build(SOURCE))
    assert report.process.returncode == 23, report.process.stderr
    check_expectations(report, SOURCE)
    lines = {f["test"]: [line_in(related["stack"], SOURCE) for related in f["related"]] for f in report.failing}
    assert lines["twice"] == [line_of(SOURCE, "the first close"), line_of(SOURCE, "the second close")]
    assert lines["stream"] == [line_of(SOURCE, "behind the stream's back"), line_of(SOURCE, "the stream's own close")]


def run_lines(*lines, **options):
    """Returns the report, and its one misuse with the numbers of the given lines that its stacks show."""
    program = build_text("static char global[64];\nint main(void) {\n" + ";\n".join(lines) + ";\n}\n", "-O0", "-w")
    report = record(program, **options)
    (finding,) = [f for f in report.failing if f["problem"] not in ("crash", "leak")]
    stacks = [finding["stack"], *(related["stack"] for related in finding["related"])]
    return report, finding, [line_in(stack, program.with_suffix(".c")) - 3 for stack in stacks]


def test_a_long_clean_up_loop_is_not_taken_for_one_that_closes_every_number():
    _, finding, lines = run_lines(
        "int fds[100]; for (int i = 0; i < 100; i++) fds[i] = NULL_FD()",
        "close(fds[80])",
        "for (int i = 0; i < 100; i++) close(fds[i])",
    )
    assert (finding["problem"], finding["count"], lines) == ("double-release", 1, [1, 2, 3])


def test_a_suppression_may_name_where_the_wrong_release_was(tmp_path):
    program = build_text(
        "static NOINLINE void sloppy(int fd) { close(fd), close(fd), use(&fd); } int main(void) { sloppy(NULL_FD()); }"
    )
    assert record(program).brief() == [("double-release", "fd", None, 1)]
    (tmp_path / "rules").write_text("fd:^sloppy$")
    judge("report", "dumps", "--suppressions", "rules").assert_clean()


def test_misuse_in_a_loop_does_not_grow_the_dump(tmp_path):
    program = build_text(
        "int main(int argc, char **argv) "
        "{ for (int i = atoi(argv[1]); i--;) { int fd = NULL_FD(); close(fd); close(fd); } }"
    )
    sizes = []
    for count in (2000, 20000):
        assert record(program, str(count)).brief() == [("double-release", "fd", None, count)]
        sizes.append(sum(path.stat().st_size for path in (tmp_path / "dumps").iterdir()))
    assert sizes[0] == sizes[1]


def test_misuse_takes_part_in_baselines_kinds_and_suppressions(tmp_path):
    program = build(SOURCE)
    record(program, run_options=["--kinds=-fd"]).assert_clean()
    assert roles(record(program).failing[0]) == ["released by", "released again by"]
    assert leaktrail("baseline", "dumps", "-o", "baseline").returncode == 0
    judge("diff", "dumps", "--baseline", "baseline").assert_clean()
    (tmp_path / "rules").write_text("fd:main")
    judge("report", "dumps", "--suppressions", "rules").assert_clean()
