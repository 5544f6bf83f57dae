"""Hooks pass calls on unchanged, whoever makes them and whenever."""

import os
import pathlib

import pytest

from support.harness import LIBRARY, build_text, execute, judge, preloaded, record


@pytest.mark.also_on("aarch64")
def test_the_first_hook_may_run_before_any_constructor_and_inside_dlsym():
    """The library after ours looks up malloc with dlsym, which may allocate, on its first call."""
    shim = """
        #include <dlfcn.h>
        void *malloc(size_t size)
        { static void *(*next)(size_t); if (!next) next = dlsym(RTLD_NEXT, "malloc"); return next(size); }
    """
    early = """
        #include <dlfcn.h>
        static void first(void) { free(use(malloc(9))); close(NULL_FD()); CHECK(!dlsym(RTLD_DEFAULT, "absent")); }
        __attribute__((used, section(".preinit_array"))) static void (*entry)(void) = first;
        int main(void) { return NULL_FD() < 0; }
    """
    library = build_text(shim, "-shared", "-fPIC", output="shim.so")
    assert record(build_text(early), env={"LD_PRELOAD": library}).brief() == [("leak", "fd", None, 1)]


@pytest.mark.also_on("aarch64")
def test_a_number_that_another_thread_gets_at_once_is_not_lost():
    program = build_text(
        """
        static void *churn(void *unused)
        { for (int i = 0; i < 20000; i++) close(NULL_FD()); return (void *)(long)NULL_FD(); }
        int main(void)
        { pthread_t a = start_thread(churn, NULL), b = start_thread(churn, NULL);
          pthread_join(a, NULL), pthread_join(b, NULL); }
        """
    )
    assert record(program).brief() == [("leak", "fd", None, 2)]


def test_close_releases_even_when_it_reports_eintr():
    shim = "int close(int fd) { syscall(SYS_close, fd); errno = EINTR; return -1; }"
    library = build_text(shim, "-shared", "-fPIC", output="shim.so")
    program = build_text("int main(void) { return close(NULL_FD()) != -1 || errno != EINTR; }")
    assert preloaded(program, env={"LD_PRELOAD": f"{LIBRARY} {library}"}).returncode == 0
    judge("report", "dumps").assert_clean()


def test_a_caller_of_an_old_symbol_version_gets_the_old_behaviour():
    """Only the old posix_spawn hands a script with no #! line to the shell."""
    pathlib.Path("script").write_text("exit 6\n")
    os.chmod("script", 0o755)
    program = build_text(
        """
        #include <spawn.h>
        int old_spawn(pid_t *, const char *, void *, void *, char *const *, char *const *);
        __asm__(".symver old_spawn, posix_spawn@GLIBC_2.2.5");
        int main(int argc, char **argv)
        {
            pid_t pid;
            CHECK(posix_spawn(&pid, "./script", NULL, NULL, argv, environ) == ENOEXEC);
            return old_spawn(&pid, "./script", NULL, NULL, argv, environ) ? 1 : exit_status(pid);
        }
        """
    )
    assert record(program).process.returncode == execute(program).returncode == 6


@pytest.mark.also_on("aarch64")
def test_another_preload_after_ours_still_gets_its_calls():
    wrapper = """
        int dup(int fd) { write(1, "wrapped", 7); return ((int (*)(int))dlsym(RTLD_NEXT, "dup"))(fd); }
        """
    library = build_text(wrapper, "-shared", "-fPIC", "-w", name="wrapper.c", output="wrapper.so")
    program = build_text('int main(void) { dlopen("libm.so.6", RTLD_NOW); ok(dup(0)); }')
    report = record(program, env={"LD_PRELOAD": library})
    assert (report.process.stdout, report.brief()) == ("wrapped", [("leak", "fd", None, 1)])
