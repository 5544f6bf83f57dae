"""A site stays the same in another build, and differs for another caller."""

import pytest

from support.baselines import accept, diff, statuses
from support.harness import PYTHON, build_text, need_program

# With optimisation these are inlined, cloned, split, or left by tail calls.
REBUILT = """
static int open_log(const char *path, int flags) { return open(path, flags); }
static void *make_buffer(size_t size) { return use(malloc(size)); }
NOINLINE static int helper(const char *path, int unused) { return open_log(path, O_RDONLY); }
NOINLINE int first_caller(void) { return helper("/dev/null", 1); }
NOINLINE int second_caller(void) { return helper("/dev/zero", 1); }
NOINLINE static void rarely(int count)
{
    if (__builtin_expect(count < 5, 0))
        for (int i = 0; i < 2; i++)
            make_buffer(32);
}
int main(int argc, char **argv)
{
    leaktrail_test_begin("t");
    ok(first_caller());
    rarely(argc);
    if (argc > 1)
        ok(second_caller());
    leaktrail_test_end();
}
"""


@pytest.mark.parametrize("order", [("-O0", "-O2"), ("-O2", "-O0")], ids="-then".join)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_baseline_survives_another_build_and_a_new_caller_still_fails(compiler, order):
    need_program(compiler)
    accepted = accept(build_text(REBUILT, order[0], name="here/program.c", compiler=compiler))
    assert len(accepted) == 2
    shifted = build_text(
        "\n" * 17 + REBUILT, order[1], "-D_FORTIFY_SOURCE=2", name="else/where/moved.c", compiler=compiler
    )
    assert statuses(diff(shifted)) == [("t", "known")] * 2
    (finding,) = diff(shifted, "with the second caller").failing
    assert (finding["status"], finding["site"]) == ("new", "open_log < helper < second_caller < main")


def test_tail_calls_are_tolerated_without_debug_information():
    source = REBUILT.replace("static int open_log", "NOINLINE int open_log").replace(
        "open(path, flags)", "ok(open(path, flags))"
    )
    source = source.replace("rarely(argc);", "")
    accept(build_text(source, "-O0", "-g0"))
    optimised = build_text(source, "-O2", "-g0")
    (finding,) = diff(optimised).findings
    assert (finding["status"], finding["site"]) == ("known", "open_log < main")
    assert [f["status"] for f in diff(optimised, "with the second caller").failing] == ["grown"]


def test_a_library_update_keeps_the_site():
    library = "NOINLINE static void {0}(void) {{ NULL_FD(); }} NOINLINE static void entry_point(void) {{ {0}(); }}"
    main = 'int main(int argc, char **argv) { (*(void (**)(void))dlsym(dlopen(argv[1], RTLD_NOW), "entry"))(); }'
    program = build_text(main, "-O0")
    for name, function in ("libthing-1a2b3c4d.so.1.2", "old"), ("libthing-99ffee00.so.2", "new"):
        text = library.format(function) + " void (*entry)(void) = entry_point;"
        build_text(text, "-O0", "-s", "-shared", "-fPIC", name="library.c", output=name)
    assert accept(program, "./libthing-1a2b3c4d.so.1.2")[0]["frames"] == ["libthing", "main"]
    assert statuses(diff(program, "./libthing-99ffee00.so.2")) == [(None, "known")]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_new_leak_one_call_deeper_is_not_taken_for_an_old_one(level):
    program = build_text(
        "NOINLINE void deeper(void) { ok(dup(0)); use(NULL); }\n"
        'int main(int argc, char **argv) { TEST("t", argc > 1 ? deeper() : (void)NULL_FD()); }',
        level,
    )
    accept(program)
    assert statuses(diff(program, "deeper")) == [("t", "fixed"), ("t", "new")]


def test_nor_is_one_from_python():
    script = "import os, sys\ndef deeper(): os.dup(0)\ndeeper() if sys.argv[1:] else os.dup(0)"
    accept(PYTHON, "-c", script)
    assert statuses(diff(PYTHON, "-c", script, "deeper")) == [(None, "fixed"), (None, "new")]


LAMBDAS = """
#include <functional>
#include <thread>
namespace app {
struct Task { void start(); };
NOINLINE int helper() { return dup(0); }
NOINLINE void call(const std::function<void()> &function) { function(); use(nullptr); }
void Task::start()
{
    EARLIER;
    TEST("function", call([] { NULL_FD(); use(nullptr); }));
    TEST("thread", std::thread([] { helper(); }).join());
}
}
int main() { app::Task().start(); }
"""


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_lambdas_keep_their_sites(compiler, level):
    need_program(compiler)
    entries = accept(build_text(LAMBDAS, "-O0", "-DEARLIER=", name="old.cc"))
    assert entries[0]["frames"] == ["app::Task::start::{}::operator()", "app::call", "app::Task::start", "main"]
    program = build_text(LAMBDAS, level, "-DEARLIER=call([]{})", name="new.cc", compiler=compiler)
    assert statuses(diff(program)) == [("function", "known"), ("thread", "known")]
