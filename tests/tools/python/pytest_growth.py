"""Tests that grow under --repeat, and their correct twins."""

# expect-notes: retained heap any; expect-notes: retained mapping any; expect-excused: runner-keeps any
import collections
import ctypes
import functools
import io
import logging
import re
import socket
import sqlite3
import sys
import uuid
import warnings
import weakref

import pytest

replies = {}
kept = []
names = set()
latest = None
text = ""
CONFIG = {"retries": 3}
BUFFER, SCRATCH = bytearray(1 << 20), bytearray()
DATABASE = sqlite3.connect(":memory:", factory=type("Database", (sqlite3.Connection,), {}))
DATABASE.mine = []
RING = collections.deque(maxlen=100)
FULL = collections.OrderedDict((number, [number]) for number in range(1000, 1050))


class Reply:
    def __init__(self):
        self.buffer = bytearray(300)


class Client:
    __slots__ = ("seen", "__dict__")

    def __init__(self):
        self.seen = []
        self.log = io.BytesIO(bytes(1000))


def lose(value):
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))


def handler():
    pass


@pytest.fixture(scope="module")
def client():
    return Client()


@functools.lru_cache(maxsize=1)
def shared_client():
    return Client()


@functools.lru_cache(maxsize=None)
def unbounded(key):
    return key  # None would gain a reference each round, which is growth too


@functools.lru_cache(maxsize=100)
def bounded(key):
    return None


def test_missing_decref():
    [[] for _ in range(5)]  # the next list comes off the free list
    lose([1.5, 2.5])  # expect: growth py_object


def test_untracked_object():
    lose(uuid.uuid4().hex[:20])  # expect: growth py_object


def test_float():
    for _ in range(3):
        lose(len(kept) + 0.5)  # expect: growth py_object count=3


def test_cache_without_a_bound():
    replies[len(replies)] = Reply()  # expect: growth py_object


def test_keys_alone():
    names.add(uuid.uuid4().hex[:20])  # expect: growth py_object


def test_cycle_with_a_missing_decref():
    reply = Reply()  # expect: growth py_object
    reply.itself = reply
    lose(reply)


def test_through_a_fixture(client):
    client.seen.append(Reply())  # expect: growth py_object


def test_inside_an_old_item_of_a_bounded_cache():
    shared_client().seen.append(Reply())  # expect: growth py_object


def test_unbounded_lru_cache():
    unbounded(Reply())  # expect: growth py_object


def test_bounded_lru_cache():
    bounded(Reply())  # expect: growth py_object note


def test_bounded_deque():
    RING.append(Reply())  # expect: growth py_object note


def test_new_pattern():
    re.compile(uuid.uuid4().hex)  # expect-excused: dependency-cache any


def test_longer_string():
    global text
    text = "".join([text, "0123456789"])  # expect: growth py_object bytes=10


def test_reference_to_a_type():  # expect: growth py_object
    lose(Reply)


def test_reference_to_a_global():  # expect: growth py_object count=2
    lose(CONFIG)
    lose(CONFIG)


def test_same_callback_again():  # expect: growth py_object
    kept.append(handler)


def test_buffer_with_spare_room():  # expect: growth py_object
    BUFFER.extend(b"ten bytes!")


def test_stream_in_a_fixture(client):  # expect: growth py_object
    client.log.write(b"a line\n")


def test_buffer_that_is_emptied():
    SCRATCH.extend(b"ten bytes!")
    SCRATCH.clear()
    RING.append(len)


def test_exception_with_its_frames():
    try:
        raise KeyError  # expect: growth py_object
    except KeyError as error:
        kept.append(error)


def test_query():
    DATABASE.execute("select 1").fetchall()  # expect: growth py_object note


def test_dead_references_beside_a_connections_own():
    DATABASE.mine.append(weakref.ref(Reply()))  # expect: growth py_object


class TestMethods:
    SHARED = {"a": "dictionary"}

    def test_reference_to_an_attribute(self):  # expect: growth py_object
        lose(self.SHARED)

    def setup_method(self):
        assert not hasattr(self, "items")
        self.items = []

    @pytest.mark.parametrize("size", [1, 2000])
    def test_each_round_has_its_own_instance(self, size):
        self.items.append(bytearray(size))


def test_warm_up():
    assert unbounded("always the same") == "always the same"


def test_garbage():
    ring = [socket.socket.__name__]
    ring.append(ring)


def test_replaced():
    global latest
    latest = [Reply(), {"at": uuid.uuid4()}]
    latest.append(latest)


def test_full_cache():
    key, _ = FULL.popitem(last=False)
    key += 50
    FULL[key] = [key]


def test_what_the_runner_keeps(tmp_path, capsys, caplog, record_property, monkeypatch, client):
    print(uuid.uuid4())
    logging.getLogger(__name__).warning("%s", Reply())
    warnings.warn(f"{uuid.uuid4()}")
    record_property("id", str(uuid.uuid4()))
    monkeypatch.setitem(CONFIG, "path", tmp_path / sys.intern(uuid.uuid4().hex))
