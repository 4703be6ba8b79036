"""Student's t, with the normal distribution as its limit.

scipy.special is called directly, because a large study needs thousands of these values and
scipy.stats is 50 times slower.
"""

import math
from typing import cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from harness.arrays import Floats
from harness.options.parsing import require


def cdf(statistic: float, df: float) -> float:
    """Return the probability that t is at most `statistic`."""
    return float(cdfs(statistic, df))


def cdfs(statistic: ArrayLike, df: ArrayLike) -> Floats:
    """Do as `cdf` for arrays."""
    return _by_df(special.ndtr, special.stdtr, statistic, df)


def quantiles(share: ArrayLike, df: ArrayLike) -> Floats:
    """Return the values below which these shares of the distribution lie."""
    return _by_df(special.ndtri, special.stdtrit, share, df)


def _by_df(of_normal: np.ufunc, of_t: np.ufunc, values: ArrayLike, df: ArrayLike) -> Floats:
    if isinstance(df, int | float):
        return cast(Floats, of_normal(values) if df == math.inf else of_t(df, values))
    is_normal = np.isinf(df)
    if is_normal.all():
        return np.asarray(of_normal(values) + np.zeros(is_normal.shape))
    return np.asarray(np.where(is_normal, of_normal(values), of_t(df, values)))


def critical_t(df: float, *, alpha: float = 0.05, sides: int = 2) -> float:
    """Return the value that t must exceed to be significant at `alpha`.

    >>> round(critical_t(4), 6), round(critical_t(4, sides=1), 6)
    (2.776445, 2.131847)
    """
    require(0 < alpha < 1, "alpha", alpha, "a share like 0.05")
    require(sides in (1, 2), "sides", sides, "1 or 2")
    require(df > 0, "df", df, "a number above 0")
    return float(quantiles(1 - alpha / sides, df))


def critical_value(level: float, df: float = np.inf) -> float:
    """Return how many standard errors a two-sided interval extends to either side."""
    return float(critical_values(level, df))


def critical_values(level: float, df: ArrayLike) -> Floats:
    """Do as `critical_value` for an array of degrees of freedom."""
    require(0 < level < 1, "level", level, "a share like 0.95")
    return quantiles((1 + level) / 2, df)
