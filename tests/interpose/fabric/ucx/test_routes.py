"""The routes by which a program can reach a watched library, with UCX as the example."""

import os
import pathlib
import shutil

import pytest

from support.harness import PYTEST, ROOT, build, build_text, execute, judge, line_in, line_of, record

HERE = pathlib.Path(__file__).parent
ENDPOINTS = HERE / "endpoints.c"
CREATION = "ucp_ep_create("


def test_from_python():
    source = HERE / "ucx_suite.py"
    report = record(*PYTEST, shutil.copy(source, "."))
    assert report.brief() == [("outlived-parent", "ucp_ep", "ucx_suite.py::test_forgets", 1)]
    assert line_in(report.failing[0]["stack"], source) == line_of(source, CREATION)


LOADER = """
int main(int argc, char **argv)
{
    for (int i = 0; i < 2; i++) {
        void *plugin = dlopen("./plugin.so", FLAGS);
        CHECK(plugin && ((int (*)(int, char **))dlsym(plugin, "main"))(argc, argv) == 0 && dlclose(plugin) == 0);
    }
}
"""


@pytest.mark.parametrize("flags", ["RTLD_LAZY|RTLD_LOCAL", "RTLD_NOW|RTLD_GLOBAL", "RTLD_NOW|RTLD_DEEPBIND"])
def test_from_a_plugin_that_is_loaded_twice(flags):
    build(ENDPOINTS, "-lucp", "-shared", "-fPIC", output="plugin.so")
    report = record(build_text(LOADER, f"-DFLAGS={flags}"), "endpoint")
    (finding,) = [finding for finding in report.failing if finding["test"]]
    assert (finding["kind"], finding["test"], finding["runs"]) == ("ucp_ep", "forgets", 2)


def test_a_library_that_could_not_be_hooked_cannot_be_judged():
    """Without the start files it has no _init, which is how a new library is noticed."""
    build_text("int ucp_init_version(void) { return 1; }", "-shared", "-fPIC", "-nostartfiles", output="bare.so")
    program = build_text('int main(void) { return !dlopen("./bare.so", RTLD_NOW); }', name="main.c")
    report = record(program)
    assert (report.process.returncode, report.verdict) == (125, "unjudged")
    assert "could not hook: ./bare.so" in report.data["unjudged"][0]["cause"]
    assert execute(program).returncode == 0
    record(program, env={"LD_PRELOAD": os.path.abspath("bare.so")}).assert_clean()


def test_a_library_under_a_bundled_soname():
    """As a wheel has it: a copy whose soname has been edited."""
    real = pathlib.Path(execute("gcc", "-print-file-name=libucp.so.0").stdout.strip())
    pathlib.Path("libwhl.so.0").write_bytes(real.read_bytes().replace(b"libucp.so.0\0", b"libwhl.so.0\0"))
    report = record(build(ENDPOINTS, "./libwhl.so.0", f"-Wl,-rpath,{os.getcwd()}"), "endpoint")
    assert report.brief() == [("outlived-parent", "ucp_ep", "forgets", 1)]


def test_another_namespace_is_listed_as_unwatched():
    report = record(build_text('int main(void) { return !dlmopen(LM_ID_NEWLM, "libm.so.6", RTLD_NOW); }'))
    assert report.process.returncode == 0 and "libm.so.6 was loaded into another namespace" in report.process.stderr
    assert judge("report", "dumps", "--fail-on", "unwatched").verdict == "unjudged"


def test_a_build_without_the_family_says_so(tmp_path):
    assert execute("make", "-j2", "-C", ROOT, f"BUILD={tmp_path}/bare", "FAMILIES=verbs", "CFLAGS=-O0").returncode == 0
    done = execute(tmp_path / "bare/bin/leaktrail", "run", "--", build(ENDPOINTS, "-lucp"), "nothing")
    assert "this leaktrail was built without hooks for UCX" in done.stderr
