"""The files beside an SQLite store: its lock, and a list of the runs that it is known to hold.

The list lets an unchanged rerun find its run without importing MLflow or reading MLflow's tables.
The logger writes it after asking MLflow, and it counts only until the database changes.
"""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from harness.disk import atomic
from harness.errors import HarnessError


@dataclass(frozen=True)
class KnownRuns:
    """Runs that were finished and whole while the database had this stamp.

    Attributes:
        runs: By identity, the ids of the experiment and the run. The latest come first.
    """

    stamp: str
    runs: dict[str, list[str]]


def make_lock(file: Path) -> FileLock:
    """Return the lock that our processes hold while they write to an SQLite file."""
    return FileLock(file.with_name(f".{file.name}.lock"))


def read_stamp(file: Path) -> str:
    """Return a text that changes whenever the database is written, replaced or moved."""
    parts: list[object] = [str(file)]
    for path in (file, file.with_name(f"{file.name}-wal")):
        with suppress(OSError):
            if (status := path.stat()).st_size:
                parts += [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return json.dumps(parts)


def read_known_runs(file: Path) -> KnownRuns:
    """Return the database's list, which may be out of date. A damaged one counts as empty."""
    with suppress(OSError, ValueError, TypeError):
        return KnownRuns(**json.loads(_locate(file).read_bytes()))
    return KnownRuns("", {})


def write_known_runs(file: Path, known: KnownRuns) -> None:
    """Replace the database's list. If that fails, reruns are merely slower."""
    with suppress(HarnessError), atomic(_locate(file)) as scratch:
        scratch.write_text(json.dumps(vars(known)), encoding="utf-8")


def _locate(file: Path) -> Path:
    return file.with_name(f".{file.name}.runs.json")
