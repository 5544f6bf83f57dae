"""The command line: statuses, options, suppressions and the two formats."""

import json
import os
import pathlib
import re
import shlex
import signal
import subprocess

import pytest

from harness import LEAKTRAIL, PYTHON, ROOT, build_text, execute, judge, leaktrail, preloaded, record

MIXED = """
void *volatile kept;
NOINLINE void open_log(void) { NULL_FD(); }
NOINLINE void parse_header(void) { use(strdup("lost")); use(NULL); }
int main(void)
{
    int fd;
    TEST("t", open_log(), parse_header(), kept = malloc(1), fd = dup(0), syscall(SYS_eventfd, 0));
    close(fd);
}
"""
ALL_FAILING = {"leak fd open_log", "leak fd [eventfd]", "leak heap parse_header", "late-release fd main"}
LEAKY = "int main(int argc, char **argv) { NULL_FD(); return argc > 1 ? atoi(argv[1]) : 0; }"


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return build_text(MIXED, "-O0", name=tmp_path_factory.mktemp("mixed") / "mixed.c")


@pytest.fixture(scope="module")
def leaky(tmp_path_factory):
    return build_text(LEAKY, name=tmp_path_factory.mktemp("leaky") / "leaky.c")


def failing(report):
    return {f"{f['problem']} {f['kind']} {f['site'].split(' < ')[0]}" for f in report.failing}


def test_run_leaves_input_and_output_alone():
    done = leaktrail("run", "--", PYTHON, "-c", "print(input().upper())", input="text\n")
    assert (done.returncode, done.stdout) == (0, "TEXT\n")
    assert done.stderr.startswith("leaktrail: clean")
    assert os.listdir() == []


def test_statuses(leaky):
    assert leaktrail("run", "--", leaky).returncode == 23
    assert leaktrail("run", leaky, "7").returncode == 7
    assert leaktrail("run", "--", "./absent").returncode == 127
    assert leaktrail("run", "--", "/dev/null").returncode == 126
    assert [preloaded(leaky, status).returncode for status in "07"] == [0, 7]
    assert leaktrail("report", "dumps").returncode == 1


def test_a_signal_to_run_is_passed_on_and_still_gives_a_report():
    script = "import signal, sys; signal.signal(15, lambda *_: sys.exit(5)); print(flush=True); signal.pause()"
    command = [LEAKTRAIL, "run", "--", PYTHON, "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert process.communicate(timeout=20)[1].startswith(
            "leaktrail: COULD NOT JUDGE\n\nCause: the run was cancelled"
        )
    assert process.returncode == 5


def test_run_judges_only_its_own_processes(leaky):
    assert leaktrail("run", "-o", "a/b/dumps", "--", leaky).returncode == 23
    assert leaktrail("run", "-o", "a/b/dumps", "--", "true").returncode == 0
    (finding,) = judge("report", "a", "a/b/dumps").failing
    assert (finding["count"], finding["runs"], finding["test_runs"]) == (1, 1, 2)


def test_run_waits_a_moment_for_a_child_that_ends_just_after_the_command(leaky):
    program = build_text("int main(void) { if (!fork()) { usleep(200000); NULL_FD(); } else usleep(50000); }")
    assert leaktrail("run", "--", program).returncode == 23


def test_one_process_is_one_test(leaky):
    assert record(leaky).brief() == [("leak", "fd", None, 1)]
    assert record(leaky, run_options=["--test", "named"]).brief() == [("leak", "fd", "named", 1)]
    assert record(leaky, env={"LEAKTRAIL_TEST": "named"}).brief() == [("leak", "fd", "named", 1)]


def test_a_launcher_gives_notes_and_what_it_launches_fails(leaky):
    report = record("bash", "-c", f"exec 7</dev/null; {leaky}; {leaky}; true", run_options=["--test", "t"])
    assert report.brief() == [("leak", "fd", "t", 2)]
    assert any(f["kind"] == "fd" and "only launches" in f.get("note", "") for f in report.findings)


