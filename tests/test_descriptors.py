"""Descriptors that pass to other programs, and those that come from the kernel without a hook seeing it."""

import os
import pathlib

import pytest

from harness import PYTEST, TESTS, build, build_text, check_expectations, expectations, judge, leaktrail, need, record
from test_python import write


def passed(report):
    return [finding for finding in report.findings if finding["problem"] == "exec-inherited"]


def test_only_what_passes_by_mistake_is_noted():
    source = TESTS / "os/passing.c"
    report = record("sh", "-c", 'exec "$0" 7</dev/null', build(source))
    report.assert_clean()
    check_expectations(report, source)
    assert len(passed(report)) == len(list(expectations(source)))
    found = {finding["test"]: finding for finding in passed(report)}
    assert found["fork"]["detail"] == "anon_inode:[eventfd], opened by eventfd; /bin/true got it as descriptor 3"
    (start,) = found["system"]["related"]
    assert (start["role"], start["call"]) == ("passed to /bin/sh by", "system")
    assert "by_system" in [frame["function"] for frame in start["stack"]]
    leaktrail("pack", "dumps", "-o", "run.ltpack")
    pathlib.Path("passing").unlink()
    assert passed(judge("report", "run.ltpack")) == passed(report)


def test_what_python_passes_on_purpose_is_not_noted():
    write(
        "test_it.py",
        """
import ctypes, os, pytest, subprocess
def careless():
    return ctypes.CDLL(None).eventfd(0, 0)

@pytest.mark.parametrize("preexec_fn", [None, int], ids=["vfork", "fork"])
def test_pass_fds(preexec_fn):
    fds = [os.eventfd(0), careless(), careless()]
    subprocess.run(["true"], pass_fds=fds[:2], preexec_fn=preexec_fn)
    for fd in fds:
        os.close(fd)

def test_set_inheritable():
    os.set_inheritable(fd := os.eventfd(0), True)
    os.system("")
    os.close(fd)

def test_careless():
    fd = careless()
    subprocess.run(["true"], close_fds=False)
    os.close(fd)
""",
    )
    report = record(*PYTEST)
    report.assert_clean()
    (finding,) = passed(report)
    assert finding["test"] == "test_it.py::test_careless" and "careless < test_careless" in finding["site"]


def test_a_ring_that_is_never_shut_down_is_one_descriptor():
    need(os.path.exists("/usr/include/liburing.h"), "liburing is missing")
    source = TESTS / "os/rings.c"
    report = record(build(source, "-luring"))
    if report.process.returncode == 77:
        pytest.skip("this kernel does not allow io_uring")
    check_expectations(report, source)
    assert all(finding["detail"].startswith("anon_inode:[io_uring]") for finding in report.failing)


def test_a_descriptor_that_a_driver_returned_is_charged_to_its_test():
    program = build_text(
        """
        #include <sys/ioctl.h>
        static int peer(void)
        {
            int master = ok(posix_openpt(O_RDWR | O_NOCTTY)), fd;
            ok(unlockpt(master));
            fd = ok(ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY));
            close(master);
            return fd;
        }
        int main(void) { TEST("closed", close(peer())); TEST("forgotten", peer()); TEST("after", 0); }"""
    )
    report = record(program)
    assert report.brief() == [("leak", "fd", "forgotten", 1)]
    assert report.failing[0]["detail"].startswith("/dev/pts/") and not report.failing[0]["stack"]
