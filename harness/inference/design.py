"""The sampling design: which test rows are independent of each other, and how they were reused."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from harness.arrays import Array, Floats, Ints
from harness.inference.repeats import Repeats
from harness.inference.variance import ALLOWANCE
from harness.metrics.counts import count_effective, ratio
from harness.partition import Partition

FORWARD_INFLATION = 1.5
"""The factor on the variance where the test sets are blocks in time order."""

_WEIGHTS_AT_ONCE = 10_000_000


@dataclass(frozen=True, eq=False)
class SamplingDesign:
    """Turns one value per test row into the variance of their mean, and draws bootstrap resamples.

    The sampling unit is the group where rows have groups, and otherwise the row. Nothing here
    depends on rows that are never tested, which a file of predictions does not hold.
    """

    partition: Partition
    seed: int

    @cached_property
    def units(self) -> Ints:
        """The unit of each entry of `partition.test_rows`, numbered from 0 in row order."""
        partition = self.partition
        rows, numbers = partition.distinct_test_rows, np.zeros(len(partition.problem), int)
        if self.is_grouped:
            numbers[rows] = pd.factorize(partition.problem.units[rows])[0]
        else:
            numbers[rows] = np.arange(len(rows))
        return numbers[partition.test_rows]

    @cached_property
    def n_units(self) -> int:
        return int(self.units.max()) + 1

    @cached_property
    def sample_weight(self) -> Floats | None:
        """The sampling weight of each entry of `partition.test_rows`, with a mean of 1."""
        weights = self.partition.problem.sample_weight
        if weights is None or not (own := weights[self.partition.test_rows]).any():
            return None
        return np.asarray(own / own.mean())

    @cached_property
    def n_effective(self) -> float:
        """The number of units, less what unequal sampling weights cost in precision (Kish)."""
        if self.sample_weight is None:
            return self.n_units
        by_unit = self.repeats.by_unit(self.sample_weight)
        by_size = self.repeats.by_unit(np.ones(len(self.units)))
        return self.n_units * min(1.0, count_effective(by_unit) / count_effective(by_size))

    @property
    def n_rows(self) -> int:
        """How many rows are tested at least once."""
        return len(self.partition.distinct_test_rows)

    @property
    def is_grouped(self) -> bool:
        return self.partition.problem.groups is not None

    @property
    def is_independent(self) -> bool:
        """Whether one model was tested on rows that are independent of each other."""
        return self.partition.scheme == "single" and not self.is_grouped

    @cached_property
    def has_repeats(self) -> bool:
        """Whether some row is in several different test sets.

        Repeats of the same folds do not count, since they do not vary the training rows.
        """
        if self.partition.scheme not in ("folds", "resampled"):
            return False
        sizes = {split.test.tobytes(): len(split.test) for split in self.partition.splits}
        return sum(sizes.values()) > self.n_rows

    @cached_property
    def train_to_test(self) -> float:
        """The size of a training set over that of a test set.

        Where a file does not tell, each fit is taken to have trained on the file's other rows.
        """
        partition = self.partition
        if math.isnan(partition.test_to_train):
            return self.n_rows * len(partition.splits) / len(partition.test_rows) - 1
        return 1 / partition.test_to_train

    @property
    def df(self) -> float:
        """The degrees of freedom of Student's t, which are limited by groups and time blocks."""
        df = self.n_units - 1 if self.is_grouped else math.inf
        n_splits = len(self.partition.splits)
        return min(df, n_splits - 1) if self.partition.scheme == "forward" and n_splits > 1 else df

    def satterthwaite_df(self, influence: Floats) -> float:
        """Return the degrees of freedom of the variance of these values, from their kurtosis.

        They are about the number of units for normal values, and at least 2.
        """
        by_unit = self.repeats.by_unit(influence)
        squares = (by_unit - by_unit.mean()) ** 2
        spread = float(squares.var())
        return 2 * len(squares) * float(squares.mean()) ** 2 / spread if spread > 0 else math.inf

    def variance(self, influence: Floats, by_split: Floats, threshold_sensitive: bool) -> float:
        """Estimate a metric's variance from each test row's influence and each split's score.

        It is for designs without repeats.
        """
        if self.is_independent:
            return float(influence.var()) / len(influence)
        by_unit = self.repeats.by_unit(influence)
        return self.inflate(float(by_unit.var()) / len(by_unit), by_split, threshold_sensitive)

    def inflate(self, fixed_model: float, by_split: Floats, threshold_sensitive: bool) -> float:
        """Turn the variance that one fixed model would show into that of the protocol."""
        if self.partition.scheme == "single":
            n = self.n_units
            return fixed_model * n / (n - 1) if self.is_grouped else fixed_model
        if self.partition.scheme == "forward":
            blocks = by_split[~np.isnan(by_split)]
            drift = float(blocks.var(ddof=1)) / len(blocks) if len(blocks) > 1 else 0.0
            return FORWARD_INFLATION * max(drift, fixed_model)
        return (1 + ALLOWANCE + ALLOWANCE * threshold_sensitive) * fixed_model

    @cached_property
    def class_counts(self) -> Array:
        """How many distinct test rows each class has, or under weights their effective number."""
        problem, rows = self.partition.problem, self.partition.distinct_test_rows
        if problem.sample_weight is None:
            return problem.count_classes(rows)
        sums, squares = (problem.weigh_classes(rows, power) for power in (1, 2))
        return np.nan_to_num(ratio(sums**2, squares))

    @cached_property
    def class_shares(self) -> Floats:
        """The classes' shares in the sample, whatever prevalence its scores are reweighted to."""
        totals = self.partition.problem.weigh_classes(self.partition.distinct_test_rows)
        return ratio(totals, totals.sum())

    def covariance_by_class(self, values: Floats) -> Floats:
        """Return the covariance over units, if each row has the value of its class.

        `values` has a row for each classifier, and the result has a row and a column for each.
        """
        weights = self.sample_weight
        if not self.is_grouped and weights is None:
            centred = values - (values @ self.class_shares)[:, None]
            return np.asarray(centred * self.class_shares @ centred.T)
        by_row = values[:, self.partition.problem.y_true[self.partition.test_rows]]
        by_row = by_row - np.average(by_row, axis=1, weights=weights)[:, None]
        by_row = by_row if weights is None else weights * by_row
        return np.atleast_2d(np.cov([self.repeats.by_unit(one) for one in by_row], bias=True))

    @cached_property
    def repeats(self) -> Repeats:
        return Repeats(self.partition, self.units)

    def resamples(self, n_resamples: int) -> Iterator[Floats]:
        """Yield row weights for bootstraps of the units, in chunks of shape (n_resamples, n_rows).

        They are the same for every classifier, so that differences are paired.
        """
        random, n = np.random.default_rng([self.seed, n_resamples]), self.n_units
        chunk = max(1, _WEIGHTS_AT_ONCE // (len(self.units) * len(self.partition.problem.classes)))
        for start in range(0, n_resamples, chunk):
            n_lines = min(chunk, n_resamples - start)
            drawn = random.integers(n, size=(n_lines, n)) + n * np.arange(n_lines)[:, None]
            counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
            yield counts.astype(float)[:, self.units]
