"""How a report is delivered: files, terminals, source lines, narrowing and printed suppressions."""

import json
import os
import pathlib
import pty
import re
import resource
import signal
import subprocess

import pytest

from harness import LEAKTRAIL, PYTHON, build, build_text, execute, judge, leaktrail, record

SUITE = """
NOINLINE void open_log(void) { NULL_FD(); }
NOINLINE void start(void) { open_log(); }
NOINLINE void reload(void) { open_log(); }
NOINLINE void parse(void) { use(strdup("lost")); use(NULL); }
int main(int argc, char **argv)
{
    TEST("log.both", start(), reload(), parse());
    TEST("log.start[a$*]", start());
    TEST("raw \\"\\xff\\x1b\\xc2\\x9b", syscall(SYS_eventfd2, 0, 0));
    TEST("tidy", argc > 1 ? abort() : (void)0);
}
"""
COLOR = re.compile(r"\x1b\[\d+m")


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    return build_text(SUITE, "-O0", name=tmp_path_factory.mktemp("suite") / "suite.c")


@pytest.fixture(scope="module")
def dumps(suite):
    record(suite, directory=suite.parent / "dumps")
    return suite.parent / "dumps"


def read(path):
    return json.loads(pathlib.Path(path).read_text())


def on_terminal(*arguments, env=None, stream="stdout", **options):
    ours, theirs = pty.openpty()
    variables = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, stream: theirs}
    output = b""
    with subprocess.Popen(
        [LEAKTRAIL, *arguments], env={**variables, "TERM": "xterm", **(env or {})}, **streams, **options
    ):
        os.close(theirs)
        try:
            while chunk := os.read(ours, 65536):
                output += chunk
        except OSError:  # EIO, once the other side is closed
            pass
    os.close(ours)
    return output.decode().replace("\r\n", "\n")


def test_one_run_writes_several_files_and_still_prints(suite):
    done = leaktrail("run", "-o", "d", "--color=always", "--write=json:a/b/r:1.json", "--write", "text:r.txt", suite)
    assert done.returncode == 23 and COLOR.search(done.stderr)
    assert pathlib.Path("r.txt").read_text() == COLOR.sub("", done.stderr)
    assert read("a/b/r:1.json") == judge("report", "d").data


@pytest.mark.parametrize(
    "arguments, status, verdict",
    [
        ("run WRITE true", 0, "clean"),
        ("run WRITE false", 1, "clean"),
        ("run WRITE ./absent", 127, "unjudged"),
        ("run WRITE --baseline absent true", 125, "unjudged"),
        ("run --kinds fds WRITE true", 125, "unjudged"),
        ("report DUMPS WRITE", 1, "findings"),
        ("report absent WRITE", 2, "unjudged"),
        ("diff DUMPS WRITE --baseline /dev/null", 1, "findings"),
        ("diff DUMPS WRITE", 2, "unjudged"),
    ],
)
def test_every_ending_replaces_an_earlier_report(dumps, arguments, status, verdict):
    pathlib.Path("r.json").write_text('{"verdict": "stale"}')
    done = leaktrail(*({"WRITE": "--write=json:r.json", "DUMPS": dumps}.get(word, word) for word in arguments.split()))
    assert (done.returncode, read("r.json")["verdict"]) == (status, verdict)


def test_a_run_that_is_killed_leaves_no_earlier_report():
    leaktrail("run", "--write", "json:r.json", "true")
    done = leaktrail("run", "--write", "json:r.json", "sh", "-c", "kill -9 $PPID")
    assert done.returncode == -signal.SIGKILL and "has not finished" in read("r.json")["unjudged"][0]["cause"]


@pytest.mark.parametrize("path", ["/dev/full", "file/r.txt", "."])
def test_a_file_that_cannot_be_written_is_no_pass(path):
    pathlib.Path("file").touch()
    done = leaktrail("run", "--write", "json:r.json", "--write", f"text:{path}", "echo", "ran")
    assert (done.returncode, done.stdout) == (125, "ran\n") and f"cannot write {path}" in done.stderr
    assert read("r.json")["verdict"] == "unjudged"
    assert judge("report", *pathlib.Path().glob("leaktrail-*")).verdict == "clean"


