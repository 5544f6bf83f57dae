"""Programs to report on, and readers for the output formats. Each reader first checks the format's schema."""

import functools
import hashlib
import json
import pathlib
import re
import tarfile
import tempfile

import pytest

from support.harness import PYTHON, ROOT, SHARED, build_copy, execute, leaktrail, line_of, need, need_program
from support.programs import STEPS

try:
    import jsonschema
    import lxml.etree
    import lxml.html
except ImportError:
    jsonschema = None

FORMATS = ["junit", "sarif", "markdown", "html"]

# An npm package, its SHA-256, and the published schema in it.
JUNIT_SCHEMA = (
    "mocha-junit-reporter@2.2.1",
    "0340d0f16ded9a8c72333e1e65cd392e94c3bce75e344a4804cb1eed26558b6f",
    "test/resources/jenkins-junit.xsd",
)

SARIF_SCHEMA = (
    "@microsoft/jest-sarif@1.0.0-beta.0",
    "748e2c3d1a842e7bb258416685c7ea3a0da40005b72267b2052c2856d48ad102",
    "lib/schemas/sarif-2.1.0-rtm.5.json",
)

# Each name, and the text that stands for it.
HOSTILE = {
    name.encode(): name
    for name in [
        "</script><script>window.hacked=1</script><!--<script>",
        "<img src=x onerror=window.hacked=1></pre></details>",
        "]]> &amp; &#0; \"double\" 'single' <a>",
        "[link](https://example.invalid) ![i](x) www.example.invalid a@example.invalid",
        "@octocat #1 :smile: **bold** _it_ ~~no~~ $x$ {0} {{data}} %s%n",
        "a|b `tick` | c",
        "`starts and ends`",
        " spaces around ",
        "é 漢 🙂 __proto__",
    ]
} | {
    b"bad \xff\xc3 \xed\xa0\x80": r"bad \xff\xc3 \xed\xa0\x80",
    b"new\nline\r\n```\n# heading\x1b[31m\x01\t": r"new\x0aline\x0d\x0a```\x0a# heading\x1b[31m\x01\x09",
    "turn \u202eround".encode(): r"turn \xe2\x80\xaeround",
}
HOSTILE_FILE = "a <b>&\"c\" [x](y)|`#?%41:.c"
HOSTILE_LINE = line_of(SHARED / "hostile.c", "</script>")
HOSTILE_SYMBOL = "</script><b>]]>@me[x](y)|`{0}"


def run(*command, directory="dumps", options=(), **keywords):
    done = leaktrail("run", "-o", directory, *options, "--", *command, **keywords)
    assert "leaktrail: " in done.stderr, done.stderr
    return directory


def record_tests(names, step="leak"):
    """Each of these tests takes the same step of steps.c."""
    return run(build_copy(STEPS), *(word for name in names for word in (b"test=" + name, step)))


def record_hostile(more_names=()):
    """Each test leaks a file with a hostile path, from a hostile source file. Python's function has the symbol."""
    run(build_copy(SHARED / "hostile.c", "-O0", name=HOSTILE_FILE, output="program"), *HOSTILE, *more_names)
    pathlib.Path("script.py").write_text(
        "import os\ndef leak(): os.dup(0)\n"
        f"leak.__code__ = leak.__code__.replace(co_name={HOSTILE_SYMBOL!r}, co_qualname={HOSTILE_SYMBOL!r})\nleak()"
    )
    return run(PYTHON, "script.py")


def record_many(tests, *flags):
    """Two findings for each test: a descriptor, and a mapping of a file."""
    return run(build_copy(SHARED / "many_tests.c", *flags), str(tests))


def record_diff():
    """One finding of each status against baseline.jsonl, a note, and a test without findings."""
    program = build_copy(SHARED / "each_status.c", "-O0", name="src/program.c")
    assert leaktrail("baseline", run(program, directory="old"), "-o", "baseline.jsonl").returncode == 0
    return "diff", run(program, "now"), "--baseline", "baseline.jsonl"


