"""Native stacks: the full walk, the quick one, and the mode that checks both against libunwind."""

import pathlib

import pytest

from support.aarch64 import SIGNED
from support.harness import build_text, functions, record
from support.programs import BUILDS, build_as

HERE = pathlib.Path(__file__).parent


def check_stacks(variant, unwinder):
    report = record(build_as(HERE / "stacks.c", variant), env={"LEAKTRAIL_UNWIND": unwinder})
    assert report.data["unjudged"] == []
    own = {
        f["test"]: [frame["function"] for frame in f["stack"] if frame["file"].endswith("stacks.c")]
        for f in report.failing
    }
    handler = ["leak", "with_alloca", "handle", "with_signal", "main"]
    assert own.pop("deep")[:30] == ["leak"] + ["recurse"] * 29
    assert own == {
        "realigned": ["leak", "with_alloca", "with_realignment", "main"],
        "large": ["leak", "with_large_frame", "main"],
        "signal": handler,
        "signal stack": handler,
        "callback": ["leak", "compare", "with_callback", "main"],
        "generated": ["leak", "with_generated_code", "main"],
        "fibre": ["leak", "with_alloca", "on_fibre"],
        "inlined": ["leak", "inlined", "main"],
        "tail calls": ["jumps_to_open", "jumps_on", "main"],
    }


@pytest.mark.parametrize("unwinder", ["rules", "libunwind", "check"])
@pytest.mark.parametrize("variant", BUILDS)
def test_stacks_are_whole_without_frame_pointers(variant, unwinder):
    check_stacks(variant, unwinder)


@pytest.mark.parametrize(
    "variant, unwinder, flags",
    [
        ("gcc-O0", "check", []),
        ("gcc-O2", "check", []),
        ("clang-O2", "check", []),
        # libunwind 1.6 cannot read signed return addresses.
        ("gcc-O2", "rules", [SIGNED]),
        ("clang-O2", "rules", ["-mbranch-protection=pac-ret+leaf+b-key", "-fno-omit-frame-pointer"]),
    ],
)
def test_stacks_are_whole_on_aarch64(aarch64, variant, unwinder, flags):
    aarch64.flags += flags
    check_stacks(variant, unwinder)


def test_libraries_unloaded_before_exit_keep_their_names():
    """The second library is loaded where the first was, and has a frame of another size."""
    for name, size in ("first", 16), ("second", 4000):
        body = f"NOINLINE static void {name}(void) {{ char a[{size}]; use(a); NULL_FD(); use(a); }}"
        text = f"{body}\nvoid entry(void) {{ {name}(); use(NULL); }}"
        build_text(text, "-shared", "-fPIC", name=f"{name}.c", output=f"{name}.so")
    program = build_text(
        """
        static void *call(const char *path)
        {
            void *library = dlopen(path, RTLD_NOW), *entry = dlsym(library, "entry");
            int here = open(".", O_RDONLY);
            ok(chdir("/"));
            TEST(path, ((void (*)(void))entry)());
            ok(fchdir(here) | close(here) | dlclose(library));
            return entry;
        }
        int main(void) { return (uintptr_t)call("./first.so") / PAGE != (uintptr_t)call("./second.so") / PAGE; }
        """,
        "-O1",
    )
    report = record(program)
    assert report.process.returncode == 23
    assert {f["test"]: functions(f) for f in report.failing} == {
        "./first.so": ["first", "entry", "call", "main"],
        "./second.so": ["second", "entry", "call", "main"],
    }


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
