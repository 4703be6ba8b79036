"""Getting an SQL database ready before MLflow opens it.

MLflow migrates any database that lacks one of its tables, without asking, after which an older
MLflow no longer opens it. So harness looks first. It sets up a database that is empty, upgrades a
project's own SQLite file if nobody else uses it, and refuses any other whose schema is not the
installed MLflow's.
"""

import math
import os
import shlex
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mlflow
from alembic.migration import MigrationContext
from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, inspect

from harness.disk import OUTPUTS, writing
from harness.errors import HarnessError
from harness.scratch import scratch_folder
from harness.tracking import internals
from harness.tracking.address import ARTIFACTS, DEFAULT_FILE, Address, format_local_uri
from harness.tracking.known_runs import make_lock, read_stamp
from harness.tracking.payload import Tag
from harness.tracking.relocation import follow_move
from harness.tracking.watchdog import Watchdog

# SQLite keeps this number in a file's header for the program that made it. It spells "HRNS".
_APPLICATION_ID = 0x48524E53
_IMPORT_SECONDS = 120
_ELSEWHERE = "set tracking.uri to another store"


@dataclass(frozen=True)
class SchemaState:
    """What a database holds.

    Attributes:
        revisions: The version of its schema. There is one in an MLflow database.
        is_ours: Whether harness is known to have created it.
    """

    tables: list[str]
    revisions: tuple[str, ...]
    is_empty: bool
    is_ours: bool


def prepare_database(address: Address, watchdog: Watchdog) -> None:
    """Leave the database with the installed MLflow's schema, so that opening it changes none.

    Raises:
        HarnessError: If that would change a schema that harness did not create.
    """
    watchdog.begin_step(_IMPORT_SECONDS)
    known = internals.list_revisions() or _find_own_revision()
    with _open_engine(address) as engine:
        watchdog.begin_step()
        state = _read_state(address, engine)
        if _needs_change(address, engine, state, known):
            watchdog.begin_step(math.inf)
            with _lock(address, engine):
                state = _read_state(address, engine)  # Another process may have been quicker.
                if _needs_change(address, engine, state, known):
                    _change(address, state)
                    state = _read_state(address, engine)
        watchdog.begin_step(_IMPORT_SECONDS)
        with engine.connect() as database:
            follow_move(database, address.artifacts, is_ours=state.is_ours)


@contextmanager
def _open_engine(address: Address) -> Iterator[Engine]:
    engine = (
        _make_sqlite_engine(address.file) if address.file else internals.make_engine(address.uri)
    )
    try:
        yield engine
    finally:
        engine.dispose()


def _make_sqlite_engine(file: Path) -> Engine:
    url = URL.create("sqlite", database=str(file))
    return create_engine(url, poolclass=NullPool, connect_args={"timeout": 60})


def _read_state(address: Address, engine: Engine) -> SchemaState:
    if address.file and not os.path.exists(address.file):  # noqa: PTH110 (Path's may raise)
        return SchemaState([], (), is_empty=True, is_ours=False)
    with engine.connect() as database:
        tables = inspect(database).get_table_names()
        revisions = MigrationContext.configure(database).get_current_heads()
        is_empty = not revisions and (
            set(tables) <= {"alembic_version"} or internals.is_setup_unfinished(database, tables)
        )
        is_ours = address.file is not None and _is_our_file(address.file, database)
    return SchemaState(tables, revisions, is_empty, is_ours)


def _is_our_file(file: Path, database: Connection) -> bool:
    """Whether harness created an SQLite file.

    Release 1.0 set no application id. It ran MLflow inside outputs/, which the default experiment's
    location shows, and the first experiment after that one is its own.
    """
    if database.exec_driver_sql("PRAGMA application_id").scalar() == _APPLICATION_ID:
        return True
    match internals.read_experiments(database, Tag.NAME):
        case [(0, default, _), (_, first, True), *_] if file.name == DEFAULT_FILE.name:
            return default.endswith(f"/{OUTPUTS}/mlruns/0") and first.endswith(f"/{ARTIFACTS}")
    return False


def _may_be_shared(address: Address, engine: Engine) -> bool:
    """Whether another project, user or program may need the database under its older MLflow."""
    if address.file != OUTPUTS.resolve() / DEFAULT_FILE.name:
        return True
    with engine.connect() as database:
        owners = {value for _, value in internals.read_run_tag(database, Tag.OWNER)}
        users = {value for _, value in internals.read_run_tag(database, Tag.USER)}
    return None in owners or len(users) > 1


