"""What a process answers for across fork, exec and exit."""

import pathlib
import shutil

import pytest

from support.harness import PYTHON, build_text, record
from support.programs import BUILDS, check_program, self_checking_in

HERE = pathlib.Path(__file__).parent


@pytest.mark.parametrize("variant", BUILDS)
@pytest.mark.parametrize("name", self_checking_in(HERE))
def test_program_gives_the_findings_that_it_states(name, variant):
    check_program(HERE / name, variant)


@pytest.mark.also_on("aarch64")
def test_a_library_destructor_runs_before_the_verdict():
    library = build_text(
        """
        static int fd;
        static _Thread_local void *volatile kept;
        __attribute__((constructor)) static void begin(void) { fd = NULL_FD(); }
        __attribute__((destructor)) static void end(void) { close(fd); }
        void keep(void) { kept = malloc(3); }
        """,
        "-shared",
        "-fPIC",
        name="library.c",
        output="library.so",
    )
    shutil.copy(library, "copy.so")
    main = 'void keep(void); int main(void) { keep(); ((void (*)(void))dlsym(dlopen("./copy.so", 2), "keep"))(); }'
    record(build_text(main, library)).assert_clean()


def test_a_child_with_an_emptied_environment_is_unwatched():
    report = record(PYTHON, "-c", "import subprocess; subprocess.run(['/bin/echo', 'x'], env={}, check=True)")
    assert (report.process.returncode, report.process.stdout) == (0, "x\n")
    assert "/bin/echo" in report.data["unwatched"][0]["cause"]


def test_a_command_that_ends_by_exit_has_only_its_handles_judged():
    report = record(build_text("int main(void) { use(malloc(1)); NULL_FD(); _exit(0); }"))
    assert report.brief() == [("leak", "fd", None, 1)]
    assert "was not scanned" in report.data["warnings"][0]["cause"]


def test_an_exit_inside_a_test_cannot_be_judged_unless_it_is_a_forks():
    report = record(build_text('int main(void) { TEST("quits", _exit(0)); }'))
    assert "called _exit during quits" in report.data["unjudged"][0]["cause"]
    report = record(build_text('int main(void) { if (!fork()) TEST("quits", _exit(0)); wait(NULL); }'))
    assert report.verdict == "clean" and "called _exit during quits" in report.data["warnings"][0]["cause"]
