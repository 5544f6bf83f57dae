"""Reaches the driver as Python's bindings do, through cuGetProcAddress."""

import ctypes

import pytest

DRIVER = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    address = ctypes.c_void_p()
    DRIVER.cuGetProcAddress_v2(name.encode(), ctypes.byref(address), 12000, ctypes.c_uint64(0), None)
    assert ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * len(arguments))(address.value)(*arguments) == 0


def make(name, *arguments):
    made = ctypes.c_void_p()
    call(name, ctypes.addressof(made), *arguments)
    return made.value


call("cuInit", 0)
call("cuCtxSetCurrent", make("cuDevicePrimaryCtxRetain", 0))


@pytest.fixture
def stream():
    stream = make("cuStreamCreate", 0)
    yield stream
    call("cuStreamDestroy", stream)


def test_tidy(stream):
    call("cuMemFreeAsync", make("cuMemAllocAsync", 100, stream), stream)


def test_leaks_a_graph():
    make("cuGraphCreate", 0)


def test_leaks_pool_memory(stream):
    make("cuMemAllocAsync", 100, stream)


def test_leaves_memory_to_the_context():
    make("cuMemAlloc", 100)


def test_ends_the_context():
    call("cuDevicePrimaryCtxRelease", 0)
