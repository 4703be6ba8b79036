"""Metrics of how well scores put positives above negatives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from harness.arrays import Floats
from harness.metrics.counts import ratio
from harness.metrics.inputs import MetricInput
from harness.metrics.levels import Levels
from harness.metrics.metric import (
    AVERAGES,
    Average,
    Metric,
    MetricScale,
    class_weights,
    defined_mean,
)
from harness.problem import Problem

_NO_WEIGHT = 1e-300


def auc(positives: Floats, negatives: Floats) -> Floats:
    """The Mann-Whitney statistic, from the counts at each level. A tie counts one half."""
    above = np.cumsum(positives, axis=-1) - positives / 2
    pairs = positives.sum(axis=-1) * negatives.sum(axis=-1)
    return ratio((negatives * above).sum(axis=-1), pairs)


def average_precision(positives: Floats, negatives: Floats) -> Floats:
    """The mean, over positives, of the precision at each one's score. Nothing is interpolated."""
    found = np.cumsum(positives, axis=-1)
    precision = found / np.maximum(found + np.cumsum(negatives, axis=-1), _NO_WEIGHT)
    return ratio((positives * precision).sum(axis=-1), positives.sum(axis=-1))


def _auc_influence(levels: Levels, centre: float) -> Floats:
    """Return DeLong's placement values, centred and divided by the size of the row's class."""
    positives, negatives = levels.counts
    n_positives, n_negatives = positives.sum(), negatives.sum()
    as_positive = (1 - (np.cumsum(negatives) - negatives / 2) / n_negatives - centre) / n_positives
    as_negative = ((np.cumsum(positives) - positives / 2) / n_positives - centre) / n_negatives
    return levels.spread(as_positive, as_negative)


def _average_precision_influence(levels: Levels, centre: float) -> Floats:
    """Differentiate average precision by each row's weight.

    Every row changes the precision of the positives at or below its level, and a positive also
    adds a term of its own.
    """
    positives, negatives = levels.counts
    n_predicted = np.maximum(np.cumsum(positives + negatives), _NO_WEIGHT)
    precision = np.cumsum(positives) / n_predicted
    as_negative = -np.cumsum((positives * precision / n_predicted)[::-1])[::-1]
    as_positive = (
        as_negative + np.cumsum((positives / n_predicted)[::-1])[::-1] + precision - centre
    )
    return levels.spread(as_positive / positives.sum(), as_negative / positives.sum())


@dataclass(frozen=True)
class CurveArea:
    """The area under a ROC or precision-recall curve, for one class against the rest.

    Attributes:
        from_counts: Computes the area from the positives and the negatives at each level.
        split_influence: Computes each row's influence within a split, around a given area.
        undefined: Why the area can be NaN, for the reader.
    """

    from_counts: Callable[[Floats, Floats], Floats]
    split_influence: Callable[[Levels, float], Floats]
    undefined: str

    def value(self, inputs: MetricInput, label: int | None) -> Floats:
        return self.from_counts(*inputs.levels(label).counts)

    def influence(self, inputs: MetricInput, label: int | None) -> Floats:
        """Return each row's influence on the mean of the area over splits.

        Rows are centred on that mean. Centred on their own split's area, a split with one
        positive would seem to have no variance.
        """
        areas = np.array([self.value(split, label) for split in inputs.splits])
        defined = ~np.isnan(areas)
        if not defined.any():
            return np.zeros(len(inputs))
        centre = float(defined_mean(areas))
        influences = [
            self._in_split(split, label, centre) if has_area else np.zeros(len(split))
            for split, has_area in zip(inputs.splits, defined, strict=True)
        ]
        influence = np.concatenate(influences) * len(inputs) / defined.sum()
        if label is not None:
            # DeLong's formula divides by n - 1 within the positives and within the negatives.
            positive = inputs.indicators[:, label]
            class_size = np.where(positive, *map(inputs.count_effective, (positive, ~positive)))
            influence *= np.sqrt(class_size / np.maximum(class_size - 1, 1))
        return np.asarray(influence)

    def _in_split(self, split: MetricInput, label: int | None, centre: float) -> Floats:
        levels = split.levels(label)
        effects = self.split_influence(levels, centre).reshape(len(split), -1).sum(axis=1)
        if split.weights is None:
            return np.asarray(effects)
        if split.target_shares is None:
            return np.asarray(split.weights * effects)
        # Centring within the classes removes the split's own deviation, which is put back.
        deviation = self.from_counts(*levels.counts) - centre
        positives = split.weights * split.indicators[:, label or 0]
        return np.asarray(split.weigh(effects) + deviation * positives / positives.sum())


AREAS = {
    "roc_auc": CurveArea(auc, _auc_influence, "it needs both positive and negative rows"),
    "average_precision": CurveArea(
        average_precision, _average_precision_influence, "no row is positive"
    ),
}


