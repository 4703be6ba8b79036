"""One worker process per core, each replaceable alone.

A pool such as joblib's loses every unfinished task when one worker dies, and cannot stop a
single task. Here a crash or a timeout costs one fit.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import groupby
from multiprocessing.connection import wait
from typing import Any

import cloudpickle
import psutil
from joblib import cpu_count
from joblib.externals.loky.backend import get_context

from harness.fitting.executors.base import Done, Work, timed_out
from harness.fitting.executors.worker import serve
from harness.fitting.fit import Fit
from harness.fitting.task import Task

_POLL_SECONDS = 0.5


class Slot:
    """A worker process, the task that it is on, and the rest of that task's split."""

    def __init__(self, context: Any) -> None:
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=serve, args=(theirs, os.getpid()))
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self.process.start()  # Python warns of BLAS's idle threads, which fork safely.
        theirs.close()
        self.data: str | None = None
        self.task: Task | None = None
        self.began: float | None = None
        self.queue: deque[Task] = deque()

    def poll(self, timeout: float | None) -> Fit | str | None:
        """Return the task's outcome if it has one. A worker that is late or broken is stopped."""
        alive = self.process.is_alive()
        try:
            while self.pipe.poll():
                outcome: Fit | str | None = self.pipe.recv()
                if outcome is not None:
                    return outcome
                self.began = time.monotonic()
        except (EOFError, OSError):
            alive = False
        if not alive:
            self.process.join(1)
            self.stop()
            return f"its worker process died ({_ending(self.process.exitcode)})"
        if timeout and self.began and time.monotonic() - self.began > timeout:
            self.stop()
            return timed_out(timeout)
        return None

    def stop(self) -> None:
        if self.process.is_alive():
            with suppress(psutil.Error):
                worker = psutil.Process(self.process.pid)
                for process in [worker, *worker.children(recursive=True)]:
                    process.kill()
        self.process.join()
        self.pipe.close()


class Local:
    """Workers start when there is work, and stay for the next study until closed.

    With `fork`, they start as copies of this process where that is safe, which saves each the
    second or two of importing scikit-learn. It is for a process that has run no estimator.
    """

    def __init__(self, workers: int | None, timeout: float | None, fork: bool) -> None:
        self.workers = workers or cpu_count()
        self.timeout = timeout
        self.fork = fork and sys.platform == "linux"
        self.slots: list[Slot] = []

    def run(self, work: Work) -> Iterator[Done]:
        splits = deque(deque(tasks) for _, tasks in groupby(work.tasks, lambda task: task.split))
        data = cache(lambda: cloudpickle.dumps(work.dataset))

        def feed(slot: Slot) -> None:
            """A worker keeps to one split, so that its preprocessing is shared, while it can."""
            if not slot.queue and splits:
                slot.queue = splits.popleft()
            queue = slot.queue or max((other.queue for other in self.slots), key=len)
            slot.task, slot.began = queue.popleft() if queue else None, None
            if slot.task is not None:
                with suppress(OSError):  # A worker that has died is noticed when it is polled.
                    slot.pipe.send((slot.data != work.key and data(), cloudpickle.dumps(slot.task)))
                slot.data = work.key

        self.slots = [slot for slot in self.slots if slot.process.is_alive()]
        while len(self.slots) < min(self.workers, len(work.tasks)):
            self.slots.append(self._start())
        try:
            for slot in self.slots:
                feed(slot)
            while busy := [slot for slot in self.slots if slot.task]:
                wait(
                    [slot.pipe for slot in busy], min(self.timeout or _POLL_SECONDS, _POLL_SECONDS)
                )
                for slot in busy:
                    if slot.task and (outcome := slot.poll(self.timeout)) is not None:
                        yield slot.task, outcome
                        feed(self._replaced(slot) if slot.pipe.closed else slot)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        while self.slots:
            self.slots.pop().stop()

    def _start(self) -> Slot:
        if self.fork and threading.active_count() == 1:
            return Slot(multiprocessing.get_context("fork"))
        # Unlike "spawn", loky does not run the caller's script again.
        return Slot(get_context("loky"))

    def _replaced(self, old: Slot) -> Slot:
        self.slots[self.slots.index(old)] = new = self._start()
        new.queue = old.queue
        return new


def _ending(code: int | None) -> str:
    if code is None or code >= 0:
        return f"exit status {code}"
    hint = ", perhaps for lack of memory" if -code == 9 else ""
    return f"{signal.strsignal(-code)}{hint}"
