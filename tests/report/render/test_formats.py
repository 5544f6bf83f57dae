"""What junit, sarif and markdown say, and the verdict in every format."""

import pathlib
import re
import shutil
import signal

import pytest

from support.harness import PYTEST, PYTHON, build_copy, built_library, copy, execute, judge, leaktrail, line_of
from support.mpi import OPEN_MPI, mpirun
from support.outputs import (
    FORMATS, fingerprint_of, junit, markdown, outcomes, place_of, read_sarif, record_death, record_diff, record_many,
    record_tests, render, rows, run, sarif, verdict_in,
)
from support.programs import ONE_LEAK_IN_C, STEPS, steps

HERE = pathlib.Path(__file__).parent
VENDOR_USER = HERE / "vendor_user.c"


@pytest.fixture(autouse=True)
def in_a_repository(in_scratch_directory):
    pathlib.Path(".git").mkdir()


@pytest.mark.parametrize(
    "body, verdict", [("", "clean"), ("leak", "findings"), ("abort", "findings"), ("leak raise=9", "unjudged")]
)
def test_every_command_gives_the_verdict_in_every_format(body, verdict):
    program = [build_copy(STEPS), "test=a.first", "test=a.second", *body.split()]
    pathlib.Path("empty.jsonl").touch()
    for format in FORMATS:
        done = leaktrail("run", "-o", format, "--format", format, "--", *program)
        assert verdict_in(format, done.stderr.encode()) == verdict
        for command in ["report"], ["diff", "--baseline", "empty.jsonl"], ["postmortem"]:
            assert verdict_in(format, render(format, *command, format)) == verdict


@pytest.mark.parametrize("format", FORMATS)
def test_bad_input_is_never_a_pass_and_its_cause_is_given(format):
    record_tests([b"a.b"], "end")
    pathlib.Path("damaged.ltdump").write_text("nonsense")
    for arguments, cause in [
        (["report", "nowhere"], b"nowhere"),
        (["postmortem", "nowhere"], b"nowhere"),
        (["report", "dumps", "damaged.ltdump"], b"damaged.ltdump"),
        (["diff", "dumps", "--baseline", "missing.jsonl"], b"missing.jsonl"),
    ]:
        text = render(format, *arguments)
        assert verdict_in(format, text) == "unjudged" and cause in text


@pytest.mark.parametrize("format", FORMATS)
def test_a_postmortem_tells_how_the_process_ended(format):
    dumps = record_death(signal.SIGKILL)
    (process,) = judge("postmortem", dumps).data["processes"]
    ending = f"(pid {process['pid']}) {process['end']}"
    assert ending in render(format, "postmortem", dumps).decode()


@pytest.mark.parametrize("format", FORMATS)
def test_warnings_are_shown(format):
    dumps = record_tests([b"a.b"])
    pathlib.Path("program").unlink()
    (warning,) = judge("report", dumps).data["warnings"]
    assert warning["cause"] in render(format, "report", dumps).decode()


@pytest.mark.parametrize("format", FORMATS)
def test_a_narrowed_report_says_so_and_source_can_be_withheld(format):
    arguments = [*record_diff(), "--test", "net.new"]
    text = render(format, *arguments, "--color", "always")
    assert b"arrowed to tests matching 'net.new'" in text and b"db.grown" not in text
    assert b"/* the leak */" in text and b"\x1b" not in text
    assert b"/* the leak */" not in render(format, *arguments, "--source", "never")


def test_one_run_writes_every_format_as_report_would():
    record_diff()
    writes = [f"--write={format}:out/{format}" for format in FORMATS]
    judging = ["--baseline", "baseline.jsonl"]
    assert leaktrail("run", "-o", "again", *judging, *writes, "--", "src/program", "now").returncode == 23
    for format in FORMATS:
        assert pathlib.Path("out", format).read_bytes() == render(format, "diff", "again", *judging)


def test_a_finding_lists_its_ranks(job):
    script = 'RANK=$OMPI_COMM_WORLD_RANK exec "$0" a.b:013:1'
    dumps = run(*mpirun(4), "sh", "-c", script, job, env=OPEN_MPI, memory_cap=None)
    for format in FORMATS:
        assert b"ranks 0-1, 3" in render(format, "report", dumps)
    assert sarif("report", dumps)["results"][0]["properties"]["ranks"] == "0-1, 3"


def test_junit_fails_only_the_tests_beyond_the_baseline():
    suite = junit(*record_diff())
    failing = ["db.grown", "net.new", "net.late"]
    passing = ["db.tidy", "db.known", "db.fixed", "init.first", "init.second", "net.note"]
    assert outcomes(suite) == {
        ("leaktrail", "(no named test)"): "passed",
        **{tuple(name.split(".")): "failure" for name in failing},
        **{tuple(name.split(".")): "passed" for name in passing},
    }
    (failure,) = suite.find("testcase[@name='new']")
    place = f"src/program.c:{line_of(pathlib.Path('src/program.c'), 'the leak')}"
    assert failure.get("message") == f"leak: 1 fd in open_log ({place}), and 1 more finding"
    assert "1 fd [new]" in failure.text and "1 heap block" in failure.text
    assert "[known]" in suite.findtext("testcase[@name='known']/system-out")


