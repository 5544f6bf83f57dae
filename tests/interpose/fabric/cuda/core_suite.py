"""A suite that uses cuda-core, which retains the primary context at its first use and releases it at exit."""

from cuda.bindings import driver
from cuda.core import Device

kept = []


def test_first_use():
    Device(0).set_current()


def test_tidy():
    Device(0).create_stream().close()


def test_leaks_memory():
    error, _ = driver.cuMemAlloc(4096)
    assert error == driver.CUresult.CUDA_SUCCESS


def test_keeps_a_stream():
    kept.append(Device(0).create_stream())
