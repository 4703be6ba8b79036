"""Logging the runs that MLflow did not get at the time."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from harness.disk import OUTPUTS
from harness.errors import HarnessError
from harness.tracking import payload
from harness.tracking.address import ARTIFACTS, DEFAULT_FILE, VARIABLE, Address, resolve
from harness.tracking.logger import Logger
from harness.tracking.payload import Logged


def sync(uri: str | None = None, folders: Sequence[Path] = ()) -> list[Logged]:
    """Log pending runs, each exactly once.

    Args:
        uri: The MLflow store. By default a run's own `tracking.uri`, else the environment's,
            else the one that the run was meant for.
        folders: Runs to log unless MLflow has them, or folders to search for pending ones.
            By default outputs/ is searched.
    """
    given = resolve(uri) if uri else None
    wanted = [run for folder in folders for run in _expand(Path(folder))]
    outcomes: list[Logged] = []
    queues = defaultdict(list)
    for folder in dict.fromkeys(wanted) if folders else filter(_is_pending, _find_runs(OUTPUTS)):
        try:
            address = given or _choose_destination(folder)
            _ensure_payload(folder, address)
            queues[address].append(folder)
        except HarnessError as error:
            outcomes.append(Logged(folder, error=f"The run was not logged: {error.cause}"))
    for address, queue in queues.items():
        with closing(Logger(address)) as logger:
            for folder in queue:
                logger.send(folder)
            outcomes += logger.collect()
    return outcomes


def _find_runs(root: Path) -> list[Path]:
    """Find the runs in a folder, with a sweep after its jobs. MLflow's copies are not runs.

    Nor is a run's final test, which is logged with it.
    """
    found = []
    for place, subfolders, files in os.walk(root):
        subfolders[:] = [name for name in subfolders if name[0] != "." and name != ARTIFACTS]
        if payload.INDEX in files and payload.FINAL_TEST in subfolders:
            subfolders.remove(payload.FINAL_TEST)
        if payload.INDEX in files and Path(place).name != "artifacts":
            found.append(Path(place))
    return sorted(filter(payload.read_index, found), key=_sort_key)


def _sort_key(folder: Path) -> tuple[bool, int]:
    return bool(payload.read_index(folder)["jobs"]), (folder / payload.INDEX).stat().st_mtime_ns


def _expand(folder: Path) -> Iterator[Path]:
    """Yield a run after its jobs, or the pending runs inside any other folder."""
    if index := payload.read_index(folder):
        jobs = (folder / job["folder"] for job in index["jobs"])
        yield from (*filter(payload.read_index, jobs), folder)
    elif runs := _find_runs(folder):
        yield from filter(_is_pending, runs)
    else:
        raise HarnessError(
            f"{folder} holds no finished run.",
            "Give the folder that a run printed, or none to log all that are pending.",
        )


def _is_pending(folder: Path) -> bool:
    """Whether a run was meant to be logged and has no receipt.

    The config counts too, since a run that was killed just after it was saved has no payload.
    """
    tracking = payload.read_index(folder)["config"].get("tracking", {})
    meant = tracking.get("enabled") or payload.read_payload(folder)
    return bool(meant) and payload.read_receipt(folder) is None


def _choose_destination(folder: Path) -> Address:
    own = payload.read_index(folder)["config"].get("tracking", {}).get("uri")
    if not own and os.environ.get(VARIABLE):
        return resolve(None)
    written = payload.read_receipt(folder) or payload.read_payload(folder)
    address = resolve((written and written.store) or own)
    if address.file and not address.file.exists():
        # If the project's folder has moved, so has a store that was named by a relative path.
        here = resolve(own)
        if here.file and here.file.exists() and (own or address.file.match(str(DEFAULT_FILE))):
            return here
    # No file holds credentials, but the environment's URI may have those of the same store.
    with suppress(HarnessError):
        if (from_environment := resolve(None)).public == address.public:
            return from_environment
    return address


def _ensure_payload(folder: Path, address: Address) -> None:
    if payload.read_payload(folder) is None:
        from harness.results import load
        from harness.tracking.translation import translate

        swept = _find_swept(folder)
        payload.write_payload(folder, translate(load(folder), folder, address, swept))


def _find_swept(folder: Path) -> dict[str, str]:
    """If the folder is a job of a finished sweep, return its value of each swept key."""
    from harness.results import labels

    folder = folder.resolve()
    for sweep in folder.parents:
        jobs = {
            job["folder"]: job["overrides"] for job in payload.read_index(sweep).get("jobs", [])
        }
        if (own := jobs.get(folder.relative_to(sweep).as_posix())) is not None:
            return {key: own[key] for key in labels.varying_keys(jobs.values()) if key in own}
    return {}