def _needs_change(address: Address, engine: Engine, state: SchemaState, known: list[str]) -> bool:
    """Whether the database must be set up or upgraded. Refuse it if that is not for us to do.

    Args:
        known: The installed MLflow's revision, and then the earlier ones if they could be found.
    """
    installed = f"the installed MLflow {mlflow.__version__}"
    if state.is_empty:
        return True
    if not internals.has_mlflow_tables(state.tables):
        raise HarnessError(
            "the database holds another program's tables, and harness adds none beside them.",
            f"Give MLflow an empty database, or {_ELSEWHERE}.",
        )
    if state.revisions == (known[0],):
        return False
    is_newer = len(known) > 1 and not set(state.revisions) <= set(known)
    if state.is_ours and not is_newer and not _may_be_shared(address, engine):
        return True
    # SQLAlchemy before 2.1 would take a path's %20 literally.
    upgrade = f"mlflow db upgrade {shlex.quote(address.public.replace('%20', ' '))}"
    if len(known) == 1:
        raise HarnessError(
            f"the database's schema is not that of {installed}, and harness has left it as it is.",
            f"Install the version of MLflow that made it, or back it up and run: {upgrade}",
        )
    if is_newer:
        raise HarnessError(
            f"the database was made by a newer MLflow than {installed}.",
            f"Upgrade MLflow, or {_ELSEWHERE}.",
        )
    raise HarnessError(
        f"the database was made by an older MLflow than {installed}, and harness has left it as "
        "it is.",
        f"Log through a server of that version, or {_ELSEWHERE}. If no older MLflow needs the "
        f"database any more, back it up and run: {upgrade}",
    )


@contextmanager
def _lock(address: Address, engine: Engine) -> Iterator[None]:
    """Keep other loggers from setting up the same database at the same time."""
    if engine.dialect.name == "postgresql":
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as database:
            # The lock ends with the connection. Waiting inside a query could block a migration.
            query = f"SELECT pg_try_advisory_lock({_APPLICATION_ID})"
            while not database.exec_driver_sql(query).scalar():
                time.sleep(0.2)
            yield
        return
    with writing(address.file or address.home):
        address.home.mkdir(parents=True, exist_ok=True)
        with make_lock(address.file) if address.file else FileLock(address.home / ".mlflow.lock"):
            yield


def _change(address: Address, state: SchemaState) -> None:
    if address.file is None:
        mlflow.MlflowClient(address.uri)
    elif state.is_empty:
        _create(address.file)
    else:
        _upgrade(address.file, "-".join(state.revisions))


def _create(file: Path) -> None:
    """Create the database as a draft and then rename it, as a half-made one would be unusable."""
    connections = []

    def disable_journal(connection: Any, _: object) -> None:
        # Protection from crashes costs hundreds of waits for the disk, and a draft needs none.
        connection.execute("PRAGMA synchronous = OFF")
        connection.execute("PRAGMA journal_mode = MEMORY")
        connections.append(connection)

    draft = file.with_name(f".{file.name}.draft")
    draft.unlink(missing_ok=True)
    event.listen(Engine, "connect", disable_journal)
    try:
        with chdir(file.parent):
            mlflow.MlflowClient(format_local_uri(draft))
    finally:
        event.remove(Engine, "connect", disable_journal)
        for connection in connections:
            connection.close()  # Windows cannot rename an open file.
    _mark_as_ours(draft)
    with draft.open("rb+") as written:
        os.fsync(written.fileno())
    draft.replace(file)


def _upgrade(file: Path, revision: str) -> None:
    """Upgrade a copy, since a migration that fails is not undone, and keep the old file."""
    backup = file.with_name(f"{file.name}.{revision}.bak")
    with scratch_folder(file.parent) as scratch:
        draft, stamp = scratch / "mlflow.db", read_stamp(file)
        _copy(file, draft)
        command = [sys.executable, "-P", "-m", "mlflow", "db", "upgrade", format_local_uri(draft)]
        done = subprocess.run(
            command, cwd=scratch, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        if done.returncode:
            said = (done.stderr.strip().splitlines() or ["nothing"])[-1]
            raise HarnessError(
                f"MLflow {mlflow.__version__} could not upgrade the database, which is unchanged. "
                f"It said: {said[:300].rstrip('.')}.",
                f"Install the version of MLflow that made it, or {_ELSEWHERE}.",
            )
        if read_stamp(file) != stamp:
            raise HarnessError(
                "another program wrote to the database while a copy of it was being upgraded.",
                "Stop that program first.",
            )
        _mark_as_ours(draft)
        _copy(file, backup)
        _copy(draft, file)


def _copy(source: Path, target: Path) -> None:
    """Copy in one transaction, so that a program that has either file open sees it whole."""
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)


def _mark_as_ours(file: Path) -> None:
    with closing(sqlite3.connect(file)) as database:
        database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")


def _find_own_revision() -> list[str]:
    """Read the installed MLflow's revision from a new database. This takes seconds."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        # MLflow remembers a database by its URI, which holds only the file's name.
        file = Path(scratch, f"{Path(scratch).name}.db")
        _create(file)
        with _make_sqlite_engine(file).connect() as database:
            return list(MigrationContext.configure(database).get_current_heads())
