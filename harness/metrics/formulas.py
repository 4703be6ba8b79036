"""Metrics for those who hold only a confusion matrix, or labels and scores."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from harness.errors import HarnessError
from harness.metrics import ranking
from harness.metrics.catalogue import defaults
from harness.metrics.curves import Curve
from harness.metrics.inputs import MetricInput
from harness.metrics.levels import Levels
from harness.problem import Problem


def from_confusion(
    matrix: ArrayLike, *, positive: int | None = None, costs: ArrayLike | None = None
) -> dict[str, float]:
    """Return every metric of a confusion matrix whose rows are the actual classes.

    `positive` is the index of the positive class, which a 2 x 2 matrix must name. With more
    classes, precision, recall and the like are macro averages. An undefined value is NaN.

    >>> round(from_confusion([[20, 5], [10, 1000]], positive=0)["f1"], 6)
    0.727273
    """
    try:
        cells = np.asarray(matrix, dtype=float)
    except (TypeError, ValueError):
        cells = np.empty(0)
    n_classes = len(cells) if cells.ndim == 2 else 0
    if (
        n_classes < 2
        or cells.shape != (n_classes, n_classes)
        or not (cells >= 0).all()
        or not cells.any()
    ):
        raise HarnessError(
            "this is no confusion matrix.", "Give a square table of counts, one row per class."
        )
    if positive not in ((0, 1) if n_classes == 2 else (None,)):
        raise HarnessError(
            f"positive cannot be {positive} with {n_classes} classes.",
            "With two classes, give positive=0 or positive=1; with more, leave it out.",
        )
    if costs is not None and np.shape(costs) != cells.shape:
        raise HarnessError("costs and matrix differ in shape.", "Give one cost for each cell.")
    y_true, y_pred = np.indices(cells.shape).reshape(2, -1)
    problem = Problem(
        y_true=y_true,
        classes=tuple(map(str, range(n_classes))),
        row_numbers=np.arange(len(y_true)),
        positive=positive,
        costs=None if costs is None else np.asarray(costs, dtype=float),
    )
    inputs = MetricInput(
        y_true=y_true, y_pred=y_pred, n_classes=n_classes, draw_counts=cells.reshape(1, -1)
    )
    usable = (metric for metric in defaults(problem) if metric.needs == "decisions")
    return {metric.name: float(metric.value(inputs)[0]) for metric in usable}


def from_counts(*, tp: int, fn: int, fp: int, tn: int) -> dict[str, float]:
    """Return every metric of a two-class confusion matrix.

    >>> from_counts(tp=2, fn=8, fp=0, tn=90)["recall"]
    0.2
    """
    return from_confusion([[tp, fn], [fp, tn]], positive=0)


def roc_auc(truth: ArrayLike, scores: ArrayLike, *, positive: Any = 1) -> float:
    """Return the chance that a positive outscores a negative; a tie counts one half.

    >>> roc_auc([1, 1, 0, 0], [0.9, 0.4, 0.4, 0.1])
    0.875
    """
    return float(ranking.auc(*_rank_rows(truth, scores, positive).counts))


def average_precision(truth: ArrayLike, scores: ArrayLike, *, positive: Any = 1) -> float:
    """Return the mean, over positives, of the precision at each one's score."""
    return float(ranking.average_precision(*_rank_rows(truth, scores, positive).counts))


def curve(truth: ArrayLike, scores: ArrayLike, *, positive: Any = 1) -> Curve:
    """Return the ROC and precision-recall curves: `fpr`, `tpr` and `precision` by threshold."""
    return Curve.of(_rank_rows(truth, scores, positive))


def _rank_rows(truth: ArrayLike, scores: ArrayLike, positive: Any) -> Levels:
    is_positive, values = np.asarray(truth) == positive, np.asarray(scores, dtype=float)
    if is_positive.ndim != 1 or is_positive.shape != values.shape or np.isnan(values).any():
        raise HarnessError("truth and scores do not match.", "Give one number for each label.")
    if not is_positive.any():
        raise HarnessError(f"no label is {positive!r}.", "Name the positive class with positive=.")
    return Levels.of(is_positive, values)
