"""Metrics that are functions of the confusion matrix."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from harness.arrays import Floats, Ints
from harness.metrics.counts import Counts, ratio
from harness.metrics.inputs import MetricInput
from harness.metrics.metric import AVERAGES, Average, Metric, MetricScale, RateRatio, class_weights
from harness.problem import Problem

Formula = Callable[[Counts], Floats]

_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Rate:
    """A ratio of counts for one class against the rest, such as precision.

    Attributes:
        hits, trials: The numerator and the denominator.
        undefined: Why the denominator can be 0, for the reader.
        within_class: Whether its denominator holds only positives or only negatives.
    """

    hits: Formula
    trials: Formula
    undefined: str
    greater_is_better: bool = True
    scale: MetricScale = "proportion"
    within_class: bool = False

    def __call__(self, counts: Counts) -> Floats:
        share = ratio(self.hits(counts), self.trials(counts))
        # F1 is an increasing function of the proportion TP / (TP + FP + FN).
        return 2 * share / (1 + share) if self.scale == "f1" else share


RATES = {
    "precision": Rate(lambda c: c.tp, lambda c: c.predicted, "no row was predicted positive"),
    "recall": Rate(lambda c: c.tp, lambda c: c.actual, "no row is positive", within_class=True),
    "specificity": Rate(
        lambda c: c.tn, lambda c: c.tn + c.fp, "no row is negative", within_class=True
    ),
    "fpr": Rate(
        lambda c: c.fp, lambda c: c.tn + c.fp, "no row is negative", False, within_class=True
    ),
    "fnr": Rate(lambda c: c.fn, lambda c: c.actual, "no row is positive", False, within_class=True),
    "npv": Rate(lambda c: c.tn, lambda c: c.tn + c.fn, "no row was predicted negative"),
    "f1": Rate(
        lambda c: c.tp, lambda c: c.actual + c.fp, "no row is or was called positive", scale="f1"
    ),
    "jaccard": Rate(lambda c: c.tp, lambda c: c.actual + c.fp, "no row is or was called positive"),
}
RATES["ppv"] = RATES["precision"]


def mcc(counts: Counts) -> Floats:
    """Matthews' correlation, in Gorodkin's form for any number of classes."""
    c = counts
    spreads = (c.actual * (c.fp + c.tn)).sum(axis=-1) * (c.predicted * (c.fn + c.tn)).sum(axis=-1)
    return ratio(_above_chance(counts), np.sqrt(spreads))


def kappa(counts: Counts) -> Floats:
    """Cohen's kappa."""
    return ratio(_above_chance(counts), (counts.actual * (counts.fn + counts.tn)).sum(axis=-1))


def _above_chance(counts: Counts) -> Floats:
    """The numerator of MCC and kappa: agreement beyond chance, times the squared row count.

    Both are written as products of cells, so that an empty cell gives exactly 0 under weights too.
    """
    return np.asarray((counts.tp * counts.tn - counts.fp * counts.fn).sum(axis=-1))


