"""Each way to get a descriptor and to close it, with and without a hook seeing it."""

import os
import pathlib
import re

import pytest

from support.expectations import check_expectations
from support.harness import GLIBC, build, case, line_in, line_of, need, record
from support.programs import BUILDS, check_program, self_checking_in
from support.releases import header_has, need_release

HERE = pathlib.Path(__file__).parent
CASES = HERE / "fd_cases.c"


@pytest.mark.parametrize("variant", BUILDS)
@pytest.mark.parametrize("name", self_checking_in(HERE))
def test_program_gives_the_findings_that_it_states(name, variant):
    check_program(HERE / name, variant)


@pytest.mark.also_on("aarch64")
def test_each_closing_hook_gives_the_line_of_the_release():
    source = HERE / "closing.c"
    for finding in record(build(source)).failing:
        (release,) = finding["related"]
        text = f'TEST("{release["test"]}"' if release["test"] else "close(at_shutdown)"
        assert (release["role"], line_in(release["stack"], source)) == ("released by", line_of(source, text))


@pytest.mark.slow
def test_details_name_the_target_and_the_call(tmp_path):
    details = {}
    for name in "opening.c", "sockets.c", "unseen.c":
        failing = record(build(HERE / name)).failing
        details.update({f["test"]: (f["detail"], f["site"]) for f in failing if f["kind"] == "fd"})
    assert re.fullmatch(rf"{tmp_path}/tmp\w{{6}}, opened by mkstemp", details["mkstemp"][0])
    assert re.fullmatch(r"TCP socket listening on 127\.0\.0\.1:\d+, opened by socket", details["socket"][0])
    assert re.match(r"TCP socket at 127\.0\.0\.1:\d+ connected to 127\.0\.0\.1:\d+,", details["accept"][0])
    assert details["raw open"][0].startswith("/dev/null, opened where no hook saw it")
    assert details["raw eventfd"][1] == "[eventfd]"


def test_a_handle_keeps_its_state_from_the_end_of_its_test():
    (finding,) = record(*case(CASES, "rename_after_the_test")).failing
    assert finding["detail"].endswith("/before, opened by creat")


def test_a_leaked_stream_is_one_finding_with_no_note_beside_it():
    report = record(build(HERE / "opening.c"))
    for test in "fopen", "opendir", "fdopen", "fdopendir":
        # A later test's popen does inherit it.
        assert [f["kind"] for f in report.findings if f["test"] == test and f["problem"] != "exec-inherited"] == ["fd"]


def test_brief_opens_on_another_thread_are_not_findings():
    # Before glibc 2.34 the file is opened by libnss_files, which a hook does see.
    report = record(build(HERE / "brief_opens.c"))
    report.assert_clean(notes=["late-release"] * (GLIBC < (2, 34)), excused=["briefly-open"])
    # On a busy machine, the thread may now and then wait for a processor with the file open for all of a check.
    assert sum(f["runs"] for f in report.findings if f.get("excused", {}).get("rule") == "briefly-open") < 50


def test_inherited_descriptors_are_never_findings():
    with open(os.devnull) as file:
        report = record(*case(CASES, "redirect", file.fileno()), pass_fds=[file.fileno()], options=["--strict"])
    report.assert_clean()


def test_a_ring_that_is_never_shut_down_is_one_descriptor():
    need(os.path.exists("/usr/include/liburing.h"), "liburing is missing")
    need_release("liburing 2.2", header_has("liburing.h", "IORING_SETUP_SQE128"))  # it makes raw calls
    source = HERE / "rings.c"
    report = record(build(source, "-luring"))
    if report.process.returncode == 77:
        pytest.skip("this kernel does not allow io_uring")
    check_expectations(report, source)
    assert all(finding["detail"].startswith("anon_inode:[io_uring]") for finding in report.failing)


def test_a_descriptor_that_a_driver_returned_is_charged_to_its_test():
    report = record(*case(CASES, "from_a_driver"))
    assert report.brief() == [("leak", "fd", "forgotten", 1)]
    assert report.failing[0]["detail"].startswith("/dev/pts/") and not report.failing[0]["stack"]
