"""Metrics that are functions of the confusion matrix."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from harness.arrays import Floats
from harness.metrics.counts import Counts, ratio
from harness.metrics.inputs import MetricInput
from harness.metrics.metric import AVERAGES, Average, Metric, Scale, class_weights
from harness.problem import Problem

Formula = Callable[[Counts], Floats]

_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Rate:
    """A figure of one class against the rest: hits over trials."""

    hits: Formula
    trials: Formula
    undefined: str
    greater_is_better: bool = True
    scale: Scale = "proportion"

    def __call__(self, counts: Counts) -> Floats:
        share = ratio(self.hits(counts), self.trials(counts))
        # F1 is an increasing function of the proportion TP / (TP + FP + FN).
        return 2 * share / (1 + share) if self.scale == "f1" else share


RATES = {
    "precision": Rate(lambda c: c.tp, lambda c: c.predicted, "no row was predicted positive"),
    "recall": Rate(lambda c: c.tp, lambda c: c.actual, "no row is positive"),
    "specificity": Rate(lambda c: c.tn, lambda c: c.tn + c.fp, "no row is negative"),
    "fpr": Rate(lambda c: c.fp, lambda c: c.tn + c.fp, "no row is negative", False),
    "f1": Rate(
        lambda c: c.tp, lambda c: c.actual + c.fp, "no row is or was called positive", scale="f1"
    ),
    "jaccard": Rate(lambda c: c.tp, lambda c: c.actual + c.fp, "no row is or was called positive"),
}


def mcc(counts: Counts) -> Floats:
    """Matthews' correlation, in Gorodkin's form for any number of classes."""
    square = counts.total**2
    spreads = [square - (side**2).sum(axis=-1) for side in (counts.actual, counts.predicted)]
    return ratio(_above_chance(counts), np.sqrt(spreads[0] * spreads[1]))


def kappa(counts: Counts) -> Floats:
    """Cohen's kappa."""
    chance = (counts.actual * counts.predicted).sum(axis=-1)
    return ratio(_above_chance(counts), counts.total**2 - chance)


def _above_chance(counts: Counts) -> Floats:
    chance = (counts.actual * counts.predicted).sum(axis=-1)
    return np.asarray(counts.tp.sum(axis=-1) * counts.total - chance)


def jackknife(formula: Formula, outcome: MetricInput) -> Floats:
    """Find each row's influence by leaving one row out of each cell of the confusion matrix."""
    examples, cell = outcome.cells
    step = max(1, _CELLS_AT_ONCE // outcome.n_classes)
    without = [
        formula(
            outcome.counts
            - Counts.each(outcome.y_true[rows], outcome.require_y_pred()[rows], outcome.n_classes)
        )
        for rows in np.split(examples, range(step, len(examples), step))
    ]
    pull = (len(outcome) - 1) * (formula(outcome.counts) - np.concatenate(without))
    influence = np.nan_to_num(pull)[cell]
    return np.asarray(influence - influence.mean())


def _metric(name: str, formula: Formula, undefined: str) -> Metric:
    return Metric(
        name=name,
        value=lambda outcome: formula(outcome.counts),
        influence=partial(jackknife, formula),
        threshold_sensitive=True,
        undefined=undefined,
    )


def of_class(name: str, label: int) -> Metric:
    """Build the metric for one class against the rest."""
    rate = RATES[name]
    return replace(
        _metric(name, lambda counts: rate(counts)[..., label], rate.undefined),
        greater_is_better=rate.greater_is_better,
        scale=rate.scale,
        n_trials=lambda outcome: float(rate.trials(outcome.counts)[label]),
    )


def _averaged(name: str, rate: Rate, average: Average) -> Metric:
    def formula(counts: Counts) -> Floats:
        if average == "micro":
            return rate(counts.pooled())[..., 0]
        values = rate(counts)
        if rate is RATES["precision"]:
            values = np.nan_to_num(values)
        weights = class_weights(counts.actual, average)
        return np.asarray(np.where(weights == 0, 0, weights * values).sum(axis=-1))

    def remark(outcome: MetricInput) -> str:
        never = np.sum((outcome.counts.actual > 0) & (outcome.counts.predicted == 0))
        return f"never predicted, and counted as 0: {never} of the classes" if never else ""

    def trials(outcome: MetricInput) -> float:
        rows = outcome.counts.actual[outcome.counts.actual > 0]
        return float(1 / np.sum(class_weights(rows, average) ** 2 / rows))

    by_class = average != "micro"
    return replace(
        _metric(name, formula, rate.undefined),
        greater_is_better=rate.greater_is_better,
        note=remark if by_class and rate is RATES["precision"] else None,
        n_trials=trials if by_class and rate is RATES["recall"] else None,
    )


def metrics(problem: Problem) -> Iterator[Metric]:
    for name, rate in RATES.items():
        if problem.positive is None:
            yield _averaged(name, rate, "macro")
        else:
            yield of_class(name, problem.positive)
        yield from (_averaged(f"{name}_{average}", rate, average) for average in AVERAGES)
    if not problem.multilabel:
        yield _averaged("balanced_accuracy", RATES["recall"], "macro")
        constant = "the truth or the predictions hold only one class"
        yield replace(_metric("mcc", mcc, constant), bounds=(-1.0, 1.0))
        yield replace(_metric("kappa", kappa, constant), bounds=(-1.0, 1.0))
