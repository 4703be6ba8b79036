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
        weights: How much each row counts, with a line for each resample if there are any. A micro
            average ranks one value for each row and class, and each takes its row's weight.
    """

    scores: Floats
    level: Ints
    positive: Array
    weights: Floats | None = None

    @classmethod
    def of(cls, positive: Array, scores: Floats, weights: Floats | None = None) -> Self:
        """Rank rows, given whether each is positive and its output for the positive class."""
        negated, level = np.unique(-scores, return_inverse=True)
        return cls(-negated, level, positive, weights)

    @cached_property
    def counts(self) -> tuple[Floats, Floats]:
        """The weight of the positives and of the negatives at each level."""
        if self.weights is None:
            positives = np.bincount(self.level, weights=self.positive)
            return positives, np.bincount(self.level) - positives
        size, n_rows = len(self.level), self.weights.shape[-1]
        row = np.arange(size) // (size // n_rows)
        column = np.where(self.positive, self.level, self.level + len(self.scores))
        if self.weights.ndim == 1:
            totals = np.bincount(column, self.weights[row], 2 * len(self.scores))
        else:
            shape = (n_rows, 2 * len(self.scores))
            totals = self.weights @ csr_array((np.ones(size), (row, column)), shape)
        return totals[..., : len(self.scores)], totals[..., len(self.scores) :]

    def spread(self, as_positive: Floats, as_negative: Floats) -> Floats:
        """Give each row the value that its level has for rows of its side."""
        return np.where(self.positive, as_positive[self.level], as_negative[self.level])
