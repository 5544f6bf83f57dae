"""tools/check-layers passes this tree, and fails a copy of it with each sort of fault."""

import pathlib
import shutil

import pytest

from support.harness import BUILD, LIBRARY, ROOT, TESTS, execute

pytestmark = pytest.mark.skipif(BUILD != ROOT / "build", reason="other builds import more, or lack some layers")


@pytest.fixture
def tree():
    for half in "interpose", "report":
        shutil.copytree(ROOT / half, half)
        shutil.copytree(BUILD / "obj" / half, f"build/obj/{half}", ignore=shutil.ignore_patterns("*.d"))
    pathlib.Path("build/lib").mkdir()
    shutil.copy(LIBRARY, "build/lib")


def faults():
    done = execute(ROOT / "tools/check-layers", ".", "build")
    assert done.returncode == bool(done.stderr), done.stderr
    return done.stderr


def add_caller(path, function, defines="caller"):
    """Adds a file that calls the function without including its header."""
    shutil.copy(TESTS / "tools/caller.c", path)
    output = pathlib.Path("build/obj", path).with_suffix(".o")
    flags = ["-c", "-w", "-fno-builtin", f"-DCALLEE={function}", f"-DCALLER={defines}"]
    assert execute("gcc", *flags, path, "-o", output).returncode == 0


def test_the_tree_passes(tree):
    assert faults() == ""


def test_wrong_includes_and_symbols_fail(tree):
    wrong = {
        "interpose/core/up.h": "record/tracker.h",
        "report/model/up.h": "render/page.h",
        "report/main.h": "interpose/core/text.h",
    }
    for path, header in wrong.items():
        pathlib.Path(path).write_text(f'#include "{header}"\n')
    add_caller("report/base/caller.c", "render_text")
    add_caller("interpose/scan/caller.c", "syscall")
    found = faults()
    for path, header in wrong.items():
        assert f"{path} includes {header}, but may not use" in found
    assert "report/base/caller.c links to render_text, but may not use report/render/text.c" in found
    assert "interpose/scan/caller.c makes a raw system call" in found


def test_a_cycle_of_files_within_a_layer_fails(tree):
    add_caller("report/rules/ping.c", "pong", defines="ping")
    add_caller("report/rules/pong.c", "ping", defines="pong")
    assert faults() == "a cycle: report/rules/ping.c uses report/rules/pong.c uses report/rules/ping.c\n"


def test_an_unsafe_import_and_an_unlisted_layer_fail(tree):
    source = TESTS / "tools/caller.c"
    flags = ["-shared", "-fPIC", "-w", "-fno-builtin", "-DCALLEE=printf"]
    assert execute("gcc", *flags, source, "-o", "build/lib/libleaktrail.so").returncode == 0
    pathlib.Path("report/misc").mkdir()
    found = faults()
    assert "the library uses printf, which interpose/os/imports.txt does not list" in found
    assert "report has layers that tools/check-layers does not list: misc" in found
