"""Who is charged under pytest."""

# Python keeps memory: expect-notes: retained heap any; expect-notes: retained mapping any
import asyncio
import concurrent.futures
import gc
import multiprocessing
import os
import socket
import sqlite3
import subprocess
import sys
import threading
import time

import pytest

at_import = os.open(os.devnull, os.O_RDONLY)  # expect: retained fd test=- note
kept = []


def new_fd():
    return os.open(os.devnull, os.O_RDONLY)


class Cycle:
    def __init__(self, resource):
        self.resource, self.myself = resource, self


def test_leaks():
    os.open(os.devnull, os.O_RDONLY)  # expect: leak fd


def test_hands_on():
    kept.append(socket.socket())  # expect: late-release fd by=test_takes_over


def test_takes_over():
    kept.pop().close()


def test_keeps_until_shutdown():
    kept.append(open(os.devnull))  # expect: late-release fd by=-


@pytest.mark.parametrize("count", [0, 2])
def test_parametrized(count):
    for _ in range(count):
        os.dup(0)  # expect: leak fd count=2 test=test_parametrized[2]


@pytest.fixture
def leaky():
    os.dup(0)  # expect: leak fd test=test_set_up_and_teardown count=3
    yield
    os.pipe()


def test_set_up_and_teardown(leaky):
    pass


@pytest.fixture
def dropped_by_pytest():
    return open(os.devnull)


def test_value_is_dropped_after_teardown(dropped_by_pytest):
    pass


def test_garbage_is_collected_first():
    Cycle(open(os.devnull))


def test_a_thread_gets_a_moment():
    threading.Thread(target=lambda fd: (time.sleep(0.02), os.close(fd)), args=[new_fd()]).start()


def test_a_thread_gets_no_more_than_a_moment():
    fd = os.dup(0)  # expect: late-release fd
    kept.append(threading.Timer(0.6, os.close, [fd]))
    kept[-1].start()  # expect: late-release thread


def test_joins():
    kept.pop().join()


def test_queue_closes_on_its_own_thread():
    queue = multiprocessing.Queue()
    queue.put(1)
    assert queue.get() == 1
    queue.close()


def test_no_collection_while_disabled():
    gc.disable()
    Cycle(open(os.devnull))  # expect: late-release fd by=test_collects


def test_collects():
    gc.enable()
    gc.collect()


def test_fails():
    file = open(os.devnull)  # expect: late-release fd note
    assert file.closed


def test_fails_and_leaks():
    assert not os.dup(0)  # expect: leak fd


@pytest.mark.xfail
def test_xfails():
    file = open(os.devnull)  # expect: late-release fd note
    assert file.closed


def test_skips():
    kept.append(open(os.devnull))  # expect: late-release fd
    pytest.skip()


def test_skips_cleanly():
    file = open(os.devnull)
    pytest.skip(file.name)


def test_coroutine():
    async def leak():
        await asyncio.sleep(0)
        os.dup(0)  # expect: leak fd

    asyncio.run(leak())


def test_child_interpreter():
    subprocess.run([sys.executable, __file__], check=True)


def test_forked_child():
    child = multiprocessing.get_context("fork").Process(target=in_forked_child)
    child.start()
    child.join()
    child.close()


def in_forked_child():
    os.dup(0)  # expect: leak fd note


@pytest.fixture(scope="session")
def session_wide():
    return os.dup(0)  # expect: leak fd test=session_wide


@pytest.fixture(scope="module")
def module_wide():
    with socket.socket() as resource:
        yield resource
    os.dup(0)  # expect: leak fd test=module_wide


@pytest.fixture(scope="module", params=["closed", "dropped"])
def database(request, tmp_path_factory):
    connection = sqlite3.connect(tmp_path_factory.mktemp("db") / "db")
    yield connection
    if request.param == "closed":
        connection.close()


def test_opens_files_for_a_fixture(database, module_wide, session_wide):
    database.execute("pragma journal_mode = wal")
    database.execute("create table t (x)")


def test_uses_them(database):
    database.execute("select * from t")


@pytest.fixture(scope="module")
def worker():
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        yield pool


def test_first_to_use_a_fixtures_thread(worker):
    kept.append(worker.submit(new_fd).result())


def test_second_to_use_it(worker):
    worker.submit(os.close, kept.pop()).result()


def test_before_the_fixture_is_active():
    kept.append(os.dup(0))  # expect: late-release fd by=class_wide


class TestClass:
    @pytest.fixture(scope="class")
    def class_wide(self):
        earlier, handed_in = kept.pop(), []
        os.dup(0)  # expect: leak fd test=class_wide
        yield handed_in
        for fd in earlier, *handed_in:
            os.close(fd)

    def test_hands_to_the_fixture(self, class_wide):
        class_wide.append(new_fd())

    def test_last_of_the_class(self):
        pass


if __name__ == "__main__":
    os.close(at_import)
    os.dup(1)  # expect: leak fd test=test_child_interpreter


# expect-excused: earlier-thread any
