"""A file of each released format version. These are never regenerated: a new version adds its own.

dumps-1 has two runs: a C program that is no longer there, with a forked child, and a unittest suite. dumps-2 and
pack-1.ltpack are of one run of another C program, in which each test has a problem of its own. dumps-3 and
baseline-1-ranks.jsonl are of two ranks under Open MPI, each with its own `leaktrail run`, and a C program that is no
longer there. dumps-4 and baseline-1-live.jsonl are of a Python script whose C library is no longer there.
dumps-5, pack-2.ltpack and baseline-2.jsonl are of two runs: one under MPICH, and one with a provider of libfabric's in
a conda prefix that is no longer there. dumps-5-rounds is of a C program under --repeat and --limit.
dumps-5-kinds is of one that leaves a file, a watch, a key and a library, and dumps-5-provoked is from `provoke`.
dumps-6 is of a C program with an allowance, a stack of over 40 frames, and enough stacks for some to be linked.
"""

import pathlib

import pytest

from support.harness import TESTS, judge, leaktrail

SAMPLES = TESTS / "samples"
DUMPS = SAMPLES / "dumps-1"


def test_dumps_of_version_1():
    report = judge("report", DUMPS)
    assert report.data["unjudged"] == []
    found = {(f["problem"], f["kind"], f["test"]): f for f in report.failing}
    assert {key: (f["count"], f["bytes"]) for key, f in found.items()} == {
        ("leak", "heap", "child"): (1, 40),
        ("leak", "mapping", "handles"): (1, 8192),
        ("late-release", "fd", "handles"): (1, 0),
        ("outlived-parent", "ucp_worker", "order"): (1, 0),
        ("leak", "fd", "test_sample.T.test_leak"): (2, 0),
    }
    assert found["late-release", "fd", "handles"]["related"][0]["test"] == "child"
    frame = found["leak", "fd", "test_sample.T.test_leak"]["stack"][0]
    assert (frame["function"], frame["line"]) == ("test_leak", 4)
    assert report.tests["test_sample.T.test_leak"]["outcome"] == "passed"


def test_a_baseline_of_version_1():
    report = judge("diff", DUMPS, "--baseline", SAMPLES / "baseline-1.jsonl")
    assert (report.status, [f["status"] for f in report.findings if f["problem"] != "retained"]) == (0, ["known"] * 5)


def test_suppressions_of_version_1():
    report = judge("report", DUMPS, "--suppressions", SAMPLES / "suppressions-1.txt")
    assert report.brief() == [("late-release", "fd", "handles", 1), ("leak", "mapping", "handles", 1)]


@pytest.mark.parametrize("name", ["dumps-2", "pack-1.ltpack"])
def test_dumps_of_version_2_and_their_pack(name):
    report = judge("postmortem", SAMPLES / name)
    assert (report.status, report.data["unjudged"]) == (0, [])
    assert {
        (f["problem"], f["kind"], f["test"]) for f in report.findings if f["problem"] not in ("leak", "retained")
    } == {
        ("failed-release", "fid_domain", "refuse"),
        ("double-release", "fd", "twice"),
        ("invalid-release", "heap", "children"),
        ("crash", "process", "children"),
        ("failed-acquire", "fd", "starve"),
        ("hang", "process", "hangs"),
    }
    assert [(process["end"], process["in_flight"]) for process in report.data["processes"]] == [
        ("was stopped by --timeout", []),
        ("died of SIGABRT", ["free"]),
        ("was killed by SIGKILL", []),
    ]
    assert report.tests["twice"]["resident"] > 0


def test_a_pack_of_version_1_has_names_and_lines():
    (finding,) = [f for f in judge("report", SAMPLES / "pack-1.ltpack").failing if f["test"] == "twice"]
    assert (finding["stack"][0]["function"], finding["stack"][0]["line"]) == ("twice", 8)


def test_dumps_of_version_3_and_a_baseline_with_ranks():
    report = judge("diff", SAMPLES / "dumps-3", "--baseline", SAMPLES / "baseline-1-ranks.jsonl")
    assert [(f["test"], f["count"], f["ranks"], f["status"]) for f in report.findings] == [
        ("all", 2, [0, 1], "known"),
        ("odd", 1, [1], "known"),
    ]
    assert (report.status, report.data["unwatched"]) == (0, [])


