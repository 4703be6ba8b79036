"""Means and covariances over the repeats in which the same rows are tested."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from harness.arrays import Floats, Ints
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

    def variance_over_repeats(self, deviations: Floats) -> float:
        """Return the mean variance of the units that are tested more than once."""
        return float(deviations**2 @ self._variance_weights)

    def covariance_in_splits(self, u: Floats, v: Floats) -> float:
        """Return the mean product of u for one unit and v for another unit of the same split.

        Both are values by evaluation. The divisor makes up for the means over repeats that have
        been taken out of them. For R repeats of k folds it counts (R - 1) k splits.
        """
        splits, (by_split, by_evaluation) = self._splits, self._pair_weights
        sums = np.bincount(splits, weights=u) * np.bincount(splits, weights=v)
        return float(sums @ by_split - (u * v) @ by_evaluation)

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
        return splits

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
