"""Whose code a file is. A running thread tells: it is a note if a dependency started it, and otherwise a leak."""

import json
import pathlib
import shutil

import pytest

from support.baselines import BASELINE
from support.harness import PYTHON, built, copy, execute, judge, leaktrail, record, write

HERE = pathlib.Path(__file__).parent
SONAME = "libdependency.so.2"
LIBRARY_FLAGS = ["-shared", "-fPIC", "-O0", f"-Wl,-soname,{SONAME}"]


def install(directory, mark=None, flags=()):
    pathlib.Path(directory).mkdir(parents=True)
    if mark:
        write(mark, "")
    copy(built(HERE / "dependency.c", *LIBRARY_FLAGS, *flags), f"{directory}/{SONAME}")
    return {"LD_LIBRARY_PATH": pathlib.Path(directory).resolve()}


def run(case, env, **options):
    library = built(HERE / "dependency.c", *LIBRARY_FLAGS)
    return record(built(HERE / "dependency_user.c", "-O0", library), case, env=env, **options)


def is_dependency(report):
    (thread,) = [finding for finding in report.findings if finding["kind"] == "thread"]
    assert thread["fails"] or (thread["problem"], thread["excused"]["rule"]) == ("retained", "library-task")
    return not thread["fails"]


@pytest.mark.parametrize(
    "directory, mark, expected",
    [
        ("env/lib", "env/conda-meta/history", True),
        ("env/lib", "env/conda-metadata/history", False),
        ("env/lib", "other/conda-meta/history", False),
        ("zlib-1.3/lib", "zlib-1.3/.spack/spec.json", True),
        ("home/src/lib", "home/.spack/config.yaml", False),
        ("zlib/1.3/lib", "zlib/1.3/easybuild/zlib-1.3.eb", True),
        ("work/lib", "work/easybuild/README", False),
        ("venv/lib/python3.11/site-packages/pkg", None, True),
        ("ros-packages/pkg", None, False),
        ("my-site-packages/pkg", None, False),
        ("node_modules/addon", None, True),
        ("old_node_modules/addon", None, False),
        ("python/lib/python3.12/x", "python/lib/python3.12/os.py", True),
        ("project/lib/python3.12/x", None, False),
        ("build/usr/lib", None, False),
    ],
)
def test_a_file_is_the_projects_unless_a_package_manager_installed_it(directory, mark, expected):
    assert is_dependency(run("thread", install(directory, mark))) == expected


@pytest.fixture
def installed():
    return install("env/lib", "env/conda-meta/history")


def test_project_names_a_whole_soname_or_path(installed, monkeypatch):
    assert is_dependency(run("thread", installed))
    here = pathlib.Path.cwd()
    for pattern in SONAME, "libdependency.so", "libdependency", "libdep*", f"{here}/env", "./env/lib/", "*/env/*":
        report = judge("report", "dumps", "--project", "other", "--project", pattern)
        assert not is_dependency(report), pattern
    for pattern in "libdep", "dependency", f"{SONAME}0", f"{here}/en":
        report = judge("report", "dumps", "--project", pattern)
        assert is_dependency(report), pattern
        report.assert_remarks(warnings=["names nothing"])
    assert leaktrail("baseline", "dumps", "--project", SONAME, "-o", BASELINE).returncode == 0
    monkeypatch.setenv("LEAKTRAIL_PROJECT", f"other,{SONAME}")
    assert run("thread", installed).process.returncode == 23
    assert run("thread", installed, run_options=["--baseline", BASELINE]).process.returncode == 0


def test_a_copy_that_was_built_from_the_source_root_is_the_projects(installed):
    assert is_dependency(run("thread", installed))
    assert not is_dependency(judge("report", "dumps", "--source-root", HERE))
    assert is_dependency(judge("report", "dumps", "--source-root", HERE.parent / "rules"))


def test_a_checkout_inside_a_prefix_is_the_projects():
    run("thread", install("env/src/project/lib", "env/conda-meta/history"))
    assert not is_dependency(judge("report", "dumps", "--source-root", "env/src/project"))


