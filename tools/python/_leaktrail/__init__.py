"""Tells libleaktrail.so where pytest's and unittest's tests begin and end.

The library loads this package by itself when the interpreter starts to import either runner.
"""

from __future__ import annotations

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Callable, Sequence

from . import scopes

# For each runner: the module that has all that we patch, and a class that shows it to be complete.
_RUNNERS = {
    "unittest": ("unittest.suite", "TestSuite"),
    "pytest": ("_pytest.config", "PytestPluginManager"),
}


class _AfterImport:
    """A finder that calls `action` once one module has been executed, and then takes itself away."""

    def __init__(self, name: str, action: Callable[[ModuleType], None]) -> None:
        self._name = name
        self._action = action

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != self._name:
            return None
        # A new list, because the import system is going through the old one.
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
        for finder in sys.meta_path:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                self._wrap(spec.loader)
                return spec
        return None

    def _wrap(self, loader: Any) -> None:
        execute = loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == self._name:
                del loader.exec_module
                self._action(module)

        loader.exec_module = exec_module


def watch(runner: str) -> None:
    """Patches the runner as soon as it has been imported."""
    name, marker = _RUNNERS[runner]

    def install(module: ModuleType) -> None:
        if not hasattr(module, marker):
            return  # a project's own package of that name
        try:
            importlib.import_module(f"{__name__}.for_{runner}").install(module)
        except Exception as error:
            scopes.adapter_failed(f"{runner}: {type(error).__name__}: {error}")

    if name not in sys.modules:
        sys.meta_path.insert(0, _AfterImport(name, install))
    elif hasattr(sys.modules[name], marker):
        install(sys.modules[name])
    else:
        scopes.adapter_failed(f"another thread was in the middle of importing {runner}")
