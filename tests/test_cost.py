"""What keeps leaktrail cheap must not make it wrong, and the benchmark must keep working. Nothing here is timed."""

import os
import pty
import subprocess

from harness import BUILD, LEAKTRAIL, PYTHON, ROOT, build_text, execute, record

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

    assert on_a_terminal({}).startswith(b"leaktrail: clean")
    shown, blanked, report = on_a_terminal(slowly).split(b"\r")[:3]
    assert shown == b"leaktrail: judging processes: 0 of 1" and blanked == b" " * len(shown)
    assert report.startswith(b"leaktrail: clean")
    assert execute(LEAKTRAIL, "report", "dumps", env=slowly).stderr == ""


def test_the_benchmark_runs():
    for only, row in ("spawn.sh", "| spawn.sh | "), ("descriptors", "| descriptors | 10,000 | "):
        arguments = ["--part=speed", "--part=growth", f"--only={only}", "--rounds=1", "--peer-rounds=0"]
        done = execute(PYTHON, "-B", ROOT / "tools/bench", *arguments, env={"LEAKTRAIL_BUILD": BUILD})
        assert done.returncode == 0 and row in done.stdout and "fails" not in done.stdout, done.stderr
