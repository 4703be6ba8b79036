"""Rows ranked by score, with ties kept together."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from harness.arrays import Array, Floats, Ints


@dataclass(frozen=True, eq=False)
class Levels:
    """Rows ranked by a classifier's output. Rows with equal output share a level.

    Attributes:
        scores: The distinct values of the output, from the highest down.
        level: Each row's index into `scores`.
        positive: Whether each row belongs to the class that the output is for.
    """

    scores: Floats
    level: Ints
    positive: Array

    @classmethod
    def of(cls, positive: Array, scores: Floats) -> Self:
        """Rank rows, given whether each is positive and its output for the positive class."""
        negated, level = np.unique(-scores, return_inverse=True)
        return cls(-negated, level, positive)

    @cached_property
    def counts(self) -> tuple[Floats, Floats]:
        """The positives and the negatives at each level."""
        rows = np.bincount(self.level)
        positives = np.bincount(self.level, weights=self.positive)
        return positives, rows - positives

    def weighted(self, weights: Floats | None) -> tuple[Floats, Floats]:
        """Return `counts` for each resample, given weights of the shape (n_resamples, n_rows)."""
        if weights is None:
            return self.counts
        size = len(self.level)
        # A micro average ranks one value for each row and class, and each takes its row's weight.
        row = np.arange(size) // (size // weights.shape[1])
        column = np.where(self.positive, self.level, self.level + len(self.scores))
        shape = (weights.shape[1], 2 * len(self.scores))
        positives, negatives = np.hsplit(
            weights @ csr_array((np.ones(size), (row, column)), shape), 2
        )
        return positives, negatives
