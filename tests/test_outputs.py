"""junit, sarif and markdown, and what of html needs no browser."""

import gzip
import json
import os
import pathlib
import re
import shutil
import urllib.parse

import pytest

from harness import PYTEST, PYTHON, SANITIZED, build_text, execute, judge, leaktrail, line_of
from outputs import (
    HOSTILE,
    HOSTILE_FILE,
    HOSTILE_SYMBOL,
    fingerprint_of,
    junit,
    markdown,
    place_of,
    read_junit,
    read_markdown,
    read_sarif,
    record_death,
    record_diff,
    record_hostile,
    record_many,
    record_tests,
    render,
    run,
    sarif,
    static_html,
)
from test_clusters import OPEN_MPI, mpirun

FORMATS = ["junit", "sarif", "markdown", "html"]


@pytest.fixture(autouse=True)
def in_a_repository(in_scratch_directory):
    pathlib.Path(".git").mkdir()


def outcomes(suite):
    return {
        (case.get("classname"), case.get("name")): next((e.tag for e in case if e.tag != "system-out"), "passed")
        for case in suite.iter("testcase")
    }


def rows(page):
    return [[cell.text_content() for cell in row] for row in page.findall(".//tbody/tr")]


def verdict_in(format, text):
    if format == "junit":
        suite = read_junit(text)
        assert suite.get("errors") == "0" or "passed" not in outcomes(suite).values()
        return "unjudged" if int(suite.get("errors")) else "findings" if int(suite.get("failures")) else "clean"
    if format == "sarif":
        found = read_sarif(text)
        errors = {result["ruleId"] for result in found["results"] if result["level"] == "error"}
        assert found["invocations"][0]["executionSuccessful"] == ("unjudged" not in errors)
        verdict = "unjudged" if "unjudged" in errors else "findings" if errors else "clean"
        assert found["properties"]["verdict"] == verdict
        return verdict
    heading = read_markdown(text)[0].text if format == "markdown" else re.search("<h1>.*</h1>", text.decode())[0]
    words = {"clean": "clean", "FAILED": "findings", "COULD NOT JUDGE": "unjudged"}
    (verdict,) = [verdict for word, verdict in words.items() if word in heading]
    return verdict


@pytest.mark.parametrize(
    "body, verdict",
    [("0", "clean"), ("NULL_FD()", "findings"), ("abort()", "findings"), ("NULL_FD(), raise(SIGKILL)", "unjudged")],
)
def test_every_command_gives_the_verdict_in_every_format(body, verdict):
    program = build_text(f'int main(void) {{ TEST("a.first", 0); TEST("a.second", {body}); }}')
    pathlib.Path("empty.jsonl").touch()
    for format in FORMATS:
        done = leaktrail("run", "-o", format, "--format", format, "--", program)
        assert verdict_in(format, done.stderr.encode()) == verdict
        for command in ["report"], ["diff", "--baseline", "empty.jsonl"], ["postmortem"]:
            assert verdict_in(format, render(format, *command, format)) == verdict


@pytest.mark.parametrize("format", FORMATS)
def test_bad_input_is_never_a_pass_and_its_cause_is_given(format):
    record_tests([b"a.b"], "0")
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
    dumps = record_death("SIGKILL")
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


def test_a_finding_lists_its_ranks():
    program = build_text('int main(void) { TEST("a.b", atoi(getenv("OMPI_COMM_WORLD_RANK")) != 2 && NULL_FD()); }')
    dumps = run(*mpirun(4), program, env=OPEN_MPI, memory_cap=None)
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
    assert outcomes(junit("report", run(build_text("int main(void) { NULL_FD(); }")))) == {
        ("leaktrail", "(no named test)"): "failure"
    }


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


def test_junit_splits_other_names_and_keeps_them_apart():
    names = {
        "Sizes/Queue.Pops/0": ("Sizes/Queue", "Pops/0"),
        "Typed/1.Works": ("Typed/1", "Works"),
        "pkg.mod.Case.test_a (x=1.5)": ("pkg.mod.Case", "test_a (x=1.5)"),
        "pkg.mod.Case [class fixture]": ("pkg.mod", "Case [class fixture]"),
        "parser": ("leaktrail", "parser"),
        "checks/start.sh": ("leaktrail", "checks/start.sh"),
        "a/b.py::c": ("a.b", "c"),
        "a.b.c (2)": ("a.b", "c (2)"),
        "a.b.c": ("a.b", "c (3)"),
    }
    found = outcomes(junit("report", record_tests(name.encode() for name in names)))
    assert [key for key, outcome in found.items() if outcome == "failure"] == list(names.values())