def test_junit_has_a_case_for_findings_outside_any_test():
    assert outcomes(junit("report", run(*steps("leak")))) == {("leaktrail", "(no named test)"): "failure"}


def test_junit_names_cases_as_pytest_does():
    pathlib.Path("tests").mkdir()
    pathlib.Path("tests/test_db.py").write_text(
        """
import os, pytest, unittest
@pytest.fixture(scope="module")
def leaky(): os.dup(0)
@pytest.fixture(scope="module")
def tidy(): pass
@pytest.mark.parametrize("url", ["a::b/c.py", "1.5"])
def test_opens(url, leaky, tidy): pass
class TestQueries:
    class TestInner:
        def test_leaks(self): os.dup(0)
    def test_fails(self): assert False
    @pytest.mark.skip
    def test_skipped(self): pass
class Old(unittest.TestCase):
    def test_old(self): pass
"""
    )
    ours = outcomes(junit("report", run(*PYTEST, "--junitxml=own.xml", "tests")))
    own = re.findall(r'<testcase classname="(.*?)" name="(.*?)"', pathlib.Path("own.xml").read_text())
    assert len(own) == 6 and set(own) < set(ours)
    assert {key: outcome for key, outcome in ours.items() if outcome != "passed"} == {
        ("tests.test_db", "leaky [module fixture]"): "failure",
        ("tests.test_db.TestQueries.TestInner", "test_leaks"): "failure",
        ("tests.test_db.TestQueries", "test_skipped"): "skipped",
    }
    assert len(ours) == 8
    ours = outcomes(junit("report", run(PYTHON, "-m", "unittest", "tests.test_db", directory="unittest")))
    assert ours["tests.test_db.Old", "test_old"] == "passed"


def test_sarif_has_states_places_stacks_and_related_places():
    arguments = record_diff()
    found, source = sarif(*arguments), pathlib.Path("src/program.c")
    results = {(r["properties"]["test"], r["properties"]["kind"]): r for r in found["results"]}
    assert {key: (r["level"], r["baselineState"], len(r["suppressions"])) for key, r in results.items()} == {
        ("db.grown", "fd"): ("error", "updated", 0),
        ("net.new", "fd"): ("error", "new", 0),
        ("net.new", "heap"): ("error", "new", 0),
        ("net.late", "fd"): ("error", "new", 0),
    }
    # GitHub would open an alert for each, suppressed or not.
    assert [accepted["test"] for accepted in found["properties"]["accepted"]] == ["db.known", "init.second"]
    assert "db.known" not in str(sarif(*arguments, "--all")["results"])
    assert [fixed["test"] for fixed in found["properties"]["fixed"]] == ["db.fixed"]
    new, lines = results["net.new", "fd"], [line_of(source, "the leak"), line_of(source, '"net.new"')]
    assert place_of(new) == ("src/program.c", lines[0])
    assert "/* the leak */" in new["locations"][0]["physicalLocation"]["region"]["snippet"]["text"]
    assert [place_of(frame["location"])[1] for frame in new["stacks"][0]["frames"][:2]] == lines
    assert [place_of(step["location"])[1] for step in new["codeFlows"][0]["threadFlows"][0]["locations"]] == lines[::-1]
    (released,) = results["net.late", "fd"]["relatedLocations"]
    assert place_of(released) == ("src/program.c", line_of(source, "the release"))
    assert "released by net.note" in released["message"]["text"]
    assert "retained" in [result["ruleId"] for result in sarif(*arguments, "--all")["results"]]
    assert not any("baselineState" in result for result in sarif("report", "dumps")["results"])


def record_in_checkout(name, *flags, above=""):
    """The library lies outside the checkout, and its source file has the name of one inside."""
    roundabout = f'-DSOURCE="{pathlib.Path.cwd()}/{name}/../{name}-vendor/db.c"'
    library = build_copy(HERE / "vendored.c", roundabout, "-O0", "-c", name=f"{name}-vendor/db.c")
    pathlib.Path(name, ".git").mkdir(parents=True)
    pathlib.Path(name, "db.c").touch()
    program = build_copy(VENDOR_USER, library, *flags, name=f"{name}/src/main.c", above=above)
    return run(program, directory=pathlib.Path(f"{name}-dumps").resolve())


def places(found):
    return {fingerprint_of(result): place_of(result) for result in found["results"]}


