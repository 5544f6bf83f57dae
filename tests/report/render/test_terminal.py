"""Colour, progress and source lines, which a terminal gets."""

import json
import os
import pathlib
import pty
import re
import subprocess

import pytest

from support.harness import LEAKTRAIL, PYTHON, build_copy, built_library, execute, leaktrail, line_of, record
from support.programs import ONE_LEAK_IN_C, steps
from support.waiting import read_to_end

HERE = pathlib.Path(__file__).parent
COLOR = re.compile(r"\x1b\[\d+m")


def on_terminal(*arguments, env=None, stream="stdout", **options):
    ours, theirs = pty.openpty()
    variables = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, stream: theirs}
    with subprocess.Popen(
        [LEAKTRAIL, *arguments], env={**variables, "TERM": "xterm", **(env or {})}, **streams, **options
    ):
        os.close(theirs)
        output = read_to_end(ours)
    return output.decode().replace("\r\n", "\n")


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
    line = line_of(suite.with_suffix(".c"), "the log")
    assert f"at open_log (suite.c:{line})\n         | NULL_FD(); /* the log */\n" in COLOR.sub("", text)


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
    build_copy(ONE_LEAK_IN_C, f"-ffile-prefix-map={os.getcwd()}=.", above="\n" * 90)
    record("./program")
    assert quotes() == ["return dup(0) < 0; /* the leak */"]


@pytest.mark.slow
def test_progress_shows_only_on_a_terminal_and_only_when_slow():
    record(*steps())
    slowly = {"LD_PRELOAD": str(built_library(HERE / "slow_stat.c"))}

    def on_a_terminal(variables):
        reader, writer = pty.openpty()
        subprocess.run([LEAKTRAIL, "report", "dumps"], stdout=writer, stderr=writer, env=variables, check=True)
        os.close(writer)
        return read_to_end(reader)

    assert on_a_terminal({"NO_COLOR": "1"}).startswith(b"leaktrail: clean")
    shown, blanked, report = on_a_terminal({"NO_COLOR": "1", **slowly}).split(b"\r")[:3]
    assert shown == b"leaktrail: judging processes: 0 of 1" and blanked == b" " * len(shown)
    assert report.startswith(b"leaktrail: clean")
    assert execute(LEAKTRAIL, "report", "dumps", env=slowly).stderr == ""
