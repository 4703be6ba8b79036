"""Which process is writing a run, and whether it still lives."""

import os
import socket
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

_DAY_MS = 24 * 3600 * 1000


def signature() -> str:
    """Name this process by its machine, its id and its time of birth."""
    return f"{_machine()} {os.getpid()} {_born():.0f}"


def stamp() -> str:
    """Return the value of the owner's tag for a run that this process starts now."""
    return f"{signature()} {time.time() * 1000:.0f}"


def abandoned(owner: str) -> bool:
    """Whether a run's writer is gone. One on another machine cannot be seen, so it gets a day."""
    try:
        machine, pid, born, since = owner.rsplit(" ", 3)
        if machine != _machine():
            return time.time() * 1000 - int(since) > _DAY_MS
        process = psutil.Process(int(pid))
        # A later process may have been given the same id.
        return not alive(process) or abs(process.create_time() - int(born)) > 5
    except psutil.NoSuchProcess:
        return True
    except (psutil.Error, ValueError):
        return False


def alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@cache
def _born() -> float:
    """Read once, since it moves when the clock is set."""
    return psutil.Process().create_time()


def _machine() -> str:
    """Containers may share a host's name, but not its process ids."""
    with suppress(OSError):
        return f"{socket.gethostname()}/{Path('/proc/self/ns/pid').stat().st_ino}"
    return socket.gethostname()
