"""The registry of confidence intervals. To add one, define it and list it in INTERVAL_METHODS."""

import math

import numpy as np

from harness.inference import published
from harness.inference.distributions import critical_value
from harness.inference.interval_formulas import Interval, ratio_interval, t_interval, wilson
from harness.inference.method import IntervalMethod, needs_several_splits
from harness.inference.metric_scores import MetricScores
from harness.inference.seeds import estimate_variance
from harness.inference.variance import effective_size

MAX_BOOTSTRAP_CELLS = 10_000
"""One test set is bootstrapped up to this many rows times classes. Beyond that, the rows'
influence gives the same variance for a thousandth of the work."""

MIN_HITS_AND_MISSES = 5


def choose_interval(scores: MetricScores) -> str:
    """Return the name of the method that `interval=auto` stands for."""
    if not scores.has_predictions:
        return "corrected_t"
    if _is_ratio_of_rates(scores):
        return "mover"
    if scores.has_runs:
        return "seeds"
    if not scores.is_plain:
        return "record"
    if _suits_wilson(scores):
        return "wilson"
    if rests_on_few_rows(scores):
        return "record"
    if scores.metric.scale == "auc":
        return "delong"
    return "bootstrap" if suits_bootstrap(scores) else "record"


def rests_on_few_rows(scores: MetricScores) -> bool:
    """Whether a metric has too few hits or misses for DeLong or the bootstrap.

    Both then cover only 80 to 90% of the time, as a normal interval for a small count does.
    """
    metric, inputs = scores.metric, scores.inputs
    if metric.name == "log_loss" and metric.influence and not inputs.require_y_score().all():
        # One row whose class was given a probability of 0 can outweigh all the others.
        return scores.variance() < MIN_HITS_AND_MISSES * scores.resolution**2
    if metric.per_row or metric.influence is None or metric.needs == "probabilities":
        return False
    if metric.needs == "decisions":
        counts = inputs.counts
        return bool(np.minimum(counts.tp, counts.fn)[counts.actual > 0].min() < MIN_HITS_AND_MISSES)
    sizes = inputs.indicators.sum(axis=0)
    return bool(sizes[sizes > 0].min() * min(scores.value, 1 - scores.value) < MIN_HITS_AND_MISSES)


def suits_bootstrap(scores: MetricScores) -> bool:
    """Whether `auto` may bootstrap. A metric without influence values has no other variance.

    A calibration slope would need a regression for each resample. A point on a curve moves in jumps
    between resamples, and a likelihood ratio is undefined on some of them. With costs by row, no
    resample holds the costly mistake that the test set happens to lack.
    """
    metric = scores.metric
    if metric.influence is None:
        return True
    reads_part_of_curve = metric.ranks_rows and metric.pooled
    is_unbounded_ratio = metric.rate_ratio is not None and metric.scale == "log"
    if (
        metric.scale == "plain"
        or metric.is_heavy_tailed
        or reads_part_of_curve
        or is_unbounded_ratio
    ):
        return False
    return len(scores.inputs) * scores.inputs.n_classes <= MAX_BOOTSTRAP_CELLS


def _suits_wilson(scores: MetricScores) -> bool:
    """F1 is not a proportion, but `_wilson_at_effective_size` turns it into one."""
    return scores.metric.scale in ("proportion", "f1")


def _wilson(scores: MetricScores, level: float) -> Interval:
    return _wilson_at_effective_size(scores, 0.0, scores.n_trials, level, math.inf)


def _delong(scores: MetricScores, level: float) -> Interval:
    half_width = critical_value(level) * math.sqrt(scores.variance())
    return Interval(scores.value - half_width, scores.value + half_width)


def _percentile_bootstrap(scores: MetricScores, level: float) -> Interval:
    return Interval(*np.nanquantile(scores.replicates, [(1 - level) / 2, (1 + level) / 2]))


def _has_two_split_scores(scores: MetricScores) -> bool:
    return bool(np.count_nonzero(~np.isnan(scores.by_split)) > 1)


def _t(scores: MetricScores, level: float, test_to_train: float = 0.0) -> Interval:
    defined = scores.by_split[~np.isnan(scores.by_split)]
    return t_interval(defined, level=level, test_to_train=test_to_train)


def _record(scores: MetricScores, level: float) -> Interval:
    return _from_variance(scores, scores.variance(), scores.limit_df(scores.design.df), level)


def _seeds(scores: MetricScores, level: float) -> Interval:
    variance = estimate_variance(scores)
    return _from_variance(scores, variance.total, variance.df, level)


def _is_ratio_of_rates(scores: MetricScores) -> bool:
    """Precision is such a ratio only once the classes' shares are fixed."""
    ratio = scores.metric.rate_ratio
    if ratio is None or not scores.has_predictions:
        return False
    return ratio.precision_of is None or scores.inputs.target_shares is not None


