"""Metrics of how well scores put positives above negatives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from harness.arrays import Floats
from harness.metrics.counts import ratio
from harness.metrics.inputs import MetricInput
from harness.metrics.levels import Levels
from harness.metrics.metric import AVERAGES, Average, Metric, Scale, class_weights, defined_mean
from harness.problem import Problem


def auc(positives: Floats, negatives: Floats) -> Floats:
    """The Mann-Whitney statistic, from the rows at each level: a tie counts one half."""
    above = np.cumsum(positives, axis=-1) - positives / 2
    pairs = positives.sum(axis=-1) * negatives.sum(axis=-1)
    return ratio((negatives * above).sum(axis=-1), pairs)


def average_precision(positives: Floats, negatives: Floats) -> Floats:
    """The mean, over positives, of the precision at each one's score. Nothing is interpolated."""
    found = np.cumsum(positives, axis=-1)
    precision = found / np.maximum(found + np.cumsum(negatives, axis=-1), 1)
    return ratio((positives * precision).sum(axis=-1), positives.sum(axis=-1))


def _auc_pull(levels: Levels, centre: float) -> Floats:
    """DeLong's placements, each over the size of its row's class."""
    positives, negatives = levels.counts
    p, n = positives.sum(), negatives.sum()
    as_positive = (1 - (np.cumsum(negatives) - negatives / 2) / n - centre) / p
    as_negative = ((np.cumsum(positives) - positives / 2) / p - centre) / n
    return _by_row(levels, as_positive, as_negative)


def _average_precision_pull(levels: Levels, centre: float) -> Floats:
    """The derivative by a row's weight: its own term, and its effect on positives below it."""
    positives, negatives = levels.counts
    called = np.cumsum(positives + negatives)
    precision = np.cumsum(positives) / called
    as_negative = -np.cumsum((positives * precision / called)[::-1])[::-1]
    as_positive = as_negative + np.cumsum((positives / called)[::-1])[::-1] + precision - centre
    return _by_row(levels, as_positive / positives.sum(), as_negative / positives.sum())


def _by_row(levels: Levels, as_positive: Floats, as_negative: Floats) -> Floats:
    level = levels.level
    return np.asarray(np.where(levels.positive, as_positive[level], as_negative[level]))


@dataclass(frozen=True)
class Area:
    of_counts: Callable[[Floats, Floats], Floats]
    pull: Callable[[Levels, float], Floats]
    undefined: str

    def value(self, outcome: MetricInput, label: int | None) -> Floats:
        return self.of_counts(*outcome.levels(label).weighted(outcome.weights))

    def influence(self, outcome: MetricInput, label: int | None) -> Floats:
        """Return each row's influence on the mean of the area over splits.

        Rows are centred on that mean, not on their own split's area: else a split with one
        positive would seem to have no variance.
        """
        areas = np.array([self.value(split, label) for split in outcome.splits])
        defined = ~np.isnan(areas)
        if not defined.any():
            return np.zeros(len(outcome))
        centre = float(defined_mean(areas))
        pulls = [
            self.pull(split.levels(label), centre).reshape(len(split), -1).sum(axis=1)
            if has_area
            else np.zeros(len(split))
            for split, has_area in zip(outcome.splits, defined, strict=True)
        ]
        influence = np.concatenate(pulls) * len(outcome) / defined.sum()
        if label is not None:
            # Sample variances within positives and negatives, as DeLong's formula has them.
            positive = outcome.indicators[:, label]
            peers = np.where(positive, positive.sum(), (~positive).sum())
            influence *= np.sqrt(peers / np.maximum(peers - 1, 1))
        return np.asarray(influence)


AREAS = {
    "roc_auc": Area(auc, _auc_pull, "it needs both positive and negative rows"),
    "average_precision": Area(average_precision, _average_precision_pull, "no row is positive"),
}


def _auc_trials(outcome: MetricInput, label: int) -> float:
    """What an AUC is worth in trials, by Newcombe's form of Hanley and McNeil's variance.

    It bounds the effective sample size where the placements hardly vary, as at an AUC of 1.
    """
    areas = np.array([AREAS["roc_auc"].value(split, label) for split in outcome.splits])
    area = float(defined_mean(areas))
    positives = int(outcome.indicators[:, label].sum())
    spread = (1 - area) / (2 - area) + area / (1 + area)
    return positives * (len(outcome) - positives) / (1 + (len(outcome) / 2 - 1) * spread)


def of_class(name: str, label: int | None) -> Metric:
    """Build the metric for one class against the rest; with None, the micro average."""
    area = AREAS[name]
    metric = Metric(
        name=name,
        value=lambda outcome: area.value(outcome, label),
        influence=lambda outcome: area.influence(outcome, label),
        needs="scores",
        pooled=False,
        undefined=area.undefined,
    )
    if label is None:
        return metric
    if name == "roc_auc":
        return replace(metric, scale="auc", n_trials=lambda outcome: _auc_trials(outcome, label))
    return replace(metric, n_trials=lambda outcome: float(outcome.indicators[:, label].sum()))


def _averaged(name: str, average: Average) -> Metric:
    if average == "micro":
        return of_class(name, None)
    area = AREAS[name]

    def value(outcome: MetricInput) -> Floats:
        areas = np.stack(
            [area.value(outcome, label) for label in range(outcome.n_classes)], axis=-1
        )
        weights = np.ones(len(outcome)) if outcome.weights is None else outcome.weights
        rows = (weights @ outcome.indicators) * ~np.isnan(areas)
        return np.asarray((class_weights(rows, average) * np.nan_to_num(areas)).sum(axis=-1))

    def influence(outcome: MetricInput) -> Floats:
        weights = class_weights(outcome.indicators.sum(axis=0), average)
        pulls = (weight * area.influence(outcome, label) for label, weight in enumerate(weights))
        return sum(pulls, np.zeros(len(outcome)))

    scale: Scale = "auc" if name == "roc_auc" else "bounded"
    return replace(of_class(name, None), value=value, influence=influence, scale=scale)


def metrics(problem: Problem) -> Iterator[Metric]:
    for name in AREAS:
        binary = problem.positive is not None
        yield of_class(name, problem.positive) if binary else _averaged(name, "macro")
        for average in AVERAGES:
            yield replace(_averaged(name, average), name=f"{name}_{average}")
