"""Metrics that are functions of the confusion matrix."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from harness.arrays import Floats
from harness.metrics.counts import Counts, ratio
from harness.metrics.inputs import MetricInput
from harness.metrics.metric import AVERAGES, Average, Metric, MetricScale, class_weights
from harness.problem import Problem

Formula = Callable[[Counts], Floats]

_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Rate:
    """A ratio of counts for one class against the rest, such as precision.

    Attributes:
        hits, trials: The numerator and the denominator.
        undefined: Why the denominator can be 0, for the reader.
    """

    hits: Formula
    trials: Formula
    undefined: str
    greater_is_better: bool = True
    scale: MetricScale = "proportion"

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
    """The numerator of MCC and kappa: agreement beyond chance, times the squared row count."""
    chance = (counts.actual * counts.predicted).sum(axis=-1)
    return np.asarray(counts.tp.sum(axis=-1) * counts.total - chance)


def jackknife(formula: Formula, inputs: MetricInput) -> Floats:
    """Estimate each row's influence by the jackknife.

    Rows in the same cell of the confusion matrix have the same influence, so only one row of each
    cell needs to be left out.
    """
    examples, cell = inputs.cells
    step = max(1, _CELLS_AT_ONCE // inputs.n_classes)
    leave_one_out = [
        formula(
            inputs.counts
            - Counts.per_row(inputs.y_true[rows], inputs.require_y_pred()[rows], inputs.n_classes)
        )
        for rows in np.split(examples, range(step, len(examples), step))
    ]
    by_cell = (len(inputs) - 1) * (formula(inputs.counts) - np.concatenate(leave_one_out))
    influence = np.nan_to_num(by_cell)[cell]
    return np.asarray(influence - influence.mean())


def _make_metric(name: str, formula: Formula, undefined: str) -> Metric:
    return Metric(
        name=name,
        value=lambda inputs: formula(inputs.counts),
        influence=partial(jackknife, formula),
        from_counts=formula,
        threshold_sensitive=True,
        undefined=undefined,
    )


def of_class(name: str, label: int) -> Metric:
    """Build the metric for one class against the rest."""
    rate = RATES[name]
    return replace(
        _make_metric(name, lambda counts: rate(counts.of_class(label)), rate.undefined),
        greater_is_better=rate.greater_is_better,
        scale=rate.scale,
        n_trials=lambda inputs: float(rate.trials(inputs.counts)[label]),
    )


def _make_average(name: str, rate: Rate, average: Average) -> Metric:
    """Build the macro, weighted or micro average of a rate over the classes."""

    def formula(counts: Counts) -> Floats:
        if average == "micro":
            return rate(counts.pooled())[..., 0]
        values = rate(counts)
        if rate is RATES["precision"]:
            values = np.nan_to_num(values)
        weights = class_weights(counts.actual, average)
        return np.asarray(np.where(weights == 0, 0, weights * values).sum(axis=-1))

    def note(inputs: MetricInput) -> str:
        n_never = np.sum((inputs.counts.actual > 0) & (inputs.counts.predicted == 0))
        return f"never predicted, and counted as 0: {n_never} of the classes" if n_never else ""

    def n_trials(inputs: MetricInput) -> float:
        # This is the effective sample size of a weighted mean of independent proportions.
        class_counts = inputs.counts.actual[inputs.counts.actual > 0]
        return float(1 / np.sum(class_weights(class_counts, average) ** 2 / class_counts))

    by_class = average != "micro"
    return replace(
        _make_metric(name, formula, rate.undefined),
        greater_is_better=rate.greater_is_better,
        note=note if by_class and rate is RATES["precision"] else None,
        n_trials=n_trials if by_class and rate is RATES["recall"] else None,
    )


def metrics(problem: Problem) -> Iterator[Metric]:
    """Yield the metrics of this family that apply to the problem."""
    for name, rate in RATES.items():
        if problem.positive is None:
            yield _make_average(name, rate, "macro")
        else:
            yield of_class(name, problem.positive)
        yield from (_make_average(f"{name}_{average}", rate, average) for average in AVERAGES)
    if not problem.multilabel:
        yield _make_average("balanced_accuracy", RATES["recall"], "macro")
        constant = "the truth or the predictions hold only one class"
        yield replace(_make_metric("mcc", mcc, constant), bounds=(-1.0, 1.0))
        yield replace(_make_metric("kappa", kappa, constant), bounds=(-1.0, 1.0))
