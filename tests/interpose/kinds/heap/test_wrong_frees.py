"""Wrong releases of heap blocks."""

import pytest

from support.harness import build_text, execute, judge, line_in, preloaded, record


def run_lines(*lines, **options):
    """Returns the report, and its one misuse with the numbers of the given lines that its stacks show."""
    program = build_text("static char global[64];\nint main(void) {\n" + ";\n".join(lines) + ";\n}\n", "-O0", "-w")
    report = record(program, **options)
    (finding,) = [f for f in report.failing if f["problem"] not in ("crash", "leak")]
    stacks = [finding["stack"], *(related["stack"] for related in finding["related"])]
    return report, finding, [line_in(stack, program.with_suffix(".c")) - 3 for stack in stacks]


@pytest.mark.parametrize("size", [24, 2000, 1 << 20])
@pytest.mark.also_on("aarch64")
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


@pytest.mark.also_on("aarch64")
def test_a_free_of_something_else_counts_if_the_process_dies_in_it():
    _, finding, lines = run_lines("free(global + 32)")
    assert (finding["problem"], lines) == ("invalid-release", [1, 1])
    assert "which is no live block; the call never returned" in finding["detail"]


def test_a_block_that_no_hook_saw_may_be_freed():
    program = build_text(
        "void *__libc_malloc(size_t); int main(void) { for (int i = 0; i < 99; i++) free(__libc_malloc(7000 + i)); }"
    )
    record(program).assert_clean()


def test_the_real_call_goes_ahead():
    program = build_text("int main(void) { char *p = use(malloc(9)); free(use(p)); free(use(p)); }", "-w")
    native, watched = execute(program), preloaded(program)
    assert (watched.returncode, watched.stderr) == (native.returncode, native.stderr) and "double free" in native.stderr
    assert ("double-release", "heap", None, 1) in judge("report", "dumps").brief()


def test_a_double_free_is_recognised_after_many_other_calls_but_not_across_a_fork():
    program = build_text(
        """
        static NOINLINE void first_free(void *block) { free(block); use(0); }
        int main(void)
        {
            void *block = use(malloc(40));
            first_free(block);
            for (int i = 0; i < 100000; i++)
                free(use(malloc(400)));
            if (fork() == 0)
                free(use(block));
            wait(NULL);
            free(use(block));
        }
        """,
        "-w",
    )
    misuse = {f["problem"]: f for f in record(program).findings if f["kind"] == "heap"}
    assert sorted(misuse) == ["double-release", "invalid-release"]
    assert "first_free" in [related["stack"][0]["function"] for related in misuse["double-release"]["related"]]
