"""An MLflow server on loopback that ends with the block that started it."""

import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import IO

import psutil

from harness.disk import OUTPUTS
from harness.errors import HarnessError
from harness.tracking import environment, owner
from harness.tracking.address import VARIABLE, Address
from harness.tracking.connecting import local_uri

_HOST = "127.0.0.1"
_NOT_NEEDED = ("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "MLFLOW_ENABLE_AI_GATEWAY")
_PORTS_TRIED = 20
_START_SECONDS = 180


class LocalServer:
    """`mlflow server`, and the processes that it starts."""

    def __init__(self, address: Address, port: int, log: IO[bytes]) -> None:
        self.port, self.url = port, f"http://{_HOST}:{port}"
        self._address, self._log = address, log
        settings = environment.for_child(dict.fromkeys(_NOT_NEEDED, "false"))
        settings.pop(VARIABLE, None)
        # The URI goes in the environment, since anyone may read a command line.
        store = local_uri(address.file) if address.file else address.uri
        home = address.file.parent if address.file else OUTPUTS.resolve()
        options = ["--host", _HOST, "--port", str(port), "--workers", "1"]
        options += ["--artifacts-destination", (home / "mlartifacts").as_uri()]
        self._process = psutil.Popen(
            [sys.executable, "-P", "-m", "mlflow", "server", *options],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=home if address.file else Path.cwd(),
            env=settings | {"MLFLOW_BACKEND_STORE_URI": store},
        )
        self._family: set[psutil.Process] = {self._process}

    def start(self) -> bool:
        """Wait until it answers. False means that someone else took the port meanwhile."""
        deadline = time.monotonic() + _START_SECONDS
        while self._runs() and time.monotonic() < deadline:
            if self._listens() and self._healthy():
                return True
            time.sleep(0.1)
        if self._runs() or _bindable(self.port):
            raise self._failure("did not start")
        return False

    def wait(self) -> None:
        while self._runs():
            time.sleep(0.5)
        time.sleep(0.5)  # Ctrl-C reaches the server and this process at once, and is no failure.
        raise self._failure("stopped")

    def stop(self) -> None:
        self._runs()
        try:
            for process in self._family:
                with suppress(psutil.Error):
                    process.terminate()
            deadline = time.monotonic() + 3
            while any(map(owner.alive, self._family)) and time.monotonic() < deadline:
                time.sleep(0.05)
        finally:
            for process in self._family:
                with suppress(psutil.Error):
                    process.kill()
            self._process.wait()

    def _runs(self) -> bool:
        """Also note its children, who cannot be found once it has died."""
        with suppress(psutil.Error):
            self._family.update(self._process.children(recursive=True))
        return self._process.poll() is None

    def _listens(self) -> bool:
        """Another server on the same port would answer too."""
        for process in self._family:
            try:
                if any(
                    one.laddr and one.laddr.port == self.port for one in process.net_connections()
                ):
                    return True
            except psutil.AccessDenied:
                return True
            except psutil.Error:
                continue
        return False

    def _healthy(self) -> bool:
        connection = HTTPConnection(_HOST, self.port, timeout=2)
        try:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
        except (OSError, HTTPException):
            return False
        finally:
            connection.close()

    def _failure(self, what: str) -> HarnessError:
        self._log.seek(0)
        lines = self._address.scrub(self._log.read().decode(errors="replace")).splitlines()
        errors = [line for line in lines if "error" in line.lower() and "://sqlalche" not in line]
        said = (errors or lines or ["nothing"])[-1].strip()
        return HarnessError(
            f"MLflow's server for {self._address} {what}.", f"It said: {said[:600]}"
        )


@contextmanager
def serving(address: Address, port: int) -> Iterator[LocalServer]:
    """Serve on `port` or the next free one. SIGTERM acts as Ctrl-C meanwhile."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in filter(None, (signal.SIGTERM, getattr(signal, "SIGHUP", None))):
                before = signal.signal(number, signal.default_int_handler)
                stack.callback(signal.signal, number, before)
        nearby = range(port, min(port + _PORTS_TRIED, 2**16)) if port else ()
        for free in filter(None, map(_bindable, (*nearby, 0))):
            server = LocalServer(address, free, stack.enter_context(tempfile.TemporaryFile()))
            stack.callback(server.stop)
            if server.start():
                yield server
                return
        raise HarnessError(f"no port is free on {_HOST}.", "Give another with --port.")


def _bindable(port: int) -> int | None:
    """Return the port if it is free; for 0, one that is."""
    with socket.socket() as probe:
        # On macOS a bind succeeds beside a listener on all interfaces, such as AirPlay's on 5000.
        probe.settimeout(0.5)
        if port and probe.connect_ex((_HOST, port)) == 0:
            return None
    with suppress(OSError), socket.create_server((_HOST, port)) as listener:
        return int(listener.getsockname()[1])
    return None