def test_an_earlier_report_goes_even_if_there_is_no_room_for_the_new(dumps):
    pathlib.Path("r.json").write_text('{"verdict": "clean"}')
    done = leaktrail("report", dumps, "--write", "json:r.json", limits=[(resource.RLIMIT_FSIZE, 30)])
    assert (done.returncode, os.listdir()) == (2, []) and "File too large" in done.stdout


def test_an_input_is_never_written_over(dumps):
    pathlib.Path("accepted").write_text("# mine\n")
    for option in "--baseline", "--suppressions":
        assert leaktrail("run", "--write", "json:./accepted", option, "accepted", "true").returncode == 125
    assert leaktrail("report", "accepted", "--write", "json:accepted").returncode == 2
    assert leaktrail("report", dumps, "--write", f"json:{next(dumps.iterdir())}").returncode == 2
    assert pathlib.Path("accepted").read_text() == "# mine\n" and judge("report", dumps).status == 1


def test_standard_output_keeps_what_the_command_wrote_to_it():
    execute("sh", "-c", '"$0" run --write json:/dev/stdout echo ran >log', LEAKTRAIL)
    first, rest = pathlib.Path("log").read_text().split("\n", 1)
    assert (first, json.loads(rest)["verdict"]) == ("ran", "clean")


def test_help_lists_the_formats_that_are_accepted():
    names = leaktrail("report", "x", "--format", "?").stderr.split("choose from ")[1].splitlines()[0]
    assert "json" in names and names in leaktrail("report", "--help").stdout


@pytest.mark.parametrize(
    "options, env, colored",
    [
        ([], {}, True),
        ([], {"NO_COLOR": ""}, True),
        ([], {"NO_COLOR": "1"}, False),
        ([], {"TERM": "dumb"}, False),
        (["--color=never"], {}, False),
        (["--color=always"], {"NO_COLOR": "1"}, True),
    ],
)
def test_a_terminal_gets_colour_and_the_leaking_line(suite, dumps, options, env, colored):
    text = on_terminal("report", dumps, *options, env=env, cwd=suite.parent)
    assert text.startswith("\x1b[31mleaktrail: FAILED") == colored == ("\x1b" in text)
    assert COLOR.sub("", text) == leaktrail("report", dumps, "--source=always", cwd=suite.parent).stdout
    assert "at open_log (suite.c:3)\n         | NOINLINE void open_log(void) { NULL_FD(); }\n" in COLOR.sub("", text)


def test_only_text_on_the_terminal_itself_is_decorated(suite, dumps):
    assert "\x1b[32mleaktrail: clean" in on_terminal("run", "true", stream="stderr")
    assert not re.search(r"\x1b|\| ", leaktrail("report", dumps, cwd=suite.parent).stdout)
    assert "| " not in on_terminal("report", dumps, "--source=never", cwd=suite.parent)
    assert json.loads(on_terminal("report", dumps, "--format=json", "--color=always"))["verdict"] == "findings"


def quotes(*options, **keywords):
    text = leaktrail("report", os.path.abspath("dumps"), "--all", "--source=always", *options, **keywords).stdout
    return sorted(set(re.findall(r"^ +\| (.*)", text, re.MULTILINE)))


def test_only_the_projects_source_is_quoted_whatever_a_dump_names():
    project = pathlib.Path("project").resolve()
    files = {
        "ok.py": "#\r\n\t ok\tpy \r\n",
        "script": "#!/usr/bin/python3\nscript",
        "long.py": "#\n" + "x" * 159 + "\xe9" * 9,
        "control.py": "#\n\x1b[2J",
        "short.py": "#\n",
        "id_rsa": "#\nsecret",
        ".git/hook.py": "#\nsecret",
        "../project-other/outside.py": "#\nsecret",
        "binary.py": "#\nsecret\n\0",
        "huge.py": "#\nsecret" + "\n" * (9 << 20),
    }
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(text.encode())
    (project / "build").mkdir()
    (project / "link.py").symlink_to("../project-other/outside.py")
    (project / "key.py").symlink_to("id_rsa")
    os.mkfifo(project / "fifo.py")
    script = (
        "import os, sys\nfor number, path in enumerate(sys.argv[1:]):\n"
        "    exec(compile(f'def f{number}():\\n  os.dup(0)\\nf{number}()', path, 'exec'))"
    )
    paths = [project / name for name in [*files, "link.py", "key.py", "fifo.py", "absent.py"]]
    assert len(record(PYTHON, "-c", script, *paths, run_options=["--kinds=fd"]).failing) == len(paths)
    expected = ["\\x1b[2J", "ok py", "script", "x" * 159 + "..."]
    assert quotes(cwd=project / "build") == quotes("--source-root", project, cwd="/") == expected
    assert quotes(cwd="/") == []


