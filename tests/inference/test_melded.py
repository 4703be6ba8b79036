"""Fay and Lumbard's interval against R, simulation and enumeration."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from harness.inference import mcnemar


def bounds(only_a, only_b, n, level=0.95):
    test = mcnemar(only_a, only_b, n, level=level, melded=True)
    return test.low, test.high


def list_tables(n):
    return [(only_a, only_b) for only_a in range(n + 1) for only_b in range(n + 1 - only_a)]


def test_it_matches_exact2x2():
    """R's mcnemarExactDP(x = 1, m = 14, n = 30), which finds its roots to about 1e-4."""
    assert bounds(1, 13, 30) == approx((-0.608030, -0.131291), abs=1e-4)


@pytest.mark.parametrize("n", [1, 20, 10**7])
def test_without_a_row_that_differs_it_is_the_bound_on_a_count_of_zero(n):
    bound = 1 - 0.025 ** (1 / n)
    assert bounds(0, 0, n) == approx((-bound, bound))


@pytest.mark.parametrize(
    ("only_a", "only_b", "n"),
    [
        (1, 0, 50),
        (9, 2, 161),
        (6, 0, 10**7),
        (30, 10, 40),
        (0, 8, 8),
        (500, 1, 502),
        (40_000, 0, 10**6),
        (200_900, 200_000, 5 * 10**6),
    ],
)
def test_the_bounds_are_quantiles_of_the_simulated_product(only_a, only_b, n):
    random, m, size = np.random.default_rng(0), only_a + only_b, 200_000

    def draw(a, b):
        return random.beta(a, b, size) if a and b else np.full(size, float(b == 0))

    def lower_bound(x):
        lead = 2 * draw(x, m - x + 1) - 1
        return min(np.quantile(draw(*t) * lead, 0.025) for t in [(m, n - m + 1), (m + 1, n - m)])

    low, high = lower_bound(only_a), -lower_bound(only_b)
    assert bounds(only_a, only_b, n) == approx((low, high), abs=0.01 * (high - low))


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_it_excludes_zero_exactly_when_the_test_rejects(level):
    tests = [mcnemar(*table, 25, level=level, melded=True) for table in list_tables(25)]
    assert [t.low > 0 or t.high < 0 for t in tests] == [t.p < 1 - level for t in tests]
    assert all(-1 <= t.low <= t.difference <= t.high <= 1 for t in tests)


def test_each_bound_misses_at_most_as_often_as_it_may():
    n, tables = 25, list_tables(25)
    low, high = np.transpose([bounds(*table, n) for table in tables])
    counts = [(only_a, only_b, n - only_a - only_b) for only_a, only_b in tables]
    misses = []
    for a, b in np.random.default_rng(0).dirichlet([0.7, 0.7, 1], 300)[:, :2]:
        chance = stats.multinomial.pmf(counts, n, [a, b, 1 - a - b])
        misses += [chance[low > a - b].sum(), chance[high < a - b].sum()]
    assert 0.015 < max(misses) <= 0.025


def test_the_default_is_still_bonett_and_prices_which_can_disagree():
    default, melded = mcnemar(9, 2, 161), mcnemar(9, 2, 161, melded=True)
    assert default.p == melded.p > 0.05
    assert melded.low < 0 < default.low
