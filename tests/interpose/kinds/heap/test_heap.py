"""The malloc family and operator new, and the count of live blocks."""

import pathlib

import pytest

from support.harness import build, judge, record
from support.programs import BUILDS, build_as, check_program, self_checking_in

HERE = pathlib.Path(__file__).parent


@pytest.mark.parametrize("variant", BUILDS)
@pytest.mark.parametrize("name", self_checking_in(HERE))
def test_program_gives_the_findings_that_it_states(name, variant):
    check_program(HERE / name, variant)


@pytest.mark.parametrize("variant", BUILDS)
def test_cxx_sites_have_plain_names_at_any_optimisation(variant):
    sites = {(f["test"], f["kind"]): f["site"] for f in record(build_as(HERE / "cxx.cc", variant)).failing}
    assert sites["template", "heap"] == "store::Cache::fill < main"
    assert sites["stream", "fd"] == "store::Reader::operator() < main"


def check_random_calls(seed):
    report = record(build(HERE / "random_mix.c", "-O0"), seed)

    def total(kind, key):
        return sum(finding[key] for finding in report.findings if finding["kind"] == kind)

    expected = [int(number) for number in report.process.stdout.split()]
    assert [total("mapping", "bytes"), total("heap", "count"), total("heap", "bytes")] == expected


@pytest.mark.parametrize("seed", "123")
def test_random_calls_agree_with_the_programs_own_count(seed):
    check_random_calls(seed)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["aarch64-16k", "aarch64-64k"], indirect=True)
def test_random_calls_agree_with_larger_pages():
    check_random_calls("1")


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize("blocks", ["SPARSE", pytest.param("DENSE", marks=pytest.mark.slow)])
def test_threads_that_free_each_others_blocks_in_a_large_heap_are_counted_exactly(killed, blocks):
    report = record(build(HERE / "crowded_heap.c", f"-D{blocks}"), env={"KILLED": "1"} if killed else {})
    if killed:
        (process,) = judge("postmortem", "dumps").data["processes"]
    else:
        report.assert_clean()
    blocks = [f for f in (process["held"] if killed else report.findings) if f["site"].startswith("swap_blocks")]
    assert [sum(f[key] for f in blocks) for key in ("count", "bytes")] == list(map(int, report.process.stdout.split()))
