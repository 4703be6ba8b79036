"""ROC, precision-recall, calibration and decision curves, and the loss by threshold.

A curve has a few hundred points, however many rows there are. The best classifier is given first
and drawn last, so that it lies on top.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from harness.arrays import Floats
from harness.metrics.curves import Curve
from harness.metrics.inputs import MetricInput
from harness.predictions import Predictions
from harness.reporting.figures import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STEPS = np.linspace(0, 1, 201)
# Good classifiers differ at low false positive rates and high recall, so the grids are finer there.
FPR, RECALL = _STEPS**2, 1 - _STEPS[::-1] ** 2
N_CALIBRATION_BINS = 10


@dataclass(frozen=True, eq=False)
class PooledCurves:
    """The true positive rate at each of `FPR`, and the precision at each of `RECALL`.

    Rows of all splits are pooled. With no positive class, each class or label is taken against the
    rest and their curves are averaged, so that the areas are macro averages.
    """

    tpr: Floats
    precision: Floats

    @classmethod
    def of(cls, predictions: Predictions) -> Self | None:
        """Return None if no class has both rows of its own and other rows."""
        inputs, tprs, precisions = MetricInput.of(predictions), [], []
        positive = predictions.partition.problem.positive
        for label in range(inputs.n_classes) if positive is None else [positive]:
            curve = Curve.of(inputs.levels(label))
            if curve.tp[-1] and curve.fp[-1]:
                tprs.append(np.interp(FPR, curve.fpr, curve.tpr))
                reached = np.searchsorted(curve.tpr, np.maximum(RECALL, 1e-12))
                precisions.append(curve.precision[reached])
        return cls(np.mean(tprs, axis=0), np.mean(precisions, axis=0)) if tprs else None


class CalibrationCurve(NamedTuple):
    """For each bin that holds rows: the mean probability, how often it came true, and its size.

    The probability is that of the positive class, of every label, or else of the likeliest class.
    """

    prob_pred: Floats
    prob_true: Floats
    share_of_rows: Floats

    @classmethod
    def of(cls, predictions: Predictions) -> Self:
        inputs, problem = MetricInput.of(predictions), predictions.partition.problem
        y_true, y_score = inputs.y_true, inputs.require_y_score()
        if problem.positive is not None:
            y_prob, came_true = y_score[:, problem.positive], y_true == problem.positive
        elif problem.multilabel:
            y_prob, came_true = y_score.ravel(), y_true.ravel()
        else:
            y_prob, came_true = y_score.max(axis=1), y_score.argmax(axis=1) == y_true
        bins = np.clip((y_prob * N_CALIBRATION_BINS).astype(int), 0, N_CALIBRATION_BINS - 1)
        weights = np.ones(len(inputs)) if inputs.weights is None else inputs.weights
        weights = np.repeat(weights, len(y_prob) // len(inputs))
        sums = np.array([np.bincount(bins, weights * one) for one in (1, y_prob, came_true)])
        n_rows, n_expected, n_true = sums[:, sums[0] > 0]
        return cls(n_expected / n_rows, n_true / n_rows, n_rows / len(y_prob))


def trace_net_benefit(predictions: Predictions, thresholds: Floats) -> Floats:
    """Return the net benefit of acting on every row whose probability reaches each threshold."""
    inputs = MetricInput.of(predictions)
    curve = Curve.of(inputs.levels(predictions.partition.problem.positive)).at(thresholds[::-1])
    tp, fp = curve.tp[-2:0:-1], curve.fp[-2:0:-1]
    return np.asarray((tp - fp * thresholds / (1 - thresholds)) / len(inputs))


class LossCurve(NamedTuple):
    """The cost or error rate at each threshold, and the threshold that is in use."""

    thresholds: Floats
    losses: Floats
    threshold_in_use: float | None


def draw_roc(curves: Mapping[str, PooledCurves], colours: Mapping[str, str]) -> "Axes":
    axes = _make_square("ROC", "false positive rate", "true positive rate", colours)
    axes.plot([0, 1], [0, 1], **canvas.DASHED)
    for name in reversed(list(curves)):
        axes.plot(np.append(0, FPR), np.append(0, curves[name].tpr), color=colours[name])
    return axes


def draw_precision_recall(
    curves: Mapping[str, PooledCurves], colours: Mapping[str, str], prevalence: float | None
) -> "Axes":
    axes = _make_square("Precision-recall", "recall", "precision", colours)
    if prevalence is not None:
        axes.plot([0, 1], [prevalence, prevalence], **canvas.DASHED)
    for name in reversed(list(curves)):
        axes.plot(RECALL, curves[name].precision, color=colours[name])
    return axes


def draw_calibration(curves: Mapping[str, CalibrationCurve], colours: Mapping[str, str]) -> "Axes":
    axes = _make_square("Calibration", "predicted probability", "observed share", colours)
    axes.plot([0, 1], [0, 1], **canvas.DASHED)
    dots = []
    for name in reversed(list(curves)):
        axes.plot(curves[name].prob_pred, curves[name].prob_true, color=colours[name], lw=0.9)
        dots += [(*dot, colours[name]) for dot in zip(*curves[name], strict=True)]
    x, y, shares, fills = zip(*dots, strict=True)
    axes.scatter(x, y, 5 + 60 * np.sqrt(shares), fills, linewidths=0, zorder=3, clip_on=False)
    return axes


def draw_decision_curves(
    thresholds: Floats, curves: Mapping[str, Floats], colours: Mapping[str, str], prevalence: float
) -> "Axes":
    """Draw net benefits, with those of acting on every row (dashed) and on none (0)."""
    axes = canvas.make_chart(
        "Decision curve", "threshold probability", "net benefit", colours, canvas.WIDE
    )
    axes.axhline(0, color=canvas.GREY, lw=0.9, zorder=1)
    axes.plot(
        thresholds, prevalence - (1 - prevalence) * thresholds / (1 - thresholds), **canvas.DASHED
    )
    for name in reversed(list(curves)):
        axes.plot(thresholds, curves[name], color=colours[name])
    axes.set(xlim=(0, thresholds[-1]), ylim=(-0.2 * prevalence, 1.1 * prevalence))
    return axes


def _make_square(title: str, xlabel: str, ylabel: str, colours: Mapping[str, str]) -> "Axes":
    axes = canvas.make_chart(title, xlabel, ylabel, colours)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    return axes


def draw_losses(
    curves: Mapping[str, LossCurve],
    colours: Mapping[str, str],
    *,
    title: str,
    xlabel: str,
    ylabel: str,
    constant_loss: float | None,
) -> "Axes":
    """`constant_loss` is that of the best constant prediction, which is drawn as a dashed line."""
    axes = canvas.make_chart(title, xlabel, ylabel, colours, canvas.WIDE)
    for name in reversed(list(curves)):
        thresholds, losses, in_use = curves[name]
        marked = np.flatnonzero(thresholds == in_use).tolist()
        axes.plot(thresholds, losses, color=colours[name], marker="o", markevery=marked)
    if constant_loss is not None:
        axes.axhline(constant_loss, **canvas.DASHED)
    axes.set_ylim(bottom=min(0, *(curve.losses.min() for curve in curves.values())))
    return axes
