"""Watching other processes, so that none of ours outlives the one that started it."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

_POLL_SECONDS = 0.2


def is_alive(process: psutil.Process) -> bool:
    """Whether a process is running. One that has ended but was not yet waited for is not."""
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def watch_parent(parent_pid: int, on_exit: Callable[[], object]) -> None:
    """Call `on_exit` from a background thread once the parent has ended, even by SIGKILL.

    Waiting for a pipe to close would not do, because the parent's forked workers hold it open.
    """

    def watch() -> None:
        with suppress(psutil.Error):
            parent = psutil.Process(parent_pid)
            while is_alive(parent):
                time.sleep(_POLL_SECONDS)
        on_exit()

    threading.Thread(target=watch, daemon=True).start()
