"""True and false positives and negatives of each class against the rest."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from harness.arrays import Array, Floats, Ints


def ratio(numerator: Array, denominator: Array) -> Floats:
    """Divide, giving NaN for 0/0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(numerator / denominator)


def confusion_matrix(truth: Ints, decisions: Ints, classes: int) -> Ints:
    """Count rows by actual class (down) and predicted class (across), given as indices."""
    cells = np.bincount(truth.astype(int) * classes + decisions, minlength=classes**2)
    return cells.reshape(classes, classes)


@dataclass(frozen=True, eq=False)
class Counts:
    """The last axis runs over classes, and any before it over resamples."""

    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats

    @classmethod
    def of(cls, truth: Ints, decisions: Ints, classes: int) -> Self:
        if truth.ndim == 2:
            return cls.each(truth, decisions, classes).summed(np.ones(len(truth)))
        return cls.from_matrix(confusion_matrix(truth, decisions, classes))

    @classmethod
    def from_matrix(cls, matrix: Array) -> Self:
        tp = np.diagonal(matrix).astype(float)
        fp, fn = matrix.sum(axis=0) - tp, matrix.sum(axis=1) - tp
        return cls(tp, fp, fn, matrix.sum() - tp - fp - fn)

    @classmethod
    def each(cls, truth: Ints, decisions: Ints, classes: int) -> Self:
        """Return what each row adds to the counts."""
        if truth.ndim == 1:
            truth, decisions = (side[:, None] == np.arange(classes) for side in (truth, decisions))
        has, said = truth.astype(float), decisions.astype(float)
        return cls(has * said, (1 - has) * said, has * (1 - said), (1 - has) * (1 - said))

    def summed(self, weights: Floats) -> Self:
        return type(self)(*(weights @ part for part in (self.tp, self.fp, self.fn, self.tn)))

    def pooled(self) -> Self:
        """Add the classes up into one."""
        parts = (self.tp, self.fp, self.fn, self.tn)
        return type(self)(*(part.sum(axis=-1, keepdims=True) for part in parts))

    def __sub__(self, other: Self) -> Self:
        return type(self)(
            self.tp - other.tp, self.fp - other.fp, self.fn - other.fn, self.tn - other.tn
        )

    @property
    def actual(self) -> Floats:
        return self.tp + self.fn

    @property
    def predicted(self) -> Floats:
        return self.tp + self.fp

    @property
    def total(self) -> Floats:
        return np.asarray((self.tp + self.fp + self.fn + self.tn)[..., 0])
