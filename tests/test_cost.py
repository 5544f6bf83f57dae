"""What keeps leaktrail cheap must not make it wrong, and the benchmark must keep working. Nothing here is timed."""

import os
import pty
import subprocess

import pytest

from harness import BUILD, LEAKTRAIL, PYTHON, ROOT, build, build_text, execute, judge, record

CHECKED = {"LEAKTRAIL_UNWIND": "check"}


def test_the_quick_walk_tells_apart_stacks_that_differ_in_any_one_frame():
    """Frames with and without a frame pointer alternate, and some have a size that varies."""
    program = build_text(
        """
        #include <alloca.h>
        static void descend(int depth, int odd_one);
        static NOINLINE void plain(int depth, int odd_one) { descend(depth, odd_one); use(&depth); }
        static NOINLINE void varying(int depth, int odd_one)
        { use(alloca(rand() % 200)); descend(depth, odd_one); use(&depth); }
        static inline __attribute__((always_inline)) void descend(int depth, int odd_one)
        {
            static void (*volatile ways[])(int, int) = {plain, varying};
            depth ? ways[depth == odd_one](depth - 1, odd_one) : (void)use(malloc(100));
        }
        int main(void) { for (int i = 0; i < 400; i++) plain(40, i % 40); }
        """,
        "-O2",
    )
    quick, checked = record(program), record(program, env=CHECKED)
    assert checked.data["unjudged"] == []
    for report in quick, checked:
        assert len({finding["site"] for finding in report.failing}) > 1
    assert {finding["site"] for finding in quick.failing} == {finding["site"] for finding in checked.failing}


def test_return_addresses_left_over_in_unused_room_do_not_pass_for_a_stack():
    """Three sizes of frame in random order, and room that alloca leaves as it was, under the same top frames."""
    program = build_text(
        """
        #include <alloca.h>
        #define CALL(name, ...) static NOINLINE void name(int left) { __VA_ARGS__; use(0); }
        #define NEXT ways[left ? (state = state * 1664525 + 1013904223) / 65536 % count : 4](left - 1)
        static void (*volatile ways[5])(int);
        static unsigned state, count;
        CALL(top1, free(use(malloc(100)))) CALL(top2, top1(0)) CALL(top3, top2(0))
        CALL(small, NEXT) CALL(middling, char room[16]; use(room); NEXT) CALL(large, char room[32]; use(room); NEXT)
        CALL(varying, use(alloca(state >> 30 << 4)); NEXT)
        int main(void)
        {
            ways[0] = small, ways[1] = middling, ways[2] = large, ways[3] = varying, ways[4] = top3;
            for (int i = 0; i < 20000; i++)
                count = 3 + i / 10000, small(3 + i % 2);
        }
        """,
        "-O1",
    )
    assert record(program, env=CHECKED).data["unjudged"] == []


@pytest.mark.parametrize("killed", [False, True])
def test_threads_that_free_each_others_blocks_in_a_large_heap_are_counted_exactly(killed):
    report = record(build("crowded_heap.c"), env={"KILLED": "1"} if killed else {})
    if killed:
        (process,) = judge("postmortem", "dumps").data["processes"]
    else:
        report.assert_clean()
    blocks = [f for f in (process["held"] if killed else report.findings) if f["site"].startswith("swap_blocks")]
    assert [sum(f[key] for f in blocks) for key in ("count", "bytes")] == list(map(int, report.process.stdout.split()))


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


def test_a_library_at_an_unloaded_ones_address_gets_its_own_frames():
    for name, padding in ("first", 8), ("other", 800):
        text = f"void *{name}(void) {{ volatile char room[{padding}]; room[0] = 0; return use(malloc(50 + room[0])); }}"
        build_text(text, "-O0", "-shared", "-fPIC", name=f"{name}.c", output=f"{name}.so")
    program = build_text(
        """
        static NOINLINE void *call(const char *file, const char *name)
        {
            void *library = dlopen(file, RTLD_NOW), *(*function)(void) = dlsym(library, name);
            for (int i = 0; i < 20; i++)
                function();
            dlclose(library);
            return (void *)((uintptr_t)function & -PAGE);
        }
        int main(void)
        {
            void *places[2];
            for (int i = 0; i < 2; i++)
                places[i] = call(i ? "./other.so" : "./first.so", i ? "other" : "first");
            CHECK(places[0] == places[1]);
        }
        """
    )
    for variables in {}, CHECKED:
        report = record(program, env=variables)
        assert report.process.returncode == 23
        assert sorted(finding["site"] for finding in report.failing) == ["first < call < main", "other < call < main"]


def test_progress_shows_only_on_a_terminal_and_only_when_slow():
    record(build_text("int main(void) {}"))
    slow = """
        #include <sys/stat.h>
        int stat(const char *path, struct stat *status)
        { usleep(600000 * !!strstr(path, ".ltdump")); return fstatat(AT_FDCWD, path, status, 0); }
    """
    slowly = {"LD_PRELOAD": str(build_text(slow, "-shared", "-fPIC", name="slow.c", output="slow.so").resolve())}

    def on_a_terminal(variables):
        reader, writer = pty.openpty()
        subprocess.run([LEAKTRAIL, "report", "dumps"], stdout=writer, stderr=writer, env=variables, check=True)
        text = os.read(reader, 9999)
        os.close(reader), os.close(writer)
        return text

    assert on_a_terminal({"NO_COLOR": "1"}).startswith(b"leaktrail: clean")
    shown, blanked, report = on_a_terminal({"NO_COLOR": "1", **slowly}).split(b"\r")[:3]
    assert shown == b"leaktrail: judging processes: 0 of 1" and blanked == b" " * len(shown)
    assert report.startswith(b"leaktrail: clean")
    assert execute(LEAKTRAIL, "report", "dumps", env=slowly).stderr == ""


def test_the_benchmark_runs():
    for only, row in ("spawn.sh", "| spawn.sh | "), ("descriptors", "| descriptors | 10,000 | "):
        arguments = ["--part=speed", "--part=growth", f"--only={only}", "--rounds=1", "--peer-rounds=0"]
        done = execute(PYTHON, "-B", ROOT / "tools/bench", *arguments, env={"LEAKTRAIL_BUILD": BUILD})
        assert done.returncode == 0 and row in done.stdout and "fails" not in done.stdout, done.stderr