def test_dumps_of_version_4_and_a_baseline_with_hidden_blocks():
    report = judge("diff", SAMPLES / "dumps-4", "--baseline", SAMPLES / "baseline-1-live.jsonl")
    assert [(f["test"], f["count"], f["site"], f["status"]) for f in report.findings if f["problem"] == "leak"] == [
        ("both", 1, "libsample", "known"),
        ("both", 1, "libsample < run < <module>", "known"),
        ("large", 1, "libsample < run < <module>", "known"),
        ("small", 1, "libsample", "known"),
    ]
    assert (report.status, report.data["unjudged"]) == (0, [])
    assert leaktrail("baseline", SAMPLES / "dumps-4", "-o", "baseline").returncode == 0
    assert pathlib.Path("baseline").read_text().count('"native": ["libsample"]') == 2


def test_suppressions_of_version_2():
    report = judge("report", SAMPLES / "dumps-3", "--suppressions", SAMPLES / "suppressions-2.txt")
    assert report.brief() == [("leak", "fd", "all", 2)]


def test_dumps_of_version_5():
    report = judge("report", SAMPLES / "dumps-5")
    assert report.brief() == [("leak", "fd", "second", 1), ("leak", "mpi_comm", "halo", 1)]
    assert [finding.get("inside") for finding in report.failing] == [None, "libexample-fi.so"]
    assert report.data["unjudged"] == []


def test_a_pack_of_version_2_knows_what_was_installed():
    report = judge("report", SAMPLES / "pack-2.ltpack")
    (note,) = [finding for finding in report.findings if "excused" in finding]
    assert report.brief() == [("leak", "mpi_comm", "halo", 1)]
    assert (note["inside"], note["excused"]["rule"]) == ("libexample-fi.so.1", "dependency")
    assert note["stack"][0]["line"] == 150


@pytest.mark.parametrize("name, verdicts", [("baseline-2.jsonl", {"known"}), ("baseline-1.jsonl", {"older-baseline"})])
def test_a_baseline_of_version_2_has_what_version_1_could_not(name, verdicts):
    report = judge("diff", SAMPLES / "pack-2.ltpack", "--project", "libexample-fi", "--baseline", SAMPLES / name)
    leaks = [finding for finding in report.findings if finding["problem"] == "leak"]
    assert (report.status, len(leaks)) == (0, 2)
    assert {finding["excused"]["rule"] if "excused" in finding else finding["status"] for finding in leaks} == verdicts


def test_rounds_and_peaks_in_dumps_of_version_5():
    report = judge("report", SAMPLES / "dumps-5-rounds")
    assert [(f["problem"], f["test"], f["bytes"]) for f in report.failing] == [
        ("growth", "grows", 100),
        ("over-limit", "peaks", 3 << 20),
    ]
    assert (report.failing[0]["rounds"], report.failing[0]["held_by"][-1]) == (5, "this block")


def test_dumps_of_version_5_with_files_watches_keys_and_libraries():
    report = judge("report", SAMPLES / "dumps-5-kinds")
    assert {f["kind"] for f in report.failing} == {"fd", "file", "watch", "tls_key", "library"}
    assert "use-after-release" in [f["problem"] for f in report.findings]


def test_a_baseline_of_version_1_knows_nothing_of_those_kinds():
    report = judge("diff", SAMPLES / "dumps-5-kinds", "--baseline", SAMPLES / "baseline-1.jsonl")
    assert {finding["kind"] for finding in report.failing} == {"fd"}


def test_provoked_dumps_of_version_5():
    (finding,) = judge("report", SAMPLES / "dumps-5-provoked").failing
    assert (finding["kind"], finding["provoked"]["call"], finding["provoked"]["error"]) == ("fd", "malloc", "ENOMEM")


def test_dumps_of_version_6_have_links_outer_frames_and_allowances():
    report = judge("report", SAMPLES / "dumps-6")
    assert {f["test"]: len(f["stack"]) for f in report.failing} == {"deep": 36, "linked": 14}
    assert [(rule["reason"], rule["count"]) for rule in report.data["suppressed"]] == [("kept on purpose", 1)]
