"""The process that talks to MLflow, so that a study waits for neither its import nor a server.

It reads lines of JSON: a tracking URI, then folders to log. To `true` it answers with the outcomes
so far, once there is one for each folder. At `false`, or when its parent is gone, it stops.
"""

import json
import math
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Event, Thread
from typing import TYPE_CHECKING, TextIO

import psutil

from harness.disk import OUTPUTS
from harness.errors import HarnessError, one_line
from harness.tracking import connecting, owner
from harness.tracking.address import Address, resolve
from harness.tracking.records import Logged

if TYPE_CHECKING:
    from harness.tracking.writer import Writer

_GRACE_SECONDS = 3.0
_LOCAL_PATIENCE = 120.0
_SERVER_PATIENCE = 8.0


class Stopped(Exception):
    """The logger was told to stop in the middle of a folder."""


class Worker(Thread):
    """Logs folders in turn. It may block for ever on a server; the main thread never does."""

    def __init__(self, address: Address, patience: float) -> None:
        super().__init__(daemon=True)
        self.address, self.patience = address, patience
        self.folders: SimpleQueue[Path] = SimpleQueue()
        self.outcomes: list[Logged] = []
        self.stopping = Event()
        self.busy = False
        self.deadline = time.monotonic() + _LOCAL_PATIENCE
        home = address.file.parent if address.file else OUTPUTS.resolve()
        self._artifacts = home / "mlartifacts" if address.kind in ("sqlite", "database") else None
        self._writer: Writer | None = None
        self._cleared = False

    def run(self) -> None:
        with suppress(Exception):  # What fails now fails again for a folder, and is reported then.
            connecting.load_mlflow()
            if self.address.file:
                self._open()
        while True:
            self.deadline = math.inf
            folder = self.folders.get()
            self.busy = True
            self.outcomes.append(self._log(folder))
            self.busy = False

    def failure(self, folder: Path, cause: str) -> Logged:
        return Logged(folder, error=f"MLflow at {self.address} did not get the run: {cause}.")

    def _open(self) -> "Writer":
        from harness.tracking.writer import Writer

        self._pulse(0)
        if self._writer is None:
            client = connecting.connect(self.address)
            self._writer = Writer(client, self.address, self._artifacts, self._pulse)
        if not self._cleared:
            self._writer.clear_abandoned()
            self._cleared = True
        return self._writer

    def _log(self, folder: Path) -> Logged:
        try:
            return self._open().log(folder)
        except Exception as error:
            if self._writer and self._cleared:
                self._cleared = False
                with suppress(Exception):
                    self._writer.clear_abandoned()
            return self.failure(folder, self.address.scrub(_cause(error))[:400].rstrip("."))

    def _pulse(self, longer: float) -> None:
        if self.stopping.is_set():
            raise Stopped
        self.deadline = time.monotonic() + self.patience + longer


def _cause(error: BaseException) -> str:
    """MLflow wraps "Connection refused" in five layers of other words."""
    if isinstance(error, HarnessError):
        return error.cause
    seen = [error]
    while (inner := seen[-1].__cause__ or seen[-1].__context__) and inner not in seen:
        seen.append(inner)
    root = seen[-1]
    return getattr(root, "strerror", None) or one_line(root, 2000)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)  # MLflow prints links.
    start = json.loads(sys.stdin.readline())
    address = resolve(start["uri"])
    patience = _LOCAL_PATIENCE if address.file else start["patience"] or _SERVER_PATIENCE
    worker = Worker(address, patience)
    Thread(target=_watch, args=(start["parent"], worker), daemon=True).start()
    worker.start()
    waiting: list[Path] = []
    for request in map(json.loads, sys.stdin):
        if isinstance(request, str):
            waiting.append(Path(request))
            worker.folders.put(waiting[-1])
        elif request:
            # In a thread, so that Ctrl-C during the wait is heard.
            Thread(target=_answer, args=(worker, waiting, replies), daemon=True).start()
            waiting = []
        else:
            break
    _stop(worker)


def _answer(worker: Worker, waiting: list[Path], replies: TextIO) -> None:
    while len(worker.outcomes) < len(waiting) and time.monotonic() < worker.deadline:
        time.sleep(0.01)
    outcomes, worker.outcomes = worker.outcomes[: len(waiting)], []
    cause = f"it gave no answer for {worker.patience:g} seconds"
    late = [worker.failure(folder, cause) for folder in waiting[len(outcomes) :]]
    print(json.dumps([vars(one) for one in outcomes + late], default=str), file=replies, flush=True)
    if late:
        os._exit(1)


def _watch(parent: int, worker: Worker) -> None:
    """The pipe does not close when the parent dies, since its forked workers hold it too."""
    with suppress(psutil.Error):
        process = psutil.Process(parent)
        while owner.alive(process):
            time.sleep(0.2)
    _stop(worker)


def _stop(worker: Worker) -> None:
    """Give the worker a moment to take back a half-written run. Tearing MLflow down is slow."""
    worker.stopping.set()
    deadline = time.monotonic() + _GRACE_SECONDS
    while worker.busy and time.monotonic() < deadline:
        time.sleep(0.01)
    os._exit(0)
