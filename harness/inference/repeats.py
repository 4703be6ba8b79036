"""Means and covariances over the repeats in which the same rows are tested."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from harness.arrays import Floats, Ints
from harness.inference.contrasts import multiply_rows
from harness.partition import Partition


@dataclass(frozen=True, eq=False)
class Repeats:
    """Where a partition tests each unit, which is a group or else a row.

    An evaluation is one unit in one repeat. Values come either by test row, in the order of
    `partition.test_rows`, or by evaluation. Without groups the two are the same.

    Attributes:
        row_units: The unit of each test row, numbered from 0.
    """

    partition: Partition
    row_units: Ints

    def row_means(self, by_row: Floats) -> Floats:
        """Replace each test row's value by the mean of that row's values in all repeats."""
        rows = self.partition.test_rows
        return np.asarray(np.bincount(rows, weights=by_row)[rows] / self._n_row_repeats)

    def by_evaluation(self, by_row: Floats) -> Floats:
        """Add up the rows of each group in each repeat, scaled so that the mean stays the same."""
        if self.partition.problem.groups is None:
            return by_row
        of_row, units = self._evaluations
        return np.asarray(np.bincount(of_row, weights=by_row) * len(units) / len(by_row))

    def by_unit(self, by_row: Floats) -> Floats:
        """Return each unit's mean over repeats."""
        return self._average(self.by_evaluation(by_row))

    def decompose(self, by_row: Floats) -> tuple[Floats, Floats]:
        """Return each unit's mean over repeats, and each evaluation's deviation from that mean."""
        values = self.by_evaluation(by_row)
        means = self._average(values)
        return means, values - means[self._units]

    def _average(self, by_evaluation: Floats) -> Floats:
        return np.asarray(np.bincount(self._units, weights=by_evaluation) / self._n_evaluations)

    def covariance_over_repeats(self, deviations: Floats) -> Floats:
        """Return the mean covariance over the repeats of a unit that is tested more than once.

        `deviations` has a row of values by evaluation for each classifier, and the result has a
        row and a column for each.
        """
        return multiply_rows(deviations * self._variance_weights, deviations)

    def covariance_in_splits(self, u: Floats, v: Floats) -> Floats:
        """Return the mean product of u for one unit and v for another unit of the same split.

        The shapes are as in `covariance_over_repeats`. The divisor makes up for the means over
        repeats that have been taken out of both. For R repeats of k folds it counts (R - 1) k
        splits.
        """
        by_split, by_evaluation = self._pair_weights
        sums = self._sum_splits(u)
        of_sums = sums * by_split @ (sums if v is u else self._sum_splits(v)).T
        return np.asarray(of_sums - multiply_rows(u * by_evaluation, v))

    def _sum_splits(self, values: Floats) -> Floats:
        if self.partition.problem.groups is None:  # Each split's evaluations lie together.
            return np.add.reduceat(values, self._split_starts, axis=1)
        return np.array([np.bincount(self._splits, weights=row) for row in values])

    @cached_property
    def _split_starts(self) -> Ints:
        return np.flatnonzero(np.diff(self._splits, prepend=-1))

    @cached_property
    def _n_row_repeats(self) -> Ints:
        rows = self.partition.test_rows
        return np.asarray(np.bincount(rows)[rows])

    @cached_property
    def _evaluations(self) -> tuple[Ints, Ints]:
        """Number the evaluations. Return each test row's evaluation, and the unit of each."""
        if self.partition.problem.groups is None:
            return np.arange(len(self.row_units)), self.row_units
        n_units = int(self.row_units.max()) + 1
        repeat = _number_slices(self.partition.repeat_slices)
        of_row, evaluations = pd.factorize(repeat * n_units + self.row_units)
        return of_row, evaluations % n_units

    @property
    def _units(self) -> Ints:
        return self._evaluations[1]

    @cached_property
    def _n_evaluations(self) -> Ints:
        return np.bincount(self._units)

    @cached_property
    def _splits(self) -> Ints:
        splits = np.zeros(len(self._units), int)
        splits[self._evaluations[0]] = _number_slices(self.partition.split_slices)
        return np.unique(splits, return_inverse=True)[1]  # No number is left out.

    @cached_property
    def _variance_weights(self) -> Floats:
        return np.asarray(1 / self._n_evaluations[self._units] / np.sum(self._n_evaluations > 1))

    @cached_property
    def _pair_weights(self) -> tuple[Floats, Floats]:
        """The weight of a pair of units in each split, and the same by evaluation."""
        sizes = np.bincount(self._splits)
        has_pairs = sizes > 1
        free = np.bincount(self._splits, weights=1 - 1 / self._n_evaluations[self._units])
        n_splits = float(np.sum(free[has_pairs] / sizes[has_pairs]))
        weights = np.zeros(len(sizes))
        if n_splits:
            weights[has_pairs] = 1 / (sizes * (sizes - 1.0))[has_pairs] / n_splits
        return weights, weights[self._splits]


def _number_slices(slices: tuple[slice, ...]) -> Ints:
    return np.repeat(np.arange(len(slices)), [rows.stop - rows.start for rows in slices])
