"""Who is charged under unittest."""

# Python keeps memory: expect-notes: retained heap any; expect-notes: retained mapping any
import os
import socket
import sqlite3
import tempfile
import unittest

shared = []


def setUpModule():
    shared.append(socket.socket())
    os.dup(0)  # expect: leak fd test=unittest_rules


def tearDownModule():
    shared.pop().close()


class A(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.directory = tempfile.TemporaryDirectory()
        cls.database = sqlite3.connect(f"{cls.directory.name}/db")

    @classmethod
    def tearDownClass(cls):
        cls.database.close()
        cls.directory.cleanup()
        os.dup(0)  # expect: leak fd test=A

    def test_1_opens_files_for_the_class(self):
        self.database.execute("pragma journal_mode = wal")
        self.database.execute("create table t (x)")

    def test_2_leaks(self):
        os.open(os.devnull, os.O_RDONLY)  # expect: leak fd

    def test_3_instance_is_dropped(self):
        self.resource = socket.socket()

    def test_4_instance_is_garbage(self):
        self.resource, self.myself = socket.socket(), self

    def test_5_fails(self):
        self.resource = socket.socket()  # expect: late-release fd note
        self.fail()

    @unittest.expectedFailure
    def test_6_xfails(self):
        self.resource = socket.socket()  # expect: late-release fd note
        self.fail()

    def test_7_runs_a_suite_of_its_own(self):
        unittest.TestSuite([unittest.FunctionTestCase(lambda: os.dup(0))])(unittest.TestResult())  # expect: leak fd


class B(unittest.TestCase):
    def setUp(self):
        self.resource = socket.socket()  # expect: late-release fd test=test_skipped_half_way
        self.skipTest("the result keeps this instance")

    def test_skipped_half_way(self):
        pass


class C(unittest.TestCase):
    def setUp(self):
        os.dup(0)  # expect: leak fd test=test_set_up_and_teardown
        self.addCleanup(os.close, os.dup(0))

    def tearDown(self):
        os.pipe()  # expect: leak fd test=test_set_up_and_teardown count=2

    def test_set_up_and_teardown(self):
        pass


class D(unittest.IsolatedAsyncioTestCase):
    async def test_loop_closes_after_run(self):
        pass

    async def test_leaks_in_a_coroutine(self):
        os.dup(0)  # expect: leak fd


class E(unittest.TestCase):
    def test_last_instance_is_dropped(self):
        self.resource = socket.socket()
