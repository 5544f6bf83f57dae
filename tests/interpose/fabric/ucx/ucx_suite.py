"""The real libucp, loaded by an extension module in the middle of the first test."""

import ctypes
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p

import pytest


class Ucx:
    def __init__(self):
        self.lib, self.context, self.worker = ctypes.CDLL("libucp.so.0"), c_void_p(), c_void_p()
        version = c_int(), c_int(), c_int()
        self.lib.ucp_get_version(*map(byref, version))
        tag_feature = (c_uint64 * 32)(1, 1)
        assert self.lib.ucp_init_version(*version[:2], tag_feature, None, byref(self.context)) == 0
        assert self.lib.ucp_worker_create(self.context, (c_uint64 * 64)(), byref(self.worker)) == 0

    def connect(self):
        address, endpoint = c_void_p(), c_void_p()
        assert self.lib.ucp_worker_get_address(self.worker, byref(address), byref(c_size_t())) == 0
        remote_address = (c_uint64 * 32)(1, address.value)
        assert self.lib.ucp_ep_create(self.worker, remote_address, byref(endpoint)) == 0
        self.lib.ucp_worker_release_address(self.worker, address)
        for _ in range(1000):
            self.lib.ucp_worker_progress(self.worker)
        return endpoint

    def close(self):
        self.lib.ucp_worker_destroy(self.worker)
        self.lib.ucp_cleanup(self.context)


@pytest.fixture
def ucx():
    ucx = Ucx()
    yield ucx
    ucx.close()


def test_closes(ucx):
    ucx.lib.ucp_ep_destroy(ucx.connect())


def test_forgets(ucx):
    ucx.connect()


def test_closes_again(ucx):
    ucx.lib.ucp_ep_destroy(ucx.connect())
