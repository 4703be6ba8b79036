"""The fits that the statistics need beyond the main partition, and the figures made from them.

This package never fits. It says what it needs here, a study schedules it, and the predictions
come back in `ClassifierResult.auxiliary`.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from harness.benchmark import TRAIN, ClassifierResult
from harness.inference.intervals import INTERVAL_METHODS
from harness.inference.paired_tests import PAIRED_TESTS
from harness.inference.point632 import b632, b632plus, no_information_loss
from harness.metrics.inputs import MetricInput
from harness.metrics.metric import Metric, defined_mean
from harness.metrics.rowwise import ACCURACY
from harness.options import Options
from harness.partition import Partition, resubstitution
from harness.predictions import Predictions
from harness.problem import Problem

REFIT = "refit"
"""The auxiliary partition that trains one model on all rows and tests it on the same rows."""


def auxiliary_partitions(partition: Partition, options: Options) -> dict[str, Partition]:
    """Return, by name, the further partitions that a study must fit for these options."""
    needed = {REFIT: resubstitution(partition.problem)} if _is_bootstrap(partition) else {}
    drawn_by: dict[str, object] = {TRAIN: None, REFIT: None}
    for method in (INTERVAL_METHODS.get(options.interval), PAIRED_TESTS.get(options.compare.test)):
        for name, draw in method.auxiliary_partitions.items() if method else ():
            # An interval and a test may share a partition, if they draw it by the same function.
            if drawn_by.setdefault(name, draw) is not draw:
                raise ValueError(f'two auxiliary partitions are named "{name}"')
            if name not in needed:
                needed[name] = draw(partition, options)
    return needed


def needs_all_training_rows(partition: Partition) -> bool:
    """Whether each model must also predict every row that it was trained on."""
    return _is_bootstrap(partition)


def _is_bootstrap(partition: Partition) -> bool:
    return partition.protocol == "bootstrap"


def train_accuracies(result: ClassifierResult) -> dict[tuple[int, int], float]:
    """Return each split's accuracy on its training rows, by repeat and fold."""
    if (train := result.auxiliary.get(TRAIN)) is None:
        return {}
    splits = zip(train.partition.splits, MetricInput.of(train).splits, strict=True)
    return {split.key: float(ACCURACY.value(inputs)) for split, inputs in splits}


def train_scores(result: ClassifierResult, metrics: Sequence[Metric]) -> dict[str, float]:
    """Return each metric's mean over the splits' training rows, where those were predicted."""
    if not metrics or (train := result.auxiliary.get(TRAIN)) is None:
        return {}
    splits = MetricInput.of(train).splits
    return {metric.name: _mean(metric, splits) for metric in _usable(metrics, result)}


def point632_scores(
    result: ClassifierResult, metrics: Sequence[Metric]
) -> Iterator[tuple[str, dict[str, float]]]:
    """Yield each metric's name with its .632 estimates, if the splits were bootstraps."""
    train = result.auxiliary.get(TRAIN)
    if not metrics or train is None or not _is_bootstrap(train.partition):
        return
    out_of_bag, all_rows = _by_split(result.predictions), _on_all_rows(result)
    refit = MetricInput.of(result.auxiliary[REFIT]) if REFIT in result.auxiliary else None
    for metric in _usable(metrics, result):
        scores = {key: float(metric.value(inputs)) for key, inputs in out_of_bag.items()}
        by_split = [b632(scores[key], float(metric.value(rows))) for key, rows in all_rows.items()]
        figures = {"b632": float(defined_mean(np.array(by_split)))}
        if refit is not None:
            mean, apparent = float(defined_mean(np.array([*scores.values()]))), metric.value(refit)
            figures["b632_efron"] = b632(mean, float(apparent))
            figures["b632plus"] = _b632plus(metric, mean, float(apparent), refit, train.partition)
        yield metric.name, figures


def optimism_corrected_scores(
    result: ClassifierResult, metrics: Sequence[Metric]
) -> dict[str, float]:
    """Return Harrell's estimate of each metric, if the splits were bootstraps.

    It is the apparent score of the model of all rows, less the mean by which a bootstrap's model
    scores better on its own sample than on all rows.
    """
    train, refit = result.auxiliary.get(TRAIN), result.auxiliary.get(REFIT)
    if not metrics or train is None or refit is None or not _is_bootstrap(train.partition):
        return {}
    n_rows, all_rows = len(train.partition.problem), _on_all_rows(result)
    drawn = {split.key: split.train_rows(n_rows) for split in result.predictions.partition.splits}
    samples = {}
    for split, in_bag in zip(train.partition.splits, MetricInput.of(train).splits, strict=True):
        # A training row is predicted once, and counts as often as it was drawn.
        times_drawn = np.bincount(drawn[split.key], minlength=n_rows)[split.test]
        samples[split.key] = in_bag.take(np.repeat(np.arange(len(in_bag)), times_drawn))
    apparent, corrected = MetricInput.of(refit), {}
    for metric in _usable(metrics, result):
        optimism = [metric.value(samples[key]) - metric.value(all_rows[key]) for key in all_rows]
        corrected[metric.name] = float(metric.value(apparent) - defined_mean(np.array(optimism)))
    return corrected


def _by_split(predictions: Predictions) -> dict[tuple[int, int], MetricInput]:
    keys = [split.key for split in predictions.partition.splits]
    return dict(zip(keys, MetricInput.of(predictions).splits, strict=True))


def _on_all_rows(result: ClassifierResult) -> dict[tuple[int, int], MetricInput]:
    """Join each bootstrap's test and training rows, which together are all the rows."""
    out_of_bag, in_bag = _by_split(result.predictions), _by_split(result.auxiliary[TRAIN])
    problem = result.predictions.partition.problem
    return {key: _concatenate(problem, out_of_bag[key], in_bag[key]) for key in in_bag}


def _b632plus(
    metric: Metric, out_of_bag: float, apparent: float, refit: MetricInput, partition: Partition
) -> float:
    """Return the .632+ estimate, or NaN for a metric without a no-information rate."""
    if metric.name not in ("accuracy", "error_rate", "cost"):
        return math.nan
    costs = partition.problem.costs if metric.name == "cost" else None
    if costs is not None and refit.row_costs is not None:
        costs = refit.row_costs
    chance = no_information_loss(refit.y_true, refit.require_y_pred(), costs, refit.weights)
    if metric.name == "accuracy":
        return 1 - b632plus(1 - out_of_bag, 1 - apparent, chance)
    return b632plus(out_of_bag, apparent, chance)


def _usable(metrics: Sequence[Metric], result: ClassifierResult) -> list[Metric]:
    return [m for m in metrics if m.has_function and not m.missing_input(result.predictions)]


def _mean(metric: Metric, splits: Sequence[MetricInput]) -> float:
    return float(defined_mean(np.array([metric.value(split) for split in splits])))


def _concatenate(problem: Problem, first: MetricInput, second: MetricInput) -> MetricInput:
    y_score = None
    if first.y_score is not None and second.y_score is not None:
        y_score = np.concatenate([first.y_score, second.y_score])
    rows = np.concatenate([first.require_rows(), second.require_rows()])
    y_pred = np.concatenate([first.require_y_pred(), second.require_y_pred()])
    return MetricInput.of_rows(problem, rows, y_pred, y_score)