def test_a_launcher_may_name_each_test(leaky):
    pathlib.Path("Makefile").write_text(f"all:\n\tLEAKTRAIL_TEST=a {leaky}\n\tcd / && LEAKTRAIL_TEST=b {leaky}\n")
    assert preloaded("make", env={"MAKEFLAGS": ""}).returncode == 0
    assert judge("report", "dumps").brief() == [("leak", "fd", "a", 1), ("leak", "fd", "b", 1)]


def test_the_projects_own_launcher_gives_notes_once_a_descendant_has_tests(mixed):
    report = record(build_text(f'int main(void) {{ NULL_FD(); return system("{mixed}"); }}'))
    assert failing(report) == ALL_FAILING


def test_a_system_program_that_is_the_test_is_judged():
    assert ("leak", "fd", None, 1) in record("bash", "-c", "exec 7</dev/null").brief()


def test_a_command_that_ends_by_exit_has_only_its_handles_judged():
    report = record(build_text("int main(void) { use(malloc(1)); NULL_FD(); _exit(0); }"))
    assert report.brief() == [("leak", "fd", None, 1)]
    assert "was not scanned" in report.data["warnings"][0]["cause"]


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


@pytest.mark.parametrize(
    "options, expected",
    [
        ([], ALL_FAILING),
        (["--kinds", "fd,ibv_*"], ALL_FAILING - {"leak heap parse_header"}),
        (["--kinds=-fd"], {"leak heap parse_header"}),
        (["--kinds=-heap,-fd"], set()),
        (["--fail-on", "leak"], ALL_FAILING - {"late-release fd main"}),
        (["--fail-on=-leak"], {"late-release fd main"}),
        (["--fail-on", "retained"], ALL_FAILING | {"retained heap main"}),
        (["--fail-on", "unwatched"], ALL_FAILING),
        (["--strict"], ALL_FAILING | {"retained heap main"}),
    ],
)
def test_selection(mixed, options, expected):
    report = record(mixed, **{"run_options" if "kinds" in "".join(options) else "options": options})
    assert (failing(report), report.process.returncode) == (expected, 23 if expected else 0)


def test_mappings_are_judged_without_the_heap():
    program = build_text(
        "void **volatile kept;\n"
        'int main(void) { TEST("lost", use(ANONYMOUS(PAGE))); kept = malloc(8); TEST("held", *kept = ANONYMOUS(1)); }'
    )
    assert record(program, run_options=["--kinds", "mapping"]).brief() == [("leak", "mapping", "lost", 1)]


@pytest.mark.parametrize(
    "rule, hidden",
    [
        ("leak:parse_header", {"leak heap parse_header"}),
        ("leak:^parse_*er$", {"leak heap parse_header"}),
        ("leak:strdup", {"leak heap parse_header"}),
        ("heap:mixed.c", {"leak heap parse_header"}),
        ("leak:^arse", set()),
        ("leak:parse$", set()),
        ("leak:open_log", set()),
        ("fd:open_log", {"leak fd open_log"}),
        ("fd: /mixed$", {"leak fd open_log", "late-release fd main"}),
        ("fd:eventfd", {"leak fd [eventfd]"}),
        ("*:*", ALL_FAILING),
    ],
)
def test_suppressions(mixed, rule, hidden):
    pathlib.Path("rules").write_text(f"# a comment\n{rule}\n")
    report = record(mixed, options=["--suppressions", "rules"])
    assert failing(report) == ALL_FAILING - hidden
    counted = sum(each["count"] for each in report.data["suppressed"] if each["rule"] == rule)
    assert counted >= len(hidden) and bool(counted) == bool(hidden) == ("suppressed" in report.process.stderr)
    leaktrail("baseline", "dumps", "--suppressions", "rules", "-o", "baseline")
    assert len(pathlib.Path("baseline").read_text().splitlines()) == len(ALL_FAILING - hidden)


@pytest.mark.parametrize(
    "line, message",
    [
        ("open_log", "expected KIND:PATTERN"),
        ("fds:x", "'fds' is no kind"),
        ("fd:", "pattern is empty"),
        ("# leaktrail suppressions, version 3", "newer leaktrail"),
        ('{"kind": "fd"', "not valid JSON"),
        ('{"kind": "fd", "problem": "leak"}', "names no finding"),
        ('{"kind": "fd", "problem": "leak", "frames": ["main"], "count": 1}', "give a baseline with --baseline"),
    ],
)
def test_a_bad_suppression_gets_its_line(line, message):
    pathlib.Path("rules").write_text(f"leak:fine\n{line}\n")
    done = leaktrail("run", "--suppressions", "rules", "--", "true")
    assert done.returncode == 125 and "rules:2: " in done.stderr and message in done.stderr


