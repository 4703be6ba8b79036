"""Metrics that are the mean of a score or a loss over rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.stats import rankdata

from harness.arrays import Array, Floats
from harness.metrics.confusion import RATES
from harness.metrics.counts import Counts, ratio
from harness.metrics.inputs import MetricInput
from harness.metrics.metric import Metric
from harness.problem import Problem

_EPSILON = float(np.finfo(float).eps)


def correct(outcome: MetricInput) -> Array:
    """Whether a row's class is right; with several labels, whether all are."""
    right = outcome.y_true == outcome.require_y_pred()
    return np.asarray(right.all(axis=1) if right.ndim == 2 else right)


def log_loss(outcome: MetricInput) -> Floats:
    """Probabilities are clipped as in scikit-learn, so a confident miss costs 36."""
    truth, scores = outcome.y_true, outcome.require_y_score()
    if truth.ndim == 2:
        likelihood = np.where(truth, scores, 1 - scores)
    else:
        likelihood = np.take_along_axis(scores, truth[:, None], axis=1)
    return np.asarray(-np.log(np.clip(likelihood, _EPSILON, 1 - _EPSILON)).mean(axis=1))


def _log_loss_stake(outcome: MetricInput) -> float:
    """A probability of 0 risks a confident miss, even in a sample that happens to hold none.

    Half of its cost puts the upper bound of such a sample at Poisson's, near 3.7 misses.
    """
    return -float(np.log(_EPSILON)) / 2 if outcome.require_y_score().min() < _EPSILON else 1.0


def brier(outcome: MetricInput) -> Floats:
    """Per class or label for two classes or several labels (0 to 1), else summed (0 to 2)."""
    errors = outcome.require_y_score() - outcome.indicators
    total = np.einsum("ij,ij->i", errors, errors)
    summed = outcome.y_true.ndim == 1 and outcome.n_classes > 2
    return np.asarray(total if summed else total / outcome.n_classes)


def _of_labels(name: str, outcome: MetricInput) -> Floats:
    each = Counts.each(outcome.y_true, outcome.require_y_pred(), outcome.n_classes)
    return RATES[name](each.pooled())[:, 0]


def _empty_rows(name: str, outcome: MetricInput) -> str:
    empty = np.isnan(_of_labels(name, outcome)).sum()
    return f"0/0 on {empty} predictions, which count 0 as in scikit-learn" if empty else ""


def _label_ranks(outcome: MetricInput) -> tuple[Array, Floats, Floats]:
    """Return each label's truth, rank in its row and rank among the row's true labels."""
    true, scores = outcome.indicators, outcome.require_y_score()
    among_true = rankdata(np.where(true, -scores, np.inf), method="max", axis=1)
    return true, rankdata(-scores, method="max", axis=1), among_true


def label_ranking_average_precision(outcome: MetricInput) -> Floats:
    true, rank, among_true = _label_ranks(outcome)
    return np.nan_to_num(ratio((true * among_true / rank).sum(axis=1), true.sum(axis=1)), nan=1)


def label_ranking_loss(outcome: MetricInput) -> Floats:
    true, rank, among_true = _label_ranks(outcome)
    pairs = true.sum(axis=1) * (~true).sum(axis=1)
    return np.nan_to_num(ratio((true * (rank - among_true)).sum(axis=1), pairs))


def coverage_error(outcome: MetricInput) -> Floats:
    true, rank, _ = _label_ranks(outcome)
    return np.asarray((true * rank).max(axis=1))


def _score(name: str, of_rows: Callable[[MetricInput], Array]) -> Metric:
    def influence(outcome: MetricInput) -> Floats:
        values = of_rows(outcome)
        return np.asarray(values - values.mean())

    return Metric(
        name=name,
        value=lambda outcome: outcome.mean(of_rows(outcome)),
        influence=influence,
        per_row=True,
    )


def _loss(name: str, of_rows: Callable[[MetricInput], Array]) -> Metric:
    return replace(_score(name, of_rows), greater_is_better=False)


ACCURACY = replace(_score("accuracy", correct), scale="proportion", n_trials=len)


def metrics(problem: Problem) -> Iterator[Metric]:
    yield ACCURACY
    yield replace(_loss("error_rate", lambda o: ~correct(o)), scale="proportion", n_trials=len)
    unbounded = replace(_loss("log_loss", log_loss), scale="log", bounds=(0, np.inf))
    yield replace(unbounded, needs="probabilities", max_row_loss=_log_loss_stake)
    worst = 1.0 if problem.multilabel or len(problem.classes) == 2 else 2.0
    yield replace(_loss("brier", brier), needs="probabilities", bounds=(0.0, worst))
    if (costs := problem.costs) is not None:
        cost = _loss("cost", lambda o: costs[o.y_true, o.require_y_pred()])
        yield replace(cost, bounds=(float(costs.min()), float(costs.max())))
    if problem.multilabel:
        yield from _multilabel(len(problem.classes))


def _multilabel(labels: int) -> Iterator[Metric]:
    def per_sample(name: str) -> Metric:
        metric = _score(f"{name}_samples", lambda o: np.nan_to_num(_of_labels(name, o)))
        return replace(metric, note=partial(_empty_rows, name))

    yield _loss("hamming_loss", lambda o: (o.y_true != o.require_y_pred()).mean(axis=1))
    yield from map(per_sample, ("precision", "recall", "f1", "jaccard"))
    precision = _score("label_ranking_average_precision", label_ranking_average_precision)
    yield replace(precision, needs="scores")
    yield replace(_loss("label_ranking_loss", label_ranking_loss), needs="scores")
    yield replace(_loss("coverage_error", coverage_error), needs="scores", bounds=(0, labels))
