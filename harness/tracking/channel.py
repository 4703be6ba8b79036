"""The calling side of the logger's process. It starts no thread, since workers are forked here."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from harness.tracking import environment
from harness.tracking.address import Address
from harness.tracking.records import Logged

# The package may be on the caller's path without being installed.
_PROGRAM = "import sys; sys.path.append(sys.argv[1]); import harness.tracking.logger as l; l.main()"
_TIMEOUT = "MLFLOW_HTTP_REQUEST_TIMEOUT"
_DEFAULTS = {
    # MLflow's own would try a server that is down for four minutes.
    _TIMEOUT: "30",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
    "MLFLOW_HTTP_REQUEST_BACKOFF_JITTER": "0",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "OPENBLAS_NUM_THREADS": "1",
}
_EXIT_SECONDS = 4


class Channel:
    """A logger for one store, started when it is first needed."""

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
        with suppress(OSError):  # `collect` says so, for each folder.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM, str(Path(__file__).parents[2])],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=environment.for_child(_DEFAULTS),
                # Out of the terminal's reach, so that it can clear up after Ctrl-C.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        timeout = os.environ.get(_TIMEOUT, "")
        patience = int(timeout) if timeout.isdecimal() else None
        # The URI goes by the pipe, since anyone may read a command line.
        self._say({"uri": self._address.uri, "parent": os.getpid(), "patience": patience})

    def send(self, folder: Path) -> None:
        self.start()
        self._sent.append(folder)
        self._say(str(folder.absolute()))

    def collect(self) -> list[Logged]:
        """Wait for the outcome of each folder that was sent, in order."""
        folders, self._sent = self._sent, []
        if not folders:
            return []
        self._say(True)
        reply = self._process.stdout.readline() if self._process and self._process.stdout else b""
        lost = {"error": f"MLflow at {self._address} did not get the run: its logger was ended."}
        answers = json.loads(reply) if reply.endswith(b"\n") else [lost] * len(folders)
        if any(answer["error"] for answer in answers):
            self.close()  # The next folder gets a fresh one.
        pairs = zip(folders, answers, strict=True)
        return [Logged(**answer | {"folder": folder}) for folder, answer in pairs]

    def close(self) -> None:
        """Stop the logger. What it has not logged yet waits for `sync`."""
        if self._process is None:
            return
        self._say(False)
        process, self._process = self._process, None
        try:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_EXIT_SECONDS)
        finally:
            process.kill()
            with suppress(OSError), process:  # Leaving it closes the pipes.
                process.wait()

    def _say(self, message: object) -> None:
        if self._process and self._process.stdin:
            with suppress(OSError):  # A logger that has died is noticed by `collect`.
                self._process.stdin.write(f"{json.dumps(message)}\n".encode())
                self._process.stdin.flush()
