"""Programs run as they would without leaktrail. programs/harmless.c and programs/locks.c have more of this."""

import ctypes.util
import os
import pathlib
import random
import re
import resource
import signal
import struct
import subprocess
import time

import pytest

from harness import (
    LIBRARY,
    PYTHON,
    ROOT,
    TESTS,
    build,
    build_text,
    check_expectations,
    execute,
    judge,
    leaktrail,
    need,
    need_program,
    preloaded,
    record,
)
from ledger import live_handles

KILLS = int(os.environ.get("LEAKTRAIL_TEST_KILLS", 100))
ALLOCATORS = ["jemalloc", "tcmalloc_minimal", "mimalloc"]


def test_hard_places():
    source = TESTS / "programs/hard_places.cc"
    build_text("void allocate(void) { free(use(malloc(9))); }", "-shared", "-fPIC", output="plugin.so")
    program = build(source, "-Wl,-z,now")
    assert execute(program).returncode == 0
    report = record(program)
    assert report.process.returncode == 23, report.process.stderr
    check_expectations(report, source)


@pytest.fixture(scope="module")
def correct_object(tmp_path_factory):
    path = tmp_path_factory.mktemp("correct") / "correct.o"
    assert execute("g++", "-g", "-c", f"-I{ROOT}", TESTS / "programs/correct.cc", "-o", path).returncode == 0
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


def test_rtld_next_still_means_next_after_the_caller():
    answer = "int answer(void) { return %d; }"
    wrapper = '#include <dlfcn.h>\nint answer(void) { return 10 * ((int (*)(void))dlsym(RTLD_NEXT, "answer"))(); }'
    libraries = [
        build_text(text, "-shared", "-fPIC", output=f"lib{i}.so") for i, text in enumerate([wrapper, answer % 4])
    ]
    program = build_text("int answer(void); int main(void) { return answer(); }", "-Wl,--no-as-needed", *libraries)
    assert record(program).process.returncode == 40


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


def test_the_program_may_change_directory_and_give_up_its_privileges():
    program = build_text(
        """
        int main(void)
        {
            CHECK(chdir("/") == 0 && (getuid() || setuid(65534) == 0));
            for (int i = 0; i < 900; i++)
                NULL_FD();
        }
        """
    )
    assert preloaded(program, directory="relative").returncode == 0
    report = judge("report", "relative")
    # Root's dump cannot grow once it is somebody else.
    assert report.verdict == "unjudged" if os.getuid() == 0 else report.brief() == [("leak", "fd", None, 900)]


def test_a_program_that_uses_all_of_its_memory_limit_runs_on():
    program = build_text('int main(void) { while (use(malloc(24))); puts("survived"); }')
    done = preloaded(program, limits=[(resource.RLIMIT_AS, 100 << 20)])
    assert (done.returncode, done.stdout, done.stderr) == (0, "survived\n", "")
    assert "ran out of memory" in judge("report", "dumps").data["unjudged"][0]["cause"]


def test_a_child_that_can_write_no_dump_means_could_not_judge():
    report = record("sh", "-c", "(ulimit -f 0; /bin/true); true")
    assert report.process.returncode == 125 and "it is empty" in report.data["unjudged"][0]["cause"]


def test_a_file_system_that_refuses_shared_mappings_means_could_not_judge():
    """A seccomp filter stands in for it, and gives the same error."""
    program = build_text(
        """
        #include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <stddef.h>
        #include <sys/prctl.h>
        int main(void)
        {
            struct sock_filter rules[] = {
                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_mmap, 0, 3),
                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[3])),
                BPF_JUMP(BPF_JMP | BPF_JSET, MAP_SHARED, 0, 1),
                BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | ENODEV),
                BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
            };
            ok(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
            ok(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){6, rules}));
            execlp("echo", "echo", "ran", NULL);
        }
        """
    )
    report = record(program)
    assert (report.process.returncode, report.process.stdout) == (125, "ran\n")
    assert "allows shared mappings" in report.data["unjudged"][0]["remedy"]


def test_a_child_with_an_emptied_environment_is_unwatched():
    report = record(PYTHON, "-c", "import subprocess; subprocess.run(['/bin/echo', 'x'], env={}, check=True)")
    assert (report.process.returncode, report.process.stdout) == (0, "x\n")
    assert "/bin/echo" in report.data["unwatched"][0]["cause"]


