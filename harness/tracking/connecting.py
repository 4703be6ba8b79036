"""Opening a store, and creating it where it is SQLite. This runs in the logger's process only."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from filelock import FileLock

from harness.disk import writing
from harness.tracking.address import Address

if TYPE_CHECKING:
    from mlflow import MlflowClient

# MLflow imports these if it finds them, for data frames and models. Records need neither.
_OPTIONAL = ("pandas", "scipy")


def load_mlflow() -> None:
    with _uncollected():
        hidden = [name for name in _OPTIONAL if name not in sys.modules]
        sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
        try:
            import_module("mlflow")
        finally:
            for name in hidden:
                del sys.modules[name]


def connect(address: Address) -> "MlflowClient":
    from mlflow import MlflowClient

    with _uncollected():
        if address.file:
            with writing(address.file):
                address.file.parent.mkdir(parents=True, exist_ok=True)
                # MLflow and SQLAlchemy disagree on how a folder's ? and % are to be quoted.
                os.chdir(address.file.parent)
                with store_lock(address.file):
                    if not address.file.exists() or not address.file.stat().st_size:
                        _create(address.file)
            query = "".join(address.uri.partition("?")[1:])
            return MlflowClient(local_uri(address.file) + query)
        if address.kind != "http":
            return MlflowClient(address.uri)
        if address.login:
            names = ("MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD")
            os.environ.update(zip(names, address.login, strict=True))
        return MlflowClient(address.public)


def local_uri(file: Path) -> str:
    """Name a database for a process that works in its folder."""
    return f"sqlite:///{quote(file.name)}"


def store_lock(file: Path) -> FileLock:
    return FileLock(file.with_name(f".{file.name}.lock"))


def _create(file: Path) -> None:
    """Migrate under another name, since a database whose migration was cut short is unusable."""
    from mlflow import MlflowClient
    from sqlalchemy import Engine, event

    connections = []

    def unjournaled(connection: Any, _: object) -> None:
        # A draft needs no protection from crashes, which costs hundreds of waits for the disk.
        connection.execute("PRAGMA synchronous = OFF")
        connection.execute("PRAGMA journal_mode = MEMORY")
        connections.append(connection)

    draft = file.with_name(f".{file.name}.draft")
    draft.unlink(missing_ok=True)
    event.listen(Engine, "connect", unjournaled)
    try:
        MlflowClient(local_uri(draft))
    finally:
        event.remove(Engine, "connect", unjournaled)
        for connection in connections:
            connection.close()  # Windows renames no open file.
    with draft.open("rb+") as written:
        os.fsync(written.fileno())
    draft.replace(file)


@contextmanager
def _uncollected() -> Iterator[None]:
    """Imports make many objects and no garbage; looking for some takes a fifth of their time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
