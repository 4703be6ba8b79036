"""Metrics that read one point, or one end, of a ROC or precision-recall curve.

They describe how well the scores rank the test rows, so their threshold is found on those rows.
The folds of a repeat are pooled, because one fold has too few rows to place that threshold.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from harness.arrays import Floats
from harness.metrics import confusion
from harness.metrics.counts import Counts, ratio
from harness.metrics.inputs import MetricInput
from harness.metrics.metric import Metric

_ROUNDING = 1e-9
"""A rate this near to its limit meets it. Sums of weights are exact to about 1e-11."""

_NEEDS_BOTH = "it needs both positive and negative rows"


def _count_by_threshold(inputs: MetricInput, label: int) -> Counts:
    """Return the confusion matrix at each threshold, from flagging no row to flagging all."""
    tp, fp = (
        np.cumsum(np.insert(side, 0, 0, axis=-1), axis=-1) for side in inputs.levels(label).counts
    )
    return Counts(tp, fp, tp[..., -1:] - tp, fp[..., -1:] - fp)


def _share_flagged(counts: Counts) -> Floats:
    return ratio(counts.predicted, counts.predicted[..., -1:])


@dataclass(frozen=True)
class OperatingPoint:
    """The best value of one rate among the thresholds at which another meets a limit.

    Attributes:
        objective: The name of the rate that is reported.
        limited: The name of the other rate. It must stay at or below `limit` if it is "fpr", and
            otherwise reach it. "top" is the share of rows that are flagged.
    """

    objective: str
    limited: str
    limit: float
    label: int

    def value(self, inputs: MetricInput) -> Floats:
        counts = _count_by_threshold(inputs, self.label)
        if self.limited == "top":
            return self._precision_of_top(counts)
        reached, values = self._limited(counts), confusion.RATES[self.objective](counts)
        slack = self.limit - reached if self.limited == "fpr" else reached - self.limit
        return np.asarray(np.fmax.reduce(np.where(slack > -_ROUNDING, values, np.nan), axis=-1))

    def _precision_of_top(self, counts: Counts) -> Floats:
        """Rows that tie at the cut are flagged in proportion."""
        wanted = self.limit * counts.predicted[..., -1:]
        sizes, hits = np.diff(counts.predicted), np.diff(counts.tp)
        taken = np.clip(wanted - counts.predicted[..., :-1], 0, sizes)
        return ratio((hits * taken / np.where(sizes > 0, sizes, 1)).sum(axis=-1), wanted[..., 0])

    def _limited(self, counts: Counts) -> Floats:
        if self.limited == "top":
            return _share_flagged(counts)
        return confusion.RATES[self.limited](counts)

    def influence(self, inputs: MetricInput) -> Floats:
        """Return a row's influence at a fixed threshold, less what it does by moving the threshold.

        The second part needs the curve's slope, which is taken over two standard errors of the
        limited rate to either side, as in Woodruff's interval for a quantile.
        """
        counts, levels = _count_by_threshold(inputs, self.label), inputs.levels(self.label)
        reached = self._limited(counts)
        values = confusion.RATES[self.objective](counts)
        defined = ~np.isnan(values + reached)
        if not defined.any():
            return np.zeros(len(inputs))
        # Each row's level is flagged from the next point of the curve on.
        point = np.searchsorted(reached, self.limit - _ROUNDING)
        flagged = levels.level < max(point, 1)
        fixed = replace(inputs, y_pred=np.where(flagged, self.label, 1 - self.label))
        limited = confusion.selection_rate(self.label)
        if self.limited != "top":
            limited = confusion.of_class(self.limited, self.label)
        assert limited.n_trials is not None
        n_trials = max(1.0, limited.n_trials(fixed) / len(inputs.repeats))
        width = max(2 * math.sqrt(self.limit * (1 - self.limit) / n_trials), 1 / n_trials)
        ends = np.clip([self.limit - width, self.limit + width], 0, 1)
        slope = np.diff(np.interp(ends, reached[defined], values[defined])) / np.diff(ends)
        objective = confusion.of_class(self.objective, self.label)
        assert objective.influence is not None
        assert limited.influence is not None
        return np.asarray(objective.influence(fixed) - slope * limited.influence(fixed))

    def count_trials(self, inputs: MetricInput) -> float:
        """Return the effective number of rows in the objective's denominator."""
        is_positive = inputs.indicators[:, self.label]
        if self.objective != "precision":
            return inputs.count_effective(is_positive == (self.objective == "recall"))
        reached = self._limited(_count_by_threshold(inputs, self.label))
        point = np.searchsorted(reached, self.limit - _ROUNDING)
        return inputs.count_effective(inputs.levels(self.label).level < max(point, 1))


def _make_point(objective: str, limited: str) -> Callable[[str, float, int], Metric]:
    def make(name: str, limit: float, label: int) -> Metric:
        point = OperatingPoint(objective, limited, limit, label)
        return Metric(
            name=name,
            value=point.value,
            influence=point.influence,
            needs="scores",
            is_curve_point=limited != "top",  # Rows that tie at the top are shared out.
            n_trials=point.count_trials,
            ignores_prevalence=objective != "precision",
            undefined=_NEEDS_BOTH,
        )

    return make


recall_at_fpr = _make_point("recall", "fpr")
specificity_at_recall = _make_point("specificity", "recall")
precision_at_recall = _make_point("precision", "recall")
precision_at_top = _make_point("precision", "top")


def _mean_room(rates: Floats, limit: Floats | float) -> Floats:
    """Average max(0, limit - rate) over each step of a rising rate."""
    before, after = (np.maximum(limit - ends, 0) for ends in (rates[..., :-1], rates[..., 1:]))
    widths = np.diff(rates)
    share_below = np.where(widths > 0, ratio(before - after, widths), 1)
    return np.asarray((before + after) / 2 * share_below)


def partial_auc(name: str, max_fpr: float, label: int) -> Metric:
    """Build the area under the ROC curve up to a false positive rate.

    It is standardised as by McClish and in scikit-learn, so that chance is 0.5 and the best is 1.
    """
    chance = max_fpr**2 / 2
    factor = 0.5 / (max_fpr - chance)

    def trace(inputs: MetricInput) -> tuple[Floats, Floats]:
        counts = _count_by_threshold(inputs, label)
        return confusion.RATES["fpr"](counts), confusion.RATES["recall"](counts)

    def value(inputs: MetricInput) -> Floats:
        fpr, tpr = trace(inputs)
        area = (np.diff(tpr) * _mean_room(fpr, max_fpr)).sum(axis=-1)
        return np.asarray(0.5 + factor * (area - chance))

    def influence(inputs: MetricInput) -> Floats:
        (fpr, tpr), levels = trace(inputs), inputs.levels(label)
        if np.isnan(fpr + tpr).any():
            return np.zeros(len(inputs))
        placements = (_mean_room(fpr, max_fpr), -_mean_room(tpr, np.interp(max_fpr, fpr, tpr)))
        as_positive, as_negative = (
            (own - own @ counts / counts.sum()) * len(inputs) / counts.sum()
            for own, counts in zip(placements, levels.counts, strict=True)
        )
        return factor * inputs.weigh(levels.spread(as_positive, as_negative))

    return Metric(
        name=name,
        value=value,
        influence=influence,
        needs="scores",
        ignores_prevalence=True,
        undefined=_NEEDS_BOTH,
    )