def record_death(number):
    return run(build_copy(STEPS, "-O0"), "test=a.tidy", "test=a.dies", "leak", f"raise={number:d}")


def render(format, *arguments, **options):
    done = leaktrail(*arguments, "--format", format, **options)
    assert done.returncode in (0, 1, 2) and not done.stderr, done.stderr
    return done.stdout.encode()  # which refuses the stand-ins for bytes that are not UTF-8


@functools.cache
def schema(package, checksum, member):
    need(jsonschema, "python3-jsonschema or python3-lxml is missing")
    kept = ROOT / "build/schemas" / f"{checksum}.tgz"
    if not kept.exists():
        need_program("npm")
        kept.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=kept.parent) as directory:
            done = execute("npm", "pack", "--prefer-offline", package, cwd=directory, memory_cap=None, timeout=300)
            if done.returncode:
                need(False, f"npm could not fetch {package}: {done.stderr}")
            (archive,) = pathlib.Path(directory).glob("*.tgz")
            if hashlib.sha256(archive.read_bytes()).hexdigest() != checksum:
                pytest.fail(f"{package} is not the package that was pinned")
            archive.rename(kept)
    with tarfile.open(kept) as archive:
        return archive.extractfile(f"package/{member}").read()


def read_junit(text):
    """Returns the suite, whose totals must be those of its cases."""
    checker = schema(*JUNIT_SCHEMA)
    root = lxml.etree.fromstring(text)
    lxml.etree.XMLSchema(lxml.etree.fromstring(checker)).assertValid(root)
    (suite,) = root
    for total, path in {"tests": "", "failures": "/failure", "errors": "/error", "skipped": "/skipped"}.items():
        assert int(suite.get(total)) == len(suite.findall("testcase" + path)) == int(root.get(total, suite.get(total)))
    return suite


def read_sarif(text, results_to_check=None):
    """Returns the run. It must also have what GitHub's documentation of code scanning marks as required."""
    checker = json.loads(schema(*SARIF_SCHEMA))
    log = json.loads(text)
    (found,) = log["runs"]
    jsonschema.Draft4Validator(checker).validate(
        {**log, "runs": [{**found, "results": found["results"][:results_to_check]}]}
    )
    assert not re.search(rb'"uri":"([^"]*/)?\.\./', text)
    rules = found["tool"]["driver"]["rules"]
    assert log["$schema"] and len(found["results"]) <= 5000
    assert all(0 < len(rule[key]["text"]) <= 1024 for rule in rules for key in ("shortDescription", "fullDescription"))
    assert all(rule["help"]["text"] for rule in rules)
    for result in found["results"]:
        assert rules[result["ruleIndex"]]["id"] == result["ruleId"] and result["message"]["text"]
        assert all(place_of(result))
    assert len({fingerprint_of(result) for result in found["results"]}) == len(found["results"])
    return found


def place_of(result):
    place = result.get("locations", [result])[0]["physicalLocation"]
    return place["artifactLocation"]["uri"], place["region"]["startLine"]


def fingerprint_of(result):
    return result["partialFingerprints"]["primaryLocationLineHash"]


def read_markdown(text):
    """Returns the page that GitHub's renderer makes of it, with raw HTML let through."""
    need(jsonschema, "python3-jsonschema or python3-lxml is missing")
    need_program("cmark-gfm")
    assert len(text) <= 65536
    extensions = "-e table -e autolink -e strikethrough -e tasklist -e footnotes".split()
    done = execute("cmark-gfm", "--unsafe", *extensions, input=text.decode())
    assert done.returncode == 0, done.stderr
    return lxml.html.fromstring(f"<div>{done.stdout}</div>")


def junit(*arguments, **options):
    return read_junit(render("junit", *arguments, **options))


def sarif(*arguments, **options):
    return read_sarif(render("sarif", *arguments, **options))


def markdown(*arguments, **options):
    return read_markdown(render("markdown", *arguments, **options))


def static_html(*arguments, **options):
    need(jsonschema, "python3-jsonschema or python3-lxml is missing")
    return lxml.html.fromstring(render("html", *arguments, **options))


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
