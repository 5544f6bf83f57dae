"""Every function in the installed headers that may acquire or release something is hooked, or has a reason."""

import pathlib
import re

import pytest

from support import toolkit
from support.harness import ROOT, need_family
from support.headers import HEADERS, declarations, hooked, lifetime_functions, reasons, unaccounted, unmatched
from support.ledger import KINDS

HERE = pathlib.Path(__file__).parent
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


def cuda_lifetime_functions():
    """Every version of each, by its exported symbol."""
    flags = ["-D__CUDA_API_VERSION_INTERNAL", *toolkit.FLAGS]
    return {
        name
        for name, _, parameters in declarations(["cuda.h"], *flags, of_a_library=re.compile("cu[A-Z]"))
        if CUDA_VERBS.search(name) or STORES_A_CUDA_OBJECT.search(parameters)
    }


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
    assert unaccounted(["future.h"], f"-I{HERE}") == ["fi_x", "ibv_destroy_x", "ibv_make_x"]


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