def _mover(scores: MetricScores, level: float) -> Interval:
    ratio, shares = scores.metric.rate_ratio, scores.inputs.target_shares
    assert ratio is not None, "auto picks this method only for a ratio"
    above, below = (
        (rate.value, INTERVAL_METHODS[choose_interval(rate)].compute(rate, level))
        for rate in map(scores.scorer, (ratio.numerator, ratio.denominator))
    )
    bounds = ratio_interval(*above, *below)
    if ratio.precision_of is None or shares is None:
        return bounds
    odds = shares[ratio.precision_of] / (1 - shares[ratio.precision_of])
    return Interval(*(1 - 1 / (1 + odds * bound) for bound in bounds))


def _from_variance(scores: MetricScores, variance: float, df: float, level: float) -> Interval:
    """Build an interval from the estimate's variance, on a scale that suits the metric's range."""
    design, value = scores.design, scores.value
    if math.isnan(variance):
        return Interval(math.nan, math.nan)
    if scores.metric.scale in ("log", "plain"):
        error = math.sqrt(variance + scores.resolution**2)
        half_width = critical_value(level, df) * error
        if scores.metric.scale == "plain":
            return Interval(value - half_width, value + half_width)
        # A loss with no upper bound gets an interval that is symmetric in its logarithm.
        factor = math.exp(half_width / max(value, error))
        high = max(value, error) * factor
        if scores.metric.is_heavy_tailed and scores.partition.scheme == "single":
            # A test set may lack the costliest kind of mistake. As in Fay and Feuer's interval for
            # a weighted count, the upper bound allows for one more.
            high += scores.resolution
        return Interval(value / factor, high)
    max_size = scores.n_trials
    if variance < 1e-20:
        # All rows score alike, so there is no evidence that a group is worth more than one trial.
        max_size, variance = min(max_size, design.n_rows) * design.n_units / design.n_rows, 0.0
    return _wilson_at_effective_size(scores, variance, max_size, level, df)


def _wilson_at_effective_size(
    scores: MetricScores, variance: float, max_size: float, level: float, df: float
) -> Interval:
    """Map the metric onto [0, 1], and use Wilson's interval at the size that has this variance."""
    low, high = scores.metric.bounds
    if high == low:
        return Interval(low, high)
    proportion = min(max((scores.value - low) / (high - low), 0.0), 1.0)
    variance /= (high - low) ** 2
    if scores.metric.scale == "f1":
        # F1 is an increasing function of the proportion TP / (TP + FP + FN).
        proportion, variance = proportion / (2 - proportion), variance * 4 / (2 - proportion) ** 4
    if math.isinf(max_size):
        # This metric has no denominator, so derive a sample size from its variance. Adding 1/n^2
        # keeps the interval from collapsing at 0 or 1.
        n = scores.design.n_effective
        size = max(proportion * (1 - proportion), 1 / n) / (variance + 1 / n**2)
    else:
        size = effective_size(proportion, variance, max_size)
    bounds = np.array(wilson(proportion, size, level=level, df=df))
    if scores.metric.scale == "f1":
        bounds = 2 * bounds / (1 + bounds)
    return Interval(*(low + (high - low) * bounds))


INTERVAL_METHODS = {
    method.name: method
    for method in (
        IntervalMethod(
            name="record",
            description="a record-level variance estimate that allows for rows being reused across "
            "splits or grouped (this tool's own method, calibrated by simulation and not "
            "published)",
            compute=_record,
            selectable=False,
        ),
        IntervalMethod(
            name="seeds",
            description="the sum of the variances over test rows and over training runs "
            "(with Satterthwaite's degrees of freedom)",
            compute=_seeds,
            selectable=False,
        ),
        IntervalMethod(
            name="mover",
            description="the intervals of the two rates that it is a ratio of, combined by Donner "
            "and Zou's method of variance estimates recovery",
            compute=_mover,
            applies=_is_ratio_of_rates,
            selectable=False,
        ),
        IntervalMethod(
            name="wilson",
            description="Wilson's score method",
            compute=_wilson,
            applies=_suits_wilson,
        ),
        IntervalMethod(
            name="delong",
            description="DeLong's method",
            compute=_delong,
            applies=lambda scores: scores.metric.scale == "auc" and scores.is_plain,
        ),
        IntervalMethod(
            name="bootstrap",
            description="a percentile bootstrap over the test records",
            compute=_percentile_bootstrap,
            applies=lambda scores: not np.isnan(scores.replicates).all(),
        ),
        IntervalMethod(
            name="t",
            description="Student's t over the splits, which takes them to be independent",
            compute=_t,
            applies=_has_two_split_scores,
            needs_predictions=False,
            unmet_need=needs_several_splits,
        ),
        IntervalMethod(
            name="corrected_t",
            description="Student's t over the splits with Nadeau and Bengio's correction",
            compute=lambda scores, level: _t(scores, level, scores.partition.test_to_train),
            applies=lambda scores: (
                _has_two_split_scores(scores) and not math.isnan(scores.partition.test_to_train)
            ),
            needs_predictions=False,
            unmet_need=needs_several_splits,
        ),
        *published.INTERVALS,
    )
}
