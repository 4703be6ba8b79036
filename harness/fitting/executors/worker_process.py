"""A worker process, seen from the process that gives it jobs. It can be replaced alone.

A pool such as joblib's loses every unfinished job when one worker dies, and cannot stop a
single job. Here a crash or a timeout costs one fit.
"""

import math
import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from harness.fitting.executors.base import FitOutcome
from harness.fitting.executors.lifetime import kill_tree
from harness.fitting.executors.loky_internals import disown, get_spawn_context
from harness.fitting.executors.worker import IDLE_SECONDS, Assignment, WorkerSetup, serve
from harness.fitting.job import FailedFit

POLL_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class Shipment:
    """What the jobs of one workload share. The data is pickled only if a worker lacks it."""

    data_digest: str
    pickle_data: Callable[[], bytes]
    setup: WorkerSetup


class WorkerProcess:
    """Starts a process when it is given a job, and another whenever that one will not do.

    With `fork`, it starts as a copy of this process where that is safe, which saves the second or
    two of importing scikit-learn. Set it only if this process has run no estimator.
    """

    def __init__(self, timeout: float | None, fork: bool) -> None:
        self.pipe: Any = None
        self._process: Any = None
        self._timeout, self._fork = timeout, fork and sys.platform == "linux"
        self._began: float | None = None
        self._data_digest: str | None = None
        self._setup: WorkerSetup | None = None
        self._module_versions: dict[str, str] = {}
        self._has_run_user_code = False
        self._usable_until = math.inf

    def prepare(self, setup: WorkerSetup) -> None:
        """Have a live process. Python cannot unload a module, so other code needs another one."""
        wanted = {name: module.version for name, module in setup.environment.modules.items()}
        has_other_code = any(self._module_versions.get(n, v) != v for n, v in wanted.items())
        is_usable = self._process and self._process.is_alive() and time.time() < self._usable_until
        if has_other_code or not is_usable:
            self.stop()
            self._start()
        self._module_versions |= wanted
        self._has_run_user_code |= any(
            one.has_user_code for one in setup.environment.needs.values()
        )

    def send(self, classifier: str, pickled_job: bytes, shipment: Shipment) -> None:
        """Start a job. `poll` gives its outcome."""
        self.prepare(shipment.setup)
        data = None if self._data_digest == shipment.data_digest else shipment.pickle_data()
        setup = None if self._setup is shipment.setup else shipment.setup
        with suppress(OSError):  # A worker that has died is noticed when it is polled.
            self.pipe.send(Assignment(classifier, pickled_job, data, setup))
        self._data_digest, self._setup, self._began = shipment.data_digest, shipment.setup, None
        self._usable_until = math.inf

    def rest(self) -> None:
        """Free the data and wait for another study, or end if the user's code has run here.

        That code may have left state behind, which a later study must not inherit.
        """
        if self._has_run_user_code or self._module_versions:
            self.stop()
        elif self._data_digest is not None and self._process is not None:
            with suppress(OSError):
                self.pipe.send(None)
            disown(self._process)
            # A job must not arrive just as the worker ends.
            self._data_digest, self._usable_until = None, time.time() + IDLE_SECONDS - 30

    def poll(self) -> FitOutcome | None:
        """Return the job's outcome if it has one. A process that is late or broken is stopped."""
        process = self._process
        alive = process.is_alive()
        try:
            while self.pipe.poll():
                if (outcome := self.pipe.recv()) is not None:
                    return self._note_modules(outcome)
                self._began = time.monotonic()
        except (EOFError, OSError):
            alive = False
        if not alive:
            process.join(1)
            self.stop()
            return FitOutcome(FailedFit(f"its worker process died ({_describe_exit(process)})"))
        if self._timeout and self._began and time.monotonic() - self._began > self._timeout:
            self.stop()
            return FitOutcome(FailedFit(f"no result within executor.timeout ({self._timeout:g} s)"))
        return None

    @property
    def poll_seconds(self) -> float:
        """How long to wait on the pipe before the next `poll`."""
        return min(self._timeout or POLL_SECONDS, POLL_SECONDS)

    def stop(self) -> None:
        """End the process, and all that it has started."""
        if (process := self._process) is None:
            return
        self._process = None
        if process.is_alive():
            kill_tree(process.pid)
        process.join()
        self.pipe.close()

    def _start(self) -> None:
        can_fork = self._fork and threading.active_count() == 1
        context = multiprocessing.get_context("fork") if can_fork else get_spawn_context()
        self.pipe, theirs = context.Pipe()
        process = context.Process(target=serve, args=(theirs, os.getpid()))
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            process.start()  # Python warns about BLAS's idle threads, which are harmless.
        theirs.close()
        self._process = process
        self._data_digest, self._setup, self._module_versions = None, None, {}
        self._has_run_user_code, self._usable_until = False, math.inf

    def _note_modules(self, outcome: FitOutcome) -> FitOutcome:
        for read, version in outcome.reads.digests.items():
            if read.kind == "module" and version is not None:
                self._module_versions.setdefault(read.name, version)
        return outcome


def _describe_exit(process: Any) -> str:
    if (code := process.exitcode) is None or code >= 0:
        return f"exit status {code}"
    hint = ", perhaps for lack of memory" if -code == 9 else ""
    return f"{signal.strsignal(-code)}{hint}"