def test_json_keeps_the_contract(mixed):
    report = record(mixed)
    assert (report.data["schema"], report.verdict) == (1, "findings")
    for finding in report.findings:
        assert finding.keys() >= {
            "problem",
            "kind",
            "test",
            "count",
            "bytes",
            "fails",
            "site",
            "detail",
            "stack",
            "related",
        }
        assert "status" not in finding
        assert all(frame.keys() == {"function", "file", "line", "module"} for frame in finding["stack"])
        assert not any("libleaktrail" in frame["module"] for frame in finding["stack"])
    (late,) = [finding for finding in report.findings if finding["problem"] == "late-release"]
    assert late["stack"][0] == {"function": "main", "file": f"{mixed}.c", "line": 9, "module": str(mixed)}
    assert late["related"][0].keys() == {"role", "test", "call", "stack"}
    assert json.loads(leaktrail("run", "--format", "json", "--", mixed).stderr)["verdict"] == "findings"


def test_text_gives_the_verdict_then_own_frames_then_commands_that_work(mixed):
    directory = "-it's a $dir"
    lines = leaktrail("run", f"-o{directory}", "--fail-on=leak", "--", mixed).stderr.splitlines()
    assert lines[0].startswith("leaktrail: FAILED: 3 findings")
    own = lines.index(f"      at parse_header ({mixed}.c:5)")
    assert lines[own - 2] == "  leak: 1 heap block, 5 bytes" and "through strdup" in lines[own + 2]
    see, accept = (shlex.split(line.split(": ", 1)[1])[1:] for line in lines[-2:])
    assert "retained" in leaktrail(*see).stdout
    assert leaktrail(*accept).returncode == 0
    assert leaktrail("diff", f"./{directory}", "--fail-on=leak", "--baseline", accept[-1]).returncode == 0


def test_text_stays_about_a_screen_long():
    record(
        build_text(
            'int main(void) { char n[9]; for (int i = 0; i < 500; i++) TEST((sprintf(n, "%d", i), n), dup(0)); }'
        )
    )
    brief = leaktrail("report", "dumps").stdout
    assert len(brief.splitlines()) <= 45 and re.search(r"49\d more that fail", brief)
    assert leaktrail("report", "dumps", "--all").stdout.count("leak: 1 fd") == 500


def test_a_grown_finding_shows_each_of_its_lines():
    record(build_text("int main(void) {\nok(dup(0));\nok(dup(1));\n}"))
    assert re.findall(r"program.c:(\d)", leaktrail("report", "dumps").stdout) == ["3", "4"]


def test_names_with_any_bytes_stay_text():
    name = os.fsdecode(b'a\x1b[2J\xff"\\ %s%n\n\xc2\x9b\xc3\xa9')
    program = build_text("int main(int argc, char **argv) { TEST(argv[1], creat(argv[1], 0600)); }")
    report = record(program, name)
    assert report.failing[0]["test"] == name.replace("\udcff", "\\xff")
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\udc80-\udcff]", report.process.stderr)
    assert leaktrail("baseline", "dumps", "-o", "baseline").returncode == 0
    assert [f["status"] for f in judge("diff", "dumps", "--baseline", "baseline").findings] == ["known"]


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ("", 2, "Usage:"),
        ("reprot", 2, "'reprot' is no command"),
        ("run", 125, "no command to run"),
        ("run --kinds fds -- true", 125, "the kinds are fd, heap"),
        ("run --kinds=-* -- true", 125, "selects no kind"),
        ("run --test", 125, "--test needs a value"),
        ("report", 2, "name a dump"),
        ("report x --format xml", 2, "'xml' is no format"),
        ("report x --fail-on leaks", 2, "'leaks' is no problem"),
        ("report x --baseline y", 2, "unknown option --baseline"),
        ("report x -o y", 2, "unknown option -o"),
        ("report x --write json", 2, "is not FORMAT:FILE"),
        ("report x --write xml:y", 2, "'xml' is no format"),
        ("report x --write json:y --write text:./y", 2, "names ./y twice"),
        ("report x --color yes", 2, "not auto, always or never"),
        ("report x --kind fds", 2, "the kinds are fd, heap"),
        ("report x --source-root absent", 2, "as the source root"),
        ("report x --print-suppressions --format json", 2, "either --format or"),
        ("diff x", 2, "--baseline FILE is missing"),
        ("baseline x", 2, "-o FILE is missing"),
    ],
)
def test_bad_arguments(arguments, status, message):
    done = leaktrail(*arguments.split())
    assert (done.returncode, done.stdout) == (status, "") and message in done.stderr


