"""Other people's programs, run for real on loopback: an older MLflow, PostgreSQL and servers."""

import hashlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
from filelock import FileLock

from tests.command import wait_until

PASSWORD = "s3cret-of-the-tests"


def require(found, what):
    """Skip the test where a program is absent, except in CI, which installs them all."""
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what} is not installed")
    return found


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def run_quietly(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


class OlderMlflow:
    """MLflow 2.22 in an environment of its own, which is built once and kept in a cache folder."""

    def __init__(self):
        pins = Path(__file__).with_name("mlflow-2.22.txt")
        digest = hashlib.sha256(pins.read_bytes() + sys.version.encode()).hexdigest()[:12]
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "harness-tests")
        folder = cache / f"mlflow-2.22-{digest}"
        self.python = folder / "bin/python"
        # Its server starts gunicorn by name.
        self.settings = {"PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        self.settings["PYTHONPATH"] = ""
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not ((folder / "ready").exists() and self.python.exists()):
                own = Path(__file__).parents[2] / ".uv/bin/uv"
                places = (os.environ.get("UV", "uv"), own)
                uv = require(next(filter(None, map(shutil.which, places)), None), "uv")
                shutil.rmtree(folder, ignore_errors=True)
                run_quietly(uv, "venv", "--python", sys.executable, folder, cwd=cache)
                install = ["pip", "install", "--compile-bytecode", "--python", self.python]
                run_quietly(uv, *install, "-r", pins, cwd=cache)
                (folder / "ready").touch()

    def run(self, uri, program, cwd):
        """Run a program that has a `client` of the store, and return what it prints."""
        program = f"import mlflow\nclient = mlflow.MlflowClient({uri!r})\n{program}"
        return run_quietly(self.python, "-c", program, cwd=cwd, env=os.environ | self.settings)


@contextmanager
def mlflow_server(python, database, *options, **settings):
    """Run `mlflow server` with proxied artifacts, and yield its URL."""
    port, home = find_free_port(), database.parent
    command = [python, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--workers", "1", "--backend-store-uri", f"sqlite:///{database}", *options]
    command += ["--serve-artifacts", "--artifacts-destination", str(home / "proxied")]
    settings = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"} | settings
    with (home / "server.log").open("w") as log:
        server = subprocess.Popen(
            command, cwd=home, env=settings, stdout=log, stderr=log, start_new_session=True
        )

    def answers():
        assert server.poll() is None, (home / "server.log").read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), 60) as connection:
            connection.sendall(b"GET /health HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")
            return connection.recv(1)

    try:
        wait_until(answers, 300)
        yield f"http://127.0.0.1:{port}"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


class Postgres:
    """A PostgreSQL server with one user, who needs a password."""

    def __init__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = require(debian[-1] if debian else shutil.which("initdb"), "PostgreSQL")
        self._driver = pytest.importorskip("psycopg2")
        # PostgreSQL refuses to run as root, and no other user may enter pytest's folders.
        user = "nobody" if os.geteuid() == 0 else None
        self._home, self.port = Path(tempfile.mkdtemp()), find_free_port()
        (self._home / "password").write_text(PASSWORD)
        if user:
            shutil.chown(self._home, user)
        login = ["--username=ann", "--pwfile=password", "--auth=scram-sha-256"]
        run_quietly(initdb, "--no-sync", "-E", "UTF8", *login, "data", cwd=self._home, user=user)
        self._process = subprocess.Popen(
            [
                *(Path(initdb).with_name("postgres"), "-D", "data", "-F"),
                *("-h", "127.0.0.1", "-p", str(self.port), "-k", ""),
            ],
            cwd=self._home,
            user=user,
            stderr=subprocess.DEVNULL,
        )
        wait_until(self._answers)

    def _answers(self):
        assert self._process.poll() is None, "PostgreSQL did not start"
        with suppress(self._driver.OperationalError):
            return self.query("postgres", "SELECT 1")

    def create(self, name):
        """Create an empty database, and return its URI."""
        self.query("postgres", f"CREATE DATABASE {name}")
        return f"postgresql+psycopg2://ann:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    @contextmanager
    def session(self, name):
        login = {"host": "127.0.0.1", "port": self.port, "user": "ann", "password": PASSWORD}
        with closing(self._driver.connect(dbname=name, **login)) as connection:
            connection.autocommit = True
            yield connection.cursor()

    def query(self, name, statement):
        with self.session(name) as cursor:
            cursor.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def list_columns(self, name):
        columns = "SELECT table_name, column_name, data_type FROM information_schema.columns"
        return sorted(self.query(name, f"{columns} WHERE table_schema = 'public'"))

    def close(self):
        self._process.send_signal(signal.SIGQUIT)  # It need not save data that is deleted next.
        self._process.wait()
        shutil.rmtree(self._home)
