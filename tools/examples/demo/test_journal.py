import os
import socket
from pathlib import Path


def test_writes_an_entry(tmp_path: Path) -> None:
    with open(tmp_path / "journal", "w") as journal:
        journal.write("entry\n")


def test_sends_an_entry() -> None:
    sender, receiver = socket.socketpair()
    with sender, receiver:
        sender.send(b"entry")
        assert receiver.recv(5) == b"entry"


def test_takes_the_lock(tmp_path: Path) -> None:
    lock = os.open(tmp_path / "lock", os.O_CREAT | os.O_EXCL)  # an old leak, which nobody has had time for
    assert lock >= 0
