"""Writing a payload to MLflow, exactly once.

A parent run is marked FINISHED last of all. A finished run is therefore complete, and an unfinished
one whose process has ended can be deleted: its folder has no receipt, and will be logged again.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from itertools import chain, count, zip_longest
from pathlib import Path
from typing import Any

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Experiment, InputTag, Metric, Param, RunTag
from mlflow.exceptions import MlflowException

from harness.errors import HarnessError
from harness.tracking import descriptions, environment, known_runs, lookup, owner, views
from harness.tracking.address import Address
from harness.tracking.causes import describe_failure
from harness.tracking.finder import RunFinder
from harness.tracking.links import Links, make_outcome
from harness.tracking.logged_models import ModelWriter, delete_models, name_model
from harness.tracking.payload import (
    REPORT,
    STATE,
    Logged,
    Payload,
    Receipt,
    RunPayload,
    Tag,
    compute_identity,
    read_payload,
    read_receipt,
    write_receipt,
)
from harness.tracking.registry import RegistrationFailed, register_model
from harness.tracking.watchdog import Watchdog

_SLOWEST_UPLOAD = 250_000  # Bytes a second.
_LONGEST_WAIT = 300  # Seconds, for other loggers.


@dataclass(frozen=True)
class Writer:
    """An open MLflow store."""

    client: MlflowClient
    address: Address
    watchdog: Watchdog

    @property
    def _finder(self) -> RunFinder:
        return RunFinder(self.client, self.watchdog)

    def log(self, folder: Path) -> Logged:
        """Log a folder's payload, unless an equal run exists, and write its receipt."""
        try:
            receipt, reused, registered = self._log_once(folder)
        except RegistrationFailed as failure:
            cause = describe_failure(failure.__cause__ or failure, self.address)
            error = (
                f"MLflow at {self.address} got the run, but did not register its model: {cause}."
            )
            return Logged(folder, error=error)
        outcome = make_outcome(folder, receipt, self.address, reused=reused)
        return replace(outcome, registered=registered)

    def clear_abandoned(self) -> None:
        """Delete the half-written runs of this logger, and those of loggers that have ended."""
        experiments = self._finder.list_experiments()
        for run in self._finder.search_runs(experiments, lookup.UNFINISHED):
            writer = run.data.tags[Tag.OWNER]
            if writer.startswith(f"{owner.describe_process()} ") or owner.is_abandoned(writer):
                # Another logger may be deleting it too, or the user may not be allowed to.
                with suppress(MlflowException):
                    self._discard(run.info.experiment_id, run.info.run_id)

    def _discard(self, experiment_id: str, run_id: str) -> None:
        if (run := self.client.get_run(run_id)).info.status != "RUNNING":
            return  # Its writer finished and left since the search.
        delete_models(self.client, run)
        for child in self._finder.search_runs([experiment_id], f"tags.`{Tag.PARENT}` = '{run_id}'"):
            self.client.set_terminated(child.info.run_id, "KILLED")
            self.client.delete_run(child.info.run_id)
        self.client.set_terminated(run_id, "KILLED")
        self.client.delete_run(run_id)

    def _log_once(self, folder: Path) -> tuple[Receipt, bool, str | None]:
        if (payload := read_payload(folder)) is None:
            raise HarnessError(f"{folder} was moved or overwritten before it was logged")
        jobs = {name: receipt for name in payload.jobs if (receipt := self._log_job(folder / name))}
        identity = compute_identity(
            folder,
            payload.experiment,
            has_report=REPORT in payload.files,
            jobs=list(jobs.values()),
            swept=payload.swept,
        )
        with self._lock(folder):
            self.watchdog.begin_step()
            whole = self._finder.find_equal_run(identity, len(payload.children))
            if whole:
                experiment_id, run_id = whole.info.experiment_id, whole.info.run_id
            else:
                experiment_id = self._open_experiment(payload.experiment)
                run_id = self._write(folder, payload, experiment_id, identity, jobs)
            # The receipt comes after this, so that a run stays pending until it is registered.
            registered = None
            if payload.registration:
                registered = register_model(self._finder, run_id, payload.registration)
            receipt = Receipt(payload.digest, self.address.public, experiment_id, run_id)
            write_receipt(folder, receipt)
            # A job is listed with its sweep, as the next job would put the list out of date.
            if self.address.file and REPORT in payload.files and not environment.has_workspaces():
                with suppress(MlflowException):
                    self._finder.list_known_runs(self.address.file, [receipt, *jobs.values()])
        return receipt, whole is not None, registered

    def _log_job(self, folder: Path) -> Receipt | None:
        """Return the receipt of a sweep's job in this store. Log the job first if it is pending."""
        if receipt := read_receipt(folder):
            # The store has another path if the project's folder has moved since.
            is_here = receipt.store == self.address.public or self._finder.find_run(receipt.run_id)
            return receipt if is_here else None
        return self._log_once(folder)[0] if read_payload(folder) else None

    def _lock(self, folder: Path) -> AbstractContextManager[object]:
        """Keep out others who log this folder, or who write to the same SQLite file."""
        file = self.address.file
        lock = known_runs.make_lock(file) if file else FileLock(folder / STATE / "lock")
        self.watchdog.begin_step(_LONGEST_WAIT)
        return lock.acquire(timeout=_LONGEST_WAIT)

    def _open_experiment(self, name: str) -> str:
        """Return the experiment's id. A deleted "demo" keeps its name, so "demo (2)" follows it."""
        titles = chain([name[:480]], (f"{name[:480]} ({number})" for number in count(2)))
        candidates = (self._get_or_create(title, name) for title in titles)
        found = next(one for one in candidates if one.lifecycle_stage == "active")
        if Tag.NAME not in found.tags:
            self.client.set_experiment_tag(found.experiment_id, Tag.NAME, name)
        key, view = views.make_list_of_studies(found.creation_time or 0)
        if key not in found.tags:
            self.client.set_experiment_tag(found.experiment_id, key, view)
        return str(found.experiment_id)

    def _get_or_create(self, title: str, name: str) -> Experiment:
        self.watchdog.begin_step()
        if found := self.client.get_experiment_by_name(title):
            return found
        # A server, or a workspace, decides for itself where the files go.
        is_ours_to_say = self.address.is_database and not environment.has_workspaces()
        location = self.address.artifacts.as_uri() if is_ours_to_say else None
        try:
            created = self.client.create_experiment(title, location, {Tag.NAME: name})
        except MlflowException:
            if found := self.client.get_experiment_by_name(title):
                return found  # Another process was quicker.
            raise
        note = descriptions.describe_experiment(Links.of(self.address, created))
        self.client.set_experiment_tag(created, Tag.NOTE, note)
        return self.client.get_experiment(created)

    def _write(
        self,
        folder: Path,
        payload: Payload,
        experiment_id: str,
        identity: str,
        jobs: dict[str, Receipt],
    ) -> str:
        parent = self._start(
            experiment_id, payload.parent, payload.started, {Tag.IDENTITY: identity}
        )
        links = Links.of(self.address, experiment_id)
        models = ModelWriter(self.client, links, parent, self._begin_upload)
        model_ids = models.log_models(folder, payload)
        tags = {
            Tag.NOTE: descriptions.describe_parent(payload, links, parent, jobs, model_ids),
            Tag.LEADERBOARD: parent,
            Tag.N_CHILDREN: str(len(payload.children)),
        }
        if model_ids:
            tags[Tag.MODELS] = " ".join(model_ids.values())
        self._fill(parent, replace(payload.parent, tags=payload.parent.tags | tags), payload.ended)
        # The UI breaks ties by the latest start, so each child starts a millisecond earlier.
        for place, run in enumerate(payload.children, start=1):
            tags = {Tag.PARENT: parent} | ({Tag.LEADERBOARD: parent} if run.listed else {})
            tags[Tag.NOTE] = descriptions.describe_child(payload, run, links, parent)
            child = self._start(experiment_id, run, payload.started - place, tags)
            self._fill(child, run, payload.ended, model_ids.get(name_model(run)))
            self.client.set_terminated(child, "FAILED" if run.failed else "FINISHED", payload.ended)
        for name in payload.files:
            if (file := folder / name).is_file():
                self._begin_upload(file.stat().st_size, 1)
                self.client.log_artifact(parent, str(file), name.rpartition("/")[0] or None)
        for job in jobs.values():
            self._link_job(job.run_id, links, parent)
        if REPORT in payload.files:
            self.client.set_experiment_tag(experiment_id, *views.make_leaderboard(payload, parent))
        self.watchdog.begin_step()
        self.client.set_terminated(parent, "FINISHED", payload.ended)
        return parent

    def _link_job(self, job_id: str, links: Links, sweep_id: str) -> None:
        self.watchdog.begin_step()
        with suppress(MlflowException):  # Someone has deleted the job's run.
            note = self.client.get_run(job_id).data.tags.get(Tag.NOTE, "")
            note = descriptions.link_job_to_sweep(note, links, sweep_id)
            tags = [RunTag(Tag.SWEEP, sweep_id), RunTag(Tag.NOTE, note)]
            self.client.log_batch(job_id, tags=tags, synchronous=True)

    def _begin_upload(self, n_bytes: int, n_files: int) -> None:
        """Allow time for the bytes, and a second for each further file's request."""
        self.watchdog.begin_step(n_bytes / _SLOWEST_UPLOAD + max(0, n_files - 1))

    def _start(
        self, experiment_id: str, run: RunPayload, started: int, tags: dict[str, str]
    ) -> str:
        self.watchdog.begin_step()
        tags = {Tag.USER: run.tags[Tag.USER], Tag.OWNER: owner.make_tag(), **tags}
        return str(self.client.create_run(experiment_id, started, tags, run.name).info.run_id)

    def _fill(self, run_id: str, run: RunPayload, when: int, model_id: str | None = None) -> None:
        """Log a run's values. Its estimates are also those of the logged model, if it has one."""
        source = {}
        if model_id and len(run.inputs) == 1:  # The model's page then names the data set.
            source = {f"dataset_{key}": run.inputs[0][key] for key in ("name", "digest")}
        metrics = [
            Metric(key, value, when, 0, model_id=model_id, **source)
            for key, value in run.metrics.items()
        ]
        for key, points in run.series.items():
            metrics += [Metric(key, value, when, step) for step, value in points]
        params = [Param(key, value) for key, value in run.params.items()]
        tags = [RunTag(key, value) for key, value in run.tags.items()]
        # A request holds 1,000 items at most, and 100 params or tags.
        for batch in zip_longest(
            _split(metrics, 850), _split(params, 100), _split(tags, 50), fillvalue=()
        ):
            self.watchdog.begin_step()
            self.client.log_batch(run_id, *batch, synchronous=True)
        if run.inputs:
            context = [InputTag("mlflow.data.context", "eval")]
            inputs = [DatasetInput(Dataset(**one), context) for one in run.inputs]
            self.client.log_inputs(run_id, inputs)


def _split(items: list[Any], size: int) -> list[Sequence[Any]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
