"""The points of curves and histograms: a few hundred, however many rows there are."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from harness.arrays import Array, Floats
from harness.metrics.counts import ratio
from harness.metrics.curves import Curve
from harness.metrics.inputs import MetricInput
from harness.predictions import Predictions

_STEPS = np.linspace(0, 1, 201)
# Good classifiers differ at low false positive rates and high recall, so the grids are finer there.
FPR, RECALL = _STEPS**2, 1 - _STEPS[::-1] ** 2
CALIBRATION_BINS, SCORE_BINS = 10, 40


@dataclass(frozen=True, eq=False)
class Curves:
    """The true positive rate at each of `FPR`, and the precision at each of `RECALL`.

    Rows of all splits are pooled. With no positive class, each class or label is taken against the
    rest and their curves are averaged, so that the areas are macro averages.
    """

    tpr: Floats
    precision: Floats

    @classmethod
    def of(cls, predictions: Predictions) -> Self | None:
        outcome, tprs, precisions = MetricInput.of(predictions), [], []
        positive = predictions.partition.problem.positive
        for label in range(outcome.n_classes) if positive is None else [positive]:
            curve = Curve.of(outcome.levels(label))
            if curve.tp[-1] and curve.fp[-1]:
                tprs.append(np.interp(FPR, curve.fpr, curve.tpr))
                reached = np.searchsorted(curve.tpr, np.maximum(RECALL, 1e-12))
                precisions.append(curve.precision[reached])
        return cls(np.mean(tprs, axis=0), np.mean(precisions, axis=0)) if tprs else None


def calibration(predictions: Predictions) -> tuple[Floats, Floats, Floats]:
    """Return each filled bin's mean probability, the share that came true, and its share of rows.

    The probability is that of the positive class, of every label, or else of the likeliest class.
    """
    outcome, problem = MetricInput.of(predictions), predictions.partition.problem
    if problem.positive is not None:
        said, true = (
            outcome.require_y_score()[:, problem.positive],
            outcome.y_true == problem.positive,
        )
    elif problem.multilabel:
        said, true = outcome.require_y_score().ravel(), outcome.y_true.ravel()
    else:
        said, true = (
            outcome.require_y_score().max(axis=1),
            outcome.require_y_score().argmax(axis=1) == outcome.y_true,
        )
    bins = np.clip((said * CALIBRATION_BINS).astype(int), 0, CALIBRATION_BINS - 1)
    rows, promised, kept = (np.bincount(bins, weights) for weights in (None, said, true))
    filled = rows > 0
    return promised[filled] / rows[filled], kept[filled] / rows[filled], rows[filled] / len(said)


@dataclass(frozen=True, eq=False)
class Histogram:
    """How one class's scores spread from `low` to `high`, as shares of its own and other rows."""

    low: float
    high: float
    own: Floats
    others: Floats

    @classmethod
    def of(cls, predictions: Predictions, label: int) -> Self:
        outcome = MetricInput.of(predictions)
        scores, own = outcome.require_y_score()[:, label], outcome.indicators[:, label]
        low, high = (0.0, 1.0) if predictions.probabilistic else _range(scores, predictions)
        places = np.clip((scores - low) / (high - low) * SCORE_BINS, 0, SCORE_BINS - 1).astype(int)
        counts = (np.bincount(places[side], minlength=SCORE_BINS) for side in (own, ~own))
        return cls(low, high, *(np.nan_to_num(ratio(count, count.sum())) for count in counts))


def _range(scores: Array, predictions: Predictions) -> tuple[float, float]:
    marked = [] if predictions.threshold is None else [predictions.threshold]
    finite = np.append(scores[np.isfinite(scores)], marked)
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
    return (low, high) if low < high else (low - 1, high + 1)