@pytest.mark.parametrize("command", ["run", "report", "baseline", "diff"])
def test_help(command):
    done = leaktrail(command, "--help")
    assert done.returncode == 0 and f"  {command} " in leaktrail("--help").stdout
    assert all(part in done.stdout for part in (f"Usage: leaktrail {command}", "--strict", "--fail-on", "Exit status"))


def test_output_that_cannot_be_written_is_not_a_pass():
    preloaded("true")
    assert execute("sh", "-c", '"$0" report dumps >/dev/full', LEAKTRAIL).returncode == 2


def test_the_demo_ends_with_the_new_leak_and_its_line():
    done = execute(ROOT / "tools/demo")
    assert done.returncode == 0, done.stdout + done.stderr
    last = done.stdout.split("Someone adds")[1]
    assert "test_rotation.py::test_rotates" in last and "at rotate (test_rotation.py:6)" in last
    assert "test_takes_the_lock" not in last


def test_a_descendant_that_is_still_running_is_listed():
    program = build_text("int main(void) { if (!fork()) usleep(1500000); else usleep(50000); }")
    done = leaktrail("run", "--fail-on", "unwatched", "--", program)
    assert done.returncode == 125 and "still running" in done.stderr


def test_the_verdict_names_the_kinds_left_out():
    assert "; without heap)" in leaktrail("run", "true", env={"LEAKTRAIL_KINDS": "-heap"}).stderr.splitlines()[0]


def test_an_exit_inside_a_test_cannot_be_judged_unless_it_is_a_forks():
    report = record(build_text('int main(void) { TEST("quits", _exit(0)); }'))
    assert "called _exit during quits" in report.data["unjudged"][0]["cause"]
    report = record(build_text('int main(void) { if (!fork()) TEST("quits", _exit(0)); wait(NULL); }'))
    assert report.verdict == "clean" and "called _exit during quits" in report.data["warnings"][0]["cause"]


def test_a_program_built_with_addresssanitizer_runs():
    program = build_text("int main(void) { free(use(malloc(1))); NULL_FD(); }", "-fsanitize=address")
    report = record(program, memory_cap=None)
    assert (report.process.returncode, report.brief()) == (23, [("leak", "fd", None, 1)])


def test_a_child_that_drops_the_test_name_does_not_make_its_parent_a_launcher():
    program = build_text('int main(void) { NULL_FD(); return system("env -u LEAKTRAIL_TEST true"); }')
    assert record(program, run_options=["--test", "t"]).brief() == [("leak", "fd", "t", 1)]


def test_each_test_has_what_was_live_at_its_end():
    program = build_text(
        """
        void *volatile kept;
        int main(void)
        {
            int fd;
            TEST("tidy", close(NULL_FD()), free(use(malloc(7))));
            TEST("holds", fd = NULL_FD(), NULL_FD(), kept = malloc(100));
            TEST("idle", 0);
            TEST("releases", close(fd), use(malloc(20)));
        }
        """
    )
    assert [(name, test["live"], test["live_bytes"]) for name, test in record(program).tests.items() if name] == [
        ("tidy", {}, 0),
        ("holds", {"fd": 2, "heap": 1}, 100),
        ("idle", {"fd": 2, "heap": 1}, 100),
        ("releases", {"fd": 1, "heap": 2}, 120),
    ]
