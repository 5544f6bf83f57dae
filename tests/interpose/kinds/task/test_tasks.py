"""Threads and children as resources. joining.c and reaping.c have each call."""

import pathlib
import re
import shutil

import pytest

from support.expectations import check_expectations
from support.harness import PYTEST, PYTHON, build_text, judge, leaktrail, line_in, line_of, record
from support.programs import BUILDS, check_program, self_checking_in

HERE = pathlib.Path(__file__).parent


@pytest.mark.parametrize("variant", BUILDS)
@pytest.mark.parametrize("name", self_checking_in(HERE))
def test_program_gives_the_findings_that_it_states(name, variant):
    check_program(HERE / name, variant)


SUITE = HERE / "pytest_tasks.py"
HELPERS = """
static void *stay(void *unused) { for (;;) pause(); }
static void *finish(void *unused) { return unused; }
static void until_threads(int count)
{ for (struct stat s; ok(stat("/proc/self/task", &s)), s.st_nlink != 2u + count;) usleep(500); }
static void peek(pid_t pid) { ok(waitid(P_PID, pid, &(siginfo_t){0}, WEXITED | WNOWAIT)); }
static pid_t quitter(void) { pid_t pid = fork(); if (!pid) _exit(0); return pid; }
"""
BOTH = 'TEST("t", start_thread(stay, NULL), peek(quitter()));'


def program(body, *flags):
    return build_text(f"{HELPERS}int main(int argc, char **argv)\n{{\n{body}\n}}\n", "-w", *flags)


def notes(report):
    return report.brief([f for f in report.findings if not f["fails"] and f["kind"] in ("thread", "process")])


def test_finished_threads_were_never_joined():
    report = record(program("for (int i = 0; i < argc + 2; i++) start_thread(finish, NULL);\nuntil_threads(1);"))
    assert report.brief() == [("leak", "thread", None, 3)]
    (finding,), source = report.failing, pathlib.Path("program.c")
    assert line_in(finding["stack"], source) == line_of(source, "start_thread(finish")
    assert re.fullmatch(
        r"thread \d+, created by pthread_create; it finished, and was neither joined nor detached", finding["detail"]
    )


def test_a_child_whose_exec_failed_was_never_reaped():
    body = """
        int ends[2], error;
        ok(pipe2(ends, O_CLOEXEC));
        if (fork() == 0) { execl("./absent", "absent", NULL); write(ends[1], &errno, sizeof errno); _exit(127); }
        close(ends[1]);
        CHECK(read(ends[0], &error, sizeof error) > 0 && error == ENOENT);
        close(ends[0]);
    """
    report = record(program(body))
    assert report.brief() == [("leak", "process", None, 1)]
    (finding,), source = report.failing, pathlib.Path("program.c")
    assert line_in(finding["stack"], source) == line_of(source, "execl") and "never reaped" in finding["detail"]


def test_popen_is_one_finding_whichever_kinds_are_watched():
    leaky = program('fgetc(popen("true", "r"));')
    report = record(leaky)
    assert report.brief() == [("leak", "process", None, 1)] and "1 descriptor" in report.failing[0]["detail"]
    assert record(leaky, run_options=["--kinds=-process"]).brief() == [("leak", "fd", None, 1)]


def test_they_take_part_in_baselines_suppressions_packs_and_every_format():
    both = program(BOTH)
    expected = [("leak", "process", "t", 1), ("leak", "thread", "t", 1)]
    assert record(both).brief() == expected
    assert leaktrail("pack", "dumps", "-o", "run.pack").returncode == 0
    assert judge("report", "run.pack").brief() == expected
    for name in "text", "junit", "sarif", "markdown", "html":
        output = leaktrail("report", "dumps", "--format", name).stdout
        assert "never reaped" in output and "neither joined nor detached" in output, name
    pathlib.Path("rules").write_text("thread:start_thread\n")
    assert judge("report", "dumps", "--suppressions", "rules").brief() == expected[:1]
    assert leaktrail("baseline", "dumps", "-o", "accepted").returncode == 0
    assert leaktrail("run", "--baseline", "accepted", "--", both).returncode == 0
    record(both, run_options=["--kinds=-thread,-process"]).assert_clean()


