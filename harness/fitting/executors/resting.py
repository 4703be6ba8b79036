"""Keeps the workers of one call from Python for the next, since starting them takes a second."""

import atexit
import multiprocessing
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from harness.fitting.executors.local import LocalExecutor
from harness.options import ExecutorOptions

_resting: dict[ExecutorOptions, LocalExecutor] = {}


@contextmanager
def borrowing_workers(options: ExecutorOptions) -> Iterator[LocalExecutor]:
    """Yield the executor that the last call left, or a new one, and keep it afterwards.

    Only the main thread of the main process keeps workers. Those of another thread end with it,
    and a child process would wait for them before it could exit.
    """
    is_main = threading.current_thread() is threading.main_thread()
    can_keep = is_main and multiprocessing.parent_process() is None
    executor = _resting.pop(options, None) if can_keep else None
    executor = executor or LocalExecutor(options.workers, options.timeout, fork=False)
    try:
        yield executor
    except BaseException:
        executor.close()
        raise
    if not can_keep:
        executor.close()
        return
    end_resting_workers()
    for worker in executor.workers:
        worker.rest()
    _resting[options] = executor


@atexit.register
def end_resting_workers() -> None:
    """End the workers that are being kept."""
    while _resting:
        _resting.popitem()[1].close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_resting.clear)  # They stay the parent's.
