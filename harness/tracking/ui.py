"""`harness ui`: MLflow's UI on loopback, with a link that opens the latest leaderboard."""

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
from harness.errors import HarnessError, unknown
from harness.processes import is_alive
from harness.tracking import environment, internals, payload
from harness.tracking.address import VARIABLE, Address, format_local_uri, resolve
from harness.tracking.causes import describe_failure
from harness.tracking.links import STUDIES_VIEW, Links
from harness.tracking.lookup import LookupFailed, RestClient
from harness.tracking.payload import Tag
from harness.tracking.watchdog import Watchdog

_HOST = "127.0.0.1"
_NOT_NEEDED = ("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "MLFLOW_ENABLE_AI_GATEWAY")
# The server would open, and so migrate, the databases that these name.
_OTHER_STORES = (
    VARIABLE,
    "MLFLOW_REGISTRY_STORE_URI",
    "MLFLOW_READ_REPLICA_BACKEND_STORE_URI",
    "MLFLOW_WORKSPACE_STORE_URI",
)
_SWITCH_HINT = 'If a page shows no runs, choose "Model training" at its top left.'
_PORTS_TRIED = 20
_START_SECONDS = 180
_STUDIES = (
    f"tags.`{Tag.IDENTITY}` LIKE '%' AND tags.`{Tag.ROLE}` != 'job'"
    " AND attributes.status = 'FINISHED'"
)


def serve_ui(uri: str | None = None, port: int = 5000, name: str | None = None) -> None:
    """Serve a database until Ctrl-C or SIGTERM. For a server, only print the links.

    Args:
        port: The first one to try.
        name: The experiment whose latest study is linked. By default, the latest of all.
    """
    address = resolve(uri)
    if address.kind == "http":
        try:
            _print_links(RestClient(address, timeout=8), address, name)
        except LookupFailed as error:
            print(f"MLflow did not say which study is the latest ({error}).", file=sys.stderr)
            print(f"MLflow       {address.public}", flush=True)
        return
    _check(address, port)
    print("Starting MLflow...", file=sys.stderr, flush=True)
    _prepare(address)
    with _serve(address, port) as server:
        if server.port != port and port:
            print(f"Port {port} is busy, so this uses {server.port}.", file=sys.stderr)
        try:
            _print_links(RestClient(resolve(server.url), timeout=60, direct=True), address, name)
        except LookupFailed as error:
            raise HarnessError(f"MLflow cannot read {address}: {error}.") from error
        with suppress(KeyboardInterrupt):  # Ctrl-C is the normal way to stop it.
            print("MLflow is ready. Stop it with Ctrl-C.", file=sys.stderr, flush=True)
            server.wait()


def _check(address: Address, port: int) -> None:
    if not 0 <= port < 2**16:
        raise HarnessError(f"there is no port {port}.", "Give a number from 1 to 65535.")
    if address.kind == "service":
        raise HarnessError(f"{address} has a UI of its own.", "Open it in the browser.")
    if address.file and not address.file.is_file():
        raise HarnessError(
            f"there is no MLflow store at {address} yet.",
            "Run a study in this folder first, or name a store with tracking.uri=...",
        )


def _prepare(address: Address) -> None:
    """Check the database's schema, which MLflow's server would otherwise migrate as it starts."""
    environment.set_defaults()
    from harness.tracking.database import prepare_database

    try:
        prepare_database(address, Watchdog())
    except HarnessError as error:
        raise HarnessError(f"cannot serve {address}: {error.cause}", error.fix) from error
    except Exception as error:
        raise HarnessError(
            f"cannot open {address}: {describe_failure(error, address)}.",
            "Check tracking.uri, and that the database is running.",
        ) from error


def _print_links(server: RestClient, store: Address, name: str | None) -> None:
    base = server.address.public
    experiments = server.search_experiments()
    if name is not None:
        known = [one["name"] for one in experiments]
        own = {"key": Tag.NAME, "value": name}
        experiments = [one for one in experiments if one["name"] == name or own in one["tags"]]
        if not experiments:
            raise unknown("experiment", name, known)
    # A rerun logs nothing new, yet it is the study that the user wants to see.
    filters = [f"{_STUDIES} AND attributes.run_id = '{run}'" for run in _find_last_run(store)]
    for where in [*filters, _STUDIES]:
        for run in server.search_runs(experiments, where, 1):
            experiment_id, run_id = run["info"]["experiment_id"], run["info"]["run_id"]
            links = Links.of(store, experiment_id)
            print(f"Leaderboard  {base}/{links.to_runs(run_id)}")
            print(f"Report       {base}/{links.to_report(run_id)}")
            (tags,) = (one["tags"] for one in experiments if one["experiment_id"] == experiment_id)
            # An experiment that only release 1.0 has logged to lacks this view.
            if any(tag["key"] == internals.name_view_tag(STUDIES_VIEW) for tag in tags):
                print(f"All studies  {base}/{links.to_runs(STUDIES_VIEW)}")
            print(f"All runs     {base}/{links.to_runs()}", flush=True)
            if not links.is_mlflow_2:
                print(_SWITCH_HINT, file=sys.stderr)
            return
    print(f"MLflow       {base}", flush=True)


def _find_last_run(store: Address) -> list[str]:
    with suppress(OSError, ValueError):
        last = max(OUTPUTS.glob(f"*/*/{payload.REPORT}"), key=lambda path: path.stat().st_mtime)
        if (receipt := payload.read_receipt(last.parent)) and receipt.store == store.public:
            return [receipt.run_id]
    return []


class LocalServer:
    """`mlflow server`, and the processes that it starts."""

    def __init__(self, address: Address, port: int, log: IO[bytes]) -> None:
        self.port, self.url = port, f"http://{_HOST}:{port}"
        self._address, self._log = address, log
        settings = environment.build_for_child(dict.fromkeys(_NOT_NEEDED, "false"))
        for name in _OTHER_STORES:
            settings.pop(name, None)
        # The URI goes in the environment, since anyone may read a command line.
        store = format_local_uri(address.file) if address.file else address.uri
        options = ["--host", _HOST, "--port", str(port), "--workers", "1"]
        options += ["--artifacts-destination", address.artifacts.as_uri()]
        self._process = psutil.Popen(
            [sys.executable, "-P", "-m", "mlflow", "server", *options],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=address.home if address.file else Path.cwd(),
            env=settings | {"MLFLOW_BACKEND_STORE_URI": store},
        )
        self._processes: set[psutil.Process] = {self._process}

    def start(self) -> bool:
        """Wait until it answers. False means that someone else took the port meanwhile."""
        deadline = time.monotonic() + _START_SECONDS
        while self._is_running() and time.monotonic() < deadline:
            if self._is_listening() and self._is_healthy():
                return True
            time.sleep(0.1)
        if self._is_running() or _probe_port(self.port):
            raise self._make_error("did not start")
        return False

    def wait(self) -> None:
        while self._is_running():
            time.sleep(0.5)
        time.sleep(0.5)  # Ctrl-C reaches the server and this process at once, and is no failure.
        raise self._make_error("stopped")

    def stop(self) -> None:
        self._is_running()
        try:
            for process in self._processes:
                with suppress(psutil.Error):
                    process.terminate()
            deadline = time.monotonic() + 3
            while any(map(is_alive, self._processes)) and time.monotonic() < deadline:
                time.sleep(0.05)
        finally:
            for process in self._processes:
                with suppress(psutil.Error):
                    process.kill()
            self._process.wait()

    def _is_running(self) -> bool:
        """Whether the server runs. Also note its children, which cannot be found once it ends."""
        with suppress(psutil.Error):
            self._processes.update(self._process.children(recursive=True))
        return self._process.poll() is None

    def _is_listening(self) -> bool:
        """Whether the port is this server's, since another one on it would answer too."""
        for process in self._processes:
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

    def _is_healthy(self) -> bool:
        connection = HTTPConnection(_HOST, self.port, timeout=2)
        try:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
        except (OSError, HTTPException):
            return False
        finally:
            connection.close()

    def _make_error(self, what: str) -> HarnessError:
        self._log.seek(0)
        lines = self._address.scrub(self._log.read().decode(errors="replace")).splitlines()
        errors = [line for line in lines if "error" in line.lower() and "://sqlalche" not in line]
        last = (errors or lines or ["nothing"])[-1].strip()
        return HarnessError(
            f"MLflow's server for {self._address} {what}.", f"It said: {last[:600]}"
        )


@contextmanager
def _serve(address: Address, port: int) -> Iterator[LocalServer]:
    """Serve on `port` or the next free one. SIGTERM acts as Ctrl-C meanwhile."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in filter(None, (signal.SIGTERM, getattr(signal, "SIGHUP", None))):
                before = signal.signal(number, signal.default_int_handler)
                stack.callback(signal.signal, number, before)
        nearby = range(port, min(port + _PORTS_TRIED, 2**16)) if port else ()
        for free in filter(None, map(_probe_port, (*nearby, 0))):
            server = LocalServer(address, free, stack.enter_context(tempfile.TemporaryFile()))
            stack.callback(server.stop)
            if server.start():
                yield server
                return
        raise HarnessError(f"no port is free on {_HOST}.", "Give another with --port.")


def _probe_port(port: int) -> int | None:
    """Return the port if it is free, and else None. Port 0 asks for any free port."""
    with socket.socket() as probe:
        # On macOS a bind succeeds beside a listener on all interfaces, such as AirPlay's on 5000.
        probe.settimeout(0.5)
        if port and probe.connect_ex((_HOST, port)) == 0:
            return None
    with suppress(OSError), socket.create_server((_HOST, port)) as listener:
        return int(listener.getsockname()[1])
    return None
