"""Waits for what has no call of its own to wait with. c/waiting.h does the same for programs."""

import contextlib
import pathlib
import time


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"it did not happen in {seconds} s"
        time.sleep(0.005)


def read_to_end(terminal):
    """A terminal gives its output in pieces, and then EIO once its other side is closed. This closes it."""
    output = b""
    with open(terminal, "rb", buffering=0) as file, contextlib.suppress(OSError):
        while chunk := file.read(65536):
            output += chunk
    return output


def state_of(pid):
    """The kernel's letter for it, such as S for sleeping and Z for zombie, or None if it is gone."""
    try:
        return pathlib.Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0]
    except (FileNotFoundError, ProcessLookupError):
        return None
