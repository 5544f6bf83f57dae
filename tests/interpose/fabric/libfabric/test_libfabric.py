"""libfabric on the real library, with the providers that need no device. test_verbs.py runs its verbs provider."""

import pathlib

import pytest

from support.expectations import check_expectations
from support.harness import build, built, execute, judge, leaktrail, line_in, line_of, need_family, need_program
from support.harness import record, roles
from support.network import reserved_port, run_pair, shape
from support.releases import header_has, need_provider_headers

HERE = pathlib.Path(__file__).parent
MISUSE = HERE / "libfabric_misuse.c"
OBJECTS = HERE / "libfabric_objects.c"
TRAFFIC = HERE / "libfabric_traffic.c"


def huge_pages():
    """libfabric 1.11 asks for them first, and the refusal is a note."""
    return [] if header_has("rdma/fi_ext.h") else ["failed-acquire"]


@pytest.fixture(autouse=True)
def with_libfabric():
    need_family("libfabric")


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    need_provider_headers()
    directory = tmp_path_factory.mktemp("objects")
    return record(build(OBJECTS, "-lfabric", output=directory / "program"), "tcp", directory=directory / "dumps")


def test_every_class_of_object(objects):
    assert objects.process.returncode == 23, objects.process.stderr
    check_expectations(objects, OBJECTS)


def test_a_forgotten_copy_has_its_blocks_folded_in(objects):
    (finding,) = [f for f in objects.findings if f["test"] == "copy"]
    assert "created by fi_dupinfo; inside it: " in finding["detail"]


def test_open_regions_are_named_by_the_close_that_they_block(objects):
    (finding,) = [f for f in objects.failing if f["test"] == "regions"]
    assert [
        line_in(related["stack"], OBJECTS) for related in finding["related"] if related["role"] == "blocked by"
    ] == [line_of(OBJECTS, "the first MR"), line_of(OBJECTS, "the second MR")]
    assert "blocked by 2 fid_mr" in finding["detail"] and "fid_fabric failed with EBUSY" in roles(finding)[-1]


@pytest.mark.slow
def test_a_known_refusal_does_not_hide_a_new_blocker():
    program = built(MISUSE, "-lfabric")
    assert record(program, "blockers", "none").brief() == [("failed-release", "fid_domain", "a", 1)]
    assert leaktrail("baseline", "dumps", "-o", "baseline").returncode == 0
    for test in "ab":
        record(program, "blockers", test)
        assert judge("diff", "dumps", "--baseline", "baseline").brief() == [("failed-release", "fid_domain", test, 1)]


@pytest.mark.parametrize("provider", ["tcp;ofi_rxm", "shm", "net"])
def test_transfers_and_completions_run_none_of_our_code(provider):
    need_program("fi_info")
    if provider == "net" and "net:" not in execute("fi_info", "--list").stdout.split():
        provider = "tcp"  # its name from libfabric 1.18 on
    record(built(TRAFFIC, "-lfabric"), provider, "guarded").assert_clean(inside=["libfabric"], notes=huge_pages())


def test_the_guard_against_our_code_works():
    assert record(built(TRAFFIC, "-lfabric"), "shm", "control").process.returncode == 139


def test_what_a_provider_acquires_while_it_is_polled_is_no_finding():
    """Here rxm connects, and opens an endpoint and sockets of its own, inside fi_send and fi_cq_read."""
    report = record(built(TRAFFIC, "-lfabric"), "tcp;ofi_rxm", "plain")
    assert {f["kind"]: f["count"] for f in report.failing} == {
        "fi_info": 1,
        "fid_fabric": 1,
        "fid_domain": 1,
        "fid_av": 1,
        "fid_mr": 1,
        "fid_cq": 2,
        "fid_ep": 2,
    }


@pytest.mark.parametrize("version", ["FABRIC_1.0", "FABRIC_1.2", "FABRIC_1.3"])
def test_old_symbol_versions(version):
    assert record(built(HERE / "old_versions.c"), version).brief() == [("leak", "fi_info", "t", 1)]


def test_closing_a_queues_descriptor_is_closed_under_owner():
    (finding,) = record(built(MISUSE, "-lfabric"), "close_a_queues_descriptor").failing
    assert (finding["problem"], finding["test"]) == ("closed-under-owner", "t")
    assert "a fabric library owned it, as part of the fid_cq" in finding["detail"]


@pytest.mark.parametrize("kind", ["fi_info", "fid_mr"])
def test_a_double_release_is_one_finding_whatever_follows(kind):
    report = record(built(MISUSE, "-lfabric"), "twice", kind)
    (finding,) = [f for f in report.failing if f["problem"] not in ("crash", "leak")]
    assert (finding["problem"], finding["kind"]) == ("double-release", kind)
    lines = [line_in(related["stack"], MISUSE) for related in finding["related"]]
    assert lines == [line_of(MISUSE, f"the first {kind}"), line_of(MISUSE, f"the second {kind}")]


@pytest.mark.parametrize("endpoint", ["msg", "rdm"])
@pytest.mark.slow
def test_fi_pingpong_behaves_as_without_leaktrail(endpoint):
    need_program("fi_pingpong")
    command = ["fi_pingpong", "-p", "tcp", "-e", endpoint, "-I", "20", "-S", "64"]

    def pair(watched):
        with reserved_port() as port:
            return run_pair([*command, "-B", port], [*command, "-P", port, "127.0.0.1"], port, watched)

    for native, watched in zip(pair(False), pair(True)):
        watched.assert_clean(notes=huge_pages())
        assert (native.returncode, shape(native.stdout)) == (0, shape(watched.process.stdout))
        assert watched.tests[None]["acquired"]["fid_ep"] == 1
