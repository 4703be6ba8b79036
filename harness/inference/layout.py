"""The independent units behind a partition's tested rows: records, or groups of them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from harness.arrays import Floats, Ints
from harness.inference.records import CAP, LEANING_CAP, decompose
from harness.partition import Partition

FORWARD_INFLATION = 1.5
_WEIGHTS_AT_ONCE = 10_000_000


@dataclass(frozen=True, eq=False)
class Layout:
    """Turns values per tested row into the variance of their mean, and draws resamples."""

    partition: Partition
    seed: int

    @cached_property
    def unit(self) -> Ints:
        """The unit of each tested row, numbered from 0."""
        units = self.partition.problem.units[self.partition.test_rows]
        return np.asarray((np.cumsum(np.bincount(units) > 0) - 1)[units])

    @cached_property
    def units(self) -> int:
        return int(self.unit.max()) + 1

    @cached_property
    def records(self) -> int:
        """How many records are tested at all."""
        return int(np.count_nonzero(np.bincount(self.partition.test_rows)))

    @property
    def grouped(self) -> bool:
        return self.partition.problem.groups is not None

    @property
    def independent(self) -> bool:
        """Whether one model was tested on rows that are independent of each other."""
        return self.partition.scheme == "single" and not self.grouped

    @property
    def df(self) -> float:
        df = self.units - 1 if self.grouped else math.inf
        splits = len(self.partition.splits)
        return min(df, splits - 1) if self.partition.scheme == "forward" and splits > 1 else df

    def variance(self, influence: Floats, split_scores: Floats, leans: bool) -> float:
        """Estimate the variance of a metric from its rows' influence and its score by split."""
        if self.independent:
            return float(influence.var()) / len(influence)
        unit = self.unit
        if self.grouped:
            visit, unit = self._visits
            influence = np.bincount(visit, weights=influence) * len(unit) / len(visit)
        parts = decompose(influence, unit, 1 / self.partition.test_to_train, leans)
        if self.partition.scheme in ("single", "forward"):
            return self.inflate(parts.between / parts.n, split_scores, leans)
        return parts.variance

    def inflate(self, fixed: float, split_scores: Floats, leans: bool) -> float:
        """Turn the variance that a fixed model would show into the protocol's."""
        if self.partition.scheme == "single":
            return fixed * self.units / (self.units - 1) if self.grouped else fixed
        if self.partition.scheme == "forward":
            blocks = split_scores[~np.isnan(split_scores)]
            drift = float(blocks.var(ddof=1)) / len(blocks) if len(blocks) > 1 else 0.0
            return FORWARD_INFLATION * max(drift, fixed)
        return (LEANING_CAP if leans else CAP) * fixed

    @cached_property
    def _visits(self) -> tuple[Ints, Ints]:
        """Number the pairs of a repeat and a unit: the pair of each row, the unit of each pair."""
        sizes = [span.stop - span.start for span in self.partition.repeat_slices]
        repeat = np.repeat(np.arange(len(sizes)), sizes)
        visit, pairs = pd.factorize(repeat * self.units + self.unit)
        return visit, pairs % self.units

    def resamples(self, count: int) -> Iterator[Floats]:
        """Yield row weights for bootstraps of the units, the same for every classifier."""
        random = np.random.default_rng([self.seed, count])
        step = max(1, _WEIGHTS_AT_ONCE // (len(self.unit) * len(self.partition.problem.classes)))
        for start in range(0, count, step):
            lines = min(step, count - start)
            drawn = random.integers(self.units, size=(lines, self.units))
            drawn += self.units * np.arange(lines)[:, None]
            times = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
            yield times.astype(float)[:, self.unit]
