"""From the simulation's rows to error rates."""

import numpy as np
import pandas as pd

KEYS = ["protocol", "case", "learner", "published", "question", "method", "metric"]


def with_hits(rows: pd.DataFrame) -> pd.DataFrame:
    """Add `hit`, which is 100 where an interval covers or a test finds a difference, or else 0.

    An interval for a difference counts as a false finding where it misses the true one.
    Draws on which a metric is undefined are left out of its coverage.
    """
    rows = rows.reindex(columns=rows.columns.union(["found"], sort=False))
    expected = rows.groupby(KEYS).truth.transform("mean")
    target = rows.truth.where(rows.exact.eq(True), expected)
    covers = (rows.low <= target) & (target <= rows.high)
    misses = (target < rows.low) | (rows.high < target)
    is_interval = rows.question == "interval"
    hit = np.where(is_interval, covers, misses | rows.found.eq(True))
    is_counted = ~is_interval | (rows.low.notna() & target.notna())
    return rows.assign(
        hit=100.0 * hit,
        width=rows.high - rows.low,
        cautioned=100.0 * rows.cautioned.eq(True),
        gave_way=100.0 * rows.gave_way.eq(True),
    )[is_counted]


def by_case(rows: pd.DataFrame) -> pd.DataFrame:
    """Return each case's rate with its Monte Carlo standard error, in percent.

    Beside them are the mean width, and how often a caution was raised or the method gave way.
    """
    means = ["width", "cautioned", "gave_way"]
    draws = with_hits(rows).groupby([*KEYS, "draw"], sort=False)[["hit", *means]].mean()
    cases = draws.groupby(KEYS, sort=False)
    return cases[means].mean().assign(rate=cases.hit.mean(), error=cases.hit.sem()).reset_index()
