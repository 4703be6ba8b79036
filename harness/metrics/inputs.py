"""What every metric reads: the true labels beside a classifier's predictions."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from harness.arrays import Array, Floats, Ints
from harness.metrics.counts import Counts
from harness.metrics.levels import Levels
from harness.predictions import Predictions


@dataclass(frozen=True, eq=False, kw_only=True)
class MetricInput:
    """The test rows of one or more splits. It caches the counts and ranks that metrics share.

    Attributes:
        y_true, y_pred: Class indices, or for a multi-label problem a matrix of 0 and 1.
        n_classes: The number of classes or labels.
        y_score: The classifier's output, with one column for each class or label.
        split_slices, repeat_slices: Where each split and each repeat lies. They are empty if the
            rows are not divided further.
        weights: How often each bootstrap resample drew each row, with the shape
            (n_resamples, n_rows). With weights, a metric returns one value per resample.
    """

    y_true: Ints
    n_classes: int
    y_pred: Ints | None = None
    y_score: Floats | None = None
    split_slices: tuple[slice, ...] = ()
    repeat_slices: tuple[slice, ...] = ()
    weights: Floats | None = None

    @classmethod
    def of(cls, predictions: Predictions) -> Self:
        """Put the actual labels beside a classifier's predictions."""
        partition = predictions.partition
        return cls(
            y_true=predictions.y_true,
            n_classes=len(partition.problem.classes),
            y_pred=predictions.y_pred,
            y_score=predictions.y_score,
            split_slices=partition.split_slices,
            repeat_slices=partition.repeat_slices,
        )

    def __len__(self) -> int:
        return len(self.y_true)

    def require_y_pred(self) -> Ints:
        """Return `y_pred` to a metric that has declared that it needs it."""
        assert self.y_pred is not None, "the metric's needs are checked before it is called"
        return self.y_pred

    def require_y_score(self) -> Floats:
        """Return `y_score` to a metric that has declared that it needs it."""
        assert self.y_score is not None, "the metric's needs are checked before it is called"
        return self.y_score

    def take(self, rows: slice | Array) -> Self:
        """Return some of the rows, as one undivided test set."""
        if isinstance(rows, slice) and rows == slice(0, len(self)) and len(self.split_slices) <= 1:
            return self
        return replace(
            self,
            y_true=self.y_true[rows],
            y_pred=None if self.y_pred is None else self.y_pred[rows],
            y_score=None if self.y_score is None else self.y_score[rows],
            split_slices=(),
            repeat_slices=(),
            weights=None if self.weights is None else self.weights[:, rows],
        )

    @cached_property
    def splits(self) -> tuple["MetricInput", ...]:
        """The rows of each split."""
        return tuple(map(self.take, self.split_slices)) or (self,)

    @cached_property
    def repeats(self) -> tuple["MetricInput", ...]:
        """The rows of each repeat, with its folds pooled."""
        return tuple(map(self.take, self.repeat_slices)) or (self,)

    def mean(self, values: Array) -> Floats:
        """Average one value per row. With weights, return a mean for each resample."""
        if self.weights is None:
            return np.asarray(values.mean())
        with np.errstate(invalid="ignore"):
            return np.asarray(self.weights @ values / self.weights.sum(axis=1))

    @cached_property
    def indicators(self) -> Array:
        """`y_true` as booleans, with the shape (n_rows, n_classes)."""
        if self.y_true.ndim == 2:
            return self.y_true.astype(bool)
        return np.asarray(self.y_true[:, None] == np.arange(self.n_classes))

    @cached_property
    def counts(self) -> Counts:
        """The true and false positives and negatives of each class."""
        y_true, y_pred = self.y_true, self.require_y_pred()
        if self.weights is None:
            return Counts.of(y_true, y_pred, self.n_classes)
        return Counts.per_row(y_true, y_pred, self.n_classes).sum_rows(self.weights)

    @cached_property
    def cells(self) -> tuple[Ints, Ints]:
        """One row from each non-empty cell of the confusion matrix, and the cell of every row.

        In a multi-label problem every row counts as a cell of its own.
        """
        if self.y_true.ndim == 2:
            return np.arange(len(self)), np.arange(len(self))
        codes = self.y_true.astype(int) * self.n_classes + self.require_y_pred()
        example = np.full(self.n_classes**2, -1)
        example[codes] = np.arange(len(self))
        filled = example >= 0
        return example[filled], (np.cumsum(filled) - 1)[codes]

    def levels(self, label: int | None) -> Levels:
        """Rank the rows by one class's `y_score`. With None, pool all classes (micro average)."""
        if label not in self._levels:
            columns = slice(None) if label is None else label
            self._levels[label] = Levels.of(
                self.indicators[:, columns].ravel(), self.require_y_score()[:, columns].ravel()
            )
        return self._levels[label]

    @cached_property
    def _levels(self) -> dict[int | None, Levels]:
        return {}
