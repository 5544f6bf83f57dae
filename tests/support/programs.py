"""Programs that tests in several folders build."""

from support.expectations import check_expectations
from support.harness import SHARED, TESTS, built, copy, need_program, record

BUILDS = {
    "gcc-O0": ("gcc", "g++", ["-O0", "-fno-pie", "-no-pie", SHARED / "high_heap.c"]),
    "gcc-O2": ("gcc", "g++", ["-O2", "-fomit-frame-pointer", "-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64"]),
    "clang-O2": ("clang", "clang++", ["-O2", "-fomit-frame-pointer"]),
}

# Programs that take no argument, and state their own findings as expectations.py describes.
SELF_CHECKING = [
    TESTS / "interpose" / name
    for name in """
        core/harmless.c kinds/fd/closing.c kinds/fd/misuse.c kinds/fd/opening.c kinds/fd/sockets.c kinds/fd/unseen.c
        kinds/heap/cxx.cc kinds/heap/heap.c kinds/ipc/timers.c kinds/mapping/mappings.c kinds/task/joining.c
        kinds/task/reaping.c life/children.c record/threads.c scan/roots.c
    """.split()
]
# What the library exports besides its API, though this glibc may lack it.
OTHER_EXPORTS = {
    *"__gmon_start__ GLIBC_2.34 free_sized free_aligned_sized pthread_clockjoin_np close_range closefrom".split(),
    *"execveat pidfd_open pidfd_getfd pidfd_spawn pidfd_spawnp openat2 fsopen fsmount fspick open_tree".split(),
    *(f"__lsan_{name}" for name in "ignore_object disable enable register_root_region unregister_root_region".split()),
}
STEPS = SHARED / "steps.c"
ONE_LEAK_IN_C = SHARED / "one_leak.c"
MIXED = SHARED / "mixed.c"
MIXED_FAILING = {"leak fd open_log", "leak fd [eventfd]", "leak heap parse_header", "late-release fd main"}


def build_as(source, variant):
    c, cxx, flags = BUILDS[variant]
    need_program(c)
    return built(source, *flags, compiler=cxx if source.suffix == ".cc" else c)


def self_checking_in(folder):
    return [source.name for source in SELF_CHECKING if source.parent == folder]


def check_program(source, variant):
    report = record(copy(build_as(source, variant)))  # children.c starts itself as ./children
    assert report.process.returncode == 23, report.process.stderr
    check_expectations(report, source)


def steps(*words, flags=()):
    """The command that takes these steps, which c/steps.c lists."""
    return [built(STEPS, *flags), *words]


def failing_functions(report):
    """The problem, kind and innermost function of each finding that fails, as in MIXED_FAILING."""
    return {f"{f['problem']} {f['kind']} {f['site'].split(' < ')[0]}" for f in report.failing}
