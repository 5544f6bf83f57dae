"""Wrong releases of descriptors and heap blocks."""

import pytest

from harness import (
    TESTS,
    build,
    build_text,
    check_expectations,
    execute,
    judge,
    leaktrail,
    line_in,
    line_of,
    preloaded,
    record,
    roles,
)

SOURCE = TESTS / "programs/misuse.c"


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


@pytest.mark.parametrize("size", [24, 2000, 1 << 20])
def test_a_double_free_has_three_stacks_though_the_process_dies(size):
    report, finding, lines = run_lines(f"char *p = malloc({size}), *q = malloc(1)", "free(p)", "free(p)")
    assert report.process.returncode in (134, 139) and "crash" in [f["problem"] for f in report.failing]
    assert (finding["problem"], finding["kind"], lines) == ("double-release", "heap", [1, 2, 3])
    assert f"block of {size} bytes" in finding["detail"]


def test_a_free_after_realloc_has_moved_the_block():
    _, finding, lines = run_lines("char *p = malloc(24), *q = malloc(24)", "q = realloc(p, 5000)", "free(p)")
    assert (finding["problem"], lines) == ("double-release", [1, 2, 3])


@pytest.mark.parametrize("release", ["free(p + 40)", "realloc(p + 40, 9)"])
@pytest.mark.parametrize("size", [100, 20 << 20])
def test_an_invalid_free_names_the_block_that_the_pointer_lies_in(release, size):
    _, finding, lines = run_lines(f"char *p = calloc(1, {size})", release.replace("40", str(size - 60)))
    assert (finding["problem"], lines) == ("invalid-release", [1, 2])
    assert f"block of {size} bytes" in finding["detail"] and f"{size - 60} bytes into it" in finding["detail"]


def test_a_free_of_something_else_counts_if_the_process_dies_in_it():
    _, finding, lines = run_lines("free(global + 32)")
    assert (finding["problem"], lines) == ("invalid-release", [1, 1])
    assert "which is no live block; the call never returned" in finding["detail"]


def test_a_block_that_no_hook_saw_may_be_freed():
    program = build_text(
        "void *__libc_malloc(size_t); int main(void) { for (int i = 0; i < 99; i++) free(__libc_malloc(7000 + i)); }"
    )
    record(program).assert_clean()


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


def test_the_real_call_goes_ahead():
    program = build_text("int main(void) { char *p = use(malloc(9)); free(use(p)); free(use(p)); }", "-w")
    native, watched = execute(program), preloaded(program)
    assert (watched.returncode, watched.stderr) == (native.returncode, native.stderr) and "double free" in native.stderr
    assert ("double-release", "heap", None, 1) in judge("report", "dumps").brief()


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
