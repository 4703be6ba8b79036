"""Which process is writing a run, and whether it is still running."""

import os
import socket
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from harness.processes import is_alive

_DAY_MS = 24 * 3600 * 1000


def describe_process() -> str:
    """Name this process by its machine, its id and the time when it started."""
    return f"{_describe_machine()} {os.getpid()} {_read_start_time():.0f}"


def make_tag() -> str:
    """Return the value of the owner's tag for a run that this process starts now."""
    return f"{describe_process()} {time.time() * 1000:.0f}"


def is_on_this_host(owner: str) -> bool:
    """Whether an owner's tag names this host, in any of its containers."""
    return owner.rsplit(" ", 3)[0].partition("/")[0] == socket.gethostname()


def is_abandoned(owner: str) -> bool:
    """Whether the process in an owner's tag has ended.

    A process on another machine cannot be checked, so it counts as ended a day after its run began.
    """
    try:
        machine, pid, started, since = owner.rsplit(" ", 3)
        if machine != _describe_machine():
            return time.time() * 1000 - int(since) > _DAY_MS
        process = psutil.Process(int(pid))
        # A later process may have been given the same id.
        return not is_alive(process) or abs(process.create_time() - int(started)) > 5
    except psutil.NoSuchProcess:
        return True
    except (psutil.Error, ValueError):
        return False


@cache
def _read_start_time() -> float:
    """It is read once, because the value changes when the system's clock is set."""
    return psutil.Process().create_time()


def _describe_machine() -> str:
    """Name the host and the namespace of its process ids, as containers may share a host name."""
    with suppress(OSError):
        return f"{socket.gethostname()}/{Path('/proc/self/ns/pid').stat().st_ino}"
    return socket.gethostname()
