"""libfabric on the real library, with the providers that need no device. test_verbs.py runs its verbs provider."""

import pathlib

import pytest

from support.expectations import check_expectations
from support.harness import (
    build, build_text, judge, leaktrail, line_in, line_of, need_family, need_program, record, roles,
)
from support.network import free_port, run_pair, shape

HERE = pathlib.Path(__file__).parent
OBJECTS = HERE / "libfabric_objects.c"
TRAFFIC = HERE / "libfabric_traffic.c"


@pytest.fixture(autouse=True)
def built():
    need_family("libfabric")


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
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


BLOCKERS = """
#include "tests/interpose/fabric/libfabric/libfabric.h"
static NOINLINE void first(struct fid_domain *domain) { struct fid_mr *mr; NEW_MR(domain, &mr, 1, 1, &mr); }
static NOINLINE void second(struct fid_domain *domain) { struct fid_mr *mr; NEW_MR(domain, &mr, 1, 2, &mr); }
int main(int argc, char **argv)
{
    struct device shared = open_device("tcp", FI_EP_MSG);
    TEST("a", first(shared.domain), argc == 2 ? second(shared.domain) : (void)0);
    TEST("b", argc == 3 ? second(shared.domain) : (void)0);
    fi_close(&shared.domain->fid), fi_close(&shared.fabric->fid), fi_freeinfo(shared.info);
}
"""


def test_a_known_refusal_does_not_hide_a_new_blocker():
    program = build_text(BLOCKERS, "-lfabric")
    assert record(program).brief() == [("failed-release", "fid_domain", "a", 1)]
    assert leaktrail("baseline", "dumps", "-o", "baseline").returncode == 0
    for arguments, test in ((["x"], "a"), (["x", "x"], "b")):
        record(program, *arguments)
        assert judge("diff", "dumps", "--baseline", "baseline").brief() == [("failed-release", "fid_domain", test, 1)]


@pytest.mark.parametrize("provider", ["tcp;ofi_rxm", "shm", "net"])
def test_transfers_and_completions_run_none_of_our_code(provider):
    record(build(TRAFFIC, "-lfabric"), provider, "guarded").assert_clean()


def test_the_guard_against_our_code_works():
    assert record(build(TRAFFIC, "-lfabric"), "shm", "control").process.returncode == 139


def test_what_a_provider_acquires_while_it_is_polled_is_no_finding():
    """Here rxm connects, and opens an endpoint and sockets of its own, inside fi_send and fi_cq_read."""
    report = record(build(TRAFFIC, "-lfabric"), "tcp;ofi_rxm", "plain")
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
    program = build_text(
        f"""
        #include <dlfcn.h>
        int main(void)
        {{
            void *library = dlopen("libfabric.so.1", RTLD_LAZY);
            void *(*duplicate)(void *) = dlvsym(library, "fi_dupinfo", "{version}");
            void (*release)(void *) = dlvsym(library, "fi_freeinfo", "{version}");
            void *first = duplicate(NULL);
            TEST("t", release(duplicate(first)), duplicate(first));
            release(first);
        }}
        """
    )
    assert record(program).brief() == [("leak", "fi_info", "t", 1)]


def test_closing_a_queues_descriptor_is_closed_under_owner():
    program = build_text(
        """
        #include "tests/interpose/fabric/libfabric/libfabric.h"
        int main(void)
        {
            struct device device = open_device("tcp", FI_EP_MSG);
            struct fid_cq *cq;
            int fd;
            OK(fi_cq_open(device.domain, &(struct fi_cq_attr){.wait_obj = FI_WAIT_FD}, &cq, NULL));
            OK(fi_control(&cq->fid, FI_GETWAIT, &fd));
            TEST("t", close(fd));
            fi_close(&cq->fid);
            close_device(device);
        }
        """,
        "-lfabric",
    )
    (finding,) = record(program).failing
    assert (finding["problem"], finding["test"]) == ("closed-under-owner", "t") and "library owned it" in finding[
        "detail"
    ]


@pytest.mark.parametrize("misuse, kind", [("fi_freeinfo(device.info)", "fi_info"), ("fi_close(&mr->fid)", "fid_mr")])
def test_a_double_release_is_one_finding_whatever_follows(misuse, kind):
    program = build_text(
        f"""
        #include "tests/interpose/fabric/libfabric/libfabric.h"
        int main(void)
        {{
            struct device device = open_device("tcp", FI_EP_MSG);
            struct fid_mr *mr;
            NEW_MR(device.domain, &mr, 1, 1, &mr);
            {misuse};
            {misuse};
            raise(SIGKILL);
        }}
        """,
        "-lfabric",
    )
    (finding,) = [f for f in record(program).failing if f["problem"] not in ("crash", "leak")]
    assert (finding["problem"], finding["kind"]) == ("double-release", kind)
    first, second = (line_in(related["stack"], program.with_suffix(".c")) for related in finding["related"])
    assert second == first + 1


@pytest.mark.parametrize("endpoint", ["msg", "rdm"])
def test_fi_pingpong_behaves_as_without_leaktrail(endpoint):
    need_program("fi_pingpong")
    command = ["fi_pingpong", "-p", "tcp", "-e", endpoint, "-I", "20", "-S", "64"]

    def pair(watched):
        port = free_port()
        return run_pair([*command, "-B", port], [*command, "-P", port, "127.0.0.1"], port, watched)

    for native, watched in zip(pair(False), pair(True)):
        watched.assert_clean()
        assert (native.returncode, shape(native.stdout)) == (0, shape(watched.process.stdout))
        assert watched.tests[None]["acquired"]["fid_ep"] == 1