def jackknife(formula: Formula, inputs: MetricInput) -> Floats:
    """Estimate each row's influence by the jackknife.

    Rows in the same cell of the confusion matrix have the same influence, so only one row of each
    cell needs to be left out. Under weights, that row has the mean weight of its cell.
    """
    examples, cell = inputs.cells
    weights = np.ones(len(examples))
    if inputs.weights is not None:
        weights = np.bincount(cell, inputs.weights) / np.bincount(cell)
    step = max(1, _CELLS_AT_ONCE // inputs.n_classes)
    leave_one_out = []
    for start in range(0, len(examples), step):
        rows = examples[start : start + step]
        removed = Counts.per_row(
            inputs.y_true[rows], inputs.require_y_pred()[rows], inputs.n_classes
        )
        leave_one_out.append(formula(inputs.counts - removed * weights[start : start + step, None]))
    changes = formula(inputs.counts) - np.concatenate(leave_one_out)
    return _spread_over_rows(changes, weights, cell, inputs)


def _jackknife_of_class(rate: Rate, label: int, inputs: MetricInput) -> Floats:
    """Do the same for one class against the rest, which has four cells however many classes."""
    y_true, y_pred = inputs.y_true, inputs.require_y_pred()
    is_actual, is_predicted = (
        y[:, label] == 1 if y.ndim == 2 else y == label for y in (y_true, y_pred)
    )
    cell = 2 * ~is_predicted + ~is_actual  # These are tp, fp, fn and tn, from 0 to 3.
    weights = ratio(np.bincount(cell, inputs.weights, 4), np.bincount(cell, minlength=4))
    whole = inputs.counts.of_class(label)
    changes = rate(whole) - rate(whole - Counts(*np.diag(np.nan_to_num(weights))))
    return _spread_over_rows(changes, weights, cell, inputs)


def _spread_over_rows(changes: Floats, weights: Floats, cell: Ints, inputs: MetricInput) -> Floats:
    """Turn the change that leaving out a row of each cell makes into every row's influence."""
    effects = ratio((len(inputs) - 1) * changes, weights)
    return inputs.weigh(np.nan_to_num(effects, posinf=0, neginf=0)[cell])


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
    rate, as_ratio = RATES[name], None
    if rate is RATES["precision"]:
        as_ratio = RateRatio(of_class("recall", label), of_class("fpr", label), label)
    elif name == "npv":  # Among two classes, this is the precision of the other one.
        as_ratio = RateRatio(of_class("specificity", label), of_class("fnr", label), 1 - label)
    return replace(
        _make_metric(name, lambda counts: rate(counts.of_class(label)), rate.undefined),
        influence=partial(_jackknife_of_class, rate, label),
        greater_is_better=rate.greater_is_better,
        scale=rate.scale,
        n_trials=lambda inputs: float(inputs.count_effective_by_class(rate.trials)[label]),
        ignores_prevalence=rate.within_class,
        rate_ratio=as_ratio,
    )


def selection_rate(label: int) -> Metric:
    """Build the share of rows that are predicted to be of this class."""
    return replace(
        _make_metric("selection_rate", lambda c: ratio(c.predicted[..., label], c.total), "0/0"),
        is_descriptive=True,
        scale="proportion",
        n_trials=MetricInput.count_effective,
    )


def _make_likelihood_ratio(name: str, numerator: str, denominator: str, label: int) -> Metric:
    """Build the ratio of a rate among the positives to one among the negatives."""
    above, below = RATES[numerator], RATES[denominator]

    def formula(counts: Counts) -> Floats:
        own = counts.of_class(label)
        return ratio(above(own), np.where(below(own) > 0, below(own), np.nan))

    def move_by_one_row(inputs: MetricInput) -> float:
        # One more row in the numerator moves the ratio even where it is 0.
        n_below = float(inputs.count_effective_by_class(below.hits)[label])
        n_above = float(inputs.count_effective_by_class(above.trials)[label])
        own, n_repeats = inputs.counts.of_class(label), len(inputs.repeats)
        step = np.maximum(above(own) / max(n_below, n_repeats), 1 / max(n_above, n_repeats))
        return float(ratio(step, below(own))) * inputs.count_effective()

    kind = "false positive" if denominator == "fpr" else "true negative"
    return replace(
        _make_metric(name, formula, f"there is no {kind}, or no positive row"),
        greater_is_better=above.greater_is_better,
        bounds=(0.0, np.inf),
        scale="log",
        max_row_loss=move_by_one_row,
        ignores_prevalence=True,
        rate_ratio=RateRatio(of_class(numerator, label), of_class(denominator, label)),
    )


def fbeta(name: str, beta: float, positive: int | None) -> Metric:
    """Build the F-score in which recall counts `beta` times as much as precision.

    Without a positive class it is the macro average.
    """
    rate = Rate(
        lambda c: (1 + beta**2) * c.tp,
        lambda c: beta**2 * c.actual + c.predicted,
        RATES["f1"].undefined,
    )
    if positive is None:
        return _make_average(name, rate, "macro")
    return replace(
        _make_metric(name, lambda counts: rate(counts.of_class(positive)), rate.undefined),
        n_trials=of_class("f1", positive).n_trials,
    )


def _make_average(name: str, rate: Rate, average: Average) -> Metric:
    """Build the macro, weighted or micro average of a rate over the classes."""
    is_predictive = rate is RATES["precision"] or rate is RATES["npv"]

    def formula(counts: Counts) -> Floats:
        if average == "micro":
            return rate(counts.pooled())[..., 0]
        values = rate(counts)
        if is_predictive:
            values = np.nan_to_num(values)
        weights = class_weights(counts.actual, average)
        return np.asarray(np.where(weights == 0, 0, weights * values).sum(axis=-1))

    def note(inputs: MetricInput) -> str:
        n_undefined = np.sum((inputs.counts.actual > 0) & (rate.trials(inputs.counts) == 0))
        how = "never" if rate is RATES["precision"] else "always"
        text = f"{how} predicted, and counted as 0: {n_undefined} of the classes"
        return text if n_undefined else ""

    def n_trials(inputs: MetricInput) -> float:
        # This is the effective sample size of a weighted mean of independent proportions.
        present = inputs.counts.actual > 0
        sizes = inputs.count_effective_by_class(lambda counts: counts.actual)[present]
        return float(1 / np.sum(class_weights(inputs.counts.actual[present], average) ** 2 / sizes))

    by_class = average != "micro"
    return replace(
        _make_metric(name, formula, rate.undefined),
        greater_is_better=rate.greater_is_better,
        note=note if by_class and is_predictive else None,
        n_trials=n_trials if by_class and rate is RATES["recall"] else None,
        ignores_prevalence=rate.within_class and average == "macro",
    )


def metrics(problem: Problem) -> Iterator[Metric]:
    """Yield the metrics of this family that apply to the problem."""
    for name, rate in RATES.items():
        if problem.positive is None:
            yield _make_average(name, rate, "macro")
        else:
            yield of_class(name, problem.positive)
        yield from (_make_average(f"{name}_{average}", rate, average) for average in AVERAGES)
    if (positive := problem.positive) is not None:
        yield _make_likelihood_ratio("lr_positive", "recall", "fpr", positive)
        yield _make_likelihood_ratio("lr_negative", "fnr", "specificity", positive)
        yield selection_rate(positive)
    if not problem.multilabel:
        yield _make_average("balanced_accuracy", RATES["recall"], "macro")
        constant = "the truth or the predictions hold only one class"
        yield replace(_make_metric("mcc", mcc, constant), bounds=(-1.0, 1.0))
        yield replace(_make_metric("kappa", kappa, constant), bounds=(-1.0, 1.0))
