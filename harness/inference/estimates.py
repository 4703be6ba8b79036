"""A metric's estimate, with the confidence interval that suits the protocol."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from harness.inference.interval_formulas import Interval, excludes
from harness.inference.intervals import INTERVAL_METHODS, choose_interval
from harness.inference.method import NotApplicableError
from harness.inference.metric_scores import MetricScores

EXCLUSION_NOTE = "the interval excludes the estimate"


@dataclass(frozen=True)
class Estimate:
    """A value with its bounds and their method. What is undefined is NaN, and `note` says why.

    Attributes:
        extras: Further figures without an interval, by their column in estimates.csv, such as
            `train`, `b632` and `bbc_cv`. An undefined one is absent.
        n_rows: For the estimate of a subset, how many distinct rows of it were tested.
    """

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    method: str = ""
    note: str = ""
    extras: Mapping[str, float] = field(default_factory=dict)
    n_rows: int | None = None


def estimate(scores: MetricScores, level: float, method: str = "auto") -> Estimate:
    """Estimate the metric. A method that does not apply gives way to `auto`, with a note."""
    if scores.missing_input or math.isnan(scores.value):
        return Estimate(note=f"undefined: {scores.missing_input or scores.metric.undefined}")
    if scores.has_predictions and scores.design.n_units < 2:
        return Estimate(scores.value, note="no interval: one record or group was tested")
    notes, automatic = _notes(scores), choose_interval(scores)
    name = automatic if method == "auto" else method
    try:
        interval, reason = _compute(scores, name, level), ""
    except NotApplicableError as error:
        interval, reason = None, f", since {error}"
    if interval is None and not scores.has_predictions:
        return Estimate(scores.value, note="no interval: every split has the same score")
    if interval is None and method != "auto":
        notes.append(f"no {method} interval exists here{reason}")
        name, interval = automatic, _compute(scores, automatic, level)
    if interval is None:
        name, interval = "record", INTERVAL_METHODS["record"].compute(scores, level)
    low, high = np.clip(interval or (math.nan, math.nan), *scores.metric.bounds).tolist()
    notes.append(INTERVAL_METHODS[name].note)
    if excludes(low, high, scores.value):
        notes.append(_explain_exclusion(scores, name))
    return Estimate(scores.value, low, high, name, "; ".join(filter(None, notes)))


def _explain_exclusion(scores: MetricScores, method: str) -> str:
    """Say why an interval does not hold the estimate that it stands beside."""
    if excludes(*scores.metric.bounds, scores.value):
        reason = "which is outside the metric's declared range"
    elif method in ("t", "corrected_t") and scores.by_repeat is not None:
        reason = "which pools the folds, whereas the interval is around the mean of their scores"
    elif method == "bootstrap":
        reason = "since resampling the rows shifts this metric"
    elif INTERVAL_METHODS[method].auxiliary_partitions:
        reason = "which comes from other splits"
    else:
        reason = "so do not rely on it"
    return f"{EXCLUSION_NOTE}, {reason}"


def _compute(scores: MetricScores, name: str, level: float) -> Interval | None:
    """Return a method's interval, unless it does not apply or would have no width."""
    method = INTERVAL_METHODS[name]
    if not method.has_its_fits(scores.result):
        raise NotApplicableError("the fits that it needs are missing")
    if not method.applies(scores):
        return None
    interval = method.compute(scores, level)
    return interval if interval.high - interval.low > 1e-12 else None


def _notes(scores: MetricScores) -> list[str]:
    n_undefined = int(np.isnan(scores.averaged).sum())
    if not scores.has_predictions:
        return [f"{n_undefined} empty splits are left out"] if n_undefined else []
    notes = [scores.metric.note(scores.inputs)] if scores.metric.note else []
    if n_undefined:
        parts = "splits" if scores.by_repeat is None else "repeats"
        if scores.has_runs:
            parts = "runs"
        total = len(scores.averaged)
        notes.append(f"undefined on {n_undefined} of {total} {parts}, which are left out")
    return notes
