"""The classification problem: all that scoring needs to know about a data set."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from harness.arrays import Array, Floats, Ints


@dataclass(frozen=True, eq=False)
class CostColumn:
    """A column whose values are each row's cost of one pair of actual and predicted classes."""

    actual: int
    predicted: int
    name: str
    values: Floats


def fill_costs(costs: Floats, columns: Sequence[CostColumn], rows: Ints) -> Floats:
    """Return a cost matrix for each of these rows, as `[row, actual, predicted]`."""
    by_row = np.tile(costs, (len(rows), 1, 1))
    for column in columns:
        by_row[:, column.actual, column.predicted] = column.values[rows]
    return by_row


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    """The rows of a data set, without their features.

    Attributes:
        y_true: Each row's index into `classes`. Multi-label: 0 or 1, one column per label.
        classes: The labels as text, sorted (by value where all are numbers). Multi-label: the
            names of the label columns.
        row_numbers: Each row's number in its file, counted from 0 and increasing. The numbers of
            dropped rows are skipped. Everything else refers to a row by its position here.
        positive: The index of the positive class where there are two classes, else None.
        groups: Each row's group, as text.
        costs: The cost of each prediction, as `costs[actual, predicted]`. Where a cost differs by
            row, this holds its mean.
        cost_columns: The costs that differ by row.
        sample_weight: Each row's sampling weight. None if all rows count the same.
        prevalence: The share of positives that rows are reweighted to when they are scored.
    """

    y_true: Ints
    classes: tuple[str, ...]
    row_numbers: Ints
    positive: int | None = None
    groups: Array | None = None
    costs: Floats | None = None
    cost_columns: tuple[CostColumn, ...] = ()
    sample_weight: Floats | None = None
    prevalence: float | None = None

    def __len__(self) -> int:
        return len(self.y_true)

    @property
    def multilabel(self) -> bool:
        return self.y_true.ndim == 2

    @cached_property
    def class_counts(self) -> Ints:
        """The number of rows in each class, or with each label."""
        return self.count_classes(np.arange(len(self)))

    def count_classes(self, rows: Ints) -> Ints:
        """Count the rows at these positions by class, or by label."""
        if self.multilabel:
            return np.asarray(self.y_true[rows].sum(axis=0))
        return np.bincount(self.y_true[rows], minlength=len(self.classes))

    def weigh_classes(self, rows: Ints, power: int = 1) -> Floats:
        """Add up a power of these rows' sampling weights by class, or by label."""
        if self.sample_weight is None:
            return self.count_classes(rows).astype(float)
        weights = self.sample_weight[rows] ** power
        if self.multilabel:
            return np.asarray(weights @ self.y_true[rows])
        return np.bincount(self.y_true[rows], weights, len(self.classes)).astype(float)

    @cached_property
    def units(self) -> Ints:
        """Each row's independent sampling unit, numbered from 0: its group, or the row itself."""
        if self.groups is None:
            return np.arange(len(self))
        return np.asarray(pd.factorize(self.groups)[0])

    @property
    def is_weighted(self) -> bool:
        """Whether rows count unequally in a score, by their weights or for a prevalence."""
        return self.sample_weight is not None or self.prevalence is not None

    @property
    def target_shares(self) -> Floats | None:
        """The share that `prevalence` gives each class."""
        if self.prevalence is None:
            return None
        return np.where(np.arange(2) == self.positive, self.prevalence, 1 - self.prevalence)

    def score_shares(self, rows: Ints) -> Floats:
        """Return each class's share of a score on these rows, after weights and prevalence."""
        totals = self.weigh_classes(rows) if self.target_shares is None else self.target_shares
        return np.asarray(totals / (totals.sum() or 1))

    def scoring_weights(self, rows: Ints) -> Floats | None:
        """Return every row's weight in a score on these rows, with the prevalence applied."""
        if (shares := self.target_shares) is None:
            return self.sample_weight
        totals = self.weigh_classes(rows)
        by_class = np.divide(shares * totals.sum(), totals, out=np.ones(2), where=totals > 0)
        sampled = 1.0 if self.sample_weight is None else self.sample_weight
        return np.asarray(by_class[self.y_true] * sampled)

    def row_costs(self, rows: Ints) -> Floats | None:
        """Return each row's own cost matrix, or None if no cost differs by row."""
        if self.costs is None or not self.cost_columns:
            return None
        return fill_costs(self.costs, self.cost_columns, rows)

    def describe_cost(self, actual: int, predicted: int, whose: str = "its") -> str:
        """Give a cost as a number, or by the column that holds it."""
        assert self.costs is not None, "only a problem with costs has one to describe"
        for column in self.cost_columns:
            if (column.actual, column.predicted) == (actual, predicted):
                return f'{whose} "{column.name}"'
        return f"{self.costs[actual, predicted]:g}"

    def digest_scoring(self, rows: Ints) -> str:
        """Digest all that a score on these rows depends on, besides labels and predictions."""
        digest = hashlib.sha256(repr((self.classes, self.positive, self.prevalence)).encode())
        costs = self.row_costs(rows) if self.cost_columns else self.costs
        digest.update(b"" if costs is None else costs.tobytes())
        if self.sample_weight is not None:
            weights = scale_weights(self.sample_weight[rows])
            digest.update(b"" if weights is None else weights.astype(np.float32).tobytes())
        return digest.hexdigest()[:32]

    def take(self, rows: Ints) -> Self:
        """Return the problem of the rows at these positions, which must be increasing."""
        weights = self.sample_weight
        return replace(
            self,
            y_true=self.y_true[rows],
            row_numbers=self.row_numbers[rows],
            groups=None if self.groups is None else self.groups[rows],
            cost_columns=tuple(replace(one, values=one.values[rows]) for one in self.cost_columns),
            sample_weight=None if weights is None else scale_weights(weights[rows]),
        )


def scale_weights(weights: Floats) -> Floats | None:
    """Scale sampling weights to a mean of 1, or return None if they are all the same.

    They are rounded to 36 bits first, so that the unit they were given in changes no fit.
    """
    if not weights.any():
        return weights
    fractions, exponents = np.frexp(weights / weights.max())
    relative = np.ldexp(np.round(np.ldexp(fractions, 36)), exponents - 36)
    return None if (relative == 1).all() else relative / relative.mean()
