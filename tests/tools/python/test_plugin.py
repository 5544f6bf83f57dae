"""`pytest --leaktrail`, installed by pip into a virtual environment, and the marker."""

import dataclasses
import importlib.util
import json
import os
import pathlib
import re
import shutil
import xml.etree.ElementTree

import pytest

from support.harness import BUILD, LEAKTRAIL, PYTEST, PYTHON, copy, execute, judge, leaktrail, need, record, write

pytestmark = pytest.mark.slow
HERE = pathlib.Path(__file__).parent
XDIST = ["-n", "2"]
LEAK_THEN_CLEAN = "import os\ndef test_leak():\n    os.dup(0)\ndef test_clean(): pass\n"


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    for module in "pip", "setuptools", "xdist", "pytest_asyncio":
        need(importlib.util.find_spec(module), f"Python's {module} is missing")
    root = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(BUILD / "share/leaktrail/python", root / "source")
    files = sorted(source.rglob("*"))
    execute("chmod", "-R", "a-w", source)
    execute(PYTHON, "-m", "venv", "--system-site-packages", "--without-pip", root / "venv")
    pip = [root / "venv/bin/python", "-m", "pip", "install", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    done = execute(*pip, source, env={"PYTHONDONTWRITEBYTECODE": "1"})
    execute("chmod", "-R", "u+w", source)
    assert done.returncode == 0, done.stdout + done.stderr
    assert sorted(source.rglob("*")) == files  # root could have written there
    shutil.rmtree(source)
    # As pip writes it, for an environment that has a pytest of its own.
    script = "import sys\nfrom importlib.metadata import entry_points\n"
    script += "if __name__ == '__main__': sys.exit(entry_points(group='console_scripts')['pytest'].load()())\n"
    write(root / "venv/bin/pytest", f"#!{root}/venv/bin/python\n{script}").chmod(0o755)
    return root / "venv"


@pytest.fixture(autouse=True)
def activated(venv, monkeypatch):
    monkeypatch.setenv("PATH", f"{venv}/bin:{LEAKTRAIL.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.delenv("LEAKTRAIL_COMMAND", raising=False)


@dataclasses.dataclass
class Session:
    status: int
    output: str  # pytest's
    report: str  # leaktrail's own, at the end
    cases: list  # from pytest's JUnit file: each test's name, and its failures and errors

    @property
    def failures(self):
        return {name: problems[0].get("message") for name, problems in self.cases if problems}


def session(*arguments, runner=("pytest",), **options):
    done = execute(*runner, "--leaktrail", "--junitxml=junit.xml", *arguments, **options)
    assert os.path.exists("junit.xml"), done.stdout + done.stderr
    cases = [
        (case.get("name"), [child for child in case if child.tag in ("failure", "error")])
        for case in xml.etree.ElementTree.parse("junit.xml").iter("testcase")
    ]
    os.remove("junit.xml")
    assert len(dict(cases)) == len(cases)
    assert all([problem.tag for problem in problems] in ([], ["failure"]) for _, problems in cases), done.stdout
    return Session(done.returncode, done.stdout, done.stderr, cases)


@pytest.mark.parametrize("options", [[], XDIST], ids=["alone", "xdist"])
def test_a_leak_is_its_tests_failure_once(options):
    write("conftest.py", "open('imports', 'a').write('x')")
    write("test_a.py", LEAK_THEN_CLEAN)
    done = session(*options)
    assert (done.status, done.failures) == (1, {"test_leak": "leaktrail: leak: 1 fd"})
    assert " 1 failed, 1 passed in " in done.output
    assert done.output.count("at test_leak (test_a.py:3)") == 1 and "os.dup(0)" in done.output
    assert "at test_leak (test_a.py:3)" in dict(done.cases)["test_leak"][0].text
    assert "test_leak" not in done.report and "1 that pytest has shown" in done.report
    assert "Unwatched" not in done.report
    assert pathlib.Path("imports").read_text() == "x" * (3 if options else 1)


def test_a_thread_or_child_that_is_left_behind_is_its_tests_failure():
    write(
        "test_a.py",
        "import concurrent.futures, os, threading\n"
        "pool = concurrent.futures.ThreadPoolExecutor()\n"
        "def test_thread(): threading.Thread(target=threading.Event().wait, daemon=True).start()\n"
        "def test_child(): os.posix_spawnp('true', ['true'], os.environ)\n"
        "def test_pool(): pool.submit(int).result()\n",
    )
    assert session().failures == {
        "test_thread": "leaktrail: leak: 1 thread",
        "test_child": "leaktrail: leak: 1 process",
    }


def test_exit_first_and_last_failed():
    write("test_a.py", LEAK_THEN_CLEAN.replace("test_leak()", "test_leak(tmp_path)"))
    for option in "-x", "--lf":
        done = session(option, runner=["python", "-m", "pytest"])
        assert (done.status, [name for name, _ in done.cases], [*done.failures]) == (1, ["test_leak"], ["test_leak"])


def test_it_agrees_with_the_command_on_who_is_charged():
    source = copy(HERE / "pytest_rules.py")
    done = session(source.name, "--leaktrail-dir", "dumps")
    failing = judge("report", "dumps").failing
    of_tests = {f["test"].split("::")[-1] for f in failing if "fixture]" not in f["test"]}
    assert set(done.failures) == of_tests | {"test_fails"} and len(done.cases) == 32
    left = set(re.findall(r"^(?:\S+::)?(\w+)(?: \[\w+ fixture\])?$", done.report, re.MULTILINE))
    assert left == {"class_wide", "module_wide", "session_wide", "test_fails_and_leaks"}
    assert sorted(os.listdir("dumps")) == sorted(name for name in os.listdir("dumps") if name.endswith(".ltdump"))


SHARED = """
import os, pytest
@pytest.fixture(scope="session")
def pool():
    opened = []
    yield opened
    for fd in opened: os.close(fd)
def test_hands_in(pool): pool.append(os.dup(0))
def test_leak(pool): os.dup(0)
def test_clean(pool): pass
def test_hands_in_too(pool): pool.append(os.dup(0))
"""


@pytest.mark.parametrize("options", [["-v"], XDIST], ids=["alone", "xdist"])
def test_a_test_waits_for_the_fixture_that_may_release_its_handle(options):
    write("test_a.py", SHARED)
    done = session(*options)
    assert (done.status, [*done.failures]) == (1, ["test_leak"])
    assert " 1 failed, 3 passed in " in done.output and "test_leak" not in done.report


def test_an_interrupted_session_still_reports_the_tests_that_wait():
    write("test_a.py", SHARED.replace("def test_clean(pool): pass", "def test_stop(): raise KeyboardInterrupt"))
    done = execute("pytest", "--leaktrail")
    assert done.returncode == 2 and " 2 passed in " in done.stdout
    assert "test_a.py::test_leak" in done.stderr and "test_hands_in" not in done.stderr


ASYNC_AND_CHILDREN = """
import asyncio, multiprocessing, os, pytest
def leak(): os.dup(1)
def run(method, target):
    child = multiprocessing.get_context(method).Process(target=target)
    child.start()
    child.join()
@pytest.mark.asyncio
async def test_server():
    server = await asyncio.start_server(print, "127.0.0.1", 0)
    server.close()
    await server.wait_closed()
@pytest.mark.asyncio
async def test_coroutine_leaks():
    await asyncio.sleep(0)
    leak()
def test_child(): run("spawn", int)
def test_child_leaks(): run("spawn", leak)
def test_forked_child_gives_a_note(): run("fork", leak)
def test_closes_twice():
    fd = os.dup(0)
    os.close(fd)
    with pytest.raises(OSError): os.close(fd)
"""


def test_coroutines_children_and_misuse():
    write("test_a.py", ASYNC_AND_CHILDREN)
    done = session(*XDIST)
    assert done.failures == {
        "test_coroutine_leaks": "leaktrail: leak: 1 fd",
        "test_child_leaks": "leaktrail: leak: 1 fd",
        "test_closes_twice": "leaktrail: double-release: 1 fd",
    }
    assert "FAILED: 3 findings" in done.report and "3 that pytest has shown" in done.report


KNOWN = """
import os, pytest
cache, kept = [], []
def connect():
    if not cache or "AGAIN" in os.environ: cache.append(os.dup(0))
def test_first_use(): connect()
def test_second_use(): connect()
def test_known():
    for _ in range(1 + ("AGAIN" in os.environ)): os.dup(0)
def test_until_shutdown(): kept.append(open(os.devnull))
def test_some_until_shutdown():
    files = [os.open(os.devnull, 0) for _ in "ab"]
    kept.append(open(files[0]))
"""


def test_baselines(tmp_path, monkeypatch):
    """The baseline lies outside the project, where pytest would look for its root."""
    write("project/test_a.py", KNOWN)
    monkeypatch.chdir("project")
    names = re.findall(r"def (test_\w+)", KNOWN)
    backwards = [f"test_a.py::{name}" for name in reversed(names)]
    record(*PYTEST)
    assert leaktrail("baseline", "dumps", "-o", "../baseline").returncode == 0
    for order in [], backwards:
        done = session("--leaktrail-baseline", tmp_path / "baseline", *order)
        assert (done.status, done.failures, len(done.cases)) == (0, {}, len(names)), done.report
        assert "clean against the baseline" in done.report and ("1 moved" in done.report) == bool(order)
    # It looks as if it has moved, until the test that the baseline names has it too.
    write("pytest.ini", "[pytest]\naddopts = --leaktrail\nleaktrail_baseline = ../baseline\n")
    done = session(*backwards, env={"AGAIN": "1"})
    assert done.failures == {"test_second_use": "leaktrail: leak: 1 fd", "test_known": "leaktrail: leak: 2 fd"}
    assert "grown from 1" in done.output and "FAILED: 2 findings" in done.report


MARKED = """
import ctypes, os, subprocess, sys, pytest
@pytest.mark.leaktrail_allow
def test_anything():
    os.dup(0)
    for _ in range(20): ctypes.CDLL(None).malloc(4000)
@pytest.mark.leaktrail_allow("fd", reason="a cache")
class TestClass:
    @pytest.fixture(scope="class")
    def wide(self): os.dup(0)
    def test_child(self, wide): subprocess.run([sys.executable, __file__])
def test_marked_later(request):
    request.applymarker(pytest.mark.leaktrail_allow)
    os.dup(0)
@pytest.mark.leaktrail_allow("mapping", "ibv_*")
def test_another_kind(): os.dup(0)
@pytest.mark.leaktrail_allow
def test_misuse_is_no_leak():
    fd = os.dup(0)
    os.close(fd)
    with pytest.raises(OSError): os.close(fd)
def test_unmarked(): os.dup(0)
if __name__ == "__main__": os.dup(1)
"""


def test_the_marker_with_the_plugin_and_without():
    write("test_a.py", MARKED)
    failing = ["test_another_kind", "test_misuse_is_no_leak", "test_unmarked"]
    done = session("--strict-markers")
    assert [*done.failures] == failing and "FAILED: 3 findings" in done.report
    report = record(*PYTEST, "--strict-markers")
    assert report.process.returncode == 23
    assert [finding["test"].split("::")[1] for finding in report.failing] == failing
    assert any("leaktrail_allow" in rule["rule"] and rule["count"] >= 4 for rule in report.data["suppressed"])


def test_a_wrong_marker_is_its_tests_error():
    markers = ["'a cache'", "kind='fd'", "3"]
    tests = (f"@pytest.mark.leaktrail_allow({text})\ndef test_{n}(): pass\n" for n, text in enumerate(markers))
    write("test_a.py", "import pytest\n" + "".join(tests))
    done = record(*PYTEST).process
    assert "3 errors in " in done.stdout and "not ['a cache']. Give a reason with reason=" in done.stdout


@pytest.mark.parametrize(
    "body, options, status, words",
    [
        ("for _ in range(20): ctypes.CDLL(None).malloc(4000)", [], 23, "heap blocks"),
        ("os.dup(0)", ["--leaktrail-baseline=missing"], 125, "cannot use the baseline"),
        ("os.dup(0); atexit.register(os.abort)", [], 134, "crash"),
        ("os._exit(0)", [], 125, "called _exit"),
    ],
    ids=["heap", "no baseline", "crash at exit", "_exit"],
)
def test_what_only_the_end_can_tell_fails_the_run(body, options, status, words):
    write("test_a.py", f"import atexit, ctypes, os\ndef test_a():\n    {body}\n")
    done = execute("pytest", "--leaktrail", *options)
    assert done.returncode == status and words in done.stderr


def test_a_crash_before_the_summary_hides_no_leak():
    write("test_a.py", LEAK_THEN_CLEAN + "def test_crash(): os.abort()\n")
    done = execute("pytest", "--leaktrail")
    assert done.returncode == 134 and "at test_leak (test_a.py:3)" in done.stderr


def test_options_reach_both_judgements():
    write("test_a.py", LEAK_THEN_CLEAN + "def test_hidden(): os.dup(0)\n@__import__('pytest').mark.xfail\n"
          "def test_passes_unexpectedly(): os.chdir('/'); os.dup(0)\n")
    write("rules", "fd:test_hidden\n")
    done = session("--leaktrail-suppressions", "rules", "--leaktrail-args=--fail-on unwatched --write json:r.json")
    assert (done.status, [*done.failures]) == (1, ["test_leak", "test_passes_unexpectedly"])
    written = json.loads(pathlib.Path("r.json").read_text())
    assert (written["verdict"], sum(finding["fails"] for finding in written["findings"])) == ("findings", 2)


def test_clean_tests_never_start_the_command():
    write("logged", f'#!/bin/sh\necho "$1" >>{os.getcwd()}/log\nexec {LEAKTRAIL} "$@"\n').chmod(0o755)
    write("test_a.py", "def test_clean(tmp_path): (tmp_path / 'a').write_text('a')\n")
    assert session("--leaktrail-command", "./logged").status == 0
    assert pathlib.Path("log").read_text().split() == ["--version", "run"]


def test_without_the_flag_or_a_test_to_run_it_does_nothing():
    write("test_a.py", MARKED + "assert 'leaktrail.so' not in open('/proc/self/maps').read()\n")
    for options in ["--strict-markers", "-k", "unmarked"], ["--leaktrail", "--collect-only"]:
        done = execute("pytest", "-p", "no:asyncio", *options, env={"LEAKTRAIL_COMMAND": "missing"})
        assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert "-".join(leaktrail("--version").stdout.split()[:2]) in done.stdout  # the package has the same version


def test_a_script_that_calls_pytest_runs_once():
    write("test_a.py", LEAK_THEN_CLEAN)
    script = "import sys, pytest; print('before'); status = pytest.main(sys.argv[1:]); print('after', int(status))"
    done = session(runner=["python", "-c", script])
    assert [*done.failures] == ["test_leak"] and "test_leak" not in done.report
    assert done.output.count("before\n") == 1 and done.output.endswith("after 1\n")


def test_it_leaves_the_judging_to_a_run_that_started_it():
    write("test_a.py", LEAK_THEN_CLEAN)
    report = record("sh", "-c", "env -u PYTEST_CURRENT_TEST pytest --leaktrail; exit $?")
    assert (report.process.returncode, report.brief()) == (23, [("leak", "fd", "test_a.py::test_leak", 1)])
    assert report.process.stderr.count("leaktrail: ") == 1 and "had no effect" in report.process.stdout


def test_a_pytest_that_a_test_starts_has_its_own_verdict():
    write("inner.py", LEAK_THEN_CLEAN)
    write("test_a.py", "import os\ndef test_a(): assert os.system('pytest --leaktrail inner.py') >> 8 == 1\n")
    assert session().status == 0


def test_an_idle_worker_is_not_charged_for_its_imports():
    write("test_a.py", "import os\nos.dup(0)\ndef test_clean(): pass\n")
    done = session(*XDIST)
    assert done.status == 0, done.report


def test_a_missing_command_or_library_is_an_error_with_a_remedy():
    write("test_a.py", "def test_clean(): pass\n")
    shutil.copytree(BUILD / "bin", "alone/bin")
    for command, status, words in [
        ("missing", 4, "cannot find the command 'missing'. Install leaktrail"),
        ("true", 4, "it is another program. Install leaktrail"),
        ("alone/bin/leaktrail", 125, "Keep bin/, lib/ and share/ together"),
    ]:
        done = execute("pytest", "--leaktrail", env={"LEAKTRAIL_COMMAND": command})
        assert done.returncode == status and words in done.stderr and "passed" not in done.stdout


def test_the_settings_hold_for_the_plugin_wherever_a_test_goes():
    write("leaktrail.yaml", "suppressions: rules\n")
    write("rules", "fd:test_hidden\n")
    write(
        "test_it.py",
        "import leaktrail, os\n"
        "def test_hidden():\n    os.chdir('/')\n    os.dup(0)\n"
        "def test_allowed():\n    with leaktrail.allow('fd'): os.dup(0)\n"
        "def test_leak():\n    os.dup(0)\n",
    )
    done = execute("pytest", "--leaktrail", "-q", "-rA")
    assert done.returncode == 1
    assert re.findall(r"^(?:FAILED|ERROR) \S+::(\w+)", done.stdout, re.MULTILINE) == ["test_leak"]
    assert execute("python", "-c", "import leaktrail; leaktrail.allow").returncode == 0
