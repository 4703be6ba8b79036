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
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import scipy  # This defers the slow import of scipy.optimize until a function here uses it.

from harness.arrays import Array, Floats, Ints
from harness.inference.columns import Columns
from harness.inference.design import SamplingDesign
from harness.inference.distributions import critical_values, quantiles
from harness.inference.family import Family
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


@dataclass(frozen=True)
class Outlook:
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


def detectable_gap(standard_error: Any, df: Any, alpha: Any, sides: int) -> Any:
    """Return the true difference that a test at `alpha` finds four times in five.

    The first three arguments are numbers or arrays.
    """
    return (quantiles(1 - alpha / sides, df) + quantiles(POWER, df)) * standard_error


def find_outlooks(
    family: Family,
    tests: Columns[PairedTest],
    is_inconclusive: Array,
    alphas: Floats,
    n_rows: int,
    options: Options,
) -> Columns[Outlook]:
    """Say what would settle each inconclusive test, whose p-value must fall below its alpha.

    `n_rows` is the size of the data set, or 0 if that is unknown.
    """
    outlooks = Columns.fill(Outlook, len(family))
    is_open = is_inconclusive & (tests.standard_error > 0) & _could_win(family, tests, options)
    has_no_gap = np.maximum(np.abs(tests.difference), options.compare.margin or 0.0) < _NO_GAP
    outlooks.is_remote[is_open & has_no_gap] = True
    is_open &= ~has_no_gap
    for name in set(tests.name[is_open]):
        pairs = np.flatnonzero(is_open & (tests.name == name))
        own = _find_for_one_method(family, pairs, tests.take(pairs), alphas[pairs], n_rows, options)
        outlooks.put(pairs, own)
    return outlooks


def _find_for_one_method(
    family: Family,
    pairs: Ints,
    tests: Columns[PairedTest],
    alphas: Floats,
    n_rows: int,
    options: Options,
) -> Columns[Outlook]:
    """Find the outlooks of these pairs, whose tests have one name and so one kind of design."""
    gaps, margin = np.abs(tests.difference), options.compare.margin or 0.0
    name, design, sides = tests.name[0], family.get_pair(pairs[0]).design, options.compare.sides
    detectable = detectable_gap(tests.standard_error, tests.df, alphas, sides)
    targets = np.maximum(gaps, margin)
    if margin:
        # Where the study can already detect the margin, ask for the precision at which every gap
        # is either significant or has its interval within the margin.
        critical = quantiles(1 - alphas / sides, tests.df)
        widths = (critical + critical_values(options.level, tests.df)) * tests.standard_error
        is_precise = (gaps < margin) & (detectable <= margin)
        targets = np.where(is_precise, margin * detectable / widths, targets)
    growth = (detectable / targets) ** 2
    for i in np.flatnonzero(growth > 1) if _has_df_of_groups(design, name) else ():
        if math.isfinite(tests.df[i]):
            pair = family.get_pair(pairs[i])
            growth[i] = _grow_groups(pair, tests[i], targets[i], alphas[i], sides)
    is_remote = growth > MAX_GROWTH
    for i in np.flatnonzero(growth > 1) if name == "seeds" else ():
        parts = difference_variance(family.get_pair(pairs[i]))
        growth[i] = _grow_test_set(parts, design.n_units, targets[i], alphas[i], sides)
    # A test with a statistic of its own, as the 5x2cv tests have, can miss a gap that its interval
    # shows. Its standard error then says nothing about the rows that it needs.
    rows = _round_up(np.where(growth > 1, growth * (n_rows or math.nan), math.nan))
    outlooks = Columns.fill(
        Outlook, len(pairs), rows=rows, is_remote=is_remote, needs_seeds=np.isnan(growth)
    )
    if forecast := _forecast_remedy(family, pairs, tests, n_rows):
        # A remedy is named only if the observed gap would be significant at its variance.
        remedy, variance, df = forecast
        outlooks.remedy[gaps > quantiles(1 - alphas / sides, df) * np.sqrt(variance)] = remedy
    return outlooks


def _could_win(family: Family, tests: Columns[PairedTest], options: Options) -> Array:
    """Whether each gap, measured precisely enough, would be a win or no gap at all."""
    agrees_with_ranking = tests.difference * family.differences > 0
    is_asked = np.where(
        family.metric.sign * tests.difference > 0,
        options.compare.allows_win(by_a=True),
        options.compare.allows_win(by_a=False),
    )
    return np.asarray((np.abs(tests.difference) < _NO_GAP) | (agrees_with_ranking & is_asked))


def _has_df_of_groups(design: SamplingDesign, test: str) -> bool:
    """Whether a test's degrees of freedom count groups, and not splits, time blocks or seeds."""
    counts_units = PAIRED_TESTS[test].needs_predictions
    scheme = design.partition.scheme
    return design.is_grouped and counts_units and scheme not in ("forward", "seeds")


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
        return float(detectable_gap(error, growth * (test.df + 1) - 1, alpha, sides)) - gap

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
        return float(detectable_gap(math.sqrt(total), total**2 / spread, alpha, sides)) - gap

    if shortfall(1) <= 0:
        return 1.0
    if shortfall(MAX_GROWTH) > 0:
        return math.nan
    return float(scipy.optimize.brentq(shortfall, 1, MAX_GROWTH))


def _round_up(rows: Floats) -> Floats:
    """Round up to two significant digits, and to a whole number.

    >>> _round_up(np.array([10_432.7, 990.1, 7.2])).tolist()
    [11000.0, 1000.0, 8.0]
    """
    step = 10 ** np.maximum(0, np.floor(np.log10(rows)) - 1)
    return np.asarray(np.ceil(rows / step) * np.round(step))


def _forecast_remedy(
    family: Family, pairs: Ints, tests: Columns[PairedTest], n_rows: int
) -> tuple[Remedy, Floats, Floats] | None:
    """Return the remedy that the design allows, with the variances and the df that it would give.

    The variance is NaN for a pair that it cannot help.
    """
    name, design = tests.name[0], family.get_pair(pairs[0]).design
    partition, variance = design.partition, tests.standard_error**2
    if name == "seeds":
        parts = [difference_variance(family.get_pair(index)) for index in pairs]
        after = [one.rows + one.runs / _MORE_SPLITS if one.runs else math.nan for one in parts]
        return "seeds", np.array(after), np.minimum(_MORE_SPLITS * tests.df, design.n_units - 1)
    if partition.protocol in ("given", "PredefinedSplit"):
        return None
    if partition.scheme == "single" and partition.protocol != IMPORTED:
        ratio = _REPEATED_OVER_FIXED * design.n_rows / n_rows
        return ("cross_validation", ratio * variance, tests.df) if ratio < 1 else None
    if name == "record" and partition.scheme == "folds" and len(partition.repeat_slices) == 1:
        return "repeats", _REPEATED_OVER_ONCE * variance, tests.df
    # The plain t-test is left out: repeats make it find any gap, whether or not it is real.
    if name in ("corrected_t", "bayes") and partition.scheme in ("folds", "resampled"):
        n_splits, overlap = tests.df + 1, partition.test_to_train
        ratios = (1 / (_MORE_SPLITS * n_splits) + overlap) / (1 / n_splits + overlap)
        return "repeats", ratios * variance, _MORE_SPLITS * n_splits - 1
    return None
