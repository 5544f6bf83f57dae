"""What the interposer records, shown by small programs that state their own findings."""

import os
import re
import shutil

import pytest

from harness import (
    LIBRARY,
    ROOT,
    TESTS,
    build,
    build_text,
    check_expectations,
    execute,
    judge,
    line_in,
    line_of,
    need_program,
    preloaded,
    record,
)

PROGRAMS = TESTS / "programs"
SELF_CHECKING = sorted(path.name for path in PROGRAMS.iterdir() if "expect:" in path.read_text())
SELF_CHECKING.remove("hard_places.cc")  # it needs a plugin, which test_no_harm.py builds
BUILDS = {
    "gcc-O0": ("gcc", "g++", ["-O0", "-fno-pie", "-no-pie"]),
    "gcc-O2": ("gcc", "g++", ["-O2", "-fomit-frame-pointer", "-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64"]),
    "clang-O2": ("clang", "clang++", ["-O2", "-fomit-frame-pointer"]),
}


def build_as(name, variant):
    c, cxx, flags = BUILDS[variant]
    need_program(c)
    return build(name, *flags, compiler=cxx if name.endswith(".cc") else c)


def functions(finding):
    return [frame["function"] for frame in finding["stack"] if frame["file"]]


@pytest.mark.parametrize("variant", BUILDS)
@pytest.mark.parametrize("name", SELF_CHECKING)
def test_program_gives_the_findings_that_it_states(name, variant):
    report = record(build_as(name, variant))
    assert report.process.returncode == 23, report.process.stderr
    check_expectations(report, PROGRAMS / name)


def test_harmless_program_passes_its_own_checks_without_the_preload():
    assert execute(build("harmless.c")).returncode == 0


def test_each_closing_hook_gives_the_line_of_the_release():
    source = PROGRAMS / "closing.c"
    for finding in record(build(source)).failing:
        (release,) = finding["related"]
        text = f'TEST("{release["test"]}"' if release["test"] else "close(at_shutdown)"
        assert (release["role"], line_in(release["stack"], source)) == ("released by", line_of(source, text))


def test_details_name_the_target_and_the_call(tmp_path):
    details = {}
    for name in "opening.c", "sockets.c", "unseen.c":
        details.update({f["test"]: (f["detail"], f["site"]) for f in record(build(name)).failing})
    assert re.fullmatch(rf"{tmp_path}/tmp\w{{6}}, opened by mkstemp", details["mkstemp"][0])
    assert re.fullmatch(r"TCP socket listening on 127\.0\.0\.1:\d+, opened by socket", details["socket"][0])
    assert re.match(r"TCP socket at 127\.0\.0\.1:\d+ connected to 127\.0\.0\.1:\d+,", details["accept"][0])
    assert details["raw open"][0].startswith("/dev/null, opened where no hook saw it")
    assert details["raw eventfd"][1] == "[eventfd]"


def test_a_handle_keeps_its_state_from_the_end_of_its_test():
    program = build_text('int main(void) { TEST("t", creat("before", 0600)); return rename("before", "after"); }')
    (finding,) = record(program).failing
    assert finding["detail"].endswith("/before, opened by creat")


def test_a_leaked_stream_is_one_finding_with_no_note_beside_it():
    report = record(build("opening.c"))
    for test in "fopen", "opendir", "fdopen", "fdopendir":
        # A later test's popen does inherit it.
        assert [f["kind"] for f in report.findings if f["test"] == test and f["problem"] != "exec-inherited"] == ["fd"]


def test_brief_opens_on_another_thread_are_not_findings():
    record(build("brief_opens.c")).assert_clean()


def test_one_lost_block_of_every_size_is_found():
    program = build("one_block.c", "-O0")
    for size in range(129):
        assert preloaded(program, str(size), env={"LEAKTRAIL_TEST": str(size)}).returncode == 0
    found = {f["test"]: (f["count"], f["bytes"]) for f in judge("report", "dumps").failing}
    assert found == {str(size): (1, size) for size in range(129)}


def test_scan_with_running_threads_gives_the_same_answer_every_time():
    program = build("roots.c")
    for _ in range(30):
        assert preloaded(program).returncode == 0
    (finding,) = judge("report", "dumps").failing
    assert (finding["bytes"], finding["runs"], finding["test_runs"]) == (107, 30, 30)


def test_scan_works_when_the_main_thread_has_ended_first():
    program = build_text(
        """
        static void *last(void *unused) { usleep(50000); use(malloc(7)); NULL_FD(); exit(0); }
        int main(void) { use(strerror(-1)); start_thread(last, NULL); pthread_exit(NULL); }
        """
    )
    report = record(program)
    assert report.brief() == [("leak", "fd", None, 1), ("leak", "heap", None, 1)]


def test_inherited_descriptors_are_never_findings():
    program = build_text(
        """
        int main(int argc, char **argv)
        {
            int fd = atoi(argv[1]), saved = dup(fd);
            TEST("redirects", dup2(1, fd), dup2(saved, fd));
            return close(saved);
        }
        """
    )
    with open(os.devnull) as file:
        report = record(program, str(file.fileno()), pass_fds=[file.fileno()], options=["--strict"])
    report.assert_clean()


@pytest.mark.parametrize("unwinder", ["rules", "libunwind", "check"])
@pytest.mark.parametrize("variant", BUILDS)
def test_stacks_are_whole_without_frame_pointers(variant, unwinder):
    report = record(build_as("stacks.c", variant), env={"LEAKTRAIL_UNWIND": unwinder})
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


