"""An ordinary suite with no leak."""

import concurrent.futures
import logging
import multiprocessing
import os
import socket
import sqlite3
import subprocess
import unittest

import pytest


@pytest.fixture(scope="module")
def server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    connection = sqlite3.connect(tmp_path_factory.mktemp("data") / "test.db")
    yield connection
    connection.close()


def square(number):
    return number * number


def test_files(tmp_path):
    (tmp_path / "a").write_text("text")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["text"]


def test_output(capsys):
    print("hello")
    assert capsys.readouterr().out == "hello\n"


def test_descriptor_output(capfd):
    os.system("echo hello")
    assert capfd.readouterr().out == "hello\n"


def test_logging(caplog, tmp_path):
    handler = logging.FileHandler(tmp_path / "log")
    logging.getLogger().addHandler(handler)
    logging.warning("careful")
    logging.getLogger().removeHandler(handler)
    handler.close()
    assert caplog.messages == ["careful"]


@pytest.mark.parametrize("shell", ["/bin/sh", "/bin/bash"])
def test_pipeline(shell):
    command = "printf 'b\\na\\n' | sort | head -n 1 | tr a-z A-Z"
    assert subprocess.check_output(command, shell=True, executable=shell) == b"A\n"


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_pool(method):
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map(square, [1, 2, 3]) == [1, 4, 9]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_process_and_queue(method):
    context = multiprocessing.get_context(method)
    queue = context.Queue()
    child = context.Process(target=put_square, args=(queue, 3))
    child.start()
    assert queue.get() == 9
    child.join()


def put_square(queue, number):
    queue.put(square(number))


def test_shared_value():
    assert multiprocessing.Value("i", 7).value == 7


def test_executors():
    for executor in concurrent.futures.ThreadPoolExecutor, concurrent.futures.ProcessPoolExecutor:
        with executor(2) as pool:
            assert pool.submit(square, 4).result() == 16


@pytest.mark.xfail(strict=True)
def test_known_bug(tmp_path):
    file = (tmp_path / "a").open("w")
    assert file.closed


def test_connection(server):
    with socket.create_connection(server.getsockname()) as client, server.accept()[0] as accepted:
        client.sendall(b"x")
        assert accepted.recv(1) == b"x"


def test_insert(database):
    database.execute("pragma journal_mode = wal")
    with database:
        database.execute("create table t (x)")
        database.execute("insert into t values (1)")


def test_select(database, server):
    assert database.execute("select x from t").fetchall() == [(1,)]


class TestOldStyle(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.resource = socket.socket()
        cls.addClassCleanup(cls.resource.close)

    def test_case(self):
        self.file = open(os.devnull)
        self.addCleanup(self.file.close)
