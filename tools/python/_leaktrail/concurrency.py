"""Reports asyncio's tasks and transports and concurrent.futures' executors, which no hook can see.

A task that a test leaves may be ended by a fixture's teardown. If the fixture found it by asking for all tasks, it
only swept up. Otherwise it knew the task, and so owned it.
"""

from __future__ import annotations

import functools
import sys
from types import CodeType, ModuleType
from typing import Any, Callable
from weakref import WeakKeyDictionary, WeakSet, ref

from . import library

__unittest = True  # keeps these frames out of failure reports

_FEW = 64
_EXECUTORS = {"concurrent.futures.thread": "ThreadPoolExecutor", "concurrent.futures.process": "ProcessPoolExecutor"}


class _Task:
    def __init__(self, task: Any, scope: int) -> None:
        self.get: Callable[[], Any] = ref(task)
        self.scope = scope
        self.kept: Any = None  # until its test is over, so that the collector does not come first
        self.is_left = False  # by the body of its test
        self.was_listed = False  # among all tasks, since then
        self.has_finished = False

    def finish(self, _task: Any) -> None:
        self.has_finished = True


class _Body:
    """The part of the running test that is neither set-up nor teardown."""

    code: CodeType | None = None
    earlier: int = 0  # the last task from before it
    latest: int = 0


# Tasks and executors are known to the library by numbers.
_tasks: dict[int, _Task] = {}
_executors: dict[int, tuple[int, Callable[[], Any]]] = {}  # by id()
_entered: list[int] = []  # scopes, innermost last
_fixtures: set[int] = set()
_tearing_down: set[int] = set()
_fixture_of_loop: WeakKeyDictionary[Any, int] = WeakKeyDictionary()
_servers_of_fixtures: WeakSet[Any] = WeakSet()
_wrapped: set[tuple[type, str]] = set()
_prune_at = _FEW


def _is_ending(future: Any) -> bool:
    """A task that has been cancelled is only waiting for its loop to run."""
    while future is not None:
        if future.done() or getattr(future, "_must_cancel", False) or getattr(future, "_cancel_requested", False):
            return True
        future = getattr(future, "_fut_waiter", None)
    return False


def _settle_one(number: int, record: _Task) -> None:
    task = record.get()
    if task is not None and not _is_ending(task):
        return
    _tasks.pop(number, None)
    if record.was_listed or (task is None and record.is_left and not record.has_finished):
        library.abandoned(b"py_task", number)
    else:
        library.released(number, b"")


def settle() -> None:
    """Catches up with the tasks that have ended. Call it after each fixture's teardown."""
    for number, record in list(_tasks.items()):
        _settle_one(number, record)
        record.was_listed = False


def enter(scope: int, is_fixture: bool) -> None:
    settle()
    _entered.append(scope)
    if scope in _fixtures:
        _tearing_down.add(scope)
    elif is_fixture:
        _fixtures.add(scope)
    if "uvloop" in sys.modules:
        _wrap(getattr(sys.modules["uvloop"], "Loop", None), "create_task", _create_task)


def leave(scope: int) -> None:
    settle()
    if scope in _entered:
        _entered.remove(scope)
    for record in list(_tasks.values()):
        if record.scope == scope:
            record.kept = None


def forget(scope: int) -> None:
    _fixtures.discard(scope)
    _tearing_down.discard(scope)


def body_begins(code: CodeType | None) -> None:
    _Body.code, _Body.earlier = code, _Body.latest


def body_ends() -> None:
    settle()
    for number, record in list(_tasks.items()):
        task = record.get()
        if number > _Body.earlier and task is not None and not record.is_left and record.scope not in _fixtures:
            record.is_left, record.kept = True, task
            task.add_done_callback(record.finish)
            library.describe(record.scope, library.Sought(number, b"py_task"), library.encode(_description(task)))
    _Body.code = None


def _description(task: Any) -> str:
    coroutine = getattr(task, "_coro", None)
    name = task.get_name() if hasattr(task, "get_name") else "a task"
    return f"{name}, running {getattr(coroutine, '__qualname__', type(coroutine).__name__)}"


def object_of(number: int) -> tuple[Any, str]:
    """The task or executor with that number, or None; and its description."""
    record = _tasks.get(number)
    task = record and record.get()
    if task is not None:
        return task, _description(task)
    return next((get() for known, get in list(_executors.values()) if known == number), None), ""


def _is_called_by_test() -> bool:
    frame: Any = sys._getframe()
    while frame is not None and frame.f_code is not _Body.code and frame.f_globals.get("__name__") != "asyncio.events":
        frame = frame.f_back
    return frame is not None and frame.f_code is _Body.code


def _scope_for(loop: Any) -> int:
    """What a fixture's server starts for a test's connection is the fixture's."""
    current = _entered[-1]
    if current in _fixtures:
        _fixture_of_loop[loop] = current
    fixture = _fixture_of_loop.get(loop)
    asyncio = sys.modules.get("asyncio")
    if fixture not in _fixtures or asyncio is None or asyncio._get_running_loop() is not loop or _is_called_by_test():
        return current
    parent = asyncio.current_task(loop)
    if parent is None:
        return fixture or current
    scope = next((record.scope for record in list(_tasks.values()) if record.get() is parent), current)
    return scope if scope in _fixtures else current


def _prune() -> None:
    global _prune_at
    for number, record in list(_tasks.items()):
        task = record.get()
        if not record.is_left and (task is None or task.done()):
            _settle_one(number, record)
    _prune_at = max(_FEW, 2 * len(_tasks))


