"""The aarch64 library under qemu-user, with its dumps judged by the native command.

Most of these are other files' tests, run with the harness set to another target.
"""

import json
import os
import pathlib
import re

import pytest

import harness
import test_misuse
import test_no_harm
import test_postmortem
import test_programs
import test_stand_in
from harness import (
    BUILD,
    LEAKTRAIL,
    LIBRARY,
    ROOT,
    TESTS,
    build,
    build_text,
    check_expectations,
    execute,
    judge,
    need,
    need_program,
    record,
)

GLIBC = "/usr/aarch64-linux-gnu"
SIGNED = "-mbranch-protection=standard"
NEEDS_EXEC = "qemu-user cannot start another aarch64 program"

# What qemu-user cannot run, by the name that the program gives the test. test_aarch64_kernel.py runs these.
LEFT_OUT = {
    "children.c": {
        **dict.fromkeys(["exec", "vfork", "spawn", "next", "system"], NEEDS_EXEC),
        "raw fork": "qemu-user ignores MADV_WIPEONFORK",
    },
    "mappings.c": {"lost": "qemu-user maps upwards, so the loader's pointer to the end of its memory keeps this"},
    "reaping.c": {
        **dict.fromkeys(["reaps", "clone"], "qemu-user refuses a clone that sends no signal"),
        **dict.fromkeys(["vfork", "exec fails"], "qemu-user makes vfork a fork, whose child is not recorded"),
        "does not wait": "qemu-user ignores SA_NOCLDWAIT",
    },
    "unseen.c": dict.fromkeys(["full", "still full"], "qemu-user refuses the clone of the helper that has descriptors"),
}
# The first is a stress test that takes ten seconds under qemu-user, and test_misuse.py's tests run the second.
PROGRAMS = [name for name in test_programs.SELF_CHECKING if name not in ("harmless.c", "misuse.c")]


def is_for_aarch64(path):
    return os.path.isfile(path) and pathlib.Path(path).read_bytes()[18:20] == b"\xb7\0"


class Aarch64(harness.Target):
    def __init__(self):
        self.flags = []

    def compile(self, compiler):
        cross = [compiler, "--target=aarch64-linux-gnu"] if "clang" in compiler else [f"aarch64-linux-gnu-{compiler}"]
        need_program(cross[0])
        return [*cross, *self.flags]


class Emulated(Aarch64):
    def __init__(self, library, libraries):
        super().__init__()
        self.library = library
        self.flags = ["-DRESERVED=(1UL << 30)"]  # qemu-user keeps a record of each page
        self.qemu = ["qemu-aarch64", "-cpu", "max,pauth-impdef=on", "-L", GLIBC]
        self.qemu += ["-E", f"LD_LIBRARY_PATH={GLIBC}/lib:{libraries}/lib"]

    def launch(self, command, env):
        """The static busybox takes the native library out of qemu's way, and leaves no dump of its own."""
        at = command.index("--") + 1 if command[0] == LEAKTRAIL and "--" in command else 0
        if not is_for_aarch64(command[at]):
            return command, env
        env = dict(env)
        preload = f"{LIBRARY if at else ''} {env.pop('LD_PRELOAD', '')}".replace(str(LIBRARY), str(self.library))
        qemu = ["busybox", "env", "-u", "LD_PRELOAD", *self.qemu, "-E", f"LD_PRELOAD={preload}"]
        return [*command[:at], *qemu, *command[at:]], env


def arm64_libraries():
    done = execute(ROOT / "tools/arm64-libraries")
    need(done.returncode == 0, done.stderr)
    return done.stdout.strip()


def cross_build(directory, goal, *settings):
    need_program("aarch64-linux-gnu-gcc")
    path = directory / "aarch64" / goal
    done = execute(
        *["make", "-s", "-j2", "-C", ROOT, "aarch64", "WERROR=1", f"BUILD={directory}", f"GOALS={path}", *settings],
        env={"MAKEFLAGS": ""},
        timeout=900,
    )
    assert done.returncode == 0, done.stderr
    return path


@pytest.fixture(scope="module")
def built():
    for program in "qemu-aarch64", "busybox":
        need_program(program)
    libraries = arm64_libraries()
    return cross_build(BUILD, "lib/libleaktrail.so"), libraries


@pytest.fixture(autouse=True)
def target(built, monkeypatch):
    monkeypatch.setattr(harness, "TARGET", Emulated(*built))
    return harness.TARGET


