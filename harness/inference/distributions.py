"""Student's t, with the normal distribution as its limit.

scipy.special is called directly, because a large study needs thousands of these values and
scipy.stats is 50 times slower.
"""

import numpy as np
from scipy import special

from harness.options.parsing import require


def cdf(statistic: float, df: float) -> float:
    """Return the probability that t is at most `statistic`."""
    return float(special.ndtr(statistic) if np.isinf(df) else special.stdtr(df, statistic))


def quantile(share: float, df: float) -> float:
    """Return the value below which this share of the distribution lies."""
    return float(special.ndtri(share) if np.isinf(df) else special.stdtrit(df, share))


def critical_t(df: float, *, alpha: float = 0.05, sides: int = 2) -> float:
    """Return the value that t must exceed to be significant at `alpha`.

    >>> round(critical_t(4), 6), round(critical_t(4, sides=1), 6)
    (2.776445, 2.131847)
    """
    require(0 < alpha < 1, "alpha", alpha, "a share like 0.05")
    require(sides in (1, 2), "sides", sides, "1 or 2")
    require(df > 0, "df", df, "a number above 0")
    return quantile(1 - alpha / sides, df)


def critical_value(level: float, df: float = np.inf) -> float:
    """Return how many standard errors a two-sided interval extends to either side."""
    require(0 < level < 1, "level", level, "a share like 0.95")
    return quantile((1 + level) / 2, df)
