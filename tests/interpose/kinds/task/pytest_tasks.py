"""Threads and children, used well and badly."""

# Python keeps memory: expect-notes: retained heap any; expect-notes: retained mapping any
import asyncio
import concurrent.futures
import multiprocessing
import os
import subprocess
import threading

import pytest

WAITS = {"args": ["sh", "-c", "echo; kill -STOP $$"], "stdout": subprocess.PIPE}
METHODS = ["fork", "spawn", "forkserver"]
shared_pool = concurrent.futures.ThreadPoolExecutor(1)
kept = []


@pytest.mark.parametrize("method", METHODS)
def test_right_processes(method):
    context = multiprocessing.get_context(method)
    child = context.Process(target=os.getpid)
    child.start()
    child.join()
    with context.Pool(1) as pool:
        assert pool.apply(abs, [-1]) == 1
    with concurrent.futures.ProcessPoolExecutor(1, context) as executor:
        assert executor.submit(abs, -1).result() == 1


# A manager exits while its threads may still hold their connections.
# expect-notes: leak fd any test=test_right_manager[fork]
# expect-notes: leak fd any test=test_right_manager[spawn]
# The fork server's children are charged to the test that started the server.
# expect-notes: leak fd any test=test_right_processes[forkserver]
@pytest.mark.parametrize("method", METHODS)
def test_right_manager(method):
    with multiprocessing.get_context(method).Manager() as manager:
        assert len(manager.list([1])) == 1


@pytest.mark.parametrize("again", range(20))
def test_right_join(again):
    thread = threading.Thread(target=int, daemon=again % 2)
    kept.append(thread)
    thread.start()
    thread.join()


def test_right_timer():
    timer = threading.Timer(1000, int)
    timer.start()
    timer.cancel()


def once_it_runs(child):
    """A child that is killed before it has a dump would be listed as unwatched."""
    with child.stdout:
        child.stdout.readline()
    return child


def test_right_subprocess():
    subprocess.run(["true"], check=True)
    with pytest.raises(FileNotFoundError):
        subprocess.run(["no-such-program"])
    with once_it_runs(subprocess.Popen(**WAITS)) as child:
        child.kill()
    with os.popen("echo x") as output:
        assert output.read() == "x\n"


def test_right_asyncio():
    async def main():
        child = await asyncio.create_subprocess_exec("true")
        await child.wait()
        await asyncio.get_running_loop().run_in_executor(None, int)

    asyncio.run(main())


def test_right_shared_executor():
    shared_pool.submit(int).result()  # expect: retained thread note


@pytest.fixture(scope="session")
def daemon():
    threading.Thread(target=threading.Event().wait, daemon=True).start()  # expect: retained thread test=daemon note


@pytest.fixture(scope="class")
def workers():
    stop, threads = threading.Event(), []
    with subprocess.Popen(["sh", "-c", "read line"], stdin=subprocess.PIPE):
        yield stop, threads
    stop.set()
    for thread in threads:
        thread.join()


class TestFixtures:
    def test_right_fixture_stops_it(self, daemon, workers):
        stop, threads = workers
        threads.append(threading.Thread(target=stop.wait))
        threads[-1].start()

    def test_right_last_of_the_class(self, workers):
        pass


def test_wrong_thread_runs_on():
    stop = threading.Event()
    kept.append((stop, threading.Thread(target=stop.wait)))
    kept[-1][1].start()  # expect: late-release thread


def test_right_joins_it():
    stop, thread = kept.pop()
    stop.set()
    thread.join()


def test_wrong_daemon_runs_on():
    threading.Thread(target=threading.Event().wait, daemon=True).start()  # expect: leak thread


def test_wrong_child_runs_on():
    child = subprocess.Popen(**WAITS)  # expect: late-release process by=test_right_kills_it
    kept.append(once_it_runs(child))


def test_right_kills_it():
    with kept.pop() as child:
        child.kill()


def test_wrong_never_reaped():
    os.posix_spawnp("true", ["true"], os.environ)  # expect: leak process


def test_wrong_never_joined():
    child = multiprocessing.get_context("fork").Process(target=os.getpid)
    child.start()  # expect: late-release process by=-; expect: late-release fd count=2 by=-
