"""True and false positives and negatives of each class against the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from harness.arrays import Array, Floats, Ints
from harness.predictions import Predictions


def ratio(numerator: Array, denominator: Array) -> Floats:
    """Divide, giving NaN for 0/0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(numerator / denominator)


def count_effective(weights: Floats) -> float:
    """Return how many equal rows would give a mean that is as precise (Kish).

    >>> count_effective(np.array([1.0, 1.0, 4.0]))
    2.0
    """
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def confusion_matrix(
    y_true: Ints, y_pred: Ints, n_classes: int, weights: Floats | None = None
) -> Array:
    """Count rows by actual class (down) and predicted class (across), given as indices."""
    cells = np.bincount(y_true.astype(int) * n_classes + y_pred, weights, n_classes**2)
    return cells.reshape(n_classes, n_classes)


@dataclass(frozen=True, eq=False)
class Counts:
    """The four cells of each class's confusion matrix against the rest.

    The last axis of each array runs over classes, and any axis before it over rows or resamples.
    """

    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats

    @classmethod
    def of(cls, y_true: Ints, y_pred: Ints, n_classes: int, weights: Floats | None = None) -> Self:
        """Count over all rows, given class indices or multi-label matrices."""
        if y_true.ndim == 2:
            by_row = cls.per_row(y_true, y_pred, n_classes)
            return by_row.sum_rows(np.ones(len(y_true)) if weights is None else weights)
        if weights is not None:
            is_right = y_true == y_pred
            hits = np.bincount(y_true, weights * is_right, n_classes)
            fp, fn = (np.bincount(y, weights * ~is_right, n_classes) for y in (y_pred, y_true))
            return cls(hits, fp, fn, _subtract(weights.sum(), hits + fp + fn))
        sides = (y_true[y_true == y_pred], y_true, y_pred)
        tp, actual, predicted = (np.bincount(side, minlength=n_classes) * 1.0 for side in sides)
        return cls(tp, predicted - tp, actual - tp, len(y_true) - actual - predicted + tp)

    @classmethod
    def per_row(cls, y_true: Ints, y_pred: Ints, n_classes: int) -> Self:
        """Return what each row adds to the counts."""
        if y_true.ndim == 1:
            y_true, y_pred = (side[:, None] == np.arange(n_classes) for side in (y_true, y_pred))
        actual, predicted = y_true.astype(bool), y_pred.astype(bool)
        cells = (actual & predicted, ~actual & predicted, actual & ~predicted, ~actual & ~predicted)
        return cls(*(cell.astype(float) for cell in cells))

    @classmethod
    def stack(cls, several: Sequence[Self]) -> Self:
        """Join counts along a new first axis."""
        cells = zip(*((one.tp, one.fp, one.fn, one.tn) for one in several), strict=True)
        return cls(*map(np.array, cells))

    def of_class(self, label: int) -> Self:
        """Return the cells of one class, without the axis of the classes."""
        return type(self)(*(part[..., label] for part in (self.tp, self.fp, self.fn, self.tn)))

    def sum_rows(self, weights: Floats) -> Self:
        """Add up the result of `per_row`, once for each vector of row weights."""
        return type(self)(*(weights @ part for part in (self.tp, self.fp, self.fn, self.tn)))

    def pooled(self) -> Self:
        """Add the classes up into one, as a micro average does."""
        parts = (self.tp, self.fp, self.fn, self.tn)
        return type(self)(*(part.sum(axis=-1, keepdims=True) for part in parts))

    def __sub__(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*(_subtract(mine, theirs) for mine, theirs in pairs))

    def __mul__(self, factors: Floats) -> Self:
        return type(self)(*(part * factors for part in vars(self).values()))

    @property
    def actual(self) -> Floats:
        return self.tp + self.fn

    @property
    def predicted(self) -> Floats:
        return self.tp + self.fp

    @property
    def total(self) -> Floats:
        return np.asarray((self.tp + self.fp + self.fn + self.tn)[..., 0])


def _subtract(total: Floats, part: Floats) -> Floats:
    """Subtract sums of weights. An empty cell must come out as 0, and not as a rounding error."""
    rest = total - part
    return np.where(rest <= 1e-11 * total, 0.0, rest)


def count_confusions(predictions: Predictions) -> Any:
    """Return the confusion matrix of all splits as lists, with a row for each actual class.

    A multi-label problem has a matrix [[tn, fp], [fn, tp]] for each label. Without `y_pred` the
    result is None.
    """
    y_true, y_pred = predictions.y_true, predictions.y_pred
    if y_pred is None:
        return None
    if y_true.ndim == 1:
        return confusion_matrix(y_true, y_pred, len(predictions.partition.problem.classes)).tolist()
    return [confusion_matrix(*pair, 2).tolist() for pair in zip(y_true.T, y_pred.T, strict=True)]