def test_a_postmortem_lists_those_that_were_held():
    record(program(f"{BOTH} pthread_detach(start_thread(finish, NULL)); until_threads(2); abort();"))
    (crashed,) = [process for process in judge("postmortem", "dumps").data["processes"] if "SIGABRT" in process["end"]]
    held = [(f["kind"], f["test"], f["count"]) for f in crashed["held"] if f["kind"] != "heap"]
    assert sorted(held, key=repr) == [("process", "t", 1), ("thread", "t", 1)]


def test_the_dump_does_not_grow_with_tasks_that_end_unseen():
    body = "for (int i = 0; i < atoi(argv[1]); i++) pthread_detach(start_thread(finish, NULL)), until_threads(1);"
    churn, sizes = program(body), []
    for count in "100", "600":
        record(churn, count).assert_clean()
        sizes.append(max(path.stat().st_size for path in pathlib.Path("dumps").iterdir()))
    assert sizes[1] < sizes[0] + 20_000


def test_a_thread_that_lacks_only_a_processor_is_waited_for():
    """At a low priority, beside a busy thread on one processor, it needs more than 100 ms to end."""
    text = """
        #include <sched.h>
        #include <sys/resource.h>
        static _Atomic int done;
        static void *spin(void *unused) { while (!done) continue; return unused; }
        static void *slow(void *unused)
        {
            struct timespec used = {0};
            setpriority(PRIO_PROCESS, gettid(), 8);
            while (used.tv_nsec < 20000000) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
            return unused;
        }
        int main(void)
        {
            cpu_set_t one = {0};
            CPU_SET(sched_getcpu(), &one);
            ok(sched_setaffinity(0, sizeof one, &one));
            pthread_t busy = start_thread(spin, NULL);
            TEST("t", pthread_detach(start_thread(slow, NULL)));
            done = 1;
            return pthread_join(busy, NULL);
        }
    """
    record(build_text(text)).assert_clean()


@pytest.mark.parametrize(
    "body",
    [
        "if (argc > 1) return wait(NULL) < 0; start_thread(stay, NULL), quitter(), execl(*argv, *argv, *argv, NULL);",
        "pthread_detach(start_thread(stay, NULL));",
        'system("true &");',
        """
        int ends[2];
        ok(pipe(ends));
        if (!fork()) { if (fork()) exit(0); setsid(); if (fork()) exit(0); usleep(20000); exit(0); }
        close(ends[1]), wait(NULL), read(ends[0], &argc, 1), close(ends[0]);
        """,
    ],
    ids=["reaped after exec", "detached", "a shell's job", "a child makes a daemon"],
)
def test_correct_programs_pass(body):
    record(program(body)).assert_clean()


def test_an_openmp_pool_is_a_note():
    body = 'leaktrail_test_begin("t");\n#pragma omp parallel num_threads(3)\nuse(argv);\nleaktrail_test_end();'
    report = record(program(body, "-fopenmp"))
    report.assert_clean()
    assert notes(report) == [("retained", "thread", "t", 2)]


@pytest.mark.parametrize("place, fails", [("site-packages/pool", False), ("own", True)])
def test_an_installed_library_may_keep_a_thread_but_not_forget_a_finished_one(place, fails):
    text = f"{HELPERS}void keep(void) {{ start_thread(stay, 0); }} void forget(void) {{ start_thread(finish, 0); }}"
    library = build_text(text, "-w", "-shared", "-fPIC", name=f"{place}/libwork.c")
    body = 'void keep(void), forget(void); TEST("keeps", keep()); TEST("forgets", forget(), until_threads(2));'
    report = record(program(body, library))
    assert report.brief() == [("leak", "thread", "forgets", 1)] + [("leak", "thread", "keeps", 1)] * fails
    assert notes(report) == [("retained", "thread", "keeps", 1)] * (not fails)


def test_python_threads_and_children():
    source = pathlib.Path(shutil.copy(SUITE, ".")).resolve()
    report = record(*PYTEST, source.name)
    assert report.process.returncode == 23, report.process.stdout
    check_expectations(report, source)


SCRIPT = """
import multiprocessing, os, sys
if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    child = context.Process(target=os.getpid)
    child.start()
    child.join()
    with context.Pool(1) as pool, context.Manager() as manager:
        manager.list(pool.map(abs, [1]))
"""


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_script_may_keep_its_process_objects_until_exit(method):
    pathlib.Path("script.py").write_text(SCRIPT)
    record(PYTHON, "script.py", method).assert_clean()
