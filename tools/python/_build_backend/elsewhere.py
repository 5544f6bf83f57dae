"""Builds with setuptools in a temporary copy of the sources, and leaves their own folder as it is."""

from __future__ import annotations

import contextlib
import importlib
import os
import pathlib
import shutil
import tempfile
from typing import Any, Iterator


@contextlib.contextmanager
def _in_a_copy() -> Iterator[Any]:
    source = pathlib.Path.cwd()
    with tempfile.TemporaryDirectory() as copy:
        # File by file, since copytree would make the copy read-only too.
        for path in source / "pyproject.toml", *source.glob("leaktrail/*.py"), *source.glob("pytest_leaktrail/*.py"):
            target = copy / path.relative_to(source)
            target.parent.mkdir(exist_ok=True)
            shutil.copyfile(path, target)
        os.chdir(copy)
        try:
            yield importlib.import_module("setuptools.build_meta")
        finally:
            os.chdir(source)


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None) -> str:
    wheel_directory = os.path.abspath(wheel_directory)
    with _in_a_copy() as backend:
        return str(backend.build_wheel(wheel_directory, config_settings))


def build_sdist(sdist_directory: str, config_settings: Any = None) -> str:
    sdist_directory = os.path.abspath(sdist_directory)
    with _in_a_copy() as backend:
        os.mkdir("_build_backend")
        shutil.copyfile(__file__, "_build_backend/elsewhere.py")
        pathlib.Path("MANIFEST.in").write_text("graft _build_backend\n")
        return str(backend.build_sdist(sdist_directory, config_settings))