def test_a_line_far_into_a_file_with_a_relative_name():
    build_text("\n" * 94 + "int main(void) { NULL_FD(); }", f"-ffile-prefix-map={os.getcwd()}=.")
    record("./program")
    assert quotes() == ["int main(void) { NULL_FD(); }"]


@pytest.mark.parametrize(
    "options, tests, kinds",
    [
        (["--test", "both"], ["log.both"], ["fd", "fd", "heap"]),
        (["--test", "^log*h$", "--kind", "heap"], ["log.both"], ["heap"]),
        (["--test", "log.start[a$*]", "--test", "tidy"], ["log.start[a$*]", "tidy"], ["fd"]),
        (["--test", "log", "--kinds=-fd"], ["log.both", "log.start[a$*]"], ["heap"]),
        (["--test", "tidy"], ["tidy"], []),
    ],
)
def test_narrowing(dumps, options, tests, kinds):
    report = judge("report", dumps, *options)
    assert (list(report.tests), [f["kind"] for f in report.failing], report.status) == (tests, kinds, bool(kinds))
    text = leaktrail("report", dumps, *options).stdout
    assert f"; narrowed to {report.data['narrowed']})" in text.splitlines()[0] and options[1] in report.data["narrowed"]
    assert "leaktrail baseline" not in text


def test_narrowing_never_passes_by_accident(suite, dumps):
    for options in ["--test", "absent"], ["--test", "tidy", "--test", "absent"]:
        report = judge("report", dumps, *options)
        assert report.status == 2 and report.data["unjudged"][0]["cause"] == "no test matches 'absent'"
    record(suite, run_options=["--kinds=fd"])
    assert judge("report", "dumps", "--kind", "heap").status == 2
    record(suite, "crash")
    assert judge("report", "dumps", "--kind", "mapping", "--test", "both").brief() == [("crash", "process", "tidy", 1)]


def test_narrowing_changes_no_status(dumps):
    leaktrail("baseline", dumps, "-o", "accepted")
    (line,) = re.findall(r'.*both.*"start".*', pathlib.Path("accepted").read_text())
    pathlib.Path("accepted").write_text(line)
    report = judge("diff", dumps, "--baseline", "accepted", "--test", "log.start")
    assert [finding["status"] for finding in report.findings] == ["new"]


def identities(report):
    return [(f["problem"], f["kind"], f["test"], f["site"], f["count"]) for f in report.failing]


def check_each_printed_rule(directory):
    everything = identities(judge("report", directory))
    printed = leaktrail("report", directory, "--print-suppressions")
    rules = [line for line in printed.stdout.splitlines() if not line.startswith("#")]
    assert printed.returncode == 1 and len(rules) == len(everything) > 4
    for finding, rule in zip(everything, rules):
        pathlib.Path("rules").write_text(rule)
        left = identities(judge("report", directory, "--suppressions", "rules"))
        assert left == [other for other in everything if other != finding]
    pathlib.Path("rules").write_text(printed.stdout)
    judge("report", directory, "--suppressions", "rules").assert_clean()


def test_a_printed_suppression_hides_exactly_its_finding(dumps):
    check_each_printed_rule(dumps)


def test_printed_suppressions_for_misuse():
    record(build("closing.c"))
    check_each_printed_rule("dumps")


def test_a_printed_suppression_without_its_test_holds_for_every_test(dumps):
    rule = json.loads(leaktrail("report", dumps, "--test=start", "--print-suppressions").stdout.splitlines()[-1])
    del rule["test"]
    pathlib.Path("rules").write_text(json.dumps(rule))
    sites = [finding["site"] for finding in judge("report", dumps, "--suppressions", "rules").failing]
    assert sites == ["open_log < reload < main", "parse < main", "[eventfd]"]


def test_no_suppression_is_printed_for_a_crash_or_in_silence(suite):
    record(suite, "crash")
    done = leaktrail("report", "dumps", "--test=tidy", "--test=absent", "--print-suppressions")
    assert done.returncode == 2 and "no test matches" in done.stderr
    assert "{" not in done.stdout and "which no rule can hide" in done.stdout
