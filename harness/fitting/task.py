"""The unit of work: one classifier on one split. Every executor calls `perform`."""

import random
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Literal

import cloudpickle
import numpy as np
from sklearn.utils import _safe_indexing
from threadpoolctl import ThreadpoolController

from harness.arrays import Ints
from harness.data.dataset import Dataset
from harness.errors import one_line
from harness.fitting.fit import Fit
from harness.fitting.model import Model
from harness.fitting.plan import Plan
from harness.fitting.preprocessing import preprocessor
from harness.options import Preprocess
from harness.partition import Split
from harness.predictions import ModelOutput
from harness.protocols import inner_splits

TRAIN_SAMPLE = 1000
THRESHOLD_FOLDS = 5

Also = Literal["none", "training", "all"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    """A fit to be made.

    Attributes:
        also: The records to predict besides the test records.
        inner: Whether to cross-validate within the training set, for a tuned threshold.
        in_time: Whether splits within the training set keep time order.
        final: Whether the model itself is wanted.
    """

    name: str
    plan: Plan
    split: Split
    seed: int
    also: Also = "none"
    inner: bool = False
    in_time: bool = False
    final: bool = False


@dataclass(eq=False)
class Prepared:
    """Preprocessing fitted on one training set, with the matrices that it has made."""

    source: Any
    transformer: Any
    train: Any
    made: dict[bytes, Any] = field(default_factory=dict)

    def matrix(self, records: Ints) -> Any:
        if (key := records.tobytes()) not in self.made:
            rows = _safe_indexing(self.source, records)
            self.made[key] = rows if self.transformer is None else self.transformer.transform(rows)
        return self.made[key]


@dataclass(eq=False)
class Bench:
    """A worker's data, and the preprocessing of its latest training set for the next to share."""

    dataset: Dataset
    _train: Ints | None = None
    _prepared: dict[Preprocess | None, Prepared] = field(default_factory=dict)

    def prepare(self, options: Preprocess | None, train: Ints) -> Prepared:
        if self._train is None or not np.array_equal(train, self._train):
            self._train, self._prepared = train, {}
        if options not in self._prepared:
            dataset = self.dataset
            source = (
                dataset.raw if options is None and dataset.raw is not None else dataset.features
            )
            rows, transformer = _safe_indexing(source, train), None
            if options is not None:
                transformer = preprocessor(source, options)
                rows = transformer.fit_transform(rows)
            self._prepared[options] = Prepared(source, transformer, rows)
        return self._prepared[options]


def perform(task: Task, bench: Bench) -> Fit | str:
    """Make the fit, or return the cause of its failure."""
    try:
        with (
            _repeatable(task.seed),
            warnings.catch_warnings(record=True, action="always") as caught,
        ):
            fit = _fit(task, bench)
    except (Exception, SystemExit) as error:
        return one_line(error)
    said = (
        one_line(warning.message, most=200)
        for warning in caught or ()
        if isinstance(warning.message, Warning) and warning.category is not ResourceWarning
    )
    return replace(fit, warnings=tuple(dict.fromkeys(said)))


def _fit(task: Task, bench: Bench) -> Fit:
    dataset, records = bench.dataset, len(bench.dataset.problem)
    train = task.split.train_rows(records)
    prepared = bench.prepare(task.plan.preprocess, train)
    start = time.perf_counter()
    chosen = _tuned(task, dataset, train)
    model = _model(task, chosen, prepared, dataset, train)
    seconds = time.perf_counter() - start

    def output(records: Ints) -> ModelOutput | None:
        return model.output(prepared.matrix(records), records) if len(records) else None

    also = np.arange(records) if task.also == "all" else train[:0]
    if task.also == "training":
        also = np.sort(
            np.random.default_rng(task.seed).permutation(np.unique(train))[:TRAIN_SAMPLE]
        )
    inner = None
    if task.inner:
        (outputs,) = _cross_validate(task, dataset, train, [chosen], THRESHOLD_FOLDS)
        inner = ModelOutput.concatenate(outputs)
    return Fit(
        test=output(task.split.test),
        train=output(also),
        inner=inner,
        seconds=seconds,
        chosen={key: _plain(value) for key, value in chosen.items()},
        model=cloudpickle.dumps((prepared.transformer, model)) if task.final else None,
    )


def _model(
    task: Task, arguments: dict[str, Any], prepared: Prepared, dataset: Dataset, train: Ints
) -> Model:
    estimator = task.plan.build(arguments, task.seed)
    return Model.fit(estimator, prepared.train, dataset.problem.y_true[train], dataset.labels)


def _tuned(task: Task, dataset: Dataset, train: Ints) -> dict[str, Any]:
    """Choose arguments by cross-validation within the training set. The first of equals wins."""
    if (search := task.plan.search) is None:
        return {}
    candidates, problem = search.candidates(task.seed), dataset.problem
    tried = _cross_validate(task, dataset, train, candidates, search.folds)
    merits = np.array([search.merit(each, problem.y_true, len(problem.classes)) for each in tried])
    if np.isnan(merits).all():
        raise ValueError(f"{search.metric.name} is undefined on every inner fold: set tune.metric")
    return candidates[int(np.nanargmax(merits))]


def _cross_validate(
    task: Task, dataset: Dataset, train: Ints, candidates: list[dict[str, Any]], folds: int
) -> list[list[ModelOutput]]:
    """Return each candidate's output on each inner fold, preprocessing refitted for every fold."""
    outputs: list[list[ModelOutput]] = [[] for _ in candidates]
    for learn, held_out in inner_splits(dataset, train, folds, task.seed, task.in_time):
        prepared = Bench(dataset).prepare(task.plan.preprocess, learn)
        for arguments, found in zip(candidates, outputs, strict=True):
            model = _model(task, arguments, prepared, dataset, learn)
            found.append(model.output(prepared.matrix(held_out), held_out))
    return outputs


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float | None) else repr(value)


@contextmanager
def _repeatable(seed: int) -> Iterator[None]:
    """Seed the global generators and use one thread, so that no number depends on the worker."""
    states = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        with _thread_pools(len(sys.modules)).limit(limits=1):
            yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> Any:
    """Looking for thread pools is slow, so it is done again only after an import."""
    return ThreadpoolController()
