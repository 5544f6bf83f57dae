"""Earlier tests grow the process, and a later one cannot start a child.

    pytest tools/examples/child_fails_with_enomem.py                   # only says that the status was 127
    leaktrail run -- pytest tools/examples/child_fails_with_enomem.py  # says why, and who has the memory

A limit on the address space stands for a machine that is short of memory.
"""

import os
import resource

MEGABYTE = 1 << 20
weights: list[bytearray] = []
survivors: list[bytearray] = []


def load_weights() -> None:
    weights.append(bytearray(b"w") * (96 * MEGABYTE))


def test_caches_a_model() -> None:
    load_weights()


def test_frees_what_it_used() -> None:
    """The few small blocks that survive pin the heap, so the allocator cannot give the rest back."""
    batches = [bytearray(b"b") * (32 * 1024) for _ in range(2048)]
    survivors.extend(batches[::256] + batches[-1:])


def test_starts_a_child() -> None:
    with open("/proc/self/statm") as figures:
        mapped = int(figures.read().split()[0]) * resource.getpagesize()
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (mapped, before[1]))
    status = os.system("true")
    resource.setrlimit(resource.RLIMIT_AS, before)
    assert os.waitstatus_to_exitcode(status) == 0
