"""Which files give frames their names."""

from support.harness import build_text, execute, judge, record


def test_separate_debug_files_are_used_and_stripped_frames_become_the_module():
    program = build_text("NOINLINE static void inner(void) { NULL_FD(); }\nint main(void) { inner(); }", "-O0")
    assert execute("objcopy", "--only-keep-debug", program, "symbols").returncode == 0
    assert execute("strip", program).returncode == 0
    assert [f["site"] for f in record(program).failing] == ["program"]
    assert execute("objcopy", "--add-gnu-debuglink=symbols", program).returncode == 0
    (finding,) = record(program).failing
    assert (finding["site"], finding["stack"][0]["line"]) == ("inner < main", 2)


def test_a_rebuilt_binary_is_never_used_for_names():
    record(build_text("int main(void) { NULL_FD(); }"))
    build_text("void other(void) { NULL_FD(); } int main(void) { other(); }")
    report = judge("report", "dumps")
    assert report.failing[0]["stack"][0]["function"] == ""
    assert "build id differs" in report.data["warnings"][0]["cause"]
