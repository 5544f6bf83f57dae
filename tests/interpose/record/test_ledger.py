"""The dump: its size, who can read it, and what happens when it cannot be written."""

import os
import pathlib

import pytest

from support.harness import case, judge, leaktrail, preloaded, record

HERE = pathlib.Path(__file__).parent
CASES = HERE / "ledger_cases.c"


def test_dump_size_follows_what_is_live_and_not_the_number_of_calls():
    used = []
    for rounds in "100", "20000":
        preloaded(*case(CASES, "churn", rounds), directory=rounds)
        (dump,) = os.scandir(rounds)
        used.append(len(open(dump, "rb").read().rstrip(b"\0")) // 64)
        assert dump.stat().st_size <= 64 * 1024 and dump.stat().st_mode & 0o777 == 0o600
    assert used[0] == used[1]


def test_the_program_may_change_directory_and_give_up_its_privileges():
    assert preloaded(*case(CASES, "give_up_privileges"), directory="relative").returncode == 0
    report = judge("report", "relative")
    # Root's dump cannot grow once it is somebody else.
    assert report.verdict == "unjudged" if os.getuid() == 0 else report.brief() == [("leak", "fd", None, 900)]


def test_a_child_that_can_write_no_dump_means_could_not_judge():
    report = record("sh", "-c", "(ulimit -f 0; /bin/true); true")
    assert report.process.returncode == 125 and "it is empty" in report.data["unjudged"][0]["cause"]


def test_a_file_system_that_refuses_shared_mappings_means_could_not_judge():
    """A seccomp filter stands in for it, and gives the same error."""
    report = record(*case(CASES, "refuse_shared_mappings"))
    assert (report.process.returncode, report.process.stdout) == (125, "ran\n")
    assert "allows shared mappings" in report.data["unjudged"][0]["remedy"]


def test_dumps_are_private_and_hold_no_environment_or_buffers():
    command = case(CASES, "spread_a_secret", "hunter2-argument")
    assert leaktrail("run", "-o", "dumps", "--", *command, env={"TOKEN": "hunter2-variable"}, umask=0).returncode == 23
    dumps = list(pathlib.Path("dumps").iterdir())
    assert len(dumps) >= 4 and {path.stat().st_mode & 0o777 for path in dumps} == {0o600}
    assert not any(b"hunter2" in path.read_bytes() for path in dumps)


@pytest.mark.parametrize("link", ["symlink", "link"])
def test_a_link_planted_in_a_dumps_place_is_never_written_through(link):
    victim = pathlib.Path("victim")
    victim.write_text("precious")
    assert preloaded(*case(CASES, "plant_a_link", link, victim.resolve())).returncode == 0
    assert victim.read_text() == "precious" and judge("report", "dumps").verdict == "unjudged"