def _auc_trials(inputs: MetricInput, label: int) -> float:
    """Return the number of Bernoulli trials whose proportion would vary as much as this AUC.

    It uses Newcombe's form of Hanley and McNeil's variance, and limits the effective sample size
    where the placement values hardly vary, as at an AUC of 1.
    """
    areas = np.array([AREAS["roc_auc"].value(split, label) for split in inputs.splits])
    area = float(defined_mean(areas))
    positive = inputs.indicators[:, label]
    n_positives, n_negatives = map(inputs.count_effective, (positive, ~positive))
    spread = (1 - area) / (2 - area) + area / (1 + area)
    return n_positives * n_negatives / (1 + ((n_positives + n_negatives) / 2 - 1) * spread)


def count_positives(inputs: MetricInput, label: int) -> float:
    """Return the effective number of rows of a class."""
    return inputs.count_effective(inputs.indicators[:, label])


def of_class(name: str, label: int | None) -> Metric:
    """Build the metric for one class against the rest; with None, the micro average."""
    area = AREAS[name]
    metric = Metric(
        name=name,
        value=lambda inputs: area.value(inputs, label),
        influence=lambda inputs: area.influence(inputs, label),
        needs="scores",
        pooled=False,
        undefined=area.undefined,
    )
    if label is None:
        return metric
    if name == "roc_auc":
        n_trials = partial(_auc_trials, label=label)
        return replace(metric, scale="auc", n_trials=n_trials, ignores_prevalence=True)
    return replace(metric, n_trials=partial(count_positives, label=label))


def _weigh_classes(inputs: MetricInput) -> Floats:
    weights = np.ones(len(inputs)) if inputs.weights is None else inputs.weights
    return np.asarray(weights @ inputs.indicators)


def _make_average(name: str, average: Average) -> Metric:
    """Build the macro, weighted or micro average of an area over the classes."""
    if average == "micro":
        return of_class(name, None)
    area = AREAS[name]

    def value(inputs: MetricInput) -> Floats:
        areas = np.stack([area.value(inputs, label) for label in range(inputs.n_classes)], axis=-1)
        counts = np.where(np.isnan(areas), 0, _weigh_classes(inputs))
        return np.asarray((class_weights(counts, average) * np.nan_to_num(areas)).sum(axis=-1))

    def influence(inputs: MetricInput) -> Floats:
        weights = class_weights(_weigh_classes(inputs), average)
        influences = (
            weight * area.influence(inputs, label) for label, weight in enumerate(weights)
        )
        total = sum(influences, np.zeros(len(inputs)))
        return total + through_class_shares(inputs) if average == "weighted" else total

    def through_class_shares(inputs: MetricInput) -> Floats:
        """A row also adds weight to its own class, whose area may lie above or below the mean."""
        labels = range(inputs.n_classes)
        areas = defined_mean(np.array([[area.value(s, k) for k in labels] for s in inputs.splits]))
        counts = np.where(np.isnan(areas), 0, _weigh_classes(inputs))
        if not counts.sum() > 0:
            return np.zeros(len(inputs))
        gaps = np.nan_to_num(areas - np.average(np.nan_to_num(areas), weights=counts))
        return inputs.weigh(inputs.indicators @ gaps * len(inputs) / counts.sum())

    scale: MetricScale = "auc" if name == "roc_auc" else "bounded"
    return replace(
        of_class(name, None),
        value=value,
        influence=influence,
        scale=scale,
        ignores_prevalence=name == "roc_auc",  # A prevalence needs two classes, which share an AUC.
    )


def pool_under_prevalence(metric: Metric, problem: Problem) -> Metric:
    """Score the folds of a repeat together if an area is reweighted to a prevalence.

    One fold has few negatives, and each then stands for many. Precision is 1 until the first of
    them, so the mean of the folds' average precisions would be far too high.
    """
    if problem.prevalence is None or metric.ignores_prevalence:
        return metric
    return pool_folds(metric)


def pool_folds(metric: Metric) -> Metric:
    """Return a metric that is averaged by fold as one that scores a repeat's folds together."""

    def influence(inputs: MetricInput) -> Floats:
        assert metric.influence is not None
        return metric.influence(replace(inputs, split_slices=inputs.repeat_slices))

    return replace(metric, influence=influence if metric.influence else None, pooled=True)


def metrics(problem: Problem) -> Iterator[Metric]:
    """Yield the metrics of this family that apply to the problem."""
    for name in AREAS:
        binary = problem.positive is not None
        plain = of_class(name, problem.positive) if binary else _make_average(name, "macro")
        averaged = (replace(_make_average(name, one), name=f"{name}_{one}") for one in AVERAGES)
        yield from (pool_under_prevalence(metric, problem) for metric in (plain, *averaged))
