"""libibverbs, loaded by pyverbs' extension modules."""

# Python keeps memory: expect-notes: retained heap any; expect-notes: retained mapping any
import ctypes
import unittest

from pyverbs.cq import CQEX, CqInitAttrEx
from pyverbs.device import Context


class Queues(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.context = Context(name="rxe0")  # expect: leak ibv_context test=Queues
        # One reference too many, as from a bug in an extension.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(cls.context))

    def test_closes(self):
        CQEX(self.context, CqInitAttrEx(wc_flags=0)).close()

    def test_leaks(self):
        queue = CQEX(self.context, CqInitAttrEx(wc_flags=0))  # expect: leak ibv_cq
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(queue))
