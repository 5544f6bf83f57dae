"""A suite that counts descriptors blames the wrong test. memfd descriptors stand for a GPU's here.

    pytest tools/examples/shared_gpu_memory.py                   # fails test_innocent, and passes the rest
    leaktrail run -- pytest tools/examples/shared_gpu_memory.py  # names the tests at fault
"""

import ctypes
import gc
import os
import resource
import socket
import subprocess
import sys
from typing import Iterator

import pytest

SYS_MEMFD_CREATE = 319

driver_descriptors: list[int] = []
handed_on: list["Buffer"] = []


def initialise_driver() -> None:
    """A driver opens its devices on first use, and keeps them."""
    if not driver_descriptors:
        driver_descriptors.extend(os.memfd_create(name) for name in ("gpu-control", "gpu0"))


class Buffer:
    def __init__(self) -> None:
        initialise_driver()
        self.fd = -1
        self.fd = os.memfd_create("gpu-buffer")
        self.owner: object = None

    def export(self) -> int:
        """The driver makes this descriptor in the kernel, where no hook of libc's sees it."""
        return int(ctypes.CDLL(None).syscall(SYS_MEMFD_CREATE, b"gpu-export", 0))

    def __del__(self) -> None:
        if self.fd >= 0:
            os.close(self.fd)


@pytest.fixture
def counted() -> Iterator[None]:
    before = len(os.listdir("/proc/self/fd"))
    yield
    assert len(os.listdir("/proc/self/fd")) == before


def test_first_use() -> None:
    Buffer()


def test_leaves_garbage() -> None:
    buffer = Buffer()
    buffer.owner = buffer


def test_innocent(counted: None) -> None:
    gc.collect()  # as may happen at any allocation


def test_hands_a_buffer_on() -> None:
    handed_on.append(Buffer())


def test_leak_hidden_by_a_close(counted: None) -> None:
    Buffer().export()
    handed_on.clear()


def test_child_gets_a_buffer() -> None:
    buffer = Buffer()
    ours, theirs = socket.socketpair()
    with ours, theirs:
        socket.send_fds(ours, [b"."], [buffer.fd])
        subprocess.run([sys.executable, __file__], stdin=theirs.fileno(), check=True)


def child() -> None:
    with socket.socket(fileno=0) as parent:
        socket.recv_fds(parent, 1, 1)  # and never closes it


def test_at_the_limit() -> None:
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    buffers = [Buffer()]
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, limits[1]))
    try:
        with pytest.raises(OSError):
            while True:
                buffers.append(Buffer())
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


if __name__ == "__main__":
    child()
