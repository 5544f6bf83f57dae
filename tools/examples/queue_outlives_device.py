"""A test skips half-way through its set-up, and its queue is destroyed after its device, in another test.

    python3 tools/examples/queue_outlives_device.py                   # an error, or a crash, in test_b_innocent
    leaktrail run -- python3 tools/examples/queue_outlives_device.py  # names test_a_skips

It needs pyverbs and an RDMA device. Without one, put tools/softroce before either command.
"""

import gc
import unittest

from pyverbs.cq import CQEX, CqInitAttrEx  # type: ignore[import]
from pyverbs.device import Context, get_device_list  # type: ignore[import]

reasons: list[unittest.SkipTest] = []


class Queue(CQEX):  # type: ignore[misc]
    def __init__(self, context: Context) -> None:
        super().__init__(context, CqInitAttrEx(wc_flags=0))
        # A cycle. The collector breaks it by clearing the queue's references, and so lets the context go first.
        self.on_completion = self.poll_next


class Resources:
    def __init__(self) -> None:
        self.context = Context(name=get_device_list()[0].name.decode())
        self.cq = Queue(self.context)
        raise unittest.SkipTest("the device lacks a feature")


class Suite(unittest.TestCase):
    def test_a_skips(self) -> None:
        try:
            Resources()
        except unittest.SkipTest as reason:
            reasons.append(reason)  # for a summary; its traceback keeps the half-made resources
            raise

    def test_b_innocent(self) -> None:
        reasons.clear()
        gc.collect()


if __name__ == "__main__":
    unittest.main()
