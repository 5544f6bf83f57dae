"""`--write`, which puts reports in files."""

import json
import os
import pathlib
import re
import resource
import signal

import pytest

from support.harness import LEAKTRAIL, execute, judge, leaktrail

COLOR = re.compile(r"\x1b\[\d+m")


def read(path):
    return json.loads(pathlib.Path(path).read_text())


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
