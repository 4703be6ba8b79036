"""Fay and Lumbard's (2021) melded interval for the difference between two paired proportions.

It inverts McNemar's exact test, so it excludes 0 exactly when that test finds a difference.

Of n rows, the two classifiers differ on m, and a is right on x of those. The difference is
T (2B - 1), where T is the share of rows on which they differ and B is a's share of them. Each gets
the beta distribution behind its Clopper-Pearson bound, on the side that widens the interval. The
lower bound is a quantile of the product, with

    B ~ Beta(x, m - x + 1)
    T ~ Beta(m, n - m + 1) where that bound is positive, and Beta(m + 1, n - m) elsewhere

The upper bound is its mirror image.
"""

import math
from functools import lru_cache

import numpy as np
import scipy  # This defers the slow import of scipy.optimize until a function here uses it.
from scipy import special

from harness.inference.interval_formulas import Interval

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(48)
_NEGLIGIBLE = 1e-13
"""The probability that the integral leaves out at either end of a beta distribution."""


def melded_interval(only_a: int, only_b: int, n: int, level: float) -> Interval:
    """Return the interval of a - b, from the rows that only a and only b got right among `n`."""
    tail = (1 - level) / 2
    return Interval(_lower_bound(only_a, only_b, n, tail), -_lower_bound(only_b, only_a, n, tail))


@lru_cache(maxsize=4096)  # Accuracy and error rate share their bounds, as do many pairs of a sweep.
def _lower_bound(only_a: int, only_b: int, n: int, tail: float) -> float:
    m = only_a + only_b
    if special.bdtr(only_b, m, 0.5) < tail:  # This is the exact test's one-sided p-value.
        bound = _exceeded_with(1 - tail, (m, n - m + 1), (only_a, only_b + 1))
        return max(bound, math.ulp(0.0))
    return -_exceeded_with(tail, (m + 1, n - m), (only_b + 1, only_a))


def _exceeded_with(probability: float, t: tuple[int, int], b: tuple[int, int]) -> float:
    """Return the value, 0 or more, that T (2B - 1) exceeds with this probability.

    `t` and `b` are the parameters of their beta distributions. Beta(k, 0) is the constant 1.
    """
    if b[1] == 0:
        return float(special.betaincinv(*t, 1 - probability)) if t[1] else 1.0
    if t[1] == 0:
        return max(0.0, 2 * float(special.betaincinv(*b, 1 - probability)) - 1)
    ends = [_NEGLIGIBLE, 1 - _NEGLIGIBLE]
    t_low, t_high = special.betaincinv(*t, ends)
    lead_low, lead_high = 2 * special.betaincinv(*b, ends) - 1
    log_beta = special.betaln(*t)

    def excess(value: float) -> float:
        """Return P(T (2B - 1) > value) less the probability, by integrating over log T."""
        if value == 0:
            return float(special.betainc(b[1], b[0], 0.5)) - probability
        # Below this range of T the product cannot exceed the value, and above it, it always does.
        start = max(t_low, value / lead_high)
        stop = min(t_high, value / lead_low) if lead_low > 0 else t_high
        share = float(special.betainc(t[1], t[0], 1 - stop))
        if start < stop:
            half_width = math.log(stop / start) / 2
            at = start * np.exp(half_width * (_NODES + 1))
            density = np.exp(t[0] * np.log(at) + special.xlog1py(t[1] - 1, -at) - log_beta)
            exceeds = special.betainc(b[1], b[0], (1 - value / at) / 2)
            share += half_width * float(_WEIGHTS @ (density * exceeds))
        return share - probability

    if excess(0) <= 0:
        return 0.0
    return float(scipy.optimize.brentq(excess, 0, t_high * lead_high, xtol=1e-15, rtol=1e-10))
