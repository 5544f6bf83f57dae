"""Each way to die is recorded, and looks to the program and its parent as it does without leaktrail."""

import pathlib
import re
import signal

import pytest

from support.harness import PYTEST, build, execute, leaktrail, line_in, need_family, preloaded, record
from support.postmortems import DEATHS, assert_state_before_the_end, postmortem
from support.programs import steps


@pytest.mark.parametrize(
    "way, end, function",
    [
        ("segv", "died of SIGSEGV at address 0x18", "fault"),
        ("abort", "died of SIGABRT", "abort"),
        ("overflow", "died of SIGSEGV from a stack overflow", "overflow"),
        ("thread-overflow", "died of SIGSEGV from a stack overflow", "overflow"),
        ("wild-call", "died of SIGSEGV at address 0x8", "die"),
        ("reraise", "died of SIGSEGV at address 0x18", "fault"),
        ("reraise-now", "died of SIGSEGV at address 0x18", "fault"),
        ("resethand", "died of SIGSEGV at address 0x18", "fault"),
        ("to-abort", "died of SIGABRT, raised by its handler for SIGSEGV at address 0x18", "fault"),
        ("to-exit", "died of SIGSEGV at address 0x18, whose handler exited with status 1", "fault"),
        ("handled-abort", "died of SIGABRT", "abort"),
        ("blocked-abort", "died of SIGABRT", "abort"),
        ("_exit", "called _exit with status 7", None),
        ("kill", "was killed by SIGKILL", None),
    ],
)
@pytest.mark.also_on("aarch64")
def test_each_death_is_explained_and_is_as_without_leaktrail(deaths, way, end, function):
    native, report = execute(deaths, way), record(deaths, way)
    assert report.process.returncode == (128 - native.returncode if native.returncode < 0 else native.returncode)
    assert report.process.stdout == native.stdout
    (process,) = postmortem("dumps")
    assert process["end"] == end and end in leaktrail("postmortem", "dumps").stdout
    assert_state_before_the_end(process)
    if function:
        (crash,) = report.failing
        assert (crash["problem"], crash["test"], crash["stack"]) == ("crash", "last", process["threads"][0]["stack"])
        assert function in [frame["function"] for frame in crash["stack"][:3]]
        assert "To see how it ended: leaktrail postmortem dumps" in report.process.stderr


@pytest.mark.parametrize("way, end", [("segv", "died of SIGSEGV"), ("kill", "did not reach its exit")])
def test_under_the_bare_preload(deaths, way, end):
    assert preloaded(deaths, way).returncode == execute(deaths, way).returncode
    (process,) = postmortem("dumps")
    assert process["end"].startswith(end)
    assert_state_before_the_end(process)


def test_a_parent_knows_what_killed_its_child(deaths):
    report = record("sh", "-c", f"{deaths} kill; {deaths} segv; true")
    assert {process["end"] for process in postmortem("dumps") if process["test"]} == {
        "was killed by SIGKILL",
        "died of SIGSEGV at address 0x18",
    }
    assert report.process.returncode == 125 and report.brief() == [("crash", "process", "last", 1)]


def test_a_child_that_crashes_is_a_note_and_its_misuse_is_not():
    report = record(*steps("fork", "abort"))
    report.assert_clean(notes=["crash"])
    assert "crash" in [finding["problem"] for finding in report.findings]
    assert record(*steps("fork", "free-twice")).brief() == [("double-release", "heap", None, 1)]


def test_faulthandler_still_reports_and_the_crash_has_python_frames():
    pathlib.Path("test_c.py").write_text("import ctypes\ndef test_crashes():\n    ctypes.string_at(0)\n")
    native, report = execute(*PYTEST, "test_c.py"), record(*PYTEST, "test_c.py")
    assert (native.returncode, report.process.returncode) == (-signal.SIGSEGV, 139)
    assert (
        "Fatal Python error: Segmentation fault" in report.process.stderr
        and "line 3 in test_crashes" in report.process.stderr
    )
    (crash,) = report.failing
    assert crash["test"] == "test_c.py::test_crashes" and line_in(crash["stack"], pathlib.Path("test_c.py")) == 3


def test_ucxs_handler_still_reports(deaths):
    need_family("ucx")
    program = build(DEATHS, "-Wl,--no-as-needed", "-lucs")
    env = {"UCX_HANDLE_ERRORS": "bt", "UCX_ERROR_SIGNALS": "SEGV"}
    native, report = execute(program, "segv", env=env), record(program, "segv", env=env)
    assert (native.returncode, report.process.returncode) == (-signal.SIGSEGV, 139)
    frames = [
        re.findall(r"^ *\d+ .*", output, re.MULTILINE)
        for output in (native.stderr, report.process.stderr.split("leaktrail:")[0])
    ]
    assert "Caught signal 11" in report.process.stderr and len(frames[0]) == len(frames[1]) > 2
    assert report.failing[0]["stack"][0]["function"] == "fault"
