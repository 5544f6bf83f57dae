"""Asks the command which findings of the tests that have ended are certain to fail the run."""

from __future__ import annotations

import contextlib
import json
import os
from os import POSIX_SPAWN_DUP2, close, pipe, posix_spawn, read, waitpid  # bound now: fixtures replace these
from time import monotonic
from typing import Any, Sequence

from . import library

# Each question reads all the dumps so far. Beyond this much time, tests wait and are asked about together.
_FREE_SECONDS = 3.0
_SHARE_OF_TIME = 0.05
_BYTES_OF_NAMES = 100_000  # on one command line
_LONGEST_NAME = 4095  # that a dump keeps


class Command:
    def __init__(self, path: str, options: Sequence[str], directory: str) -> None:
        self._arguments = [path, "so-far", *options, "--", directory]
        self._environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
        self._environment.setdefault("LEAKTRAIL_RUN", "")  # or else the library would put its variables back
        self._began = monotonic()
        self._spent = 0.0
        self._usable = True

    def is_affordable(self) -> bool:
        return self._spent < _FREE_SECONDS + _SHARE_OF_TIME * (monotonic() - self._began)

    def ask(self, tests: Sequence[str]) -> list[dict[str, Any]]:
        """An answer for each test. It is empty if the command gave none: the end of the run still judges all."""
        began = monotonic()
        batches: list[list[bytes]] = [[]]
        size = 0
        for test in tests:
            name = library.encode(test)[:_LONGEST_NAME]
            if (size := size + len(name)) > _BYTES_OF_NAMES:
                batches.append([])
                size = len(name)
            batches[-1].append(name)
        answers = [answer for names in batches for answer in self._ask(names)]
        self._spent += monotonic() - began
        return answers

    def _ask(self, names: list[bytes]) -> list[dict[str, Any]]:
        try:
            if self._usable:
                return list(json.loads(self._output(names)))
        except OSError:
            pass  # the tests may have used up the descriptors or the processes
        except ValueError:
            self._usable = False  # it has said why
        return [{} for _ in names]

    def _output(self, names: list[bytes]) -> bytes:
        arguments = [*map(os.fsencode, self._arguments), *names]
        reading, writing = pipe()
        try:
            try:
                actions = [(POSIX_SPAWN_DUP2, writing, 1)]
                child = posix_spawn(arguments[0], arguments, self._environment, file_actions=actions)
            finally:
                close(writing)
            library.disown(child)
            output = b"".join(iter(lambda: read(reading, 1 << 16), b""))
        finally:
            close(reading)
        with contextlib.suppress(ChildProcessError):  # a test's handler for SIGCHLD came first
            waitpid(child, 0)
        return output
