"""Finds the functions in a library's headers that may acquire or release something."""

import fnmatch
import pathlib
import re

from support import toolkit
from support.harness import LIBRARY, ROOT, TESTS, execute
from support.releases import header_has, need_release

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


def declarations(headers, *flags, of_a_library=OF_A_LIBRARY):
    """Yields each function's name, the text before it and its parameters, inline ones included."""
    if headers in HEADERS.values():
        need_release(f"the release that added {headers[-1]}", header_has(headers[-1]))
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
        for name, before, parameters in declarations(headers, *flags)
        if VERBS.search(name) or RETURNS_AN_OBJECT.search(before) or STORES_AN_OBJECT.search(parameters)
    }


def hooked():
    """The names in the tables' rows, if the library that was built has them too."""
    sources = "".join(path.read_text() for path in (ROOT / "interpose/fabric").glob("*.c"))
    built = LIBRARY.read_bytes()
    rows = re.findall(r'(?:\{|\b[A-Z_]+\()\s*"(\w+)"', sources) + list(toolkit.rows())
    return {name for name in rows if name.encode() + b"\0" in built}


def reasons():
    lines = (TESTS / "interpose/fabric/lifetimes.txt").read_text().splitlines()
    return dict(line.split(None, 1) for line in lines if line and not line.startswith("#"))


def unmatched(names, patterns):
    return sorted(name for name in names if not any(fnmatch.fnmatch(name, pattern) for pattern in patterns))


def unaccounted(headers, *flags):
    return unmatched(lifetime_functions(headers, *flags) - hooked(), reasons())
