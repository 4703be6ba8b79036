"""The process that talks to MLflow, so that a study waits for neither its import nor a server.

`Logger` starts the process, and `main` is what runs in it. They exchange lines of JSON. The first
holds the tracking URI. After that, a string is a folder to log, `true` asks for the outcomes of the
folders so far, and `false` ends the process.
"""

import gc
import json
import math
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING, TextIO

from harness.processes import watch_parent
from harness.tracking import environment, internals
from harness.tracking.address import Address, resolve
from harness.tracking.causes import describe_failure
from harness.tracking.payload import Logged
from harness.tracking.watchdog import Watchdog

if TYPE_CHECKING:
    from harness.tracking.writer import Writer

# The package may be on the caller's path without being installed.
_PROGRAM = "import sys; sys.path.append(sys.argv[1]); import harness.tracking.logger as l; l.main()"
_TIMEOUT_VARIABLE = "MLFLOW_HTTP_REQUEST_TIMEOUT"
_SETTINGS = {
    # By default, MLflow would keep trying a server that is down for four minutes. A busy one is
    # waited for by `RetryingClient`.
    _TIMEOUT_VARIABLE: "30",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
    "MLFLOW_HTTP_REQUEST_BACKOFF_JITTER": "0",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "OPENBLAS_NUM_THREADS": "1",
}
_LOCAL_TIMEOUT_SECONDS = 120.0
_SERVER_TIMEOUT_SECONDS = 8.0
_CLEANUP_SECONDS = 3.0
_EXIT_SECONDS = _CLEANUP_SECONDS + 1


class Logger:
    """The process that logs to one MLflow store, started when it is first needed.

    It starts no thread in the calling process, which could then no longer fork its workers.
    """

    def __init__(self, address: Address) -> None:
        self._address = address
        self._process: subprocess.Popen[bytes] | None = None
        self._sent: list[Path] = []

    @property
    def started(self) -> bool:
        return self._process is not None

    def start(self) -> None:
        if self._process is not None:
            return
        with suppress(OSError):  # `collect` reports the failure for each folder.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM, str(Path(__file__).parents[2])],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=environment.build_for_child(_SETTINGS),
                # Ctrl-C must not reach it, so that it can delete a half-written run.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        setting = os.environ.get(_TIMEOUT_VARIABLE, "")
        timeout = int(setting) if setting.isdecimal() else None
        # The URI goes through the pipe, since anyone may read a command line.
        self._write({"uri": self._address.uri, "parent": os.getpid(), "timeout": timeout})

    def send(self, folder: Path) -> None:
        """Have a folder's payload logged, without waiting for it."""
        self.start()
        self._sent.append(folder)
        self._write(str(folder.absolute()))

    def collect(self) -> list[Logged]:
        """Wait for the outcome of each folder that was sent, in order."""
        folders, self._sent = self._sent, []
        if not folders:
            return []
        self._write(True)
        reply = self._process.stdout.readline() if self._process and self._process.stdout else b""
        lost = {"error": f"MLflow at {self._address} did not get the run: its logger was ended."}
        answers = json.loads(reply) if reply.endswith(b"\n") else [lost for _ in folders]
        if any(answer["error"] for answer in answers):
            self.close()  # The next folder gets a new process.
        pairs = zip(folders, answers, strict=True)
        return [Logged(**answer | {"folder": folder}) for folder, answer in pairs]

    def close(self) -> None:
        """End the process. What it has not logged yet waits for `sync`."""
        if self._process is None:
            return
        self._write(False)
        process, self._process = self._process, None
        try:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_EXIT_SECONDS)
        finally:
            process.kill()
            with suppress(OSError), process:  # Leaving the block closes the pipes.
                process.wait()

    def _write(self, message: object) -> None:
        if self._process and self._process.stdin:
            with suppress(OSError):  # `collect` notices a process that has died.
                self._process.stdin.write(f"{json.dumps(message)}\n".encode())
                self._process.stdin.flush()


