"""What it would take to settle a comparison that ended in "can't tell".

A standard error shrinks with the square root of the number of rows. So a study of n rows that
would find a gap of `detectable` four times in five finds the observed gap as often with

    rows_needed = n (detectable / gap)^2

at the same protocol and group size. Here `detectable` is taken at the level that Holm's adjustment
leaves for the pair, and with groups at the degrees of freedom that more of them would give. The
observed gap is itself uncertain, and learners change as they get more rows, so this is a rough
figure.
"""

import math
from typing import Literal, NamedTuple

import scipy  # This defers the slow import of scipy.optimize until a function here uses it.

from harness.inference.distributions import critical_t, critical_value, quantile
from harness.inference.metric_scores import Pair
from harness.inference.paired_formulas import PairedTest
from harness.inference.paired_tests import PAIRED_TESTS
from harness.inference.seeds import SeedVariance, difference_variance
from harness.options import Options
from harness.partition import IMPORTED, Partition

Remedy = Literal["seeds", "cross_validation", "repeats"]
"""A change of the study that needs no new rows."""

POWER = 0.8
MAX_GROWTH = 100
"""It is not practical to gather more than this many times the rows at hand."""

_NO_GAP = 1e-12
_MORE_SPLITS = 5
"""A remedy is judged at this many times the repeats or seeds that the study had."""
_REPEATED_OVER_FIXED = 1.5
"""The `record` variance of repeated k-fold over that of fixed models on as many rows, roughly."""
_REPEATED_OVER_ONCE = 0.6
"""The `record` variance of repeated k-fold over that of a single repeat, roughly."""


class Outlook(NamedTuple):
    """What might settle a comparison.

    Attributes:
        rows: The rows with which the test would find the gap four times in five. NaN if the
            study's rows are not known, or if no number of rows would do.
        is_remote: Whether the gap is too small for any practical number of rows.
        needs_seeds: Whether training runs vary too much for more test rows alone to do.
        remedy: A change under which the gap, as observed, would be significant on these rows.
    """

    rows: float = math.nan
    is_remote: bool = False
    needs_seeds: bool = False
    remedy: Remedy | None = None


def counts_test_rows(partition: Partition, n_rows: int) -> bool:
    """Say whether a data set of `n_rows` is just one test set, so that rows are test rows."""
    return partition.scheme in ("single", "seeds") and len(partition.distinct_test_rows) >= n_rows


def detectable_gap(standard_error: float, df: float, alpha: float, sides: int) -> float:
    """Return the true difference that a test at `alpha` finds four times in five."""
    return (critical_t(df, alpha=alpha, sides=sides) + quantile(POWER, df)) * standard_error


def find_outlook(
    pair: Pair, test: PairedTest, n_rows: int, alpha: float, options: Options
) -> Outlook:
    """Say what would settle an inconclusive test, whose p-value must fall below `alpha`.

    `n_rows` is the size of the data set, or 0 if that is unknown.
    """
    gap, margin, sides = abs(test.difference), options.compare.margin or 0.0, options.compare.sides
    if not test.standard_error > 0 or not _could_win(pair, test, options):
        return Outlook()
    if max(gap, margin) < _NO_GAP:
        return Outlook(is_remote=True)
    detectable = detectable_gap(test.standard_error, test.df, alpha, sides)
    target = max(gap, margin)
    if gap < margin and detectable <= margin:
        # The study can already detect the margin. Ask for the precision at which every gap is
        # either significant or has its interval within the margin.
        critical = critical_t(test.df, alpha=alpha, sides=sides)
        width = (critical + critical_value(options.level, test.df)) * test.standard_error
        target = margin * detectable / width
    growth = (detectable / target) ** 2
    if growth > 1 and _has_df_of_groups(pair, test):
        growth = _grow_groups(pair, test, target, alpha, sides)
    is_remote = growth > MAX_GROWTH
    if test.name == "seeds" and growth > 1:
        parts = difference_variance(pair)
        growth = _grow_test_set(parts, pair.design.n_units, target, alpha, sides)
    # A test with a statistic of its own, as the 5x2cv tests have, can miss a gap that its interval
    # shows. Its standard error then says nothing about the rows that it needs.
    rows = _round_up(n_rows * growth) if n_rows and growth > 1 else math.nan
    return Outlook(
        rows=rows,
        is_remote=is_remote,
        needs_seeds=math.isnan(growth),
        remedy=_find_remedy(pair, test, n_rows, alpha, sides),
    )


