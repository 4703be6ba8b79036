"""Metrics that are the mean of a score or a loss over rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from harness.arrays import Array, Floats
from harness.metrics.confusion import RATES
from harness.metrics.counts import Counts
from harness.metrics.inputs import MetricInput
from harness.metrics.metric import Metric, MetricScale
from harness.problem import CostColumn, Problem

_EPSILON = float(np.finfo(float).eps)


def correct(inputs: MetricInput) -> Array:
    """Tell for each row whether its class is right, or with several labels whether all are."""
    right = inputs.y_true == inputs.require_y_pred()
    return np.asarray(right.all(axis=1) if right.ndim == 2 else right)


def log_loss(inputs: MetricInput) -> Floats:
    """Return each row's log loss. It is clipped as in scikit-learn, so the most is about 36."""
    y_true, y_score = inputs.y_true, inputs.require_y_score()
    if y_true.ndim == 2:
        likelihood = np.where(y_true, y_score, 1 - y_score)
    else:
        likelihood = np.take_along_axis(y_score, y_true[:, None], axis=1)
    return np.asarray(-np.log(np.clip(likelihood, _EPSILON, 1 - _EPSILON)).mean(axis=1))


def _max_log_loss(inputs: MetricInput) -> float:
    """Return the loss of one unlucky row, which widens the interval.

    A classifier that ever gives a probability of 0 risks the clipped loss of 36, even if no test
    row had that loss. Returning half of it puts the interval's upper end near the loss of 3.7 such
    rows, which is the upper Poisson bound on a count of 0.
    """
    return -float(np.log(_EPSILON)) / 2 if inputs.require_y_score().min() < _EPSILON else 1.0


def brier(inputs: MetricInput) -> Floats:
    """Return each row's squared error, on scikit-learn's scale.

    It is summed over three classes or more (0 to 2), and otherwise averaged (0 to 1).
    """
    errors = inputs.require_y_score() - inputs.indicators
    total = np.einsum("ij,ij->i", errors, errors)
    summed = inputs.y_true.ndim == 1 and inputs.n_classes > 2
    return np.asarray(total if summed else total / inputs.n_classes)


def cost(costs: Floats, inputs: MetricInput) -> Floats:
    """Return what each row's prediction costs. A row's own costs take the place of `costs`."""
    y_true, y_pred = inputs.y_true, inputs.require_y_pred()
    if inputs.row_costs is None:
        return np.asarray(costs[y_true, y_pred])
    return np.asarray(inputs.row_costs[np.arange(len(inputs)), y_true, y_pred])


def net_benefit(name: str, threshold: float, positive: int) -> Metric:
    """Build Vickers and Elkin's net benefit of acting on each row of at least this probability.

    A true positive gains 1, and a false positive loses the odds of the threshold.
    """
    odds = threshold / (1 - threshold)

    def gains(inputs: MetricInput) -> Floats:
        is_flagged = inputs.require_y_score()[:, positive] >= threshold
        return np.asarray(is_flagged * np.where(inputs.y_true == positive, 1.0, -odds))

    return replace(_make_score(name, gains), needs="probabilities", bounds=(-odds, 1.0))


def _rate_per_row(name: str, inputs: MetricInput) -> Floats:
    """Compute a rate such as precision over the labels of each row of a multi-label problem."""
    counts = Counts.per_row(inputs.y_true, inputs.require_y_pred(), inputs.n_classes)
    return RATES[name](counts.pooled())[:, 0]


def _note_undefined_rows(name: str, inputs: MetricInput) -> str:
    n_undefined = np.isnan(_rate_per_row(name, inputs)).sum()
    return (
        f"0/0 on {n_undefined} predictions, which count 0 as in scikit-learn" if n_undefined else ""
    )


def _make_score(name: str, row_values: Callable[[MetricInput], Array]) -> Metric:
    """Build a metric that is the mean of `row_values`, where greater is better."""

    return Metric(
        name=name,
        value=lambda inputs: inputs.mean(row_values(inputs)),
        influence=lambda inputs: inputs.weigh(row_values(inputs)),
        per_row=True,
    )


def _make_loss(name: str, row_values: Callable[[MetricInput], Array]) -> Metric:
    return replace(_make_score(name, row_values), greater_is_better=False)


_count_rows = MetricInput.count_effective
ACCURACY = replace(_make_score("accuracy", correct), scale="proportion", n_trials=_count_rows)


def metrics(problem: Problem) -> Iterator[Metric]:
    """Yield the metrics of this family that apply to the problem."""
    yield ACCURACY
    yield replace(
        _make_loss("error_rate", lambda inputs: ~correct(inputs)),
        scale="proportion",
        n_trials=_count_rows,
    )
    unbounded = replace(_make_loss("log_loss", log_loss), scale="log", bounds=(0, np.inf))
    yield replace(unbounded, needs="probabilities", max_row_loss=_max_log_loss)
    worst = 1.0 if problem.multilabel or len(problem.classes) == 2 else 2.0
    yield replace(_make_loss("brier", brier), needs="probabilities", bounds=(0.0, worst))
    if problem.costs is not None:
        yield _make_cost(problem.costs, problem.cost_columns)
    if problem.multilabel:
        yield from _multilabel_metrics(len(problem.classes))


def _make_cost(costs: Floats, columns: Sequence[CostColumn]) -> Metric:
    """Build the mean cost. Where costs differ by row, it is treated as an unbounded loss.

    An interval on the range up to the largest amount would allow for losing that amount on many
    rows, and be many times too wide.
    """
    possible = np.concatenate([costs.ravel(), *(one.values for one in columns)])
    bounds = (float(possible.min()), float(possible.max()))
    metric = replace(_make_loss("cost", partial(cost, costs)), bounds=bounds)
    if not columns:
        return metric

    def max_row_loss(inputs: MetricInput) -> float:
        return float(max(np.ptp(cost(costs, inputs)), np.ptp(costs)))

    scale: MetricScale = "log" if bounds[0] >= 0 else "plain"
    return replace(metric, scale=scale, max_row_loss=max_row_loss, is_heavy_tailed=True)


def _multilabel_metrics(n_labels: int) -> Iterator[Metric]:
    def make_row_average(name: str) -> Metric:
        metric = _make_score(
            f"{name}_samples", lambda inputs: np.nan_to_num(_rate_per_row(name, inputs))
        )
        return replace(metric, note=partial(_note_undefined_rows, name))

    yield _make_loss(
        "hamming_loss", lambda inputs: (inputs.y_true != inputs.require_y_pred()).mean(axis=1)
    )
    yield from map(make_row_average, ("precision", "recall", "f1", "jaccard"))
    precision = _make_score(
        "label_ranking_average_precision", lambda inputs: inputs.label_ranks.average_precision
    )
    loss = _make_loss("label_ranking_loss", lambda inputs: inputs.label_ranks.loss)
    coverage = _make_loss("coverage_error", lambda inputs: inputs.label_ranks.coverage)
    yield replace(precision, needs="scores")
    yield replace(loss, needs="scores")
    yield replace(coverage, needs="scores", bounds=(0, n_labels))
