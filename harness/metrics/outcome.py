"""Truth and predictions side by side: what every metric reads."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from harness.arrays import Array, Floats, Ints
from harness.metrics.counts import Counts
from harness.metrics.levels import Levels
from harness.predictions import Predictions


@dataclass(frozen=True, eq=False, kw_only=True)
class Outcome:
    """The tested rows of one or more splits.

    Attributes:
        classes: How many classes or labels there are.
        spans: Where each split lies. Empty if the rows are those of one split.
        weights: How often each row counts, one line per resample. With weights, a metric
            returns one value per resample.
    """

    truth: Ints
    classes: int
    decisions: Ints | None = None
    scores: Floats | None = None
    spans: tuple[slice, ...] = ()
    weights: Floats | None = None

    @classmethod
    def of(cls, predictions: Predictions) -> Self:
        partition = predictions.partition
        return cls(
            truth=partition.problem.truth[partition.tested],
            classes=len(partition.problem.classes),
            decisions=predictions.decisions,
            scores=predictions.scores,
            spans=partition.spans,
        )

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def decided(self) -> Ints:
        assert self.decisions is not None, "the metric's needs are checked before it is called"
        return self.decisions

    @property
    def scored(self) -> Floats:
        assert self.scores is not None, "the metric's needs are checked before it is called"
        return self.scores

    def take(self, rows: slice | Array) -> Self:
        if isinstance(rows, slice) and rows == slice(0, len(self)) and len(self.spans) <= 1:
            return self
        return replace(
            self,
            truth=self.truth[rows],
            decisions=None if self.decisions is None else self.decisions[rows],
            scores=None if self.scores is None else self.scores[rows],
            spans=(),
            weights=None if self.weights is None else self.weights[:, rows],
        )

    @cached_property
    def splits(self) -> tuple["Outcome", ...]:
        return tuple(map(self.take, self.spans)) or (self,)

    def mean(self, values: Array) -> Floats:
        if self.weights is None:
            return np.asarray(values.mean())
        with np.errstate(invalid="ignore"):
            return np.asarray(self.weights @ values / self.weights.sum(axis=1))

    @cached_property
    def indicators(self) -> Array:
        """Whether each row has each class or label."""
        if self.truth.ndim == 2:
            return self.truth.astype(bool)
        return np.asarray(self.truth[:, None] == np.arange(self.classes))

    @cached_property
    def counts(self) -> Counts:
        if self.weights is None:
            return Counts.of(self.truth, self.decided, self.classes)
        return Counts.each(self.truth, self.decided, self.classes).summed(self.weights)

    @cached_property
    def cells(self) -> tuple[Ints, Ints]:
        """One row from each filled cell of the confusion matrix, and the cell of every row."""
        if self.truth.ndim == 2:
            return np.arange(len(self)), np.arange(len(self))
        codes = self.truth.astype(int) * self.classes + self.decided
        example = np.full(self.classes**2, -1)
        example[codes] = np.arange(len(self))
        filled = example >= 0
        return example[filled], (np.cumsum(filled) - 1)[codes]

    def levels(self, label: int | None) -> Levels:
        """Rank the rows by one class's scores; with None, every row and class together."""
        if label not in self._levels:
            columns = slice(None) if label is None else label
            self._levels[label] = Levels.of(
                self.indicators[:, columns].ravel(), self.scored[:, columns].ravel()
            )
        return self._levels[label]

    @cached_property
    def _levels(self) -> dict[int | None, Levels]:
        return {}