def test_fingerprints_survive_moved_lines_another_checkout_and_optimisation():
    dumps = record_in_checkout("first", "-O0")
    before = places(sarif("report", dumps, "--all", cwd="first"))
    after = places(sarif("report", record_in_checkout("second", "-O1", above="\n\n"), "--all", cwd="second/src"))
    grouped = places(sarif("report", dumps, cwd="first"))
    assert len(grouped) == 2 and grouped.items() < before.items()
    marks = ["ok(from_library())", "ok(from_library())", "NULL_FD()"]
    assert sorted(before.values()) == [("src/main.c", line_of(VENDOR_USER, mark)) for mark in marks]
    assert after == {key: (file, line + 2) for key, (file, line) in before.items()}
    # Were these to change, every alert that users have dismissed would open again.
    assert sorted(before) == ["1e5196dc3acf4e4d:1", "3da1038eeff29572:1", "cc0cc926fac7c012:1"]


def test_a_pack_from_another_checkout_is_placed_in_this_one():
    dumps = record_in_checkout("there", "-O0")
    wanted = places(sarif("report", dumps, cwd="there"))
    assert leaktrail("pack", dumps, "-o", "run.ltpack").returncode == 0
    shutil.move("there", "here")
    shutil.rmtree("there-vendor")
    assert places(sarif("report", "../run.ltpack", cwd="here")) == wanted
    for format in FORMATS:
        text = render(format, "report", "../run.ltpack", cwd="here")
        assert b"src/main.c" in text and (format == "html" or b"there/src" not in text)
    assert b"return ok(from_library())" in render("html", "report", "../run.ltpack", cwd="here")


def test_sarif_follows_mapped_prefixes_and_links():
    pathlib.Path("real").mkdir()
    pathlib.Path("link").symlink_to("real")
    copy(ONE_LEAK_IN_C, "real/main.c")
    pathlib.Path("build").mkdir()
    for number, flags in enumerate([[], [f"-ffile-prefix-map={pathlib.Path.cwd()}=."]]):
        assert execute("gcc", "-g", *flags, "../link/main.c", cwd="build").returncode == 0
        (result,) = sarif("report", run("build/a.out", directory=f"dumps{number}"))["results"]
        assert place_of(result) == ("real/main.c", line_of(ONE_LEAK_IN_C, "the leak"))


def test_sarif_passes_over_installed_packages_and_places_findings_without_a_line():
    packages = pathlib.Path(".venv/lib/site-packages")
    packages.mkdir(parents=True)
    (packages / "driver.py").write_text("import os\ndef connect(): return os.dup(0)\n")
    raw = built_library(HERE / "raw_open.c")
    pathlib.Path("test_it.py").write_text(
        "import ctypes, driver\n"
        "def test_connects():\n    driver.connect()\n"
        f"def test_unseen():\n    ctypes.CDLL('{raw}').open_raw()\n"
    )
    found = sarif("report", run(*PYTEST, "test_it.py", env={"PYTHONPATH": packages.resolve()}))
    assert {result["properties"]["test"]: place_of(result) for result in found["results"]} == {
        "test_it.py::test_connects": ("test_it.py", 3),
        "test_it.py::test_unseen": ("test_it.py", 1),
    }
    (result,) = sarif("report", run(build_copy(ONE_LEAK_IN_C, "-s"), directory="bare"))["results"]
    assert place_of(result) == (".", 1)


def test_markdown_lists_what_changed():
    page = markdown(*record_diff())
    assert page[0].text == "❌ leaktrail: FAILED: 4 findings beyond the baseline"
    assert page[1].text == "9 tests, 1 process. Not failing: 1 known, 1 moved, 1 fixed, 1 note."
    assert [row[:4] for row in rows(page)] == [
        ["grown", "db.grown", "leak", "3 fd"],
        ["new", "net.late", "late-release", "1 fd"],
        ["new", "net.new", "leak", "1 fd"],
        ["new", "net.new", "leak", "1 heap block, 4.0 KB"],
        ["moved", "init.second", "leak", "1 fd"],
        ["fixed", "db.fixed", "leak", "heap"],
    ]
    assert "at open_log (src/program.c:" in page.find("details").text_content()


@pytest.mark.slow
def test_many_findings_stay_within_githubs_limits():
    dumps = record_many(12600, "-s")
    assert len(rows(markdown("report", dumps))) == len(sarif("report", dumps)["results"]) == 2
    page = markdown("report", dumps, "--all")
    assert len(rows(page)) >= 50 and f"{25200 - len(rows(page))} more that fail" in page[-1].text_content()
    found = read_sarif(render("sarif", "report", dumps, "--all"), results_to_check=5)
    assert len(found["results"]) == 5000
    assert "20200 findings" in found["invocations"][0]["toolExecutionNotifications"][-1]["message"]["text"]
