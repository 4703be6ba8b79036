"""Ends a worker with its parent, and an estimator's subprocesses with the worker."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psutil

from harness.fitting.dependencies.events import PROCESS_EVENTS, listening
from harness.processes import watch_parent

_PR_SET_PDEATHSIG = 1


@contextmanager
def ending_with(parent: int) -> Iterator[None]:
    """Die when the parent does, even if it is killed outright in the middle of a fit."""
    if sys.platform == "linux":
        # The watching thread cannot run while compiled code holds the interpreter. The kernel can.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    worker = os.getpid()
    watch_parent(parent, lambda: kill_tree(worker))
    guards: list[subprocess.Popen[bytes]] = []

    def guard_before_first_subprocess(event: str, arguments: tuple[Any, ...]) -> None:
        if event in PROCESS_EVENTS and not guards and os.name == "posix" and os.getpid() == worker:
            with suppress(OSError):
                guards.append(_start_guard())

    with listening(guard_before_first_subprocess):
        yield


def kill_tree(pid: int) -> None:
    """Kill a worker with all that it has started."""
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        processes = [*root.children(recursive=True), root]
        with suppress(OSError):
            if os.name == "posix" and os.getpgid(pid) == pid:
                os.killpg(pid, signal.SIGKILL)  # This reaches those whose parent has ended, too.
        for process in processes:
            with suppress(psutil.Error):
                process.kill()


def _start_guard() -> subprocess.Popen[bytes]:
    """Lead a process group, and start a shell that kills the group once this process has ended.

    A process that is killed runs no cleanup of its own, but the pipe to the shell closes.
    """
    os.setpgid(0, 0)
    command = ["/bin/sh", "-c", f"read line; kill -s KILL -- -{os.getpid()}"]
    quiet = subprocess.DEVNULL
    guard = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, bufsize=0)
    assert guard.stdin is not None
    os.register_at_fork(after_in_child=guard.stdin.close)
    return guard
