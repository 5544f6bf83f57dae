"""The routes by which a program can reach a watched library, with UCX as the example."""

import os
import pathlib
import shutil

import pytest

from support.harness import PYTEST, ROOT, build, case, execute, judge, line_in, line_of, record

HERE = pathlib.Path(__file__).parent
LOADING = HERE / "loading.c"
ENDPOINTS = HERE / "endpoints.c"
CREATION = "ucp_ep_create("


def test_from_python():
    source = HERE / "ucx_suite.py"
    report = record(*PYTEST, shutil.copy(source, "."))
    assert report.brief() == [("outlived-parent", "ucp_ep", "ucx_suite.py::test_forgets", 1)]
    assert line_in(report.failing[0]["stack"], source) == line_of(source, CREATION)


@pytest.mark.parametrize("flags", ["RTLD_LAZY|RTLD_LOCAL", "RTLD_NOW|RTLD_GLOBAL", "RTLD_NOW|RTLD_DEEPBIND"])
def test_from_a_plugin_that_is_loaded_twice(flags):
    build(ENDPOINTS, "-lucp", "-shared", "-fPIC", output="plugin.so")
    mode = sum(getattr(os, name) for name in flags.split("|"))
    report = record(*case(LOADING, "plugin_twice", mode, "endpoint"))
    (finding,) = [finding for finding in report.failing if finding["test"]]
    assert (finding["kind"], finding["test"], finding["runs"]) == ("ucp_ep", "forgets", 2)


def test_a_library_that_could_not_be_hooked_cannot_be_judged():
    """Without the start files it has no _init, which is how a new library is noticed."""
    build(HERE / "bare.c", "-shared", "-fPIC", "-nostartfiles", output="bare.so")
    command = case(LOADING, "load", "./bare.so")
    report = record(*command)
    assert (report.process.returncode, report.verdict) == (125, "unjudged")
    assert "could not hook: ./bare.so" in report.data["unjudged"][0]["cause"]
    assert execute(*command).returncode == 0
    record(*command, env={"LD_PRELOAD": os.path.abspath("bare.so")}).assert_clean()


def test_a_library_under_a_bundled_soname():
    """As a wheel has it: a copy whose soname has been edited."""
    real = pathlib.Path(execute("gcc", "-print-file-name=libucp.so.0").stdout.strip())
    pathlib.Path("libwhl.so.0").write_bytes(real.read_bytes().replace(b"libucp.so.0\0", b"libwhl.so.0\0"))
    report = record(build(ENDPOINTS, "./libwhl.so.0", f"-Wl,-rpath,{os.getcwd()}"), "endpoint")
    assert report.brief() == [("outlived-parent", "ucp_ep", "forgets", 1)]


def test_another_namespace_is_listed_as_unwatched():
    report = record(*case(LOADING, "another_namespace"))
    assert report.process.returncode == 0 and "libm.so.6 was loaded into another namespace" in report.process.stderr
    assert judge("report", "dumps", "--fail-on", "unwatched").verdict == "unjudged"


@pytest.mark.slow
def test_a_build_without_the_family_says_so(tmp_path):
    assert execute("make", "-j2", "-C", ROOT, f"BUILD={tmp_path}/bare", "FAMILIES=verbs", "CFLAGS=-O0").returncode == 0
    done = execute(tmp_path / "bare/bin/leaktrail", "run", "--", build(ENDPOINTS, "-lucp"), "nothing")
    assert "this leaktrail was built without hooks for UCX" in done.stderr
