"""A launcher never changes the verdict."""

import pathlib
import random
import shlex

import pytest

from support.harness import PYTHON, TESTS, built, copy, execute, leaktrail, need_program, record, write
from support.programs import MIXED, SELF_CHECKING, STEPS, steps


def under_make(command):
    write("Makefile", f"all:\n\t@-{shlex.join(command).replace('$', '$$')}\n")
    return ["make", "-s"]


LAUNCHERS = {
    "timeout": lambda command: ["timeout", "100", *command],
    "sh": lambda command: ["sh", "-c", '"$@"; true', "sh", *command],
    "env": lambda command: ["env", "A=1", *command],
    "make": under_make,
    "nested": lambda command: ["timeout", "100", "sh", "-c", 'env "$@" && true', "sh", *command],
}


def outcome(command):
    before = set(pathlib.Path().iterdir())
    report = record(*command, env={"MAKEFLAGS": ""}, memory_cap=None)
    execute("rm", "-rf", *set(pathlib.Path().iterdir()) - before)
    return report.verdict, [finding[:3] for finding in report.brief()], len(report.data["warnings"])


def check(command, verdict=None):
    command = [str(word) for word in command]
    alone = outcome(command)
    assert verdict in (None, alone[0]), alone
    assert {name: outcome(launch(command)) for name, launch in LAUNCHERS.items()} == dict.fromkeys(LAUNCHERS, alone)


@pytest.mark.parametrize(
    "words, verdict",
    [
        ("tidy", "clean"),
        ("leak", "findings"),
        ("leak system=true", "findings"),
        ("_exit", "clean"),
        ("test=t abort", "findings"),
        ("leak raw-exit", "unjudged"),
        ("raise=9", "unjudged"),
    ],
)
def test_each_way_to_end(words, verdict):
    check(steps(*words.split()), verdict)


def test_a_static_program_cannot_be_judged():
    check([built(STEPS, "-static"), "leak"], "unjudged")


def test_nor_can_one_that_loses_the_preload():
    check(["env", "-u", "LD_PRELOAD", *steps("leak")], "unjudged")


def test_an_empty_environment_changes_nothing():
    check(["env", "-i", *steps("leak")], "findings")


def test_a_program_with_its_own_malloc_is_warned_of():
    command = [str(built(TESTS / "interpose/kinds/heap/own_malloc.c"))]
    assert outcome(command)[2] == 1
    check(command)
    assert "own malloc" in record(*steps("test=t", f"system={command[0]}")).data["warnings"][0]["cause"]


@pytest.mark.parametrize("seed", range(6))
def test_random_programs(seed):
    choose = random.Random(seed)
    words = choose.choices("leak lose keep tidy test=a test=b fork system=true free-twice".split(), k=4)
    check(steps(*words, *choose.choice([[], [], ["_exit"], ["abort"], ["raw-exit"]])))


@pytest.mark.slow
@pytest.mark.parametrize("source", [*SELF_CHECKING, MIXED], ids=lambda source: source.name)
def test_each_program_of_the_suite(source):
    check([copy(built(source))], "findings")


SCRIPTS = {
    "perl": (["-MPOSIX", "-e"], "1", 'POSIX::open("/dev/null") for 1..50', 'system("true")'),
    "ruby": (["-e"], "1", '50.times { IO.sysopen("/dev/null") }', 'system("true")'),
    "node": (["-e"], "1", 'for (let i = 50; i--;) fs.openSync("/dev/null")', 'child_process.execSync("true")'),
    PYTHON: (["-c"], "1", 'import os; [os.open("/dev/null", 0) for _ in range(50)]', '__import__("os").system("true")'),
}


@pytest.mark.parametrize(
    "name", [name if name == "perl" else pytest.param(name, marks=pytest.mark.slow) for name in SCRIPTS]
)
def test_a_scripts_leak_fails_and_the_interpreters_own_do_not(name):
    need_program(name)
    options, empty, leak, child = SCRIPTS[name]
    check([name, *options, empty], "clean")
    check([name, *options, child], "clean")
    check([name, *options, f"{leak}; {child}"], "findings")
    failing = record(name, *options, leak, memory_cap=None).failing
    assert ({finding["kind"] for finding in failing}, sum(finding["count"] for finding in failing)) == ({"fd"}, 50)


@pytest.mark.slow
def test_node_may_leave_by_process_exit():
    need_program("node")
    check(["node", "-e", "process.exit(0)"], "clean")
    check(["node", "-e", 'fs.openSync("/dev/null"); process.exit(0)'], "findings")


@pytest.mark.slow
def test_java():
    need_program("javac")
    assert execute("javac", "-d", ".", TESTS / "real/Main.java", memory_cap=None).returncode == 0
    check(["java", "-Xmx200m", "-cp", ".", "Main", "child"], "clean")
    check(["java", "-Xmx200m", "-cp", ".", "Main", "leak"], "findings")


def test_a_script_may_kill_one_of_several_programs_and_is_warned():
    program = built(STEPS)
    record("sh", "-c", f"{program} raise=15; {program} tidy").assert_clean(warnings=["was killed by SIGTERM"])


def test_a_static_helper_of_a_test_is_only_unwatched():
    record(*steps("test=t", f"system={built(STEPS, '-static')}")).assert_clean(unwatched=["statically linked"])


@pytest.mark.parametrize("script, status", [("{program} abort; true", 23), ("{static}; {program} tidy", 125)])
def test_a_gate_that_passed_with_a_baseline_of_version_1_still_does(script, status):
    command = ["sh", "-c", script.format(program=built(STEPS), static=built(STEPS, "-static"))]
    write("old.jsonl", "")
    record(*steps("tidy"))
    assert leaktrail("baseline", "dumps", "-o", "new.jsonl").returncode == 0
    assert leaktrail("run", "--baseline", "old.jsonl", "--", *command).returncode == 0
    assert leaktrail("run", "--baseline", "new.jsonl", "--", *command).returncode == status


def test_but_not_one_that_watched_none_of_the_projects_code():
    command = ["timeout", "100", built(STEPS, "-static")]
    assert leaktrail("run", "--baseline", write("old.jsonl", ""), "--", *command).returncode == 125
