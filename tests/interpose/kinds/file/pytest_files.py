# expect-notes: retained heap any
# expect-notes: retained mapping any
# expect-excused: tmp-path 1
import os
import shutil
import subprocess
import sys
import tempfile

import pytest


@pytest.fixture(scope="session")
def shared():
    with tempfile.TemporaryDirectory() as directory:
        yield directory


def test_leaves_a_file():
    tempfile.NamedTemporaryFile(delete=False).close()  # expect: leak file


def test_leaves_a_directory():
    tempfile.mkdtemp(dir=tempfile.mkdtemp())  # expect: leak file


def test_only_named_like_tmp_path():
    os.makedirs("pytest-of-me/pytest-0")
    tempfile.mkdtemp(dir="pytest-of-me/pytest-0")  # expect: leak file


def test_cleans_up():
    with tempfile.NamedTemporaryFile(), tempfile.TemporaryFile(), tempfile.TemporaryDirectory():
        shutil.rmtree(tempfile.mkdtemp())


def test_in_a_fixtures_directory(shared):
    tempfile.mkdtemp(dir=shared)


def test_in_tmp_path(tmp_path):
    tempfile.mkdtemp(dir=tmp_path)
    subprocess.run([sys.executable, "-c", "import tempfile; tempfile.mkdtemp(dir='.')"], cwd=tmp_path, check=True)
