"""Logging the runs that MLflow did not get at the time."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from harness.disk import OUTPUTS
from harness.errors import HarnessError
from harness.tracking import records
from harness.tracking.address import VARIABLE, Address, resolve
from harness.tracking.channel import Channel
from harness.tracking.records import Logged


def sync(uri: str | None = None, folders: Sequence[Path] = ()) -> list[Logged]:
    """Log pending runs, each exactly once.

    Args:
        uri: The store. By default a run's own `tracking.uri`, else the environment's, else the
            one that the run was meant for.
        folders: Runs to log unless the store has them, or folders to search for pending ones.
            By default outputs/ is searched.
    """
    given = resolve(uri) if uri else None
    wanted = [run for folder in folders for run in _named(Path(folder))]
    outcomes: list[Logged] = []
    queues = defaultdict(list)
    for folder in dict.fromkeys(wanted) if folders else filter(_is_pending, _runs(OUTPUTS)):
        try:
            address = given or _destination(folder)
            _prepare(folder, address)
            queues[address].append(folder)
        except HarnessError as error:
            outcomes.append(Logged(folder, error=f"The run was not logged: {error.cause}"))
    for address, queue in queues.items():
        with closing(Channel(address)) as channel:
            for folder in queue:
                channel.send(folder)
            outcomes += channel.collect()
    return outcomes


def _runs(root: Path) -> list[Path]:
    """Find the runs in a folder, with a sweep after its jobs. MLflow's copies are not runs."""
    found = []
    for place, subfolders, files in os.walk(root):
        subfolders[:] = [name for name in subfolders if name[0] != "." and name != "mlartifacts"]
        if records.INDEX in files and Path(place).name != "artifacts":
            found.append(Path(place))
    return sorted(filter(records.read_index, found), key=_age)


def _age(folder: Path) -> tuple[bool, int]:
    return bool(records.read_index(folder)["jobs"]), (folder / records.INDEX).stat().st_mtime_ns


def _named(folder: Path) -> Iterator[Path]:
    if index := records.read_index(folder):
        jobs = (folder / job["folder"] for job in index["jobs"])
        yield from (*filter(records.read_index, jobs), folder)
    elif runs := _runs(folder):
        yield from filter(_is_pending, runs)
    else:
        raise HarnessError(
            f"{folder} holds no finished run.",
            "Give the folder that a run printed, or none to log all that are pending.",
        )


def _is_pending(folder: Path) -> bool:
    """A run that was killed just after it was saved has no records yet."""
    tracking = records.read_index(folder)["config"].get("tracking", {})
    meant = tracking.get("enabled") or records.read_records(folder)
    return bool(meant) and records.read_receipt(folder) is None


def _destination(folder: Path) -> Address:
    own = records.read_index(folder)["config"].get("tracking", {}).get("uri")
    if not own and os.environ.get(VARIABLE):
        return resolve(None)
    written = records.read_receipt(folder) or records.read_records(folder)
    address = resolve((written and written.store) or own)
    # No file holds credentials, but the environment may, for this very store.
    with suppress(HarnessError):
        if (ambient := resolve(None)).public == address.public:
            return ambient
    return address


def _prepare(folder: Path, address: Address) -> None:
    if records.read_records(folder) is None:
        from harness.results import load
        from harness.tracking.translating import translate

        records.write_records(folder, translate(load(folder), folder, address))
