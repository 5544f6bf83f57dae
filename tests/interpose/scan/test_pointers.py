"""Which words the scan follows, and pages that it cannot read. Each case loses one block, and keeps others."""

import pathlib

import pytest

from support.harness import build, built, record

SOURCE = pathlib.Path(__file__).parent / "pointers.c"
UNSUPPORTED = 77


def lost(*case):
    report = record(built(SOURCE, "-O0"), *case, timeout=20)
    if report.process.returncode == UNSUPPORTED:
        pytest.skip("this kernel or processor lacks the feature")
    assert report.data["unjudged"] == [], report.process.stderr
    return [(finding["problem"], finding["kind"], finding["bytes"]) for finding in report.failing]


@pytest.mark.parametrize("how", ["guard", "key", "beyond a file's end"])
@pytest.mark.parametrize("where", ["mapping", "block", "global"])
def test_an_unreadable_page_is_skipped(where, how):
    assert lost("unreadable", where, how) == [("leak", "heap", 300)]


@pytest.mark.parametrize(
    "case",
    [
        "unfilled",
        "tagged",
        "stale malloc 64",
        "stale malloc 4000",
        "stale realloc 4000",
        "stale malloc 100000",
        "stale realloc 100000",
        "contents",
        "ignored 0",
        "ignored 40",
        "ignored_and_freed",
        "disabled",
        "enabled_again",
        "root_region",
    ],
)
def test_only_the_lost_block_is_a_leak(case):
    assert lost(*case.split()) == [("leak", "heap", 300)]


def test_a_lost_mapping_where_the_loaders_cache_was():
    assert [finding[:2] for finding in lost("where_the_cache_was")] == [("leak", "mapping")]


def test_a_real_leaksanitizer_still_gets_its_annotations():
    build(SOURCE.with_name("sanitized.c"), "-O0", "-fsanitize=leak", output="a.out")
    assert "LeakSanitizer" not in record("./a.out", memory_cap=None).process.stderr
    assert "LeakSanitizer: detected" in record("./a.out", "leak", memory_cap=None).process.stderr


@pytest.mark.parametrize("flags", [[], ["-rdynamic", "-s"], ["-no-pie"]], ids=" ".join)
def test_a_programs_own_suppressions_for_leaksanitizer(flags):
    report = record(built(SOURCE.with_name("lsan_rules.c"), "-O0", *flags))
    assert [(finding["kind"], finding["bytes"]) for finding in report.failing] == [("fd", 0), ("heap", 300)]
    (hidden,) = [rule for rule in report.data["suppressed"] if rule["rule"] == "leak:^keep_for*"]
    assert hidden["count"] == 1 and "__lsan_default_suppressions" in hidden["reason"]
