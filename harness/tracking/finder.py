"""Finding our runs through MLflow's client. lookup.py does without it, where it can."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from harness.tracking import known_runs, lookup
from harness.tracking.payload import Receipt, Tag
from harness.tracking.watchdog import Watchdog

_EXPERIMENTS_PER_SEARCH = 100  # Databricks takes no more.
_EARLIER_RUNS_CHECKED = 5


@dataclass(frozen=True)
class RunFinder:
    """Searches an open MLflow store."""

    client: MlflowClient
    watchdog: Watchdog

    def list_experiments(self) -> list[str]:
        """Return the ids of the active experiments that hold our runs."""
        found = self._read_pages(self.client.search_experiments, lookup.OUR_EXPERIMENTS)
        return [experiment.experiment_id for experiment in found]

    def search_runs(self, experiments: list[str], where: str) -> list[Run]:
        """Return the active runs that pass a filter, the latest first."""
        starts = range(0, len(experiments), _EXPERIMENTS_PER_SEARCH)
        batches = (experiments[start : start + _EXPERIMENTS_PER_SEARCH] for start in starts)
        runs = [
            run
            for some in batches
            for run in self._read_pages(partial(self.client.search_runs, some), where)
        ]
        return sorted(runs, key=lambda run: run.info.start_time, reverse=True)

    def _read_pages(self, search: Callable[..., Any], where: str) -> Iterator[Any]:
        token = None
        while True:
            self.watchdog.allow()
            page = search(filter_string=where, max_results=lookup.PAGE_SIZE, page_token=token)
            yield from page
            if not (token := page.token):
                return

    def find_equal_run(self, identity: str, n_children: int) -> Run | None:
        """Return the latest finished run with this identity that is still whole."""
        equal = self.search_runs(self.list_experiments(), lookup.format_identity_filter(identity))
        return next((run for run in equal if self._is_whole(run, n_children)), None)

    def _is_whole(self, run: Run, n_children: int) -> bool:
        """Whether none of a run's children and models has been deleted."""
        where = lookup.format_children_filter(run.info.run_id)
        if len(self.search_runs([run.info.experiment_id], where)) < n_children:
            return False
        try:
            for model_id in run.data.tags.get(Tag.MODELS, "").split():
                self.client.get_logged_model(model_id)
        except MlflowException as error:
            if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                return False
            raise
        return True

    def find_whole_run(self, run_id: str) -> Run | None:
        """Return one of our parent runs, unless it or any part of it has been deleted."""
        run = self.find_run(run_id)
        n_children = run and run.data.tags.get(Tag.N_CHILDREN)
        return run if run and n_children and self._is_whole(run, int(n_children)) else None

    def list_known_runs(self, file: Path, receipts: list[Receipt]) -> None:
        """Note the runs that a rerun may point to: these, and a few that were noted before.

        The stamp is read first, so that it no longer matches if a run is deleted after its check.
        """
        stamp, earlier = known_runs.read_stamp(file), known_runs.read_known_runs(file)
        run_ids = [receipt.run_id for receipt in receipts]
        still_valid = earlier.runs if earlier.stamp == stamp else {}
        if not still_valid:
            run_ids += [run_id for _, run_id in earlier.runs.values()][:_EARLIER_RUNS_CHECKED]
        runs = {}
        for run in filter(None, map(self.find_whole_run, dict.fromkeys(run_ids))):
            runs[run.data.tags[Tag.IDENTITY]] = [run.info.experiment_id, run.info.run_id]
        runs |= {identity: ids for identity, ids in still_valid.items() if identity not in runs}
        known_runs.write_known_runs(file, known_runs.KnownRuns(stamp, runs))

    def find_run(self, run_id: str) -> Run | None:
        """Return a run, unless it has been deleted or was never in this store."""
        self.watchdog.allow()
        with suppress(MlflowException):
            if (run := self.client.get_run(run_id)).info.lifecycle_stage == "active":
                return run
        return None