def test_dumps_are_private_and_hold_no_environment_or_buffers():
    program = build_text(
        """
        int main(int argc, char **argv)
        {
            char *block = strdup(getenv("TOKEN")), *page = strcpy(ANONYMOUS(PAGE), block), line[99];
            FILE *stream = fopen("data", "w+");
            fputs(block, stream), rewind(stream), use(fgets(line, sizeof line, stream)), use(page);
            pclose(popen(strcat(strcpy(line, ": "), block), "r"));
            if (fork() == 0)
                free(block + 8);
            wait(NULL);
        }
        """,
        "-w",
    )
    assert (
        leaktrail(
            "run", "-o", "dumps", "--", program, "hunter2-argument", env={"TOKEN": "hunter2-variable"}, umask=0
        ).returncode
        == 23
    )
    dumps = list(pathlib.Path("dumps").iterdir())
    assert len(dumps) >= 4 and {path.stat().st_mode & 0o777 for path in dumps} == {0o600}
    assert not any(b"hunter2" in path.read_bytes() for path in dumps)


@pytest.mark.parametrize("link", ["symlink", "link"])
def test_a_link_planted_in_a_dumps_place_is_never_written_through(link):
    victim = pathlib.Path("victim")
    victim.write_text("precious")
    program = build_text(
        f"""
        #include <glob.h>
        int main(void)
        {{
            glob_t dumps;
            CHECK(glob("dumps/*-*-*.ltdump", 0, NULL, &dumps) == 0 &&
                rename(dumps.gl_pathv[0], "dumps/moved.ltdump") == 0);
            ok({link}("{victim.resolve()}", dumps.gl_pathv[0]));
            for (int i = 0; i < 900; i++)
                NULL_FD();
        }}
        """
    )
    assert preloaded(program).returncode == 0
    assert victim.read_text() == "precious" and judge("report", "dumps").verdict == "unjudged"


JAVA = """
public class Main {
    public static void main(String[] arguments) throws Exception {
        int caught = 0;
        for (int i = 0; i < 300000; i++)
            try { caught += (i % 5000 == 4999 ? null : "x").length() - 1; } catch (NullPointerException e) { caught++; }
        try { main(new String[arguments.length + 1], 0); } catch (StackOverflowError e) { caught++; }
        Thread thread = new Thread(() -> System.gc());
        thread.start();
        thread.join();
        System.out.println(caught + " " + new ProcessBuilder("true").start().waitFor());
        if (arguments.length > 0) {
            java.lang.reflect.Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            ((sun.misc.Unsafe) field.get(null)).putAddress(0, 0);
        }
    }
    static int main(String[] arguments, int depth) { return main(arguments, depth + 1) + 1; }
}
"""


def test_java_handles_its_own_faults_and_reports_its_own_crash():
    need_program("javac")
    pathlib.Path("Main.java").write_text(JAVA)
    assert execute("javac", "Main.java", memory_cap=None).returncode == 0
    command = ["java", "-Xmx200m", "-cp", ".", "Main"]
    report = record(*command)
    assert (report.process.stdout, report.data["unjudged"]) == (execute(*command).stdout, []) == ("61 0\n", [])
    assert report.process.returncode in (0, 23) and not [f for f in report.failing if f["problem"] != "leak"]
    native, report = execute(*command, "crash"), record(*command, "crash")
    assert (native.returncode, report.process.returncode) == (-signal.SIGABRT, 134)
    assert "A fatal error has been detected by the Java Runtime Environment" in report.process.stdout
    assert "raised by its handler for SIGSEGV" in judge("postmortem", "dumps").data["processes"][0]["end"]


NODE = """
const fs = require("fs"), { Worker } = require("worker_threads");
function leak() { fs.openSync("/dev/zero"); }
try { (function deep() { deep(); })(); } catch (error) { console.log(error.name); }
console.log(require("child_process").execSync("echo child").toString().trim());
new Worker("require('fs').promises.readFile('/dev/null')", { eval: true })
    .on("exit", code => { leak(); console.log(code); });
"""


def test_node():
    need_program("node")
    native, report = execute("node", "-e", NODE, memory_cap=None), record("node", "-e", NODE, memory_cap=None)
    assert report.process.stdout == native.stdout == "RangeError\nchild\n0\n"
    assert report.process.returncode in (0, 23) and report.data["unjudged"] == []
    assert not [f for f in report.failing if f["problem"] != "leak"]
    assert any("/dev/zero" in text for f in report.findings for text in [f["detail"], *f.get("others", [])])


