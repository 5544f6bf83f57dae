"""Skips for tests of what an older system's libraries and programs lack. CI may not skip."""

import functools
import os
import re

import pytest

from support.harness import SHARED, execute, need_program


def need_release(release, is_here):
    if not is_here:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"it needs {release} or later")


@functools.cache
def header_has(header, condition="1"):
    return not execute("cc", "-E", "-include", header, f"-DCONDITION={condition}", SHARED / "condition.h").returncode


def need_version(program, *wanted):
    need_program(program)
    found = re.search(r"(\d+)\.(\d+)", execute(program, "--version").stdout)
    need_release(f"{program} {wanted[0]}.{wanted[1]}", tuple(map(int, found.groups())) >= wanted)


def need_ucx_on_loopback():
    need_release("UCX 1.11", header_has("ucp/api/ucp_version.h", "UCP_API_VERSION >= UCP_VERSION(1, 11)"))


def need_provider_headers():
    need_release("libfabric 1.17", header_has("rdma/providers/fi_prov.h"))


def need_recent_verbs():
    need_release("rdma-core 44", header_has("infiniband/manadv.h"))