def test_sarif_has_states_places_stacks_and_related_places():
    arguments = record_diff()
    found, source = sarif(*arguments), pathlib.Path("src/program.c")
    results = {(r["properties"]["test"], r["properties"]["kind"]): r for r in found["results"]}
    assert {key: (r["level"], r["baselineState"], len(r["suppressions"])) for key, r in results.items()} == {
        ("db.grown", "fd"): ("error", "updated", 0),
        ("net.new", "fd"): ("error", "new", 0),
        ("net.new", "heap"): ("error", "new", 0),
        ("net.late", "fd"): ("error", "new", 0),
        ("db.known", "fd"): ("note", "unchanged", 1),
        ("init.second", "fd"): ("note", "updated", 1),
    }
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


LIBRARY_USER = """
int from_library(void);
NOINLINE int connect_db(void) { return ok(from_library()); }
int main(void) { TEST("a.one", connect_db()); TEST("a.two", connect_db(), NULL_FD()); }
"""


def record_in_checkout(name, *flags, above=""):
    """The library lies outside the checkout, and its source file has the name of one inside."""
    text = f'#line 1 "{pathlib.Path.cwd()}/{name}/../{name}-vendor/db.c"\nint from_library(void) {{ return dup(0); }}'
    library = build_text(text, "-O0", "-c", name=f"{name}-vendor/db.c")
    pathlib.Path(name, ".git").mkdir(parents=True)
    pathlib.Path(name, "db.c").touch()
    program = build_text(above + LIBRARY_USER, library, *flags, name=f"{name}/src/main.c")
    return run(program, directory=pathlib.Path(f"{name}-dumps").resolve())


def places(found):
    return {fingerprint_of(result): place_of(result) for result in found["results"]}


def test_fingerprints_survive_moved_lines_another_checkout_and_optimisation():
    before = places(sarif("report", record_in_checkout("first", "-O0"), cwd="first"))
    after = places(sarif("report", record_in_checkout("second", "-O1", above="\n\n"), cwd="second/src"))
    assert sorted(before.values()) == [("src/main.c", 4), ("src/main.c", 4), ("src/main.c", 5)]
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
    pathlib.Path("real/main.c").write_text("#include <unistd.h>\nint main(void) { return dup(0) < 0; }")
    pathlib.Path("build").mkdir()
    for number, flags in enumerate([[], [f"-ffile-prefix-map={pathlib.Path.cwd()}=."]]):
        assert execute("gcc", "-g", *flags, "../link/main.c", cwd="build").returncode == 0
        (result,) = sarif("report", run("build/a.out", directory=f"dumps{number}"))["results"]
        assert place_of(result) == ("real/main.c", 2)


def test_sarif_passes_over_installed_packages_and_places_findings_without_a_line():
    packages = pathlib.Path(".venv/lib/site-packages")
    packages.mkdir(parents=True)
    (packages / "driver.py").write_text("import os\ndef connect(): return os.dup(0)\n")
    raw = build_text("long open_raw(void) { return syscall(SYS_eventfd2, 0, 0); }", "-shared", "-fPIC", name="raw.c")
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
    (result,) = sarif("report", run(build_text("int main(void) { NULL_FD(); }", "-s"), directory="bare"))["results"]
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
        ["fixed", "db.fixed", "leak", "heap"],
        ["moved", "init.second", "leak", "1 fd"],
    ]
    assert "at open_log (src/program.c:" in page.find("details").text_content()


def test_markdown_is_bounded_whatever_the_names_and_remarks():
    names = [f"{number}".encode() + b"\x01|`" * 1300 for number in range(60)]
    missing = [f"{number}" + "/\x02" * 1000 for number in range(30)]
    dumps = record_tests(names)
    for command in "report", "postmortem":
        page = markdown(command, "--all", dumps, *missing)
        causes, listed = len(page.find("ul")), len(rows(page))
        assert causes and listed
        assert f"{30 - causes} more causes, {60 - listed} more that fail" in page[-1].text_content()


@pytest.mark.skipif(SANITIZED, reason="it is slow, and has run without sanitizers")
def test_many_findings_stay_within_githubs_limits():
    dumps = record_many(12600)
    page = markdown("report", dumps)
    assert len(rows(page)) == 50 and "25150 more that fail" in page[-1].text_content()
    text = render("sarif", "report", dumps)
    found = read_sarif(text, results_to_check=5)
    assert len(found["results"]) == 25000 and len(gzip.compress(text, 1)) < 10e6
    assert "200 findings" in found["invocations"][0]["toolExecutionNotifications"][-1]["message"]["text"]
    assert junit("report", dumps).get("failures") == "12600"


