"""What `make dist` gives, and on request the RPM and the conda package:

    micromamba create -p PREFIX -c conda-forge rattler-build
    apt-get install rpm
    PATH=PREFIX/bin:$PATH LEAKTRAIL_TEST_PACKAGES=1 make test TESTS=tests/tools/test_dist.py
"""

import os
import pathlib
import re
import shutil

import pytest

from support.harness import PYTHON, ROOT, execute, need_program, write
from support.installing import assert_main_job_runs, succeed

pytestmark = pytest.mark.slow
on_request = pytest.mark.skipif(
    "LEAKTRAIL_TEST_PACKAGES" not in os.environ, reason="on request: set LEAKTRAIL_TEST_PACKAGES"
)
FAMILIES = "families: libc verbs rdmacm ucx libfabric cuda mpi python"
OF_THE_SYSTEM = r"/(usr/)?lib.*/lib(c|m|dl|rt|util|pthread|stdc..|gcc_s)\."
APART = {"MAKEFLAGS": ""}


@pytest.fixture(scope="module")
def dist():
    need_program("micromamba")
    succeed("make", "-C", ROOT, "-j2", "BUILD=build", "dist", env=APART, memory_cap=None)
    return ROOT / "build/dist"


def test_the_archive_runs_anywhere_and_needs_only_glibc_2_28(dist):
    os.mkdir("my tools")
    succeed("tar", "-C", "my tools", "--strip-components=1", "-xf", *dist.glob("*.tar.gz"))
    tree = pathlib.Path("my tools").resolve()
    assert FAMILIES in succeed(tree / "bin/leaktrail", "--version")
    assert_main_job_runs(tree / "bin/leaktrail")

    bundled = list((tree / "lib/leaktrail").iterdir())
    for path in tree / "bin/leaktrail", tree / "lib/libleaktrail.so", *bundled:
        minors = re.findall(r"Name: GLIBC_2\.(\d+)\S* +Flags", succeed("readelf", "-V", path))
        assert max(map(int, minors)) <= 28
        for place in re.findall(r"=> (.*) \(", succeed("ldd", path)):
            assert place.startswith(str(tree)) or re.match(OF_THE_SYSTEM, place)
    licences = list((tree / "share/doc/leaktrail/bundled").iterdir())
    assert len(licences) == len(bundled) - 1 and all(any(path.iterdir()) for path in licences)  # elfutils has two


def test_pip_install_is_the_whole_set_up(dist):
    succeed(PYTHON, "-m", "venv", "--system-site-packages", "--without-pip", "venv")
    pip = ["venv/bin/python", "-m", "pip"]
    succeed(*pip, "install", "--no-index", *dist.glob("*-py3-none-manylinux_2_28_*.whl"))
    write("test_it.py", "import os\ndef test_leaks(): os.dup(0)\ndef test_clean(): pass\n")
    done = execute("venv/bin/python", "-m", "pytest", "--leaktrail", "test_it.py", env={"PATH": "/nowhere"})
    assert done.returncode == 1 and "FAILED test_it.py::test_leaks" in done.stdout, done.stdout + done.stderr
    assert "1 failed, 1 passed" in done.stdout and FAMILIES in succeed("venv/bin/leaktrail", "--version")
    succeed(*pip, "uninstall", "-y", "pytest-leaktrail")
    assert [path for path in pathlib.Path("venv").rglob("*") if "leaktrail" in str(path) and path.is_file()] == []


@on_request
def test_the_rpm(tmp_path):
    source = shutil.copytree(ROOT, "source", ignore=shutil.ignore_patterns("build", ".git"))
    # The build's requirements are named as RPMs, which this system need not have.
    rpmbuild = ["rpmbuild", "-bb", "--build-in-place", "--nodeps", "--define", f"_topdir {tmp_path}/top"]
    succeed(*rpmbuild, "tools/packaging/leaktrail.spec", cwd=source, env=APART)
    (package,) = tmp_path.glob("top/RPMS/*/leaktrail-0*.rpm")
    assert not re.search("verbs|libuc|fabric", succeed("rpm", "-qpR", package))
    succeed("sh", "-c", 'rpm2cpio "$0" | cpio -id', package)
    assert "verbs rdmacm ucx libfabric" in succeed("usr/bin/leaktrail", "--version")
    assert_main_job_runs("usr/bin/leaktrail")


@on_request
def test_the_conda_package(tmp_path):
    recipe = ROOT / "tools/packaging/recipe.yaml"
    build = ["rattler-build", "build", "-c", "conda-forge", "-r", recipe, "--output-dir", "out"]
    succeed(*build, env=APART, memory_cap=None)
    channels = ["--override-channels", "-c", (tmp_path / "out").as_uri(), "-c", "conda-forge"]
    succeed("micromamba", "create", "-y", "-p", tmp_path / "prefix", *channels, "leaktrail", memory_cap=None)
    assert FAMILIES in succeed("prefix/bin/leaktrail", "--version")
    assert_main_job_runs("prefix/bin/leaktrail")