def _create_task(original: Any, loop: Any, *arguments: Any, **keywords: Any) -> Any:
    __tracebackhide__ = True
    task = original(loop, *arguments, **keywords)
    futures = sys.modules.get("asyncio.base_futures")
    # A test's own factory may give anything.
    if futures is None or not futures.isfuture(task) or not hasattr(type(task), "get_stack"):
        return task
    # In debug mode, asyncio takes only its own frame off the place where the task was created.
    place = getattr(task, "_source_traceback", None)
    while place and place[-1].filename == _create_task.__code__.co_filename:
        place.pop()
    if _entered and not task.done():
        scope = _scope_for(loop)
        number = library.acquired(scope, b"py_task", b"create_task")
        if number:
            _tasks[number], _Body.latest = _Task(task, scope), number
        if len(_tasks) > _prune_at:
            _prune()
    return task


def _all_tasks(original: Any, *arguments: Any, **keywords: Any) -> Any:
    __tracebackhide__ = True
    tasks = original(*arguments, **keywords)
    for record in list(_tasks.values()):
        if record.is_left and record.get() in tasks and not _is_ending(record.get()):
            record.was_listed = True
    return tasks


def _close_loop(original: Any, loop: Any) -> None:
    """After this, only the collector can close a transport."""
    __tracebackhide__ = True
    original(loop)
    for transport in list(getattr(loop, "_transports", {}).values()):
        if not _is_closing(transport):
            _abandon(transport)


def _is_closing(transport: Any) -> bool:
    return getattr(transport, "_closing", True) is not False


def _abandon(transport: Any) -> None:
    socket = getattr(transport, "_sock", None)
    number = None if socket is None else socket.fileno()
    if type(number) is int and number >= 0:
        library.abandoned(b"fd", number)


def _lose_peer(original: Any, transport: Any, *arguments: Any, **keywords: Any) -> None:
    """A client's transport closes by itself when a fixture's server goes away, which makes it no fixture's own."""
    __tracebackhide__ = True
    was_open = not _is_closing(transport) and getattr(transport, "_server", None) is None
    original(transport, *arguments, **keywords)
    if was_open and _is_closing(transport) and _entered and _entered[-1] in _tearing_down:
        _abandon(transport)


def _begin_server(original: Any, server: Any, *arguments: Any, **keywords: Any) -> None:
    __tracebackhide__ = True
    original(server, *arguments, **keywords)
    if _entered and _entered[-1] in _fixtures:
        _servers_of_fixtures.add(server)


def _accept(original: Any, loop: Any, factory: Any, connection: Any, *arguments: Any, **keywords: Any) -> Any:
    """A server closes its end of a connection only when the loop runs again, which may be in the next test."""
    __tracebackhide__ = True
    if any(server is argument for server in _servers_of_fixtures for argument in arguments):
        library.served(connection.fileno())
    return original(loop, factory, connection, *arguments, **keywords)


def _begin_executor(original: Any, executor: Any, *arguments: Any, **keywords: Any) -> None:
    __tracebackhide__ = True
    original(executor, *arguments, **keywords)
    number = library.acquired(0, b"py_executor", library.encode(_EXECUTORS[original.__module__]))
    if number:
        key = id(executor)
        _executors[key] = number, ref(executor, functools.partial(_drop_executor, key))


def _drop_executor(key: int, _: Any, executors: Any = _executors, abandoned: Any = library.abandoned) -> None:
    """This may be called while the interpreter shuts down, when a module's names are gone."""
    abandoned(b"py_executor", executors.pop(key, (0, None))[0])


def _shut_down(original: Any, executor: Any, *arguments: Any, **keywords: Any) -> Any:
    __tracebackhide__ = True
    library.released(_executors.pop(id(executor), (0, None))[0], b"shutdown")
    return original(executor, *arguments, **keywords)


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    if (owner, name) in _wrapped or not hasattr(owner, name):
        return
    _wrapped.add((owner, name))
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        return wrapper(original, *arguments, **keywords)

    setattr(owner, name, wrapped)


def _watch_executor(executor: type) -> None:
    if _EXECUTORS.get(executor.__module__) == executor.__name__:
        _wrap(executor, "__init__", _begin_executor)
        _wrap(executor, "shutdown", _shut_down)


def watch_loops(base_events: ModuleType) -> None:
    _wrap(base_events.BaseEventLoop, "create_task", _create_task)
    _wrap(base_events.BaseEventLoop, "close", _close_loop)
    _wrap(base_events.Server, "__init__", _begin_server)


def watch_tasks(tasks: ModuleType) -> None:
    _wrap(tasks, "all_tasks", _all_tasks)
    if hasattr(sys.modules["asyncio"], "all_tasks"):
        setattr(sys.modules["asyncio"], "all_tasks", tasks.all_tasks)


def watch_transports(selector_events: ModuleType) -> None:
    _wrap(selector_events._SelectorTransport, "_fatal_error", _lose_peer)
    _wrap(selector_events._SelectorSocketTransport, "_read_ready__on_eof", _lose_peer)
    _wrap(selector_events.BaseSelectorEventLoop, "_accept_connection2", _accept)


def watch_executors(base: ModuleType) -> None:
    """Each sort of executor is imported only when it is first asked for."""

    def when_defined(executor: type, **keywords: Any) -> None:
        super(base.Executor, executor).__init_subclass__(**keywords)
        _watch_executor(executor)

    base.Executor.__init_subclass__ = classmethod(when_defined)
    for executor in base.Executor.__subclasses__():
        _watch_executor(executor)