@pytest.mark.parametrize("command", ["report", "postmortem"])
def test_names_stay_text_in_junit(command):
    suite = junit(command, record_hostile(["no \uffff\ufffe".encode(), b"[[ATTACHMENT|/etc/passwd]]"]), "--all")
    names = {name for _, name in outcomes(suite)}
    assert names >= {*HOSTILE.values(), r"no \xef\xbf\xbf\xef\xbf\xbe"}
    text = "".join(suite.itertext())
    assert HOSTILE_FILE in text and HOSTILE_SYMBOL in text and r"<i>]]>`\xff\x0a" in text
    assert "[[ATTACHMENT" not in text + "".join(names)


def plain_message(message):
    """As section 3.11 of the standard reads one. There must be no placeholder or link."""
    text = message["text"]
    assert not re.search(r"[{}]", re.sub(r"\{\{|\}\}", "", text)) and "](" not in re.sub(r"\\.", "", text)
    return (re.sub(r"\\([][\\])", r"\1", text) if "](" in text else text).replace("{{", "{").replace("}}", "}")


def test_names_stay_text_in_sarif():
    results = sarif("report", record_hostile())["results"]
    messages = "\n".join(plain_message(result["message"]) for result in results)
    assert all(name in messages for name in HOSTILE.values())
    assert {result["properties"]["test"] for result in results} == {
        name.decode(errors="backslashreplace") for name in HOSTILE
    } | {None}
    assert {place_of(result)[0] for result in results} == {"script.py", urllib.parse.quote(HOSTILE_FILE)}
    frames = [frame["location"] for result in results for frame in result["stacks"][0]["frames"]]
    assert HOSTILE_SYMBOL in [plain_message(frame["message"]) for frame in frames]


@pytest.mark.parametrize("command", ["report", "postmortem"])
def test_names_stay_text_in_markdown(command):
    more = {b"a\\|b": r"a\x5c|b", b"`" * 100 + b"@me": None, b"  ": None}
    page = markdown(command, record_hostile(more), "@me <b>`missing`\n# [x](y)")
    assert {element.tag for element in page.iter()} <= set(
        "div h2 h3 p strong ul li table thead tbody tr th td details summary pre code".split()
    )
    assert all(len(row) == 4 for row in rows(page)) and len(rows(page)) == len(HOSTILE) + len(more) + 1
    wanted = {text.replace("```", r"`\x60`") for text in [*HOSTILE.values(), *more.values()] if text}
    assert wanted <= {row[0] for row in rows(page)}
    assert f"{HOSTILE_FILE}:3" in [row[3] for row in rows(page)] and HOSTILE_SYMBOL in page.text_content()
    # GitHub looks for mentions, issue numbers and emoji in all text that is not code.
    for code in page.findall(".//code"):
        code.drop_tree()
    assert not re.search(r"[@#<>`|$\\]|:\w|example", page.text_content())


@pytest.mark.parametrize("format", FORMATS)
def test_a_program_and_a_checkout_may_have_any_bytes_in_their_paths(format):
    directory = pathlib.Path(os.fsdecode(b"<a>\xff\n]]>")).resolve()
    program = build_text("int main(void) { NULL_FD(); }", name=f"{directory}/main.c", output=f"{directory}/\udcfe<b>")
    dumps = pathlib.Path(run(program)).resolve()
    text = render(format, "postmortem", dumps, "--source-root", directory)
    assert verdict_in(format, text) == "findings" and b"xfe" in text and b"int main(void)" in text
    if format == "sarif":
        (result,) = read_sarif(text)["results"]
        assert place_of(result) == ("main.c", 2) and result["stacks"][0]["frames"][0]["module"] == r"\xfe<b>"


def test_names_stay_text_in_the_markup_of_html():
    page = static_html("report", record_hostile(), "--all", "</p><script>missing")
    plain = static_html("report", record_tests([b"a.b"]), "missing")
    assert [element.tag for element in page.iter()] == [element.tag for element in plain.iter()]
    assert all(name in page.findtext(".//pre") for name in HOSTILE.values())
    data = json.loads(page.get_element_by_id("data").text)
    assert {finding["test"] for finding in data["findings"]} == {None, *HOSTILE.values()}
