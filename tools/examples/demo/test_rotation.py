import tempfile
from pathlib import Path


def rotate(journal: Path) -> Path:
    _, name = tempfile.mkstemp(dir=journal.parent)  # the descriptor is never closed
    return journal.rename(name)


def test_rotates(tmp_path: Path) -> None:
    (tmp_path / "journal").write_text("entry\n")
    assert rotate(tmp_path / "journal").read_text() == "entry\n"
