"""Descriptors that pass to other programs."""

import pathlib

from support.expectations import check_expectations, expectations
from support.harness import PYTEST, build, judge, leaktrail, record, write

HERE = pathlib.Path(__file__).parent


def passed(report):
    return [finding for finding in report.findings if finding["problem"] == "exec-inherited"]


def test_only_what_passes_by_mistake_is_noted():
    source = HERE / "passing.c"
    report = record("sh", "-c", 'exec "$0" 7</dev/null', build(source))
    report.assert_clean(notes=["exec-inherited", "leak"])
    check_expectations(report, source, also="expect-notes: leak fd 1 test=-")  # the shell's descriptor 7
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
    report.assert_clean(notes=["exec-inherited"])
    (finding,) = passed(report)
    assert finding["test"] == "test_it.py::test_careless" and "careless < test_careless" in finding["site"]
