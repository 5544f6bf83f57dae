"""Libraries that load later reach the hooks, and the loader's own functions behave as before."""

import os

import pytest

from support.aarch64 import PAGE_SIZES
from support.harness import build_text, record


@pytest.mark.also_on(*PAGE_SIZES)
def test_calls_through_glibcs_own_handle_are_seen():
    program = build_text(
        """
        #define GLIBC(name) ((__typeof__(name) *)dlsym(glibc, #name))
        int main(void)
        {
            void *glibc = dlopen("libc.so.6", RTLD_NOW);
            TEST("frees", GLIBC(free)(strdup(use("text"))));
            TEST("leaks", GLIBC(malloc)(9), GLIBC(dup)(0));
            TEST("first use of a hook", fclose(GLIBC(tmpfile)()));
        }
        """
    )
    report = record(program)
    assert report.brief() == [("leak", "fd", "leaks", 1), ("leak", "heap", "leaks", 1)]
    assert [finding["site"] for finding in report.failing] == ["main", "main"]


@pytest.mark.also_on("aarch64")
def test_dlopen_still_searches_the_callers_runpath():
    os.mkdir("private")
    build_text("int answer = 42;", "-shared", "-fPIC", name="plugin.c", output="private/libplugin.so")
    main = 'int main(void) { return *(int *)dlsym(dlopen("libplugin.so", RTLD_NOW), "answer"); }'
    assert record(build_text(main, "-Wl,--enable-new-dtags,-rpath,$ORIGIN/private")).process.returncode == 42


@pytest.mark.also_on("aarch64")
def test_rtld_next_still_means_next_after_the_caller():
    answer = "int answer(void) { return %d; }"
    wrapper = '#include <dlfcn.h>\nint answer(void) { return 10 * ((int (*)(void))dlsym(RTLD_NEXT, "answer"))(); }'
    libraries = [
        build_text(text, "-shared", "-fPIC", output=f"lib{i}.so") for i, text in enumerate([wrapper, answer % 4])
    ]
    program = build_text("int answer(void); int main(void) { return answer(); }", "-Wl,--no-as-needed", *libraries)
    assert record(program).process.returncode == 40
