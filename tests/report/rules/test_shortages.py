"""Acquisitions that fail for lack of resources, and who holds those."""

import pathlib
import re
import shutil

import pytest

from support.harness import PYTEST, case, line_in, line_of, record
from support.postmortems import EXAMPLES

HERE = pathlib.Path(__file__).parent
SHORTAGES = HERE / "shortages.c"


def shortages(report):
    return [finding for finding in report.findings if finding["problem"] == "failed-acquire"]


def test_a_child_that_cannot_start_is_explained_by_who_has_the_memory():
    source = pathlib.Path(shutil.copy(EXAMPLES / "child_fails_with_enomem.py", "."))
    report = record(*PYTEST, source)
    (finding,) = [finding for finding in shortages(report) if finding["kind"] == "process"]
    assert (report.process.returncode, report.verdict, report.data["unwatched"]) == (1, "clean", [])
    assert finding["test"].endswith("test_starts_a_child") and line_in(finding["stack"], source) == line_of(
        source, "os.system("
    )
    assert re.search(r"system failed with ENOMEM.*RLIMIT_AS.* 6\d\.\d MB is free but kept", finding["detail"])
    holder = finding["related"][0]
    assert holder["test"].endswith("test_caches_a_model") and holder["detail"] == "96.0 MB in 1 block"
    assert line_in(holder["stack"], source) == line_of(source, "96 * MEGABYTE")
    assert re.search(r"of which 6\d\.\d MB is free but kept, in \S+test_frees_what_it_used", report.process.stderr)
    test = report.tests[f"{source}::test_frees_what_it_used"]
    assert test["resident"] > 160 << 20


@pytest.mark.parametrize(
    "call, error, limit",
    [
        ("malloc of 16.0 MB", "ENOMEM", "RLIMIT_AS"),
        ("realloc of 1.0 GB", "ENOMEM", "RLIMIT_AS"),
        ("mmap of 4.0 KB", "ENOMEM", "RLIMIT_DATA"),
        ("pthread_create", "EAGAIN", "RLIMIT_AS"),
        ("posix_spawn", "ENOMEM", "RLIMIT_AS"),
        ("open", "EMFILE", "(ulimit -n) is 23"),
        ("fopen", "EMFILE", "(ulimit -n) is 23"),
        ("pipe", "EMFILE", "(ulimit -n) is 23"),
    ],
)
def test_a_shortage_shows_the_limit_and_the_largest_holder(call, error, limit):
    report = record(*case(SHORTAGES, f"in_{call.split()[0]}"), options=["--fail-on", "failed-acquire"])
    (finding,) = shortages(report)
    assert (report.process.returncode, finding["test"]) == (23, "starves"), report.process.stderr
    assert finding["detail"].startswith(f"{call} failed with {error}") and limit in finding["detail"]
    holder = finding["related"][0]
    assert (holder["test"], holder["detail"]) == ("hoards", "20 fd" if error == "EMFILE" else "50.0 MB in 1 block")
    assert holder["stack"][0]["function"] == "hoard" and "most is held by hoards" in finding["detail"]


def test_a_call_that_would_block_is_no_shortage():
    record(*case(SHORTAGES, "would_block"), options=["--strict"]).assert_clean()
