"""Records -> MLflow, exactly once.

A parent run is marked FINISHED last of all. So a finished run is whole, and any other whose writer
is gone can be cleared away: its folder has no receipt, and will be logged again.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from itertools import count, zip_longest
from pathlib import Path
from typing import Any

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Experiment, InputTag, Metric, Param, RunTag
from mlflow.exceptions import MlflowException

from harness.errors import HarnessError
from harness.tracking import links, lookup, owner
from harness.tracking.address import Address
from harness.tracking.connecting import store_lock
from harness.tracking.note import note
from harness.tracking.records import (
    REPORT,
    STATE,
    Logged,
    Receipt,
    Records,
    Run,
    Tag,
    identity,
    read_receipt,
    read_records,
    write_receipt,
)

_SLOWEST_UPLOAD = 250_000  # Bytes a second.
_LONGEST_WAIT = 300  # Seconds, for other loggers.


@dataclass(frozen=True)
class Writer:
    """An open store.

    Attributes:
        artifacts: Where a new experiment keeps its files; None leaves that to the server.
        pulse: Called before each step, with the seconds that it may take beyond the usual. It
            raises when writing must stop.
    """

    client: MlflowClient
    address: Address
    artifacts: Path | None
    pulse: Callable[[float], None]

    def log(self, folder: Path) -> Logged:
        receipt, reused = self._once(folder)
        return links.outcome(folder, receipt, self.address, reused=reused)

    def clear_abandoned(self) -> None:
        """Close and delete what dead loggers left half written, and what this one gave up."""
        experiments = self._experiments()
        for run in self._search(experiments, lookup.UNFINISHED):
            writer = run.data.tags[Tag.OWNER]
            if writer.startswith(f"{owner.signature()} ") or owner.abandoned(writer):
                # Another logger may be at it too, and a user may have no right to delete.
                with suppress(MlflowException):
                    self._discard(run.info.experiment_id, run.info.run_id)

    def _discard(self, experiment_id: str, run_id: str) -> None:
        if self.client.get_run(run_id).info.status != "RUNNING":
            return  # Its writer finished and left since the search.
        for child in self._search([experiment_id], f"tags.`{Tag.PARENT}` = '{run_id}'"):
            self.client.set_terminated(child.info.run_id, "KILLED")
            self.client.delete_run(child.info.run_id)
        self.client.set_terminated(run_id, "KILLED")
        self.client.delete_run(run_id)

    def _once(self, folder: Path) -> tuple[Receipt, bool]:
        if (records := read_records(folder)) is None:
            raise HarnessError(f"{folder} was moved or overwritten before it was logged")
        jobs = {name: receipt for name in records.jobs if (receipt := self._job(folder / name))}
        mark = identity(records.digest, report=REPORT in records.files, jobs=list(jobs.values()))
        with self._turn(folder):
            self.pulse(0)
            twins = self._search(self._experiments(), lookup.twin_filter(mark))
            if twins:
                experiment_id, run_id = twins[0].info.experiment_id, twins[0].info.run_id
            else:
                experiment_id = self._experiment(records.experiment)
                run_id = self._write(folder, records, experiment_id, mark, jobs)
            receipt = Receipt(records.digest, self.address.public, experiment_id, run_id)
            write_receipt(folder, receipt)
        return receipt, bool(twins)

    def _job(self, folder: Path) -> Receipt | None:
        """A job that another process failed to log is logged now, so that it can be linked."""
        if receipt := read_receipt(folder):
            return receipt if receipt.store == self.address.public else None
        return self._once(folder)[0] if read_records(folder) else None

    def _turn(self, folder: Path) -> AbstractContextManager[object]:
        """Keep out others who log this folder, or who write to the same SQLite file."""
        file = self.address.file
        lock = store_lock(file) if file else FileLock(folder / STATE / "lock")
        self.pulse(_LONGEST_WAIT)
        return lock.acquire(timeout=_LONGEST_WAIT)

    def _experiments(self) -> list[str]:
        found = self.client.search_experiments(filter_string=lookup.OUR_EXPERIMENTS)
        return [experiment.experiment_id for experiment in found]

    def _search(self, experiments: list[str], where: str) -> Sequence[Any]:
        return self.client.search_runs(experiments, where) if experiments else []

    def _experiment(self, name: str) -> str:
        """A deleted experiment keeps its name, so its successor is "demo (2)"."""
        titles = (name[:480] + f" ({number})" * (number > 1) for number in count(1))
        candidates = (self._get_or_create(title, name) for title in titles)
        found = next(one for one in candidates if one.lifecycle_stage == "active")
        if Tag.NAME not in found.tags:
            self.client.set_experiment_tag(found.experiment_id, Tag.NAME, name)
        return str(found.experiment_id)

    def _get_or_create(self, title: str, name: str) -> Experiment:
        self.pulse(0)
        if found := self.client.get_experiment_by_name(title):
            return found
        location = self.artifacts.as_uri() if self.artifacts else None
        try:
            created = self.client.create_experiment(title, location, {Tag.NAME: name})
        except MlflowException:
            if found := self.client.get_experiment_by_name(title):
                return found  # Another process was quicker.
            raise
        return self.client.get_experiment(created)

    def _write(
        self,
        folder: Path,
        records: Records,
        experiment_id: str,
        mark: str,
        jobs: dict[str, Receipt],
    ) -> str:
        parent = self._start(experiment_id, records.parent, records.started, {Tag.IDENTITY: mark})
        tags = {Tag.NOTE: note(records, experiment_id, parent, jobs), Tag.LEADERBOARD: parent}
        self._fill(parent, replace(records.parent, tags=records.parent.tags | tags), records.ended)
        # The UI puts the latest first, among ties too: a millisecond apart keeps the ranking.
        for place, run in enumerate(records.children, start=1):
            tags = {Tag.PARENT: parent} | ({Tag.LEADERBOARD: parent} if run.listed else {})
            child = self._start(experiment_id, run, records.started - place, tags)
            self._fill(child, run, records.ended)
            self.client.set_terminated(child, "FAILED" if run.failed else "FINISHED", records.ended)
        for name in records.files:
            if (file := folder / name).is_file():
                self.pulse(file.stat().st_size / _SLOWEST_UPLOAD)
                self.client.log_artifact(parent, str(file), name.rpartition("/")[0] or None)
        for job in jobs.values():
            self.pulse(0)
            with suppress(MlflowException):  # Someone has deleted the job's run.
                self.client.set_tag(job.run_id, Tag.SWEEP, parent)
        if REPORT in records.files:
            self.client.set_experiment_tag(experiment_id, *links.saved_view(records, parent))
        self.pulse(0)
        self.client.set_terminated(parent, "FINISHED", records.ended)
        return parent

    def _start(self, experiment_id: str, run: Run, started: int, tags: dict[str, str]) -> str:
        self.pulse(0)
        tags = {Tag.USER: run.tags[Tag.USER], Tag.OWNER: owner.stamp(), **tags}
        return str(self.client.create_run(experiment_id, started, tags, run.name).info.run_id)

    def _fill(self, run_id: str, run: Run, when: int) -> None:
        series = {key: [(0, value)] for key, value in run.metrics.items()} | run.series
        metrics = [Metric(key, value, when, step) for key in series for step, value in series[key]]
        params = [Param(key, value) for key, value in run.params.items()]
        tags = [RunTag(key, value) for key, value in run.tags.items()]
        # A request holds 1,000 entries at most, and 100 params or tags.
        for batch in zip_longest(
            _chunks(metrics, 850), _chunks(params, 100), _chunks(tags, 50), fillvalue=()
        ):
            self.pulse(0)
            self.client.log_batch(run_id, *batch, synchronous=True)
        if run.inputs:
            context = [InputTag("mlflow.data.context", "eval")]
            inputs = [DatasetInput(Dataset(**one), context) for one in run.inputs]
            self.client.log_inputs(run_id, inputs)


def _chunks(entries: list[Any], most: int) -> list[Sequence[Any]]:
    return [entries[start : start + most] for start in range(0, len(entries), most)]
