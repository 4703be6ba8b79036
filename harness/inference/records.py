"""The variance of a resampled estimate, from how much its records differ.

Fold scores vary far too little: stratified folds hide the variation in class shares, and folds
share training rows. The rule here is this project's own, chosen by simulation. With x a record's
out-of-sample score, B the variance over records of its mean over repeats, and W the mean over
records of its variance over repeats:

    V = min(2.5 B, B + c W) / n,    c = max(4, n_train / n_test)

B / n is what a fixed model would show. W reveals how unstable the learner is, which is what
overlapping training sets add; where records are tested once it is unseen, and the cap stands.

A metric such as F1 also moves with how readily the learner says each class. That follows the
sample's class shares, which stratified folds hold still, so no part of it is taken for granted:

    V = (2.5 B + c W) / n,    or 4 B / n where records are tested once
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from harness.arrays import Floats, Ints
from harness.errors import HarnessError
from harness.inference.intervals import Interval, wilson

CAP = 2.5
LEANING_CAP = 4.0
INSTABILITY = 4.0


@dataclass(frozen=True)
class RecordVariance:
    """The `variance` of a `mean` over `n` records, with its parts B and W."""

    mean: float
    n: int
    between: float
    within: float
    variance: float


def decompose(
    values: Floats, record: Ints, train_to_test: float, leans: bool = False
) -> RecordVariance:
    """Apply the rule to scores listed end to end, with their records numbered from 0."""
    times = np.bincount(record)
    means = np.bincount(record, weights=values) / times
    between, within = float(means.var()), 0.0
    spread = (LEANING_CAP if leans else CAP) * between
    if (again := times > 1).any():
        squares = np.bincount(record, weights=(values - means[record]) ** 2)
        within = float((squares / times)[again].mean())
        instability = float(np.fmax(INSTABILITY, train_to_test)) * within
        spread = CAP * between + instability if leans else min(spread, between + instability)
    return RecordVariance(float(means.mean()), len(means), between, within, spread / len(means))


def record_variance(scores: ArrayLike, *, train_to_test: float = INSTABILITY) -> RecordVariance:
    """Estimate the variance of a mean score, given one row per repeat and one column per record.

    NaN marks a record that a repeat did not test.
    """
    table = np.atleast_2d(np.asarray(scores, dtype=float))
    tested = ~np.isnan(table)
    if table.ndim != 2 or tested.any(axis=0).sum() < 2:
        raise HarnessError("too few records.", "Give one row per repeat, one column per record.")
    record = np.unique(np.nonzero(tested)[1], return_inverse=True)[1]
    return decompose(table[tested], record, train_to_test)


def effective_size(proportion: float, variance: float, most: float) -> float:
    """Return the number of independent trials whose proportion would have this variance."""
    binomial = proportion * (1 - proportion)
    return min(most, binomial / variance) if binomial > 0 and variance > 0 else most


def record_interval(
    correct: ArrayLike, *, level: float = 0.95, train_to_test: float = INSTABILITY
) -> Interval:
    """Wilson's interval at the effective sample size, from 0/1 scores by repeat and record."""
    parts = record_variance(correct, train_to_test=train_to_test)
    return wilson(parts.mean, effective_size(parts.mean, parts.variance, parts.n), level=level)
