"""Allocators other than glibc's."""

import ctypes.util
import pathlib

import pytest

from support.harness import LIBRARY, ROOT, SHARED, build, build_text, execute, judge, leaktrail, need, preloaded, record

ALLOCATORS = ["jemalloc", "tcmalloc_minimal", "mimalloc"]


@pytest.fixture(scope="module")
def correct_object(tmp_path_factory):
    path = tmp_path_factory.mktemp("correct") / "correct.o"
    assert execute("g++", "-g", "-c", f"-I{ROOT}", SHARED / "correct.cc", "-o", path).returncode == 0
    return path


@pytest.mark.parametrize("place", ["before", "after", "linked"])
@pytest.mark.parametrize("name", ALLOCATORS)
def test_other_allocators(name, place, correct_object):
    library = ctypes.util.find_library(name)
    need(library, f"{name} is missing")
    flags = ["-Wl,--no-as-needed", f"-l:{library}"] if place == "linked" else []
    preload = {"before": f"{library} {LIBRARY}", "after": f"{LIBRARY} {library}", "linked": LIBRARY}[place]
    leaky = build_text(
        """
        static NOINLINE void lose(void) { for (int i = 0; i < 50; i++) use(malloc(777)); }
        int main(void)
        { for (int i = 0; i < 999; i++) free(use(malloc(2))), free(use(strdup("x"))); TEST("t", lose(), NULL_FD()); }
        """,
        *flags,
    )
    assert execute("g++", correct_object, *flags, "-o", "correct").returncode == 0
    for program, directory in (("./correct", "clean"), (leaky, "leaky")):
        assert preloaded(program, directory=directory, env={"LD_PRELOAD": preload}).returncode == 0
    judge("report", "clean").assert_clean()
    report = judge("report", "leaky")
    if place == "before":
        assert report.brief() == [("leak", "fd", "t", 1)] and "was not watched" in report.data["warnings"][0]["cause"]
    else:
        descriptor, blocks = report.brief()
        assert descriptor == ("leak", "fd", "t", 1) and blocks[:3] == ("leak", "heap", "t") and blocks[3] > 45


@pytest.mark.parametrize("name", ALLOCATORS)
def test_an_allocators_own_operator_new(name):
    library = ctypes.util.find_library(name)
    need(library, f"{name} is missing")
    pathlib.Path("new.cc").write_text(
        """
        #include <new>
        #include "support.h"
        struct alignas(64) Wide { void *held = malloc(9); };
        static Wide *volatile kept;
        static NOINLINE void lose() { for (int i = 0; i < 50; i++) use(new char[777]); }
        int main()
        {
            volatile size_t huge = 1UL << 60;
            kept = new Wide;
            CHECK((uintptr_t)kept % 64 == 0);
            CHECK(!use(new (std::nothrow) char[huge]));
            try { if (THROWS) return use(new char[huge]), 1; }
            catch (const std::bad_alloc &) { delete (int *)use(new int); }
            lose();
        }
        """
    )
    throws = f"-DTHROWS={int(name != 'mimalloc')}"  # Debian's mimalloc aborts instead
    report = record(build(pathlib.Path("new.cc").resolve(), "-std=c++17", throws, f"-l:{library}"))
    (finding,) = report.failing
    assert (report.process.returncode, finding["site"]) == (23, "lose < main") and finding["count"] > 45


def test_addresssanitizer_still_reports_its_own_errors():
    program = build_text("int main(int argc, char **argv) { *(volatile int *)use(NULL) = 1; }", "-fsanitize=address")
    done = leaktrail("run", "--", program, memory_cap=None)
    assert done.returncode == execute(program, memory_cap=None).returncode == 1
    assert "AddressSanitizer: SEGV" in done.stderr


def test_a_program_with_its_own_allocator_says_so():
    allocator = """
        void *__libc_malloc(size_t), __libc_free(void *);
        void *malloc(size_t size) { return __libc_malloc(size); }
        void free(void *block) { __libc_free(block); }
        void **volatile kept;
        int main(void) { kept = malloc(8); *kept = ANONYMOUS(PAGE); free(use(calloc(1, 1))); }
        """
    report = record(build_text(allocator))
    report.assert_clean()
    assert "was not watched" in report.data["warnings"][0]["cause"]


def test_a_program_built_with_addresssanitizer_runs():
    program = build_text("int main(void) { free(use(malloc(1))); NULL_FD(); }", "-fsanitize=address")
    report = record(program, memory_cap=None)
    assert (report.process.returncode, report.brief()) == (23, [("leak", "fd", None, 1)])
