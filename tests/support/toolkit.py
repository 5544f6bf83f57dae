"""Finds CUDA's toolkit as the Makefile does, and reads the versions of the driver's functions from it."""

import collections
import functools
import os
import pathlib
import re

import pytest

from support.harness import ROOT, leaktrail

HOME = pathlib.Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
INCLUDE = pathlib.Path("/usr/include") if os.path.exists("/usr/include/cuda.h") else HOME / "include"
FLAGS = ["-idirafter", INCLUDE]


def need_cuda():
    """Debian's main archive has no cuda.h, so CI may skip too."""
    if "cuda" not in leaktrail("--version").stdout.splitlines()[1].split() or not (INCLUDE / "cuda.h").exists():
        pytest.skip("cuda.h was not found; CUDA_HOME may name its toolkit")
    if int(re.search(r"#define CUDA_VERSION (\d+)", (INCLUDE / "cuda.h").read_text())[1]) < 13000:
        pytest.skip("the tests need the cuda.h of CUDA 13")


def runtime_library(name):
    paths = [directory / name for directory in (HOME / "lib64", HOME / "lib", *pathlib.Path("/usr/lib").glob("*-gnu"))]
    return next(filter(pathlib.Path.exists, paths), None) or pytest.skip(f"CUDA's {name} was not found")


def rows():
    """From each hooked symbol to its version."""
    found = re.findall(r'(BOTH\(\w+, )?"(cu\w+)", (\d+)', (ROOT / "interpose/fabric/cuda_hooks.def").read_text())
    return {name + suffix: int(since) for both, name, since in found for suffix in ["", "_ptsz" * bool(both)]}


Variant = collections.namedtuple("Variant", "name since per_thread")


@functools.cache
def variants():
    """From each exported symbol to what cuGetProcAddress knows it as. A function's nth version has the suffix _vn."""
    found = set(re.findall(r"PFN_(cu\w+?)_v(\d{4,})(_pt[sd][sz])?\)", (INCLUDE / "cudaTypedefs.h").read_text()))
    versions = collections.defaultdict(list)
    for name, since, stream in sorted(found, key=lambda entry: int(entry[1])):
        versions[name, stream].append(int(since))
    symbols = {}
    for (name, stream), numbers in versions.items():
        for since in numbers:
            number = sum(other <= since for other in versions.get((name, ""), []))
            symbols[name + f"_v{number}" * (number > 1) + stream] = Variant(name, since, bool(stream))
    return symbols
