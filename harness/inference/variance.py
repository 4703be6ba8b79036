"""The variance of a mean score from a table of scores by repeat and by row, as a formula.

With B the variance over rows of a row's mean over repeats, and W the mean over rows of its variance
over repeats:

    V = (B + min(1.5 B, c W)) / n,    c = max(4, n_train / n_test)

B / n is what a fixed model would show. W reveals how unstable the learner is, which is what
overlapping training sets add. Where each row is tested once W cannot be measured, so V = 2.5 B / n.

A study knows the folds, classes and probabilities too, and uses the fuller rule of
`repeated_variance`.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from harness.errors import HarnessError
from harness.inference.interval_formulas import Interval, wilson

ALLOWANCE = 1.5
"""What is added, as a multiple of B, for a source of variance that cannot be measured."""

MIN_TRAIN_TO_TEST = 4.0
"""The least value of c."""


@dataclass(frozen=True)
class RecordVariance:
    """The `variance` of a `mean` over `n` rows, with its parts B and W."""

    mean: float
    n: int
    between: float
    within: float
    variance: float


def record_variance(
    scores: ArrayLike, *, train_to_test: float = MIN_TRAIN_TO_TEST
) -> RecordVariance:
    """Estimate the variance of a mean score, from a table of scores by repeat and by data row.

    NaN marks a row that a repeat did not test.
    """
    table = np.atleast_2d(np.asarray(scores, dtype=float))
    n_tests = (~np.isnan(table)).sum(axis=0)
    if table.ndim != 2 or np.count_nonzero(n_tests) < 2:
        raise HarnessError("too few records.", "Give one row per repeat, one column per record.")
    means = np.nanmean(table[:, n_tests > 0], axis=0)
    between, within = float(means.var()), 0.0
    added = ALLOWANCE * between
    if (n_tests > 1).any():
        within = float(np.nanvar(table[:, n_tests > 1], axis=0).mean())
        added = min(added, float(np.fmax(MIN_TRAIN_TO_TEST, train_to_test)) * within)
    n = len(means)
    return RecordVariance(float(means.mean()), n, between, within, (between + added) / n)


def effective_size(proportion: float, variance: float, max_size: float) -> float:
    """Return the number of independent trials whose proportion would have this variance."""
    binomial = proportion * (1 - proportion)
    return min(max_size, binomial / variance) if binomial > 0 and variance > 0 else max_size


def record_interval(
    correct: ArrayLike, *, level: float = 0.95, train_to_test: float = MIN_TRAIN_TO_TEST
) -> Interval:
    """Wilson's interval at the effective sample size, from 0/1 scores by repeat and row."""
    parts = record_variance(correct, train_to_test=train_to_test)
    return wilson(parts.mean, effective_size(parts.mean, parts.variance, parts.n), level=level)
