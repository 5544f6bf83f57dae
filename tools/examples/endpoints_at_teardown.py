"""An asyncio suite over UCX that fails in teardown, now and then, because something is still open.

    export UCX_TLS=tcp UCX_NET_DEVICES=lo
    leaktrail run -o nightly -- pytest tools/examples/endpoints_at_teardown.py            # passes
    UNLUCKY=1 leaktrail run -o nightly -- pytest tools/examples/endpoints_at_teardown.py  # loses the race
    leaktrail report nightly

It needs pytest-asyncio. UNLUCKY stands for the rare run in which the test ends before its tasks have closed up.
"""

import asyncio
import ctypes
import os
import socket
import struct
from ctypes import byref, c_int, c_int8, c_uint64, c_void_p
from typing import Any, Iterator

import pytest

IN_PROGRESS = 1
ucp = ctypes.CDLL("libucp.so.0")
ucp.ucp_ep_close_nb.restype = c_void_p
ucp.ucp_request_check_status.restype = c_int8
Callback = ctypes.CFUNCTYPE(None, c_void_p, c_void_p)


def words(*values: int) -> Any:
    """One of UCX's parameter structures: a mask of the fields that are set, and then the fields."""
    return (c_uint64 * 64)(*values)


def address_of(function: Any) -> int:
    return ctypes.cast(function, c_void_p).value or 0


def loopback(port: int) -> Any:
    return ctypes.create_string_buffer(struct.pack("=H", socket.AF_INET) + struct.pack("!H4B8x", port, 127, 0, 0, 1))


class Worker:
    def __init__(self) -> None:
        self.context, self.handle = c_void_p(), c_void_p()
        self.open: list[Endpoint | Listener] = []
        version = c_int(), c_int(), c_int()
        ucp.ucp_get_version(*map(byref, version))
        assert ucp.ucp_init_version(*version[:2], words(1, 1), None, byref(self.context)) == 0
        assert ucp.ucp_worker_create(self.context, words(), byref(self.handle)) == 0

    async def progress(self) -> None:
        ucp.ucp_worker_progress(self.handle)
        await asyncio.sleep(0)

    def close(self) -> None:
        ucp.ucp_worker_destroy(self.handle)
        ucp.ucp_cleanup(self.context)


class Endpoint:
    def __init__(self, worker: Worker, parameters: Any) -> None:
        self.worker, self.handle = worker, c_void_p()
        self.closing: c_void_p | None = None
        assert ucp.ucp_ep_create(worker.handle, parameters, byref(self.handle)) == 0
        worker.open.append(self)

    def begin_close(self) -> None:
        if self.closing is None:
            self.closing = c_void_p(ucp.ucp_ep_close_nb(self.handle, 1))

    async def close(self) -> None:
        self.begin_close()
        if self.closing and 0 < (self.closing.value or 0) < 1 << 63:
            while ucp.ucp_request_check_status(self.closing) == IN_PROGRESS:
                await self.worker.progress()
            ucp.ucp_request_free(self.closing)
        self.worker.open.remove(self)


class Listener:
    def __init__(self, worker: Worker) -> None:
        self.worker, self.handle = worker, c_void_p()
        self.accepted: list[Endpoint] = []
        self.callback = Callback(self.accept)
        address, bound = loopback(0), words(1)
        parameters = words(0b101, ctypes.addressof(address), 16, 0, 0, address_of(self.callback))
        assert ucp.ucp_listener_create(worker.handle, parameters, byref(self.handle)) == 0
        assert ucp.ucp_listener_query(self.handle, bound) == 0
        self.port: int = struct.unpack_from("!H", bound, 10)[0]
        worker.open.append(self)

    def accept(self, request: int, _argument: int) -> None:
        self.accepted.append(Endpoint(self.worker, words(1 << 6, *[0] * 8, request)))

    async def connect(self) -> Endpoint:
        address = loopback(self.port)
        client = Endpoint(self.worker, words(0b110000, *[0] * 5, 1, ctypes.addressof(address), 16))
        for _ in range(200):
            await self.worker.progress()
        while not self.accepted:
            await self.worker.progress()
        return client

    async def close(self) -> None:
        ucp.ucp_listener_destroy(self.handle)
        self.worker.open.remove(self)


@pytest.fixture(scope="session")
def worker() -> Iterator[Worker]:
    worker = Worker()
    yield worker
    worker.close()


@pytest.fixture(autouse=True)
def nothing_stays_open(worker: Worker) -> Iterator[None]:
    yield
    left, worker.open = worker.open, []
    assert not left, "endpoints or listeners are still open"


@pytest.mark.asyncio
@pytest.mark.parametrize("size", [1, 2, 3])
async def test_exchange(worker: Worker, size: int) -> None:
    listener = Listener(worker)
    client = await listener.connect()
    client.begin_close()
    if not (os.environ.get("UNLUCKY") and size == 2):
        await asyncio.gather(client.close(), listener.accepted[0].close(), listener.close())
