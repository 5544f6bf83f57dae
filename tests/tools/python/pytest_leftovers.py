"""Tasks, transports and executors that tests leave, and fixtures that own theirs."""

# expect-notes: retained heap any; expect-notes: retained mapping any; expect-excused: library-task any
import asyncio
import concurrent.futures
import socket
import unittest

import pytest

kept = []


def cancel_all(loop):
    for task in asyncio.all_tasks(loop):
        task.cancel()
    loop.run_until_complete(asyncio.sleep(0))
    loop.close()


@pytest.fixture(scope="module")
def shared():
    loop = asyncio.new_event_loop()
    yield loop
    cancel_all(loop)


@pytest.fixture
def own():
    loop = asyncio.new_event_loop()
    yield loop
    cancel_all(loop)


class Pool:
    def __init__(self, loop):
        self.loop, self.tasks, self.writers = loop, [], []

    def spawn(self):
        self.tasks.append(self.loop.create_task(asyncio.sleep(3600)))

    async def connect(self, address):
        self.writers.append((await asyncio.open_connection(*address))[1])

    def close(self):
        for each in self.tasks:
            each.cancel()
        for each in self.writers:
            each.close()
        self.loop.run_until_complete(asyncio.sleep(0))


@pytest.fixture(scope="module")
def lasting_pool(shared):
    pool = Pool(shared)
    yield pool
    pool.close()


@pytest.fixture
def pool(own):
    pool = Pool(own)
    yield pool
    pool.close()


@pytest.fixture(scope="module")
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()


@pytest.fixture(scope="module")
def echo(shared):
    async def serve(reader, writer):
        writer.write(await reader.readline())
        writer.close()
        await asyncio.sleep(3600)

    server = shared.run_until_complete(asyncio.start_server(serve, "127.0.0.1", 0))
    yield server.sockets[0].getsockname()
    server.close()


async def read_all(reader, writer):
    writer.write(b"hello\n")
    await reader.read()
    writer.close()


async def hang_up(address):
    reader, writer = await asyncio.open_connection(*address)
    await reader.readline()
    writer.close()
    await writer.wait_closed()


@pytest.fixture(scope="module")
def sink(shared):
    server = shared.run_until_complete(asyncio.start_server(read_all, "127.0.0.1", 0))
    yield server.sockets[0].getsockname()
    server.close()


def test_task_on_a_shared_loop(shared):
    kept.append(shared.create_task(asyncio.sleep(3600)))  # expect: leak py_task
    shared.run_until_complete(asyncio.sleep(0))


def test_task_on_its_own_loop(own):
    kept.append(own.create_task(asyncio.sleep(3600)))  # expect: leak py_task
    own.run_until_complete(asyncio.sleep(0))


def test_socket_in_a_task(shared):
    async def hold():
        with socket.socket():  # expect: late-release fd
            await asyncio.sleep(3600)

    kept.append(shared.create_task(hold()))  # expect: leak py_task
    shared.run_until_complete(asyncio.sleep(0))


def test_task_that_ends_in_the_next_test(shared):
    kept.append(shared.create_task(asyncio.sleep(0)))  # expect: late-release py_task


def test_runs_the_loop(shared):
    shared.run_until_complete(kept[-1])


def test_transport_on_a_shared_loop(shared, listener):
    end = socket.create_connection(listener)  # expect: late-release fd
    shared.run_until_complete(shared.create_connection(asyncio.Protocol, sock=end))


def test_transport_on_its_own_loop(own, listener):
    end = socket.create_connection(listener)  # expect: late-release fd
    own.run_until_complete(own.create_connection(asyncio.Protocol, sock=end))


def test_cancelled(shared):
    task = shared.create_task(asyncio.sleep(3600))
    shared.run_until_complete(asyncio.sleep(0))
    task.cancel()


def test_left_to_asyncio_run():
    async def main():
        kept.append(asyncio.create_task(asyncio.sleep(3600)))

    asyncio.run(main())


def test_owned_by_its_fixture(pool, listener):
    pool.spawn()
    pool.loop.run_until_complete(pool.connect(listener))


def test_owned_by_a_wider_fixture(lasting_pool, listener):
    lasting_pool.spawn()
    lasting_pool.loop.run_until_complete(lasting_pool.connect(listener))


def test_a_fixtures_server_has_a_task_for_it(shared, echo):
    async def talk():
        reader, writer = await asyncio.open_connection(*echo)
        writer.write(b"hello\n")
        assert await reader.read() == b"hello\n"
        writer.close()
        await writer.wait_closed()

    shared.run_until_complete(talk())


def test_a_fixtures_server_closes_its_end_later(shared, sink):
    shared.run_until_complete(hang_up(sink))  # expect: late-release fd note


def test_its_own_server_closes_its_end_later(shared):
    listener = socket.create_server(("127.0.0.1", 0))
    server = shared.run_until_complete(asyncio.start_server(read_all, sock=listener))
    shared.run_until_complete(hang_up(listener.getsockname()))  # expect: late-release fd
    server.close()


def test_task_beside_a_fixtures_server(shared, echo):
    async def start():
        kept.append(asyncio.create_task(asyncio.sleep(3600)))  # expect: leak py_task

    shared.run_until_complete(start())


def test_executor_left():
    kept.append(concurrent.futures.ThreadPoolExecutor(1))  # expect: leak py_executor
    kept[-1].submit(int).result()


def test_executor_shut_down():
    with concurrent.futures.ThreadPoolExecutor(1) as executor:
        executor.submit(int).result()


def test_the_loops_own_executor(shared):
    shared.run_until_complete(shared.run_in_executor(None, int))


class TestIsolated(unittest.IsolatedAsyncioTestCase):
    async def test_left_for_the_runner(self):
        kept.append(asyncio.create_task(asyncio.sleep(3600)))  # expect: leak py_task

    async def test_cleaned_up(self):
        self.addCleanup(asyncio.create_task(asyncio.sleep(3600)).cancel)
