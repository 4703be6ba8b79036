"""A metric's estimate with the interval that suits the protocol."""

import math
from dataclasses import dataclass

import numpy as np

from harness.inference.distributions import reach
from harness.inference.intervals import Interval, t_interval, wilson
from harness.inference.records import effective_size
from harness.inference.scored import Scored
from harness.options.study import IntervalName

BOOTSTRAP_CELLS = 10_000
"""Up to this many rows times classes, one test set is bootstrapped. Beyond, the rows' influence
gives the same variance at a thousandth of the work."""


@dataclass(frozen=True)
class Estimate:
    """A value with its bounds and their method. What is undefined is NaN, and `note` says why."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    method: str = ""
    note: str = ""


def estimate(scored: Scored, level: float, method: IntervalName = "auto") -> Estimate:
    """Estimate the metric. A method that does not apply gives way to `auto`, and says so."""
    metric = scored.metric
    if scored.lacks or math.isnan(scored.value):
        return Estimate(note=f"undefined: {scored.lacks or metric.undefined}")
    notes = [metric.note(scored.sample.outcome) if metric.note else ""]
    if left_out := int(np.isnan(scored.parts).sum()):
        part = "splits" if scored.parts is scored.splits else "repeats"
        notes.append(f"undefined on {left_out} of {len(scored.parts)} {part}, which are left out")
    if scored.sample.layout.units < 2:
        return Estimate(scored.value, note="no interval: one record or group was tested")
    name: str = _automatic(scored) if method == "auto" else method
    interval = _bounds(scored, name, level)
    if interval is None and method != "auto":
        notes.append(f"no {method} interval exists here")
        interval = _bounds(scored, name := _automatic(scored), level)
    if interval is None:
        name, interval = "record", _record(scored, level)
    low, high = np.clip(interval, *metric.bounds).tolist()
    return Estimate(scored.value, low, high, name, "; ".join(filter(None, notes)))


def can_bootstrap(scored: Scored) -> bool:
    outcome = scored.sample.outcome
    return scored.metric.influence is None or len(outcome) * outcome.n_classes <= BOOTSTRAP_CELLS


def _automatic(scored: Scored) -> str:
    if not scored.sample.layout.independent:
        return "record"
    if scored.metric.scale in ("proportion", "f1"):
        return "wilson"
    if scored.metric.scale == "auc":
        return "delong"
    return "bootstrap" if can_bootstrap(scored) else "record"


def _bounds(scored: Scored, method: str, level: float) -> Interval | None:
    """Return a method's interval, unless it does not apply or would have no width."""
    metric, value = scored.metric, scored.value
    ratio = scored.sample.predictions.partition.test_to_train if method == "corrected_t" else 0.0
    interval = None
    if method == "record":
        interval = _record(scored, level)
    elif method == "wilson" and metric.scale in ("proportion", "f1"):
        interval = _proportion(scored, 0.0, _trials(scored), level, math.inf)
    elif method == "delong":
        half = reach(level) * math.sqrt(scored.variance())
        interval = Interval(value - half, value + half)
    elif method == "bootstrap" and not np.isnan(scored.replicates).all():
        interval = Interval(*np.nanquantile(scored.replicates, [(1 - level) / 2, (1 + level) / 2]))
    elif method in ("t", "corrected_t") and not math.isnan(ratio):
        scores = scored.splits[~np.isnan(scored.splits)]
        interval = t_interval(scores, level=level, test_to_train=ratio) if len(scores) > 1 else None
    return interval if interval and interval.high - interval.low > 1e-12 else None


def _trials(scored: Scored) -> float:
    """Return the metric's own denominator, counting each record once."""
    outcome = scored.sample.outcome
    trials = scored.metric.n_trials(outcome) if scored.metric.n_trials else math.inf
    return trials * scored.sample.layout.records / len(outcome)


def _record(scored: Scored, level: float) -> Interval:
    """Spend the record-level variance on the scale that suits the metric's range."""
    layout, value, variance = scored.sample.layout, scored.value, scored.variance()
    if math.isnan(variance):
        return Interval(math.nan, math.nan)
    if scored.metric.scale == "log":
        return _positive(scored, variance, level)
    if scored.metric.scale == "plain":
        half = reach(level, layout.df) * math.sqrt(variance + scored.step**2)
        return Interval(value - half, value + half)
    most = _trials(scored)
    if variance < 1e-20:
        # No row differs from another, so nothing shows a group to be worth more than one trial.
        most, variance = min(most, layout.records) * layout.units / layout.records, 0.0
    return _proportion(scored, variance, most, level, layout.df)


def _proportion(scored: Scored, variance: float, most: float, level: float, df: float) -> Interval:
    """Wilson's interval at the effective sample size, with the metric mapped onto [0, 1]."""
    low, high = scored.metric.bounds
    if high == low:
        return Interval(low, high)
    share = min(max((scored.value - low) / (high - low), 0.0), 1.0)
    variance /= (high - low) ** 2
    if scored.metric.scale == "f1":
        share, variance = share / (2 - share), variance * 4 / (2 - share) ** 4
    if math.isinf(most):
        # Not a count of trials: one unit's doubt is added, and at an end of the range it is all.
        units = scored.sample.layout.units
        size = max(share * (1 - share), 1 / units) / (variance + 1 / units**2)
    else:
        size = effective_size(share, variance, most)
    bounds = np.array(wilson(share, size, level=level, df=df))
    if scored.metric.scale == "f1":
        bounds = 2 * bounds / (1 + bounds)
    return Interval(*(low + (high - low) * bounds))


def _positive(scored: Scored, variance: float, level: float) -> Interval:
    """A symmetric interval for the logarithm of a loss that has no upper bound."""
    value = scored.value
    error = math.sqrt(variance + scored.step**2)
    z = reach(level, scored.sample.layout.df)
    factor = math.exp(z * error / max(value, error))
    return Interval(value / factor, max(value, error) * factor)