def _could_win(pair: Pair, test: PairedTest, options: Options) -> bool:
    """Whether this gap, measured precisely enough, would be a win or no gap at all."""
    if abs(test.difference) < _NO_GAP:
        return True
    if test.difference * pair.difference <= 0:  # The test and the ranking disagree on who leads.
        return False
    return options.compare.allows_win(by_a=pair.metric.sign * test.difference > 0)


def _has_df_of_groups(pair: Pair, test: PairedTest) -> bool:
    """Whether the test's degrees of freedom count groups, and not splits, time blocks or seeds."""
    counts_units = PAIRED_TESTS[test.name].needs_predictions and math.isfinite(test.df)
    scheme = pair.design.partition.scheme
    return pair.design.is_grouped and counts_units and scheme not in ("forward", "seeds")


def _grow_groups(pair: Pair, test: PairedTest, gap: float, alpha: float, sides: int) -> float:
    """Return how many times the groups it takes.

    With few groups, two things improve faster than the variance does: the degrees of freedom, and
    the allowance for how far one group can move the metric.
    """
    variance, allowance = test.standard_error**2, 0.0
    if test.name in ("record", "bootstrap"):
        allowance = min(variance, pair.step**2)

    def shortfall(growth: float) -> float:
        error = math.sqrt((variance - allowance) / growth + allowance / growth**2)
        return detectable_gap(error, growth * (test.df + 1) - 1, alpha, sides) - gap

    at_fixed_df = (detectable_gap(test.standard_error, test.df, alpha, sides) / gap) ** 2
    return float(scipy.optimize.brentq(shortfall, 1, 2 * at_fixed_df))


def _grow_test_set(
    variance: SeedVariance, n_units: int, gap: float, alpha: float, sides: int
) -> float:
    """Return how many times the test rows it takes with the same seeds, or NaN if impractical.

    Only the rows' part of the variance shrinks, so the degrees of freedom near those of the seeds.
    """
    spread_of_runs = max(0.0, variance.total**2 / variance.df - variance.rows**2 / (n_units - 1))

    def shortfall(growth: float) -> float:
        rows = variance.rows / growth
        total, spread = rows + variance.runs, spread_of_runs + rows**2 / (growth * n_units - 1)
        return detectable_gap(math.sqrt(total), total**2 / spread, alpha, sides) - gap

    if shortfall(1) <= 0:
        return 1.0
    if shortfall(MAX_GROWTH) > 0:
        return math.nan
    return float(scipy.optimize.brentq(shortfall, 1, MAX_GROWTH))


def _round_up(rows: float) -> float:
    """Round up to two significant digits, and to a whole number.

    >>> _round_up(10_432.7), _round_up(990.1), _round_up(7.2)
    (11000.0, 1000.0, 8.0)
    """
    step = 10 ** max(0, math.floor(math.log10(rows)) - 1)
    return float(math.ceil(rows / step) * step)


def _find_remedy(
    pair: Pair, test: PairedTest, n_rows: int, alpha: float, sides: int
) -> Remedy | None:
    """Name a remedy only if the observed gap would be significant at the variance that it gives."""
    if (change := _forecast_remedy(pair, test, n_rows)) is None:
        return None
    remedy, variance, df = change
    threshold = critical_t(df, alpha=alpha, sides=sides) * math.sqrt(variance)
    return remedy if abs(test.difference) > threshold else None


def _forecast_remedy(
    pair: Pair, test: PairedTest, n_rows: int
) -> tuple[Remedy, float, float] | None:
    """Return the remedy that the design allows, with the variance and the df that it would give."""
    partition, variance = pair.design.partition, test.standard_error**2
    if test.name == "seeds":
        parts = difference_variance(pair)
        if parts.runs == 0:
            return None
        df = min(_MORE_SPLITS * test.df, pair.design.n_units - 1)
        return "seeds", parts.rows + parts.runs / _MORE_SPLITS, df
    if partition.protocol in ("given", "PredefinedSplit"):
        return None
    if partition.scheme == "single" and partition.protocol != IMPORTED:
        ratio = _REPEATED_OVER_FIXED * pair.design.n_rows / n_rows
        return ("cross_validation", ratio * variance, test.df) if ratio < 1 else None
    if test.name == "record" and partition.scheme == "folds" and len(partition.repeat_slices) == 1:
        return "repeats", _REPEATED_OVER_ONCE * variance, test.df
    # The plain t-test is left out: repeats make it find any gap, whether or not it is real.
    if test.name in ("corrected_t", "bayes") and partition.scheme in ("folds", "resampled"):
        n_splits, overlap = test.df + 1, partition.test_to_train
        ratio = (1 / (_MORE_SPLITS * n_splits) + overlap) / (1 / n_splits + overlap)
        return "repeats", ratio * variance, _MORE_SPLITS * n_splits - 1
    return None
