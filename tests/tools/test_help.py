"""The man page and bash's completion, which both follow `--help`."""

import os
import pathlib
import re

from support.harness import BUILD, LEAKTRAIL, execute, leaktrail, need, need_program


def commands():
    return re.findall(r"^  (\w+)  ", leaktrail("--help").stdout, re.MULTILINE)


def test_the_man_page_has_all_of_the_help_and_no_warning():
    need_program("man")
    page = BUILD / "share/man/man1/leaktrail.1"
    done = execute("man", "--warnings=w", "-l", page, env={"MANWIDTH": "80", "LC_ALL": "C.UTF-8"})
    assert (done.returncode, done.stderr) == (0, "")
    assert len(commands()) >= 6
    for command in commands():
        words = re.sub(r"^Usage:|\nOptions:|`", "", leaktrail(command, "--help").stdout).split()
        assert "".join([command, *words]) in "".join(done.stdout.split())


def typed(lines, key):
    """What an interactive bash makes of each line when the key is pressed. It finds the script by itself."""
    loader = "/usr/share/bash-completion/bash_completion"
    need(os.path.exists(loader), "bash-completion is missing")
    show = """bind -x '"\\C-t": echo "<$READLINE_LINE>"'"""
    keys = f". {loader}; {show}\n" + "".join(f"{line}{key}\x14\x15" for line in lines) + "exit\n"
    env = {"XDG_DATA_DIRS": BUILD / "share", "PATH": f"{LEAKTRAIL.parent}:{os.environ['PATH']}"}
    env.update(HOME=os.getcwd(), INPUTRC=os.devnull, TERM="dumb", LC_ALL="C")
    return re.findall(r"^<(.*)>$", execute("bash", "--norc", "-i", input=keys, env=env).stdout, re.MULTILINE)


def test_completion_offers_every_command_and_option():
    lines = ["leaktrail ", *(f"leaktrail {command} --" for command in commands())]
    offered = [set(line.split()) for line in typed(lines, "\x1b*")]
    assert offered[0] == {"leaktrail", "--help", "--version", *commands()}
    for command, words in zip(commands(), offered[1:], strict=True):
        listed = re.findall(r"^ {2,6}(?:-\w, )?(--[\w-]+)", leaktrail(command, "--help").stdout, re.MULTILINE)
        assert words == {"leaktrail", command, *listed}


def test_completion_of_values_paths_and_the_command_to_run():
    os.mkdir("my dumps")
    for name in "my file", "run.ltpack", "run.log":
        pathlib.Path(name).touch()
    pathlib.Path("suite").touch(0o755)
    cases = {
        "post": "postmortem ",
        "run --fail-o": "run --fail-on ",
        "run -o my": "run -o my\\ dumps/",
        "baseline dumps -o my\\ f": "baseline dumps -o my\\ file ",
        "diff --baseline=run.lo": "diff --baseline=run.log ",
        "report ru": "report run.ltpack ",
        "report --format js": "report --format json ",
        "report --format=js": "report --format=json ",
        "report --write js": "report --write json:",
        "report --write=json:run.lo": "report --write=json:run.log ",
        "report --color nev": "report --color never ",
        "run --kinds=fd,-hea": "run --kinds=fd,-heap ",
        "run --fail-on leak,unw": "run --fail-on leak,unwatched ",
        "run --timeout my": "run --timeout my",
        "run --kinds=fd -- ./sui": "run --kinds=fd -- ./suite ",
        "run --strict -o x leaktr": "run --strict -o x leaktrail ",
        "run --write=json:x -- ls --almost": "run --write=json:x -- ls --almost-all ",
        "nonsense --x=": "nonsense --x=",
    }
    results = typed([f"leaktrail {line}" for line in cases], "\t")
    assert dict(zip(cases, results)) == {line: f"leaktrail {result}" for line, result in cases.items()}