@pytest.mark.parametrize("variant", BUILDS)
def test_cxx_sites_have_plain_names_at_any_optimisation(variant):
    sites = {(f["test"], f["kind"]): f["site"] for f in record(build_as("cxx.cc", variant)).failing}
    assert sites["template", "heap"] == "store::Cache::fill < main"
    assert sites["stream", "fd"] == "store::Reader::operator() < main"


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


def test_separate_debug_files_are_used_and_stripped_frames_become_the_module():
    program = build_text("NOINLINE static void inner(void) { NULL_FD(); }\nint main(void) { inner(); }", "-O0")
    assert execute("objcopy", "--only-keep-debug", program, "symbols").returncode == 0
    assert execute("strip", program).returncode == 0
    assert [f["site"] for f in record(program).failing] == ["program"]
    assert execute("objcopy", "--add-gnu-debuglink=symbols", program).returncode == 0
    (finding,) = record(program).failing
    assert (finding["site"], finding["stack"][0]["line"]) == ("inner < main", 2)


def test_a_rebuilt_binary_is_never_used_for_names():
    record(build_text("int main(void) { NULL_FD(); }"))
    build_text("void other(void) { NULL_FD(); } int main(void) { other(); }")
    report = judge("report", "dumps")
    assert report.failing[0]["stack"][0]["function"] == ""
    assert "build id differs" in report.data["warnings"][0]["cause"]


def test_dump_size_follows_what_is_live_and_not_the_number_of_calls():
    program = build_text(
        """
        int main(int argc, char **argv)
        {
            for (int i = atoi(argv[1]); i > 0; i--) {
                free(use(malloc(i % 100)));
                fclose(fopen("/dev/null", "r"));
                munmap(ANONYMOUS(PAGE), PAGE);
            }
        }
        """
    )
    used = []
    for rounds in "100", "20000":
        preloaded(program, rounds, directory=rounds)
        (dump,) = os.scandir(rounds)
        used.append(len(open(dump, "rb").read().rstrip(b"\0")) // 64)
        assert dump.stat().st_size <= 64 * 1024 and dump.stat().st_mode & 0o777 == 0o600
    assert used[0] == used[1]


def test_the_library_needs_only_libc_and_exports_only_its_names_and_the_api():
    def exported(path):
        return {
            line.split()[2].split("@")[0] for line in execute("nm", "-D", "--defined-only", path).stdout.splitlines()
        }

    libc = execute("gcc", "-print-file-name=libc.so.6").stdout.strip()
    headers = "".join((ROOT / "interpose" / name).read_text() for name in ("hooks/api.h", "hooks/plugin.h"))
    api = set(re.findall(r"\b(leaktrail_\w+)\(", headers))
    assert exported(LIBRARY) - exported(libc) == api | {"__gmon_start__"}
    needed = set(re.findall(r"NEEDED.*\[(.*)\]", execute("readelf", "-d", LIBRARY).stdout))
    assert needed <= {"libc.so.6", "ld-linux-x86-64.so.2"}


@pytest.mark.parametrize(
    "compiler", ["gcc -std=c99 -pedantic", "gcc -std=c11 -static", "clang -std=c11", "g++ -std=c++11 -pedantic -xc++"]
)
def test_the_header_needs_no_library_and_does_nothing_without_the_preload(compiler, tmp_path):
    need_program(compiler.split()[0])
    (tmp_path / "user.c").write_text(
        '#include "interpose/leaktrail.h"\n'
        'int main(void) { errno = 7; leaktrail_test_begin("t"); leaktrail_test_end(); return errno; }\n'
    )
    done = execute(*compiler.split(), "-Wall", "-Wextra", "-Werror", f"-I{ROOT}", "user.c", "-o", "user")
    assert (done.returncode, done.stderr) == (0, "")
    assert execute("./user").returncode == 7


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


def test_dlopen_still_searches_the_callers_runpath():
    os.mkdir("private")
    build_text("int answer = 42;", "-shared", "-fPIC", name="plugin.c", output="private/libplugin.so")
    main = 'int main(void) { return *(int *)dlsym(dlopen("libplugin.so", RTLD_NOW), "answer"); }'
    assert record(build_text(main, "-Wl,--enable-new-dtags,-rpath,$ORIGIN/private")).process.returncode == 42


def test_another_preload_after_ours_still_gets_its_calls():
    wrapper = """
        int dup(int fd) { write(1, "wrapped", 7); return ((int (*)(int))dlsym(RTLD_NEXT, "dup"))(fd); }
        """
    library = build_text(wrapper, "-shared", "-fPIC", "-w", name="wrapper.c", output="wrapper.so")
    program = build_text('int main(void) { dlopen("libm.so.6", RTLD_NOW); ok(dup(0)); }')
    report = record(program, env={"LD_PRELOAD": library})
    assert (report.process.stdout, report.brief()) == ("wrapped", [("leak", "fd", None, 1)])


@pytest.mark.parametrize("seed", "123")
def test_random_calls_agree_with_the_programs_own_count(seed):
    report = record(build("random_mix.c", "-O0"), seed)

    def total(kind, key):
        return sum(finding[key] for finding in report.findings if finding["kind"] == kind)

    expected = [int(number) for number in report.process.stdout.split()]
    assert [total("mapping", "bytes"), total("heap", "count"), total("heap", "bytes")] == expected


@pytest.mark.parametrize("case", ["fork", "park", "jump", "trim"])
def test_threads_and_handlers_never_strand_a_lock(case):
    program = build("locks.c")
    assert execute(program, case).returncode == 0
    for _ in range(5):
        report = record(program, case, timeout=30)
        assert (report.data["unjudged"], report.process.returncode) == ([], 23)
        assert [f["kind"] for f in report.failing if f["test"] == "afterwards"] == ["fd"]
