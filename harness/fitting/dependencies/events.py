"""Reports what running code opens, starts and looks up.

Python's audit hooks (PEP 578) give most events. Those that they lack are added by wrapping
`os.stat`, `os.environ` and `multiprocessing.Process.start` while someone listens.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, wraps
from multiprocessing.process import BaseProcess
from typing import Any

Listener = Callable[[str, tuple[Any, ...]], None]
"""A function that is given an event's name and arguments, before the event happens."""

PROCESS_EVENTS = frozenset(
    {
        *("subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn"),
        *("os.fork", "os.forkpty", "os.startfile", "multiprocessing.start"),
    }
)
_EVENTS = PROCESS_EVENTS | {
    *("open", "os.listdir", "os.scandir", "os.mkdir", "os.rename", "os.stat", "os.environ"),
    *("sqlite3.connect", "ctypes.dlopen", "socket.connect"),
}

_listeners: list[Listener] = []
_thread = threading.local()


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Give the listener the events of all threads, except those that it causes itself."""
    _install_audit_hook()
    with ExitStack() as stack:
        if not _listeners:
            stack.enter_context(_reporting(os, "stat", "os.stat"))
            stack.enter_context(_reporting(os, "lstat", "os.stat"))
            stack.enter_context(_reporting(BaseProcess, "start", "multiprocessing.start"))
            stack.enter_context(_reporting_environment())
        _listeners.append(listener)
        stack.callback(_listeners.remove, listener)
        yield


@contextmanager
def unheard() -> Iterator[None]:
    """Report none of this thread's events."""
    before, _thread.is_unheard = getattr(_thread, "is_unheard", False), True
    try:
        yield
    finally:
        _thread.is_unheard = before


def _report(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _EVENTS and _listeners and not getattr(_thread, "is_unheard", False):
        with unheard():
            for listener in list(_listeners):
                listener(event, arguments)


@cache
def _install_audit_hook() -> None:
    """Python cannot remove a hook, so there is one for all listeners."""
    sys.addaudithook(_report)


@contextmanager
def _reporting(owner: Any, name: str, event: str) -> Iterator[None]:
    original = getattr(owner, name)

    @wraps(original)
    def report_and_call(*arguments: Any, **keywords: Any) -> Any:
        _report(event, arguments or tuple(keywords.values()))
        return original(*arguments, **keywords)

    # `shutil` and others look a function up in these sets to learn what it can do.
    abilities = (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks)
    for functions in abilities:
        if original in functions:
            functions.add(report_and_call)
    setattr(owner, name, report_and_call)
    try:
        yield
    finally:
        setattr(owner, name, original)
        for functions in abilities:
            functions.discard(report_and_call)


@contextmanager
def _reporting_environment() -> Iterator[None]:
    """Every way to read `os.environ`, `os.getenv` included, goes through these methods."""
    if isinstance(os.environ, dict):  # A test may have put a plain dict in its place.
        yield
        return
    kind = type(os.environ)
    with _reporting(kind, "__getitem__", "os.environ"), _reporting(kind, "__iter__", "os.environ"):
        yield