def main() -> None:
    """Serve the `Logger` that started this process, until it says to stop or its process ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    gc.set_threshold(20_000)  # MLflow makes several objects for each value that it logs.
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)  # What MLflow prints must not mix with the replies.
    start = json.loads(sys.stdin.readline())
    address = resolve(start["uri"])
    if address.file:
        thread = _LoggingThread(address, _LOCAL_TIMEOUT_SECONDS)
    else:
        thread = _LoggingThread(address, start["timeout"] or _SERVER_TIMEOUT_SECONDS)
    watch_parent(start["parent"], thread.exit_process)
    thread.start()
    waiting: list[Path] = []
    for request in map(json.loads, sys.stdin):
        if isinstance(request, str):
            waiting.append(Path(request))
            thread.folders.put(waiting[-1])
        elif request:
            # Another thread waits for the outcomes, so that this one can read a request to end.
            Thread(target=thread.reply, args=(waiting, replies), daemon=True).start()
            waiting = []
        else:
            break
    thread.exit_process()


class _LoggingThread(Thread):
    """Logs folders in turn. A server may block it for ever, so other threads watch the time."""

    def __init__(self, address: Address, timeout: float) -> None:
        super().__init__(daemon=True)
        self.folders: SimpleQueue[Path] = SimpleQueue()
        self._address, self._watchdog = address, Watchdog(timeout)
        self._outcomes: list[Logged] = []
        self._is_busy = False
        self._watchdog.allow(_LOCAL_TIMEOUT_SECONDS)
        self._writer: Writer | None = None
        self._has_cleared = False

    def run(self) -> None:
        with suppress(Exception):  # What fails now fails again for a folder, and is reported then.
            with _paused_gc():
                internals.import_mlflow_quickly()
            if self._address.file:
                self._open()
        while True:
            self._watchdog.allow(math.inf)
            folder = self.folders.get()
            self._is_busy = True
            self._outcomes.append(self._log(folder))
            self._is_busy = False

    def reply(self, folders: list[Path], replies: TextIO) -> None:
        """Wait for the folders' outcomes and print them. After a timeout, end the process."""
        while len(self._outcomes) < len(folders) and not self._watchdog.has_expired:
            time.sleep(0.01)
        outcomes, self._outcomes = self._outcomes[: len(folders)], []
        cause = f"it gave no answer for {self._watchdog.timeout:g} seconds"
        late = [self._make_failure(folder, cause) for folder in folders[len(outcomes) :]]
        answers = [vars(outcome) for outcome in outcomes + late]
        print(json.dumps(answers, default=str), file=replies, flush=True)
        if late:
            os._exit(1)

    def exit_process(self) -> None:
        """Allow a moment to delete a half-written run, then exit without MLflow's slow teardown."""
        self._watchdog.stop()
        deadline = time.monotonic() + _CLEANUP_SECONDS
        while self._is_busy and time.monotonic() < deadline:
            time.sleep(0.01)
        os._exit(0)

    def _open(self) -> "Writer":
        from harness.tracking.connection import connect
        from harness.tracking.writer import Writer

        if self._writer is None:
            with _paused_gc():
                client = connect(self._address, self._watchdog)
            self._writer = Writer(client, self._address, self._watchdog)
        self._watchdog.begin_step()
        if not self._has_cleared:
            self._writer.clear_abandoned()
            self._has_cleared = True
        return self._writer

    def _log(self, folder: Path) -> Logged:
        try:
            return self._open().log(folder)
        except Exception as error:
            if self._writer and self._has_cleared:
                self._has_cleared = False
                with suppress(Exception):
                    self._writer.clear_abandoned()
            return self._make_failure(folder, describe_failure(error, self._address))

    def _make_failure(self, folder: Path, cause: str) -> Logged:
        return Logged(folder, error=f"MLflow at {self._address} did not get the run: {cause}.")


@contextmanager
def _paused_gc() -> Iterator[None]:
    """Pause the garbage collector, which takes a fifth of an import's time and frees nothing."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
