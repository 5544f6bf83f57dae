"""Every function in the installed headers that may acquire or release something is hooked, or has a reason."""

import fnmatch
import pathlib
import re

import pytest

import toolkit
from harness import LIBRARY, ROOT, TESTS, execute, need_family
from ledger import KINDS

HEADERS = {
    "verbs": [
        "infiniband/verbs.h",
        "infiniband/mlx5dv.h",
        "infiniband/mlx4dv.h",
        "infiniband/efadv.h",
        "infiniband/manadv.h",
    ],
    "rdmacm": ["rdma/rdma_cma.h", "rdma/rdma_verbs.h", "rdma/rsocket.h"],
    "ucx": ["ucp/api/ucp.h", "ucp/api/ucp_compat.h"],
    "libfabric": [
        f"rdma/{name}.h"
        for name in "fabric fi_domain fi_endpoint fi_eq fi_cm fi_collective fi_rma fi_tagged".split()
        + "fi_atomic fi_trigger fi_ext".split()
    ],
}
OF_A_LIBRARY = re.compile(r"_*(ibv|verbs|mlx[45]dv|efadv|manadv|rdma|ucp|fi)_|r(socket|accept|close)$")
VERBS = re.compile(
    r"(^|_)(create|destroy|(de)?alloc\w*|free\w*|open|close|(de|re)?reg\w{0,4}|(un)?import|export"
    r"|attach|detach|(un)?map|(un)?pack"
    r"|release|cleanup|ack|dup\w*|join|leave|reject|alias|migrate|disconnect_nb)(_|$)"
    r"|^ucp_init|_event$|^r(socket|accept|close)$"
)
RETURNS_AN_OBJECT = re.compile(r"(struct \w+ \*+|void \*|ucs_status_ptr_t |ucp_\w+_h )$")
STORES_AN_OBJECT = re.compile(r"struct (?!ibv_\w+_wr\b)\w+ \*\*|ucp_\w+_h \*|ucp_\w+_t \*\*|void \*\*")
CUDA_VERBS = re.compile(
    r"Create|Destroy|Alloc(?!ation)|Free|Open|Close|Retain|Release|Reset|Reserve|(Unl|L)oad|(Unr|R)egister"
    r"|Import|Export|(Unm|M)ap(?![a-z])|(Unb|B)ind|Attach|Detach|Clone|Instantiate|Enable|Disable"
    r"|(Begin|End)Capture|Get\w*Handle"
)
CUDA_HANDLES = (
    "context|greenCtx|deviceptr|array|mipmappedArray|memoryPool|memGenericAllocationHandle|stream|event|module|library"
    "|linkState|graph|graphExec|userObject|texObject|surfObject|external(Memory|Semaphore)|graphicsResource"
)
STORES_A_CUDA_OBJECT = re.compile(rf"(?<!const )\bCU({CUDA_HANDLES}) \*|^void \*\*")


def functions(headers, *flags, of_a_library=OF_A_LIBRARY):
    """Yields each function's name, the text before it and its parameters, inline ones included."""
    pathlib.Path("all.c").write_text("".join(f"#include <{header}>\n" for header in headers))
    done = execute("gcc", "-fsyntax-only", "-w", "-aux-info", "all.txt", *flags, "all.c")
    assert done.returncode == 0, done.stderr
    for before, name, parameters in re.findall(
        r"\*/ (?:extern|static) (.*?)(\w+) \((.*?)\);", pathlib.Path("all.txt").read_text()
    ):
        if of_a_library.match(name):
            yield name, before, parameters


def lifetime_functions(headers, *flags):
    return {
        name
        for name, before, parameters in functions(headers, *flags)
        if VERBS.search(name) or RETURNS_AN_OBJECT.search(before) or STORES_AN_OBJECT.search(parameters)
    }


def cuda_lifetime_functions():
    """Every version of each, by its exported symbol."""
    flags = ["-D__CUDA_API_VERSION_INTERNAL", *toolkit.FLAGS]
    return {
        name
        for name, _, parameters in functions(["cuda.h"], *flags, of_a_library=re.compile("cu[A-Z]"))
        if CUDA_VERBS.search(name) or STORES_A_CUDA_OBJECT.search(parameters)
    }


def hooked():
    """The names in the tables' rows, if the library that was built has them too."""
    sources = "".join(path.read_text() for path in (ROOT / "interpose/fabric").glob("*.c"))
    built = LIBRARY.read_bytes()
    rows = re.findall(r'(?:\{|\b[A-Z_]+\()\s*"(\w+)"', sources) + list(toolkit.rows())
    return {name for name in rows if name.encode() + b"\0" in built}


def reasons():
    lines = (TESTS / "lifetimes.txt").read_text().splitlines()
    return dict(line.split(None, 1) for line in lines if line and not line.startswith("#"))


def unmatched(names, patterns):
    return sorted(name for name in names if not any(fnmatch.fnmatch(name, pattern) for pattern in patterns))


def unaccounted(headers, *flags):
    return unmatched(lifetime_functions(headers, *flags) - hooked(), reasons())


@pytest.mark.parametrize("family", HEADERS)
def test_each_lifetime_function_is_hooked_or_has_a_reason(family):
    need_family(family)
    assert len(lifetime_functions(HEADERS[family])) > 20
    assert unaccounted(HEADERS[family]) == []


def test_each_lifetime_function_of_cuda_is_hooked_or_has_a_reason():
    toolkit.need_cuda()
    names = cuda_lifetime_functions()
    assert len(names) > 150
    assert unmatched(names - hooked(), reasons()) == []
    assert {name for name in toolkit.rows() if not unmatched([name], reasons())} == set()


def test_cudas_rows_have_the_headers_versions_and_leave_out_no_later_one():
    toolkit.need_cuda()
    rows, variants = toolkit.rows(), toolkit.variants()
    names = {variants[symbol].name for symbol in rows}
    wanted = {symbol: variant.since for symbol, variant in variants.items() if variant.name in names}
    assert rows == {symbol: wanted[symbol] for symbol in unmatched(wanted, reasons())}


def test_a_new_lifetime_function_would_be_noticed():
    pathlib.Path("new.h").write_text(
        "struct ibv_x *ibv_make_x(void); int ibv_destroy_x(struct ibv_x *); int ibv_query_x(struct ibv_x *);"
        "static inline int fi_x(struct fid_x **x) { return 0; }"
    )
    assert unaccounted(["new.h"], "-I.") == ["fi_x", "ibv_destroy_x", "ibv_make_x"]


def test_each_reason_names_a_real_hook():
    for family in HEADERS:
        need_family(family)
    assert {reason.split()[1] for reason in reasons().values() if reason.startswith("via ")} <= hooked()


def test_the_manual_lists_every_kind_and_every_call_that_makes_or_ends_one():
    manual = set(re.findall(r"`([\w*]+)`", (ROOT / "docs/reference/kinds.md").read_text()))
    assert set(KINDS) - manual == set()
    names = {name for family in HEADERS for name in lifetime_functions(HEADERS[family])} & hooked()
    names |= {name.split("_")[0] for name in toolkit.rows() if CUDA_VERBS.search(name) and name != "cuGetExportTable"}
    assert unmatched(names, manual) == []
