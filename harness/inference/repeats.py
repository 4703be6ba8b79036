"""Means and covariances over the repeated tests of the same rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from harness.arrays import Floats, Ints
from harness.partition import Partition


@dataclass(frozen=True, eq=False)
class Repeats:
    """Where a partition tests each unit, which is a group or else a row.

    Values come either by test row, in the order of `partition.test_rows`, or by test, with one
    value for each unit in each repeat. Without groups the two are the same.

    Attributes:
        row_units: The unit of each test row, numbered from 0.
    """

    partition: Partition
    row_units: Ints

    def row_means(self, by_row: Floats) -> Floats:
        """Replace each test row's value by the mean of that row's values in all repeats."""
        rows = self.partition.test_rows
        return np.asarray(np.bincount(rows, weights=by_row)[rows] / np.bincount(rows)[rows])

    def by_test(self, by_row: Floats) -> Floats:
        """Add up the rows of each group in each repeat, scaled so that the mean stays the same."""
        if self.partition.problem.groups is None:
            return by_row
        test_of_row, units = self._tests
        return np.asarray(np.bincount(test_of_row, weights=by_row) * len(units) / len(by_row))

    def by_unit(self, by_row: Floats) -> Floats:
        """Return each unit's mean over repeats."""
        sums = np.bincount(self._test_units, weights=self.by_test(by_row))
        return np.asarray(sums / self._n_tests)

    def deviations(self, by_row: Floats) -> Floats:
        """Return the values by test, less their unit's mean over repeats."""
        return np.asarray(self.by_test(by_row) - self.by_unit(by_row)[self._test_units])

    def variance_over_repeats(self, deviations: Floats) -> float:
        """Return the mean variance of the units that are tested more than once."""
        return float(deviations**2 @ self._variance_weights)

    def covariance_in_splits(self, u: Floats, v: Floats) -> float:
        """Return the mean product of u for one unit and v for another unit of the same split.

        Both are values by test. The divisor makes up for the means over repeats that have been
        taken out of them. For R repeats of k folds it counts (R - 1) k splits.
        """
        splits, (by_split, by_test) = self._test_splits, self._pair_weights
        sums = np.bincount(splits, weights=u) * np.bincount(splits, weights=v)
        return float(sums @ by_split - (u * v) @ by_test)

    @cached_property
    def _tests(self) -> tuple[Ints, Ints]:
        """Number the tests. Return each test row's test, and each test's unit."""
        if self.partition.problem.groups is None:
            return np.arange(len(self.row_units)), self.row_units
        n_units = int(self.row_units.max()) + 1
        repeat = _number_slices(self.partition.repeat_slices)
        test_of_row, tests = pd.factorize(repeat * n_units + self.row_units)
        return test_of_row, tests % n_units

    @property
    def _test_units(self) -> Ints:
        return self._tests[1]

    @cached_property
    def _n_tests(self) -> Ints:
        return np.bincount(self._test_units)

    @cached_property
    def _test_splits(self) -> Ints:
        splits = np.zeros(len(self._test_units), int)
        splits[self._tests[0]] = _number_slices(self.partition.split_slices)
        return splits

    @cached_property
    def _variance_weights(self) -> Floats:
        return np.asarray(1 / self._n_tests[self._test_units] / np.sum(self._n_tests > 1))

    @cached_property
    def _pair_weights(self) -> tuple[Floats, Floats]:
        """The weight of a pair of units in each split, and the same by test."""
        sizes = np.bincount(self._test_splits)
        has_pairs = sizes > 1
        free = np.bincount(self._test_splits, weights=1 - 1 / self._n_tests[self._test_units])
        n_splits = float(np.sum(free[has_pairs] / sizes[has_pairs]))
        weights = np.zeros(len(sizes))
        if n_splits:
            weights[has_pairs] = 1 / (sizes * (sizes - 1.0))[has_pairs] / n_splits
        return weights, weights[self._test_splits]


def _number_slices(slices: tuple[slice, ...]) -> Ints:
    return np.repeat(np.arange(len(slices)), [rows.stop - rows.start for rows in slices])