def test_a_pack_knows_on_a_machine_without_the_files(installed):
    run("thread", installed)
    assert leaktrail("pack", "dumps", "-o", "run.ltpack").returncode == 0
    shutil.rmtree("env")
    assert leaktrail("pack", "run.ltpack", "-o", "again.ltpack").returncode == 0
    for pack in "run.ltpack", "again.ltpack":
        assert is_dependency(judge("report", pack))
        assert not is_dependency(judge("report", pack, "--project", SONAME))


def test_a_site_is_the_same_whoever_the_library_belongs_to(installed):
    (finding,) = run("returned", installed).failing
    pathlib.Path("env/conda-meta").rename("env/other")
    assert finding["site"] == "dependency_make < returned < main"
    assert [f["site"] for f in judge("report", "dumps").failing] == [finding["site"]]


def test_a_python_package_is_the_projects_if_named_or_installed_from_the_source_root():
    packages = "venv/lib/python3.11/site-packages"
    starts = "import threading\ndef start(): threading.Thread(target=threading.Event().wait, daemon=True).start()\n"
    write(f"{packages}/mypkg/pool.py", starts)
    write("test_it.py", "import unittest, mypkg.pool\nclass T(unittest.TestCase):\n def test(self): mypkg.pool.start()")
    assert is_dependency(record(PYTHON, "-m", "unittest", env={"PYTHONPATH": pathlib.Path(packages).resolve()}))
    for pattern, named in ("mypkg", True), ("mypkg.pool", True), ("myp", False), ("mypkg.other", False):
        assert is_dependency(judge("report", "dumps", "--project", pattern)) != named

    pathlib.Path("my src").mkdir()
    write(f"{packages}/mypkg-1.dist-info/RECORD", "mypkg/pool.py,sha256=x,1\n")
    origin = write(f"{packages}/mypkg-1.dist-info/direct_url.json", "")
    for source, is_own in (pathlib.Path("my src").resolve(), True), (HERE, False):
        origin.write_text(json.dumps({"url": source.as_uri(), "dir_info": {}}))
        assert is_dependency(judge("report", "dumps", "--source-root", "my src")) != is_own


@pytest.mark.parametrize("case", ["returned", "filled"])
def test_what_a_dependency_may_have_handed_over_fails(installed, case):
    report = run(case, installed)
    (finding,) = report.failing
    assert (finding["handed_by"], finding.get("inside")) == (SONAME, None)
    assert f"{SONAME} may have handed it over" in report.process.stderr


@pytest.mark.parametrize("case, variables", [("inside", {}), ("nothing", {"LEAK_AT_LOAD": "1"})])
def test_what_the_project_could_not_have_released_is_a_note(installed, case, variables):
    report = run(case, {**installed, **variables})
    (note,) = [finding for finding in report.findings if finding["problem"] == "leak"]
    assert (report.status, note["inside"], note["excused"]["rule"]) == (0, SONAME, "dependency")
    assert "Excused, by rule: 1 dependency." in report.process.stderr
    assert judge("report", "dumps", "--project", SONAME).status == 1


def test_what_a_dependency_opens_once_and_closes_at_exit_is_a_note(installed):
    report = run("opens_once", installed)
    assert [(f["problem"], f["excused"]["rule"]) for f in report.findings] == [("late-release", "dependency")]
    assert judge("report", "dumps", "--project", SONAME).status == 1
    assert run("opens_under_our_once", installed).brief() == [("late-release", "fd", "t", 1)]


@pytest.mark.parametrize("flag", ["-g0", "-g1"])
def test_without_the_functions_types_that_is_in_doubt_and_fails(flag):
    assert run("inside", install("env/lib", "env/conda-meta/history", [flag])).status == 1


@pytest.mark.parametrize("name", ["libwi-fi.so", "libmpish.so", "libgomphrena.so", "mca_mine.so", "libucs_mine.so"])
def test_a_library_with_a_name_like_a_known_ones_is_the_projects(name):
    library = built(HERE / "dependency.c", "-shared", "-fPIC", "-O0", name=name)
    program = built(HERE / "dependency_user.c", "-O0", library)
    assert execute(program, "nothing").returncode == 0
    assert record(program, "thread").brief() == [("leak", "thread", "t", 1)]
    assert record(program, "inside").brief() == [("leak", "heap", None, 1)]
