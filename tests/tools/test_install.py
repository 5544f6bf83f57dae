"""`make install`, a clone and the Debian package. Nothing is installed outside the test's own directory."""

import os
import shutil

import pytest

from support.harness import BUILD, PYTEST, ROOT, execute, leaktrail, need_program
from support.installing import assert_main_job_runs, succeed

pytestmark = pytest.mark.slow
PROMISED = [
    "bin/leaktrail",
    "include/leaktrail.h",
    "lib/libleaktrail.so",
    "lib/cmake/leaktrail/leaktrail-config.cmake",
    "share/bash-completion/completions/leaktrail",
    "share/doc/leaktrail/docs/start/installing.md",
    "share/leaktrail/python/_leaktrail/__init__.py",
    "share/leaktrail/python/pytest_leaktrail/__init__.py",
]


@pytest.fixture(autouse=True)
def apart_from_the_caller(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("MAKEFLAGS", raising=False)


def make(goal, **settings):
    """Uses the build under test as it is."""
    words = [f"{name}={value}".replace("$", "$$") for name, value in {"BUILD": BUILD, **settings}.items()]
    succeed("make", "-C", ROOT, "-o", "all", goal, *words)


def files_in(directory):
    return sorted(str(path.relative_to(directory)) for path in directory.rglob("*") if not path.is_dir())


@pytest.mark.parametrize("name", ["my tools", "a:b;c $LIB 'd' \"é\" #%*"])
def test_any_prefix(tmp_path, name):
    make("install", PREFIX=tmp_path / name)
    assert {*PROMISED, "share/man/man1/leaktrail.1"} <= set(files_in(tmp_path / name))
    assert_main_job_runs(tmp_path / name / "bin/leaktrail")


def test_a_prefix_that_the_loader_cannot_name_needs_a_cache_that_it_can(tmp_path):
    make("install", PREFIX=tmp_path / "a:b")
    done = execute("a:b/bin/leaktrail", "run", "--", "true", env={"XDG_CACHE_HOME": tmp_path / "c:d"})
    assert done.returncode == 125 and "XDG_CACHE_HOME" in done.stderr


def test_staged_then_moved_and_reached_by_a_link(tmp_path):
    make("install", DESTDIR=tmp_path / "stage", PREFIX="/opt/never/made")
    assert not os.path.exists("/opt/never") and os.listdir("stage") == ["opt"]
    os.rename("stage/opt/never/made", "moved")
    os.mkdir("bin")
    os.symlink("../moved/bin/leaktrail", "bin/leaktrail")
    assert_main_job_runs("bin/leaktrail")


def test_a_prefix_whose_bin_and_lib_are_links_to_elsewhere(tmp_path):
    os.mkdir("prefix")
    for name, place in ("bin", "dotfiles/scripts"), ("lib", "dotfiles/deeper/libraries"):
        os.makedirs(place)
        os.symlink(tmp_path / place, f"prefix/{name}")
    make("install", PREFIX=tmp_path / "prefix")
    assert_main_job_runs("prefix/bin/leaktrail")
    make("uninstall", PREFIX=tmp_path / "prefix")
    assert files_in(tmp_path / "dotfiles") == files_in(tmp_path / "prefix") == []


def test_uninstall_takes_all_of_leaktrail_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE")
    prefix, others = tmp_path / "my prefix", ["bin/other", "lib/cmake/other/x.cmake", "share/doc/other"]
    for name in others:
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / name).touch()
    make("install", PREFIX="~/my prefix")
    assert_main_job_runs(prefix / "bin/leaktrail")
    make("uninstall", PREFIX="~/my prefix")
    assert files_in(prefix) == others and not list(prefix.rglob("*leaktrail*"))


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """A directory with the package and an installed prefix, both from a clone that has since been deleted.

    The clone is of the tree as it is now, which need not be committed or have come from git.
    """
    for program in "git", "dpkg-buildpackage", "dh":
        need_program(program)
    place = tmp_path_factory.mktemp("released")
    clone, origin = place / "clone", place / "origin.git"
    git = ["git", f"--git-dir={origin}", "-c", "user.name=leaktrail", "-c", "user.email=leaktrail@example.org"]
    env = {"GIT_CONFIG_GLOBAL": os.devnull, "MAKEFLAGS": "", "DEB_BUILD_OPTIONS": "noopt parallel=2"}
    succeed(*git, "init", "--bare", env=env)
    for words in ["add", "-A"], ["commit", "-m", "The tree"]:
        succeed(*git, f"--work-tree={ROOT}", *words, cwd=ROOT, env=env)
    succeed("git", "clone", origin.as_uri(), clone, env=env)
    succeed("dpkg-buildpackage", "-b", "--no-sign", cwd=clone, env=env)
    # Compiling again would prove nothing more.
    shutil.copytree(clone / "debian/build/obj", clone / "build/obj")
    succeed("make", "-o", "build/obj/settings", "install", "BUILD=build", f"PREFIX={place}/prefix", cwd=clone, env=env)
    assert succeed("git", "status", "--porcelain", cwd=clone, env=env) == ""
    shutil.rmtree(clone)
    return place


def test_from_a_clone(released):
    assert_main_job_runs(released / "prefix/bin/leaktrail")


@pytest.mark.skipif(not shutil.which("lintian"), reason="on request: install lintian")
def test_lintian_has_no_complaint(released):
    succeed("lintian", "--fail-on", "error,warning", *released.glob("leaktrail_*.deb"), memory_cap=None)


def test_the_debian_package(released, tmp_path):
    (package,) = released.glob("leaktrail_*.deb")
    assert leaktrail("--version").stdout.split()[1] == succeed("dpkg-deb", "-f", package, "Version").strip()
    succeed("dpkg-deb", "-x", package, "root")
    assert {*PROMISED, "share/man/man1/leaktrail.1.gz"} <= set(files_in(tmp_path / "root/usr"))
    assert succeed("root/usr/bin/leaktrail", "--version") == leaktrail("--version").stdout
    assert_main_job_runs("root/usr/bin/leaktrail")

    assert "'/usr/lib/python3/dist-packages'" in succeed("/usr/bin/python3", "-c", "import sys; print(sys.path)")
    env = {"PYTHONPATH": tmp_path / "root/usr/lib/python3/dist-packages"}
    env["PATH"] = f"{tmp_path}/root/usr/bin:{os.environ['PATH']}"
    done = execute(*PYTEST, "--leaktrail", "--leaktrail-baseline", "baseline.jsonl", "test_suite.py", env=env)
    assert done.returncode == 1 and "FAILED test_suite.py::test_new" in done.stdout, done.stdout + done.stderr
