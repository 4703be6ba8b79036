"""What every metric reads: the true labels beside a classifier's predictions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from harness.arrays import Array, Floats, Ints
from harness.metrics.counts import Counts, count_effective, ratio
from harness.metrics.label_ranks import LabelRanks
from harness.metrics.levels import Levels
from harness.predictions import Predictions
from harness.problem import Problem

_BY_ROW = ("y_true", "y_pred", "y_score", "rows", "sample_weight", "row_costs")


@dataclass(frozen=True, eq=False, kw_only=True)
class MetricInput:
    """The test rows of one or more splits. It caches the counts and ranks that metrics share.

    Attributes:
        y_true, y_pred: Class indices, or for a multi-label problem a matrix of 0 and 1.
        n_classes: The number of classes or labels.
        y_score: The classifier's output, with one column for each class or label.
        split_slices, repeat_slices: Where each split and each repeat lies. They are empty if the
            rows are not divided further.
        rows: Each row's position in the problem.
        sample_weight: Each row's sampling weight, on any scale.
        target_shares: The share of the total weight that each class is to have. Every split and
            every resample is reweighted to them.
        row_costs: Each row's own cost matrix, where costs differ by row.
        draw_counts: How often each bootstrap resample drew each row, with the shape
            (n_resamples, n_rows). With these, a metric returns one value per resample.
    """

    y_true: Ints
    n_classes: int
    y_pred: Ints | None = None
    y_score: Floats | None = None
    split_slices: tuple[slice, ...] = ()
    repeat_slices: tuple[slice, ...] = ()
    rows: Ints | None = None
    sample_weight: Floats | None = None
    target_shares: Floats | None = None
    row_costs: Floats | None = None
    draw_counts: Floats | None = None

    @classmethod
    def of(cls, predictions: Predictions) -> Self:
        """Put the actual labels beside a classifier's predictions."""
        partition = predictions.partition
        return replace(
            cls.of_rows(
                partition.problem, partition.test_rows, predictions.y_pred, predictions.y_score
            ),
            split_slices=partition.split_slices,
            repeat_slices=partition.repeat_slices,
        )

    @classmethod
    def of_rows(
        cls, problem: Problem, rows: Ints, y_pred: Ints | None, y_score: Floats | None
    ) -> Self:
        """Put the labels, weights and costs of the rows at these positions beside predictions."""
        return cls(
            y_true=problem.y_true[rows],
            n_classes=len(problem.classes),
            y_pred=y_pred,
            y_score=y_score,
            rows=rows,
            sample_weight=None if problem.sample_weight is None else problem.sample_weight[rows],
            target_shares=problem.target_shares,
            row_costs=problem.row_costs(rows),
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

    def require_rows(self) -> Ints:
        """Return `rows`, which every input has that was made from a problem."""
        assert self.rows is not None, "only the public formulas have no problem"
        return self.rows

    def take(self, rows: slice | Array) -> Self:
        """Return some of the rows, as one undivided test set."""
        if isinstance(rows, slice) and rows == slice(0, len(self)) and len(self.split_slices) <= 1:
            return self
        by_row = {name: getattr(self, name) for name in _BY_ROW}
        return replace(
            self,
            **{name: values[rows] for name, values in by_row.items() if values is not None},
            split_slices=(),
            repeat_slices=(),
            draw_counts=None if self.draw_counts is None else self.draw_counts[:, rows],
        )

    def select(self, mask: Array) -> Self:
        """Return some of the rows, still divided into the splits and repeats that hold any."""
        n_before = np.concatenate([[0], np.cumsum(mask)]).tolist()

        def shrink(slices: tuple[slice, ...]) -> tuple[slice, ...]:
            shrunk = (slice(n_before[rows.start], n_before[rows.stop]) for rows in slices)
            return tuple(rows for rows in shrunk if rows.stop > rows.start)

        return replace(
            self.take(mask),
            split_slices=shrink(self.split_slices),
            repeat_slices=shrink(self.repeat_slices),
        )

    @cached_property
    def splits(self) -> tuple["MetricInput", ...]:
        """The rows of each split."""
        return tuple(map(self.take, self.split_slices)) or (self,)

    @cached_property
    def repeats(self) -> tuple["MetricInput", ...]:
        """The rows of each repeat, with its folds pooled."""
        return tuple(map(self.take, self.repeat_slices)) or (self,)

    @property
    def is_weighted(self) -> bool:
        """Whether rows count unequally, by their sampling weights or for a prevalence."""
        return self.sample_weight is not None or self.target_shares is not None

    @cached_property
    def weights(self) -> Floats | None:
        """How much each row counts, or None if all count once. With resamples, a line for each.

        A line has a mean of 1. It is NaN if it has no weight, or none in a class that is to have
        a share.
        """
        if not self.is_weighted:
            return self.draw_counts
        weights = np.ones(len(self)) if self.draw_counts is None else self.draw_counts
        if self.sample_weight is not None:
            weights = weights * self.sample_weight
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.target_shares is not None:
                totals = weights @ self.indicators
                factors = self.target_shares / np.where(totals.all(-1, keepdims=True), totals, 0)
                weights = weights * factors[..., self.y_true]
            return np.asarray(weights * (len(self) / weights.sum(axis=-1, keepdims=True)))

    def mean(self, values: Array) -> Floats:
        """Average one value per row by the rows' weights. With resamples, do so for each."""
        if self.weights is None:
            return np.asarray(values.mean())
        with np.errstate(invalid="ignore"):
            return np.asarray(self.weights @ values / self.weights.sum(axis=-1))

    def weigh(self, effects: Array) -> Floats:
        """Turn the effect that each row has for a unit of weight into its influence.

        Effects are centred and multiplied by the weights. Where the classes' shares are fixed, a
        row cannot move a score by its class, so they are centred within each class.
        """
        if self.weights is None:
            return np.asarray(effects - effects.mean())
        if self.target_shares is None:
            return np.asarray(self.weights * (effects - self.mean(effects)))
        by_class = ratio((self.weights * effects) @ self.indicators, self.weights @ self.indicators)
        return np.asarray(self.weights * (effects - by_class[self.y_true]))

    def count_effective(self, mask: Array | slice = slice(None)) -> float:
        """Count some of the rows. Under weights this is Kish's effective number of them."""
        if self.weights is None:
            return float(np.ones(len(self))[mask].sum())
        return count_effective(self.weights[mask])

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
        if self.weights is None or self.weights.ndim == 1:
            return Counts.of(y_true, y_pred, self.n_classes, self.weights)
        return Counts.per_row(y_true, y_pred, self.n_classes).sum_rows(self.weights)

    def count_effective_by_class(self, pick: Callable[[Counts], Floats]) -> Floats:
        """Return the effective number of rows in the cells that `pick` adds up, for each class."""
        if self.weights is None:
            return pick(self.counts)
        squares = Counts.of(self.y_true, self.require_y_pred(), self.n_classes, self.weights**2)
        return np.nan_to_num(ratio(pick(self.counts) ** 2, pick(squares)))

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

    @cached_property
    def label_ranks(self) -> LabelRanks:
        """How each row ranks its labels, in a multi-label problem."""
        return LabelRanks.of(self.indicators, self.require_y_score())

    def levels(self, label: int | None) -> Levels:
        """Rank the rows by one class's `y_score`. With None, pool all classes (micro average)."""
        if label not in self._levels:
            columns = slice(None) if label is None else label
            self._levels[label] = Levels.of(
                self.indicators[:, columns].ravel(),
                self.require_y_score()[:, columns].ravel(),
                self.weights,
            )
        return self._levels[label]

    @cached_property
    def _levels(self) -> dict[int | None, Levels]:
        return {}