@pytest.fixture(scope="module")
def deaths(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(harness, "TARGET", Aarch64())
        return build("deaths.c", SIGNED, output=tmp_path_factory.mktemp("deaths") / "deaths")


def runnable_part(name):
    text = (TESTS / "programs" / name).read_text()
    for test in LEFT_OUT.get(name, ()):
        text, count = re.subn(rf'TEST\("{test}".*', "", text)
        text = re.sub(rf"expect: [^;\n]*test={test}\b", "", text)
        assert count == 1
    source = pathlib.Path(name).resolve()
    source.write_text(text.replace("    with_none_free();", ""))
    return source


@pytest.mark.parametrize("name", PROGRAMS)
def test_program_gives_the_findings_that_it_states(name):
    source = runnable_part(name)
    report = record(build(source, "-fomit-frame-pointer", SIGNED))
    assert report.process.returncode == 23, report.process.stderr
    check_expectations(report, source)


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
def test_stacks_are_whole(target, variant, unwinder, flags):
    target.flags += flags
    test_programs.test_stacks_are_whole_without_frame_pointers(variant, unwinder)


def test_the_emulator_does_sign_return_addresses():
    """A signature is zero once in a while, so several are tried."""
    text = """
        int main(void)
        {
            for (uintptr_t i = 0; i < 20; i++) {
                register uintptr_t link __asm__("x30") = i * 4;
                __asm__("hint 25" : "+r"(link));
                if (link != i * 4) return 0;
            }
            return 1;
        }
    """
    assert execute(build_text(text)).returncode == 0


@pytest.mark.parametrize("unwinder", ["rules", "check"])
def test_a_signal_in_a_function_with_no_frame_keeps_its_caller(unwinder):
    text = """
        static void handle(int number) { NULL_FD(); exit(0); }
        NOINLINE void leaf(volatile int *at) { *at = 1; }
        NOINLINE void caller(void) { leaf(use(NULL)); use(NULL); }
        int main(void) { signal(SIGSEGV, handle); caller(); return 1; }
    """
    report = record(build_text(text), env={"LEAKTRAIL_UNWIND": unwinder})
    assert report.data["unjudged"] == []
    assert [test_programs.functions(finding) for finding in report.failing] == [["handle", "leaf", "caller", "main"]]


def test_libunwind_alone_gives_stacks():
    text = "NOINLINE void inner(void) { NULL_FD(); use(NULL); } int main(void) { inner(); }"
    report = record(build_text(text, "-fomit-frame-pointer"), env={"LEAKTRAIL_UNWIND": "libunwind"})
    assert [finding["site"] for finding in report.failing] == ["inner < main"]


def test_the_far_end_of_a_threads_large_thread_locals_is_a_root():
    text = """
        static _Thread_local void *volatile kept[20000];
        NOINLINE static void allocate(void) { kept[19999] = malloc(5); use(malloc(6)); free(use(malloc(7))); }
        NOINLINE static void wipe_stack(void) { char area[16384]; explicit_bzero(area, sizeof area); }
        static void *hold(void *ready) { allocate(); wipe_stack(); *(volatile int *)ready = 1; pause(); }
        int main(void)
        { volatile int ready = 0; pthread_detach(start_thread(hold, (void *)&ready)); while (!ready) usleep(1000); }
    """
    assert [finding["bytes"] for finding in record(build_text(text, "-w")).failing] == [6]


@pytest.mark.parametrize("size", [16384, 65536])
def test_larger_pages(target, size):
    target.qemu += ["-p", str(size)]
    target.flags += [f"-DPAGE=(size_t){size}"]
    assert execute(build_text("int main(void) { return getpagesize() != PAGE; }")).returncode == 0
    test_programs.test_random_calls_agree_with_the_programs_own_count("1")
    test_programs.test_calls_through_glibcs_own_handle_are_seen()


def test_the_library_exports_only_what_this_glibc_has(built):
    def exported(path):
        return {line.split()[2] for line in execute("nm", "-D", "--defined-only", path).stdout.splitlines()}

    glibc = {name.split("@")[0] for name in exported(f"{GLIBC}/lib/libc.so.6")}
    assert "posix_spawn" in exported(built[0])
    assert {name for name in exported(built[0]) - glibc if not name.startswith("leaktrail_")} == {"__gmon_start__"}


def test_the_command_builds_and_agrees_with_the_native_one():
    command = cross_build(BUILD / "unoptimised", "bin/leaktrail", "CFLAGS=-O0")
    record(build_text('int main(void) { TEST("\\xc3\\xa9 \\xff \\x1b", NULL_FD(), use(malloc(3))); }'))
    for path in "dumps", TESTS / "samples/pack-1.ltpack":
        native = judge("report", path)
        assert native.failing and json.loads(execute(command, "report", "--format", "json", path).stdout) == native.data
        assert execute(command, "report", "--all", path).stdout == execute(LEAKTRAIL, "report", "--all", path).stdout


program = test_stand_in.program
BORROWED = {
    test_programs: [
        "each_closing_hook_gives_the_line_of_the_release",
        "a_library_destructor_runs_before_the_verdict",
        "calls_through_glibcs_own_handle_are_seen",
        "dlopen_still_searches_the_callers_runpath",
        "another_preload_after_ours_still_gets_its_calls",
    ],
    test_misuse: [
        "descriptors",
        "a_double_free_has_three_stacks_though_the_process_dies",
        "a_free_of_something_else_counts_if_the_process_dies_in_it",
    ],
    test_no_harm: [
        "the_first_hook_may_run_before_any_constructor_and_inside_dlsym",
        "a_number_that_another_thread_gets_at_once_is_not_lost",
        "rtld_next_still_means_next_after_the_caller",
    ],
    test_postmortem: ["each_death_is_explained_and_is_as_without_leaktrail"],
    test_stand_in: ["each_is_a_leak_under_its_owners"],
}
globals().update(
    {f"test_{name}": getattr(module, f"test_{name}") for module, names in BORROWED.items() for name in names}
)
