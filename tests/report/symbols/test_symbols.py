"""Which files give frames their names."""

import pathlib

from support.harness import build, execute, judge, line_of, record
from support.programs import ONE_LEAK_IN_C

HERE = pathlib.Path(__file__).parent
INNER = HERE / "inner.c"


def test_separate_debug_files_are_used_and_stripped_frames_become_the_module():
    program = build(INNER, "-O0", output="program")
    assert execute("objcopy", "--only-keep-debug", program, "symbols").returncode == 0
    assert execute("strip", program).returncode == 0
    assert [f["site"] for f in record(program).failing] == ["program"]
    assert execute("objcopy", "--add-gnu-debuglink=symbols", program).returncode == 0
    (finding,) = record(program).failing
    assert (finding["site"], finding["stack"][0]["line"]) == ("inner < main", line_of(INNER, "the leak"))


def test_a_rebuilt_binary_is_never_used_for_names():
    record(build(ONE_LEAK_IN_C, output="program"))
    build(INNER, output="program")
    report = judge("report", "dumps")
    assert report.failing[0]["stack"][0]["function"] == ""
    assert "build id differs" in report.data["warnings"][0]["cause"]
