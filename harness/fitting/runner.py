"""Gets every fit that is asked for: from the store where it is kept, else from an executor."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from harness.data.dataset import Dataset
from harness.fitting.decisions import TUNED
from harness.fitting.executors.base import Executor, Work
from harness.fitting.fit import Fit
from harness.fitting.identity import Identity, data_key, task_key
from harness.fitting.plan import Plan
from harness.fitting.store import Store
from harness.fitting.task import Also, Task
from harness.options import Options
from harness.partition import Partition, Split

Progress = Callable[[int, int], None]
"""Told how many fits have ended, and of how many."""


@dataclass(frozen=True, eq=False)
class Fits:
    """Each task's fit or cause of failure, in the order of the tasks."""

    outcomes: dict[Task, Fit | str]
    reused: int
    identities: dict[str, Identity] = field(repr=False)

    def of(self, name: str) -> dict[Split, Fit | str]:
        return {task.split: fit for task, fit in self.outcomes.items() if task.name == name}

    @property
    def counts(self) -> dict[str, int]:
        failed = sum(isinstance(fit, str) for fit in self.outcomes.values())
        computed = len(self.outcomes) - self.reused - failed
        return {"computed": computed, "reused": self.reused, "failed": failed}


def whole(dataset: Dataset) -> Split:
    """Return the split that trains on every record and tests none."""
    return Split(repeat=-1, fold=-1, test=np.empty(0, int), train_size=len(dataset.problem))


def tasks_for(
    plans: Mapping[str, Plan], splits: Sequence[Split], partition: Partition, options: Options
) -> list[Task]:
    """List the fits split by split."""
    also: Also = "training" if options.train_scores else "none"
    return [
        Task(
            name=name,
            plan=plan,
            split=split,
            seed=_seed(options.seed, split),
            also="all" if partition.protocol == "bootstrap" else also,
            inner=options.threshold in TUNED,
            in_time=partition.scheme == "forward",
        )
        for split in splits
        for name, plan in plans.items()
    ]


def _seed(seed: int, split: Split) -> int:
    """It depends on nothing else that runs, and fits the signed integer that LightGBM takes."""
    sequence = np.random.SeedSequence([seed, split.repeat + 1, split.fold + 1])
    return int(sequence.generate_state(1)[0] >> 1)


@dataclass(frozen=True)
class Runner:
    """`since` is the earliest time at which the executor may have read a source file."""

    executor: Executor
    since: float
    store: Store | None = None
    progress: Progress = lambda done, total: None

    def run(self, dataset: Dataset, tasks: Sequence[Task]) -> Fits:
        """Each new fit is stored as it arrives, so an interruption loses only those in flight."""
        plans = {task.name: task.plan for task in tasks}
        identities = {name: Identity.of(plan, dataset) for name, plan in plans.items()}
        data = data_key(dataset)
        keys = {
            task: task_key(task, digest, data)
            for task in tasks
            if self.store and not task.final and (digest := identities[task.name].digest)
        }
        kept = {task: self.store.get(key) for task, key in keys.items() if self.store}
        outcomes: dict[Task, Fit | str] = {task: fit for task, fit in kept.items() if fit}
        reused = len(outcomes)
        if missing := [task for task in tasks if task not in outcomes]:
            self.progress(reused, len(tasks))
            sources = [identity.sources for identity in identities.values()]
            for task, outcome in self.executor.run(Work(dataset, data, missing, sources)):
                outcomes[task] = outcome
                certain = task in keys and not identities[task.name].edited_since(self.since)
                if self.store and certain and isinstance(outcome, Fit):
                    self.store.put(keys[task], outcome)
                self.progress(len(outcomes), len(tasks))
        return Fits({task: outcomes[task] for task in tasks}, reused, identities)
