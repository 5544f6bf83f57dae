"""The dump agrees with what a program knows that it holds, at its end and at any moment before."""

import os
import pathlib
import random
import struct
import subprocess
import time

import pytest

from support.harness import LIBRARY, build, judge, record
from support.ledger import live_handles

HERE = pathlib.Path(__file__).parent
KILLS = int(os.environ.get("LEAKTRAIL_TEST_KILLS", 100))


@pytest.mark.parametrize("seed", range(3))
def test_random_calls_with_threads_forks_and_signals_agree_with_a_model_and_with_proc(seed):
    assert record(build(HERE / "random_threads.c"), str(seed)).process.returncode == 23
    processes = judge("postmortem", "dumps").data["processes"]
    assert len(processes) == 17
    for process in processes:
        state = {name: [] for name in ("fd", "mapping", "block", "proc-fd", "proc-mapping")}
        for name, value in map(str.split, pathlib.Path(f"{process['pid']}.state").read_text().splitlines()):
            state[name] += [int(value)] * bool(int(value))
        handles = list(live_handles(next(pathlib.Path("dumps").glob(f"*-{process['pid']}-*"))))
        for kind in ("fd", "mapping"):
            recorded = sorted(handle.id for handle in handles if handle.kind == kind)
            assert recorded == sorted(state[kind]) and set(recorded) <= set(state[f"proc-{kind}"])
            assert process is not processes[0] or recorded == sorted(state[f"proc-{kind}"])
        blocks = [held for held in process["held"] if held["site"].startswith("change_block")]
        assert (sum(held["count"] for held in blocks), sum(held["bytes"] for held in blocks)) == (
            len(state["block"]),
            sum(state["block"]),
        )


@pytest.mark.slow
def test_after_sigkill_a_dump_differs_from_the_programs_log_only_by_the_calls_in_flight(tmp_path):
    """LEAKTRAIL_TEST_KILLS says how many moments are tried."""
    program, moments, slots, in_flight = build(HERE / "kill_me.c"), random.Random(4), 24, set()
    for number in range(KILLS):
        directory = tmp_path / str(number)
        environment = {"LD_PRELOAD": LIBRARY, "LEAKTRAIL_DIR": directory}
        with subprocess.Popen([program, str(number)], stdout=subprocess.PIPE, env=environment) as child:
            child.stdout.readline()
            time.sleep(moments.random() ** 3 * 0.03)
            child.kill()
        settled, unsettled = [set(), set(), set()], [0, 0, 0]
        for busy, *held in struct.iter_unpack(f"={1 + 3 * slots}q", pathlib.Path("log").read_bytes()):
            for index, resource_ in enumerate(held):
                if index == busy - 1:
                    unsettled[index // slots] += 1
                elif resource_:
                    settled[index // slots].add(resource_)
        report = judge("postmortem", directory)
        assert report.status == 0, report.data["unjudged"]
        (process,), (dump,) = report.data["processes"], directory.iterdir()
        handles = [handle for handle in live_handles(dump) if not handle.detail.endswith("log")]
        for index, kind in enumerate(("fd", "mapping")):
            recorded = {handle.id for handle in handles if handle.kind == kind}
            assert settled[index] <= recorded and len(recorded - settled[index]) <= unsettled[index], number
        blocks = sum(held["count"] for held in process["held"] if held["kind"] == "heap" and "churn" in held["site"])
        assert 0 <= blocks - len(settled[2]) <= unsettled[2], number
        in_flight.update(process["in_flight"])
        dump.unlink()
    assert {"open", "mmap", "munmap", "close"} <= in_flight