@pytest.mark.parametrize("module", ["test_subprocess", "test_threading", "test_posix", "test_fork1", "test_ctypes"])
def test_cpythons_own_tests_give_the_same_results(module):
    need(execute(PYTHON, "-c", f"import test.{module}").returncode == 0, "CPython's tests are missing")
    command = [PYTHON, "-m", "unittest", "-v", f"test.{module}"]

    def results(process):
        # A child that has become another user may not be able to read the library, and the loader says so.
        output = re.sub(r"ERROR: ld\.so: .*\n", "", process.stderr)
        return re.findall(
            r"^(?:FAIL: .*|ERROR: .*|Ran \d+ tests|OK.*|FAILED \(.*)|\.\.\. (?:ok|skipped.*)$",
            output,
            re.MULTILINE,
        )

    native, watched = execute(*command, timeout=400), leaktrail("run", "--", *command, timeout=400)
    assert len(results(native)) > 3 and results(watched) == results(native)


@pytest.mark.parametrize("seed", range(3))
def test_random_calls_with_threads_forks_and_signals_agree_with_a_model_and_with_proc(seed):
    assert record(build("random_threads.c"), str(seed)).process.returncode == 23
    processes = judge("postmortem", "dumps").data["processes"]
    assert len(processes) == 17
    for process in processes:
        state = {name: [] for name in ("fd", "mapping", "block", "proc-fd", "proc-mapping")}
        for name, value in map(str.split, pathlib.Path(f"{process['pid']}.state").read_text().splitlines()):
            state[name] += [int(value)] * bool(int(value))
        handles = list(live_handles(next(pathlib.Path("dumps").glob(f"*-{process['pid']}-*"))))
        for kind in ("fd", "mapping"):
            recorded = sorted(handle.id for handle in handles if handle.kind == kind)
            assert recorded == sorted(state[kind]) and set(recorded) <= set(state[f"proc-{kind}"])
            assert process is not processes[0] or recorded == sorted(state[f"proc-{kind}"])
        blocks = [held for held in process["held"] if held["site"].startswith("change_block")]
        assert (sum(held["count"] for held in blocks), sum(held["bytes"] for held in blocks)) == (
            len(state["block"]),
            sum(state["block"]),
        )


def test_after_sigkill_a_dump_differs_from_the_programs_log_only_by_the_calls_in_flight(tmp_path):
    """LEAKTRAIL_TEST_KILLS says how many moments are tried."""
    program, moments, slots, in_flight = build("kill_me.c"), random.Random(4), 24, set()
    for number in range(KILLS):
        directory = tmp_path / str(number)
        environment = {"LD_PRELOAD": LIBRARY, "LEAKTRAIL_DIR": directory}
        with subprocess.Popen([program, str(number)], stdout=subprocess.PIPE, env=environment) as child:
            child.stdout.readline()
            time.sleep(moments.random() ** 3 * 0.03)
            child.kill()
        settled, unsettled = [set(), set(), set()], [0, 0, 0]
        for busy, *held in struct.iter_unpack(f"={1 + 3 * slots}q", pathlib.Path("log").read_bytes()):
            for index, resource_ in enumerate(held):
                if index == busy - 1:
                    unsettled[index // slots] += 1
                elif resource_:
                    settled[index // slots].add(resource_)
        report = judge("postmortem", directory)
        assert report.status == 0, report.data["unjudged"]
        (process,), (dump,) = report.data["processes"], directory.iterdir()
        handles = [handle for handle in live_handles(dump) if not handle.detail.endswith("log")]
        for index, kind in enumerate(("fd", "mapping")):
            recorded = {handle.id for handle in handles if handle.kind == kind}
            assert settled[index] <= recorded and len(recorded - settled[index]) <= unsettled[index], number
        blocks = sum(held["count"] for held in process["held"] if held["kind"] == "heap" and "churn" in held["site"])
        assert 0 <= blocks - len(settled[2]) <= unsettled[2], number
        in_flight.update(process["in_flight"])
        dump.unlink()
    assert {"open", "mmap", "munmap", "close"} <= in_flight
