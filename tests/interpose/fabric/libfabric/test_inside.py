"""Leaks inside a provider that the real libfabric loads, as its maintainer and as its user would see them."""

import json
import pathlib

import pytest

from support.baselines import BASELINE
from support.harness import built, copy, judge, leaktrail, line_in, line_of, need_family, record
from support.releases import need_provider_headers

HERE = pathlib.Path(__file__).parent
PROVIDER, USER = HERE / "provider.c", HERE / "provider_user.c"
SONAME = "libexample-fi.so.1"
KINDS = {
    **dict.fromkeys(["memory", "destroy", "progress", "failed call", "on its own thread", "deep", "object"], "heap"),
    **{"descriptor": "fd", "mapping": "mapping", "thread": "thread"},
}


@pytest.fixture
def run():
    need_family("libfabric")
    need_provider_headers()
    flags = ["-shared", "-fPIC", "-lfabric", f"-Wl,-soname,{SONAME},-z,nodelete"]
    pathlib.Path("prefix/lib").mkdir(parents=True)
    copy(built(PROVIDER, *flags), "prefix/lib/libexample-fi.so")
    env = {"FI_PROVIDER_PATH": pathlib.Path("prefix/lib").resolve(), "FI_PROVIDER": "example"}
    return lambda *arguments, **options: record(built(USER, "-lfabric"), *arguments, env=env, **options)


def inside(report, problem):
    return [finding for finding in report.findings if (finding.get("inside"), finding["problem"]) == (SONAME, problem)]


def test_what_a_correct_provider_shares_is_retained(run):
    report = run("nothing")
    report.assert_clean(inside=["libfabric"])
    kept = {(f["kind"], f["test"], f["count"]) for f in inside(report, "retained") if f["kind"] != "heap"}
    assert kept == {("fd", "first", 1), ("fd", "first", 2), ("mapping", "first", 1), ("thread", "first", 1)}
    assert "4 library-keeps" in report.process.stderr


@pytest.mark.parametrize("leak", KINDS)
def test_a_leak_has_the_providers_line_and_the_tests(run, leak):
    (finding,) = run(leak).failing
    assert (finding["problem"], finding["kind"], finding["test"]) == ("leak", KINDS[leak], "second")
    assert (finding["inside"], finding["count"]) == (SONAME, 1)
    assert line_in(finding["stack"], PROVIDER) == line_of(PROVIDER, f"// {leak}")
    if leak != "on its own thread":
        assert finding["stack"] and "use_a_domain" in [frame["function"] for frame in finding["stack"]]


def test_what_a_leaked_domain_has_is_folded_under_it(run):
    report = run("nothing", "forget")
    assert report.brief() == [("leak", "fid_domain", "second", 1), ("leak", "fid_fabric", "second", 1)]
    assert inside(report, "leak") == []


def test_in_an_installed_provider_it_is_a_note_unless_that_is_the_project(run):
    pathlib.Path("prefix/conda-meta").mkdir()
    report = run("descriptor")
    (note,) = inside(report, "leak")
    assert (report.status, note["fails"], note["excused"]["rule"]) == (0, False, "dependency")
    assert f"inside {SONAME}" in leaktrail("report", "dumps", "--all").stdout
    assert judge("report", "dumps", "--project", SONAME).brief() == [("leak", "fd", "second", 1)]


@pytest.mark.parametrize(
    "mistake, kind, rule", [("second close", "fd", "library-descriptor"), ("second delete", "timer", "library-release")]
)
def test_a_providers_wrong_release_fails_only_if_that_is_the_project(run, mistake, kind, rule):
    (finding,) = run(mistake).failing
    assert (finding["problem"], finding["kind"], finding["inside"]) == ("double-release", kind, SONAME)
    pathlib.Path("prefix/conda-meta").mkdir()
    report = judge("report", "dumps")
    assert (report.status, [f["excused"]["rule"] for f in report.findings if "excused" in f]) == (0, [rule])


def test_what_an_installed_provider_keeps_is_no_finding_of_the_projects(run):
    pathlib.Path("prefix/conda-meta").mkdir()
    report = run("nothing", options=["--fail-on", "retained"])
    assert {finding["excused"]["rule"] for finding in inside(report, "retained")} == {"dependency-keeps"}
    report = judge("report", "dumps", "--fail-on", "retained", "--project", SONAME)
    assert {finding["fails"] for finding in inside(report, "retained")} == {True}


def test_an_older_baseline_makes_it_a_note_until_it_is_written_again(run):
    BASELINE.write_text("")
    report = run("memory", run_options=["--baseline", BASELINE])
    assert report.process.returncode == 0 and "Write it again" in report.process.stderr
    (note,) = inside(judge("diff", "dumps", "--baseline", BASELINE), "leak")
    assert note["excused"]["rule"] == "older-baseline"
    assert run("nothing", "forget", run_options=["--baseline", BASELINE]).process.returncode == 23

    run("nothing")
    assert leaktrail("baseline", "dumps", "--update", "-o", BASELINE).returncode == 0
    assert json.loads(BASELINE.read_text())["inside"] is False
    assert leaktrail("baseline", "dumps", "-o", BASELINE).returncode == 0
    assert run("memory", run_options=["--baseline", BASELINE]).process.returncode == 23
    assert leaktrail("baseline", "dumps", "-o", BASELINE).returncode == 0
    assert run("memory", run_options=["--baseline", BASELINE]).process.returncode == 0


def test_a_forgotten_xpu_context(run):
    (finding,) = [finding for finding in run("xpu", "forget").failing if finding["kind"] == "fid_other"]
    assert (finding["problem"], finding["test"]) == ("leak", "second")
    assert finding["detail"].startswith("XPU context") and "fi_xpu_ctx" in finding["detail"]
