"""Rows ranked by score, with ties kept together."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from harness.arrays import Array, Floats, Ints


@dataclass(frozen=True, eq=False)
class Levels:
    """The distinct scores from the highest down, and each row's place among them."""

    scores: Floats
    level: Ints
    positive: Array

    @classmethod
    def of(cls, positive: Array, scores: Floats) -> Self:
        negated, level = np.unique(-scores, return_inverse=True)
        return cls(-negated, level, positive)

    @cached_property
    def counts(self) -> tuple[Floats, Floats]:
        """The positives and the negatives at each level."""
        rows = np.bincount(self.level)
        positives = np.bincount(self.level, weights=self.positive)
        return positives, rows - positives

    def weighted(self, weights: Floats | None) -> tuple[Floats, Floats]:
        """Return `counts` for each line of weights."""
        if weights is None:
            return self.counts
        size = len(self.level)
        # Where every class is ranked together, a row's weight serves each of its entries.
        row = np.arange(size) // (size // weights.shape[1])
        column = self.level + len(self.scores) * ~self.positive
        shape = (weights.shape[1], 2 * len(self.scores))
        positives, negatives = np.hsplit(
            weights @ csr_array((np.ones(size), (row, column)), shape), 2
        )
        return positives, negatives
