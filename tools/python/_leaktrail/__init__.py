"""Tells libleaktrail.so where pytest's and unittest's tests begin and end.

The library loads this package by itself when the interpreter starts to import either runner.
"""

from __future__ import annotations

import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Callable, Sequence

from . import concurrency, scopes


def _for_runner(runner: str) -> Callable[[ModuleType], None]:
    def install(module: ModuleType) -> None:
        importlib.import_module(f"{__name__}.for_{runner}").install(module)

    return install


# For each package: the modules that have what we patch, each with a name that shows it to be complete.
_PATCHES: dict[str, list[tuple[str, str, Callable[[ModuleType], None]]]] = {
    "unittest": [("unittest.suite", "TestSuite", _for_runner("unittest"))],
    "pytest": [("_pytest.config", "PytestPluginManager", _for_runner("pytest"))],
    "asyncio": [
        ("asyncio.base_events", "BaseEventLoop", concurrency.watch_loops),
        ("asyncio.tasks", "all_tasks", concurrency.watch_tasks),
        ("asyncio.selector_events", "_SelectorSocketTransport", concurrency.watch_transports),
    ],
    "concurrent.futures": [("concurrent.futures._base", "Executor", concurrency.watch_executors)],
}
_NO_RUNNERS = ("asyncio", "concurrent.futures")
_watched: set[str] = set()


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


def _provide_public_module() -> None:
    """So that a suite can import `leaktrail` without installing it. A finder for it would show in sys.meta_path."""
    path = os.path.join(os.path.dirname(os.path.dirname(__file__)), "leaktrail", "__init__.py")
    spec = importlib.util.spec_from_file_location("leaktrail", path)
    if spec is not None and spec.loader is not None and "leaktrail" not in sys.modules:
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        sys.modules["leaktrail"] = module


def _patch(package: str, name: str, marker: str, action: Callable[[ModuleType], None]) -> None:
    def install(module: ModuleType) -> None:
        if not hasattr(module, marker):
            return  # a project's own package of that name
        try:
            action(module)
        except Exception as error:
            scopes.adapter_failed(f"{package}: {type(error).__name__}: {error}")

    if name not in sys.modules:
        sys.meta_path.insert(0, _AfterImport(name, install))
    elif hasattr(sys.modules[name], marker):
        install(sys.modules[name])
    else:
        scopes.adapter_failed(f"another thread was in the middle of importing {package}")


def watch(package: str) -> None:
    """Patches a package as soon as it has been imported, and any that was there before the runner."""
    if not _watched:
        _provide_public_module()
    for each in (package, *_NO_RUNNERS):
        if each not in _watched and (each in sys.modules or each not in _NO_RUNNERS):
            _watched.add(each)
            for patch in _PATCHES[each]:
                _patch(each, *patch)
