"""Each test leaks a descriptor, and its docstring is the site, which is the same on every version of Python."""

import asyncio
import contextlib
import functools
import os
import sys
import threading
import unittest

DECOY = """
class NotAClass:
    def helper(): '''
"""


def helper(*_):
    return os.dup(0)


def recurse(depth):
    return [recurse(depth - 1) for _ in "x"] if depth else helper()


def passes_on(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return function(*arguments)

    return wrapper


class Outer:
    class Größe:
        def __init__(self):
            self.fd = helper()

        # def decoy(self): (
        @passes_on
        def decorated(
            self, text=")'", more=('"', "\\")
        ):
            helper(
                text,
                more,
            )

    def __init__(self):
        pass

    @property
    def value(self): return (lambda: helper())()  # noqa: E704

    def __getitem__(self, index):
        return helper() if index else None


class Plain:
    def __init__(self, leaks):
        self.fd = leaks and helper()


class Sites(unittest.TestCase):
    def test_method(self):
        """helper < Outer.Größe.__init__ < Sites.test_method"""
        Outer.Größe()

    def test_decorated(self):
        """helper < Outer.Größe.decorated < passes_on.<locals>.wrapper < Sites.test_decorated"""
        Outer.Größe.decorated(None)

    def test_one_line(self):
        """helper < Outer.value.<locals>.<lambda> < Outer.value < Sites.test_one_line"""
        Outer().value

    def test_local_class(self):
        """Sites.test_local_class.<locals>.Local < Sites.test_local_class"""

        class Local:
            fd = os.dup(0)

    def test_comprehensions(self):
        """Sites.test_comprehensions"""
        [{key: {os.dup(0) for _ in "x"} for key in "x"} for _ in "x"]

    def test_lambda_in_comprehension(self):
        """Sites.test_lambda_in_comprehension.<locals>.<lambda> < Sites.test_lambda_in_comprehension"""
        [(lambda: os.dup(0))() for _ in "x"]

    def test_recursion(self):
        """helper < recurse < Sites.test_recursion"""
        recurse(3)

    def test_generator_expression(self):
        """helper < Sites.test_generator_expression.<locals>.<genexpr> < Sites.test_generator_expression"""
        sum(helper() for _ in "x")

    def test_with(self):
        """Sites.test_with.<locals>.manager < _GeneratorContextManager.__enter__ < Sites.test_with"""

        @contextlib.contextmanager
        def manager():
            yield os.dup(0)

        with manager():
            pass

    def test_specialized_call(self):
        """helper < Plain.__init__ < Sites.test_specialized_call"""
        for count in range(10000, -1, -1):
            Plain(not count)

    def test_specialized_subscript(self):
        """helper < Outer.__getitem__ < Sites.test_specialized_subscript"""
        outer = Outer()
        for count in range(10000, -1, -1):
            outer[not count]

    def test_finalizer(self):
        """Sites.test_finalizer.<locals>.Doomed.__del__ < Sites.test_finalizer"""

        class Doomed:
            def __del__(self):
                os.dup(0)

        Doomed()

    def test_thread(self):
        """helper"""
        thread = threading.Thread(target=helper)
        thread.start()
        thread.join()

    def test_traced(self):
        """helper < Sites.test_traced"""

        def trace(*_):
            return trace

        sys.settrace(trace)
        helper()
        sys.settrace(None)

    def test_event_loop(self):
        """Sites.test_event_loop.<locals>.inner < run < Sites.test_event_loop"""

        async def inner():
            await asyncio.sleep(0)
            os.dup(0)

        asyncio.run(inner())


class Coroutines(unittest.IsolatedAsyncioTestCase):
    async def test_coroutine(self):
        """helper < Coroutines.test_coroutine"""
        await asyncio.sleep(0)
        helper()
