"""Temporary files and directories, which are judged when the run ends."""

import pathlib
import shutil
import uuid

import pytest

from support.expectations import check_expectations
from support.harness import PYTEST, PYTHON, build, copy, judge, leaktrail, record, write

HERE = pathlib.Path(__file__).parent
SCRIPT = "import tempfile; print(tempfile.mkdtemp())"


@pytest.fixture(autouse=True)
def own_temporary_directory(monkeypatch):
    pathlib.Path("tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(pathlib.Path("tmp").resolve()))


@pytest.fixture
def in_shm():
    start = pathlib.Path("/dev/shm", f"leaktrail-{uuid.uuid4().hex}")
    pathlib.Path(f"{start}-old").touch()
    pathlib.Path(f"{start}-tree").mkdir()
    yield start
    for path in start.parent.glob(f"{start.name}*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def test_what_is_still_there_is_a_leak(in_shm):
    report = record(build(HERE / "files.c", "-O0"), in_shm)
    assert report.process.returncode == 23, report.process.stderr
    check_expectations(report, HERE / "files.c")
    details = {finding["test"]: finding["detail"] for finding in report.failing}
    assert details["nests"].endswith("created by mkdtemp; inside it: 3 temporary files")
    assert details["shm"] == f"{in_shm}-a, created by open"
    assert max(path.stat().st_size for path in pathlib.Path("dumps").iterdir()) < 500_000
    for path in pathlib.Path().glob("t??????"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert judge("report", "dumps").findings == report.findings


@pytest.mark.parametrize("options", [[], ["-n", "2"], ["--basetemp", "base"]], ids=["plain", "xdist", "basetemp"])
@pytest.mark.slow
def test_pythons_tempfile_and_tmp_path(options):
    source = copy(HERE / "pytest_files.py", "test_it.py")
    report = record(*PYTEST, *options, source)
    report.data["findings"] = [finding for finding in report.findings if finding["kind"] != "fd" or finding["fails"]]
    check_expectations(report, source)


def test_any_process_of_the_run_may_remove_it():
    script = write("script.py", SCRIPT)
    assert record(PYTHON, script).brief() == [("leak", "file", None, 1)]
    report = record("sh", "-c", f"rmdir $({PYTHON} {script})")
    assert (report.verdict, [f for f in report.findings if f["kind"] == "file"]) == ("clean", [])


def test_a_baseline_from_before_the_kind_keeps_passing():
    write("baseline", "")
    report = record(PYTHON, write("script.py", SCRIPT), run_options=["--baseline", "baseline"])
    assert report.process.returncode == 0 and "older-baseline" in report.process.stderr


def test_libfabrics_pattern_does_not_take_it_in():
    script = write("script.py", SCRIPT)
    runs = [leaktrail("run", f"--kinds={kinds}", "--", PYTHON, script) for kinds in ("fi*", "-fi*", "fil*")]
    assert [run.returncode for run in runs] == [0, 23, 23]
