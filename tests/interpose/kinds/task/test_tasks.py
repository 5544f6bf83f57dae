"""Threads and children as resources. joining.c and reaping.c have each call."""

import pathlib
import re
import shutil

import pytest

from support.expectations import check_expectations
from support.harness import PYTEST, PYTHON, build, build_copy, case, judge, leaktrail, line_in, line_of, record
from support.programs import BUILDS, check_program, self_checking_in

HERE = pathlib.Path(__file__).parent
CASES, SUITE = HERE / "task_cases.c", HERE / "pytest_tasks.py"


@pytest.mark.parametrize("variant", BUILDS)
@pytest.mark.parametrize("name", self_checking_in(HERE))
def test_program_gives_the_findings_that_it_states(name, variant):
    check_program(HERE / name, variant)


def notes(report):
    return report.brief([f for f in report.findings if not f["fails"] and f["kind"] in ("thread", "process")])


def test_finished_threads_were_never_joined():
    report = record(*case(CASES, "never_joined"))
    assert report.brief() == [("leak", "thread", None, 3)]
    (finding,) = report.failing
    assert line_in(finding["stack"], CASES) == line_of(CASES, "/* never joined */")
    assert re.fullmatch(
        r"thread \d+, created by pthread_create; it finished, and was neither joined nor detached", finding["detail"]
    )


def test_a_child_whose_exec_failed_was_never_reaped():
    report = record(*case(CASES, "exec_fails"))
    assert report.brief() == [("leak", "process", None, 1)]
    (finding,) = report.failing
    assert line_in(finding["stack"], CASES) == line_of(CASES, "never reaped") and "never reaped" in finding["detail"]


def test_popen_is_one_finding_whichever_kinds_are_watched():
    leaky = case(CASES, "no_pclose")
    report = record(*leaky)
    assert report.brief() == [("leak", "process", None, 1)] and "1 descriptor" in report.failing[0]["detail"]
    assert record(*leaky, run_options=["--kinds=-process"]).brief() == [("leak", "fd", None, 1)]


def test_they_take_part_in_baselines_suppressions_packs_and_every_format():
    both = case(CASES, "one_of_each")
    expected = [("leak", "process", "t", 1), ("leak", "thread", "t", 1)]
    assert record(*both).brief() == expected
    assert leaktrail("pack", "dumps", "-o", "run.pack").returncode == 0
    assert judge("report", "run.pack").brief() == expected
    for name in "text", "junit", "sarif", "markdown", "html":
        output = leaktrail("report", "dumps", "--format", name).stdout
        assert "never reaped" in output and "neither joined nor detached" in output, name
    pathlib.Path("rules").write_text("thread:start_thread\n")
    assert judge("report", "dumps", "--suppressions", "rules").brief() == expected[:1]
    assert leaktrail("baseline", "dumps", "-o", "accepted").returncode == 0
    assert leaktrail("run", "--baseline", "accepted", "--", *both).returncode == 0
    record(*both, run_options=["--kinds=-thread,-process"]).assert_clean()


def test_a_postmortem_lists_those_that_were_held():
    record(*case(CASES, "crash"))
    (crashed,) = [process for process in judge("postmortem", "dumps").data["processes"] if "SIGABRT" in process["end"]]
    held = [(f["kind"], f["test"], f["count"]) for f in crashed["held"] if f["kind"] != "heap"]
    assert sorted(held, key=repr) == [("process", "t", 1), ("thread", "t", 1)]


def test_the_dump_does_not_grow_with_tasks_that_end_unseen():
    sizes = []
    for count in "100", "600":
        record(*case(CASES, "end_unseen", count)).assert_clean()
        sizes.append(max(path.stat().st_size for path in pathlib.Path("dumps").iterdir()))
    assert sizes[1] < sizes[0] + 20_000


def test_a_thread_that_lacks_only_a_processor_is_waited_for():
    """At a low priority, beside a busy thread on one processor, it needs more than 100 ms to end."""
    record(*case(CASES, "starved")).assert_clean()


@pytest.mark.parametrize("name", ["reaped_after_exec", "detached", "a_shells_job", "a_child_makes_a_daemon"])
def test_correct_programs_pass(name):
    """The shell never reaps its job. That is a note if the job has finished by the time that the shell exits."""
    record(*case(CASES, name)).assert_clean(notes=["leak"] * (name in ("a_shells_job", "a_child_makes_a_daemon")))


def test_an_openmp_pool_is_a_note():
    report = record(*case(CASES, "openmp", flags=["-fopenmp"]))
    report.assert_clean()
    assert notes(report) == [("retained", "thread", "t", 2)]


@pytest.mark.parametrize("place, fails", [("site-packages/pool", False), ("own", True)])
def test_an_installed_library_may_keep_a_thread_but_not_forget_a_finished_one(place, fails):
    library = build_copy(HERE / "pool.c", f"-I{HERE}", "-shared", "-fPIC", name=f"{place}/libwork.c")
    report = record(build(CASES, "-Wl,--no-as-needed", library), "library")
    assert report.brief() == [("leak", "thread", "forgets", 1)] + [("leak", "thread", "keeps", 1)] * fails
    assert notes(report) == [("retained", "thread", "keeps", 1)] * (not fails)


@pytest.mark.slow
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
    report = record(PYTHON, "script.py", method)
    report.assert_clean(notes=["leak"])
    assert all("in a multiprocessing manager" in f["note"] for f in report.findings if f["problem"] == "leak")
