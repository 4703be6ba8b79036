"""Confidence intervals as formulas: numbers in, bounds out."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from harness.arrays import Floats
from harness.errors import HarnessError
from harness.inference.distributions import critical_value
from harness.options.parsing import require


class Interval(NamedTuple):
    """The bounds of a confidence interval."""

    low: float
    high: float


def excludes(low: Any, high: Any, value: Any) -> Any:
    """Whether each value lies outside its bounds by more than rounding. NaN excludes nothing."""
    return (value < low - 1e-9) | (value > high + 1e-9)


def wilson(proportion: float, n: float, *, level: float = 0.95, df: float = math.inf) -> Interval:
    """Wilson's score interval for a proportion of `n` independent trials.

    With `df`, Student's t stands in for the normal distribution.

    >>> [round(bound, 6) for bound in wilson(0.8, 100)]
    [0.711171, 0.866633]
    """
    require(0 <= proportion <= 1, "proportion", proportion, "a share from 0 to 1")
    require(n > 0, "n", n, "the number of trials")
    z = critical_value(level, df)
    centre = 2 * n * proportion + z**2
    half = z * math.sqrt(z**2 + 4 * n * proportion * (1 - proportion))
    low, high = ((centre + side) / (2 * (n + z**2)) for side in (-half, half))
    return Interval(min(max(low, 0.0), proportion), max(min(high, 1.0), proportion))


def ratio_interval(above: float, of_above: Interval, below: float, of_below: Interval) -> Interval:
    """Donner and Zou's (2012) interval for the ratio of two independent rates, from their own.

    It exists where a rate is 0, unlike an interval on the log scale. It then has no upper end if
    that rate is the denominator.

    >>> low, high = ratio_interval(0.8, wilson(0.8, 50), 0.1, wilson(0.1, 100))
    >>> round(low, 2), round(high, 2)
    (4.45, 14.59)
    """
    if math.isnan(above + sum(of_above) + below + sum(of_below)):
        return Interval(math.nan, math.nan)

    def lower_end(top: float, top_low: float, bottom: float, bottom_high: float) -> float:
        tops, bottoms = top_low * (2 * top - top_low), bottom_high * (2 * bottom - bottom_high)
        root = math.sqrt(max((top * bottom) ** 2 - tops * bottoms, 0.0))
        return tops / (top * bottom + root) if tops > 0 else 0.0

    inverse = lower_end(below, of_below.low, above, of_above.high)
    low = lower_end(above, of_above.low, below, of_below.high)
    return Interval(low, 1 / inverse if inverse else math.inf)


def t_interval(scores: ArrayLike, *, level: float = 0.95, test_to_train: float = 0.0) -> Interval:
    """Student's interval for the mean of per-split scores.

    It takes splits to be independent, which folds are not. `test_to_train`, the size of a test
    set over that of a training set, adds Nadeau and Bengio's correction for that.
    """
    values = as_split_scores(scores)
    half = critical_value(level, len(values) - 1) * standard_errors(values, test_to_train)
    return Interval(float(values.mean() - half), float(values.mean() + half))


def as_split_scores(scores: ArrayLike) -> Floats:
    """Return the scores as an array, and refuse them if they have no variance to estimate."""
    values = np.asarray(scores, dtype=float).ravel()
    if len(values) < 2 or not np.isfinite(values).all():
        raise HarnessError("these scores have no spread to measure.", "Give two or more numbers.")
    return values


def standard_errors(values: Floats, test_to_train: float) -> Floats:
    """Return the standard error of each mean over splits, or 0 if only rounding makes them vary.

    The splits lie along the last axis.
    """
    require(test_to_train >= 0, "test_to_train", test_to_train, "a ratio like 1/9 for 10 folds")
    is_constant = np.ptp(values, axis=-1) < 1e-12 * np.maximum(1.0, np.abs(values).max(axis=-1))
    variance = (1 / values.shape[-1] + test_to_train) * values.var(axis=-1, ddof=1)
    return np.where(is_constant, 0.0, np.sqrt(variance))
