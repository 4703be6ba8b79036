"""How decisions change as the threshold on a score moves."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from harness.arrays import Floats
from harness.metrics.counts import ratio
from harness.metrics.inputs import MetricInput
from harness.metrics.levels import Levels


@dataclass(frozen=True, eq=False)
class Curve:
    """The result of calling rows positive whose score is at or above each threshold.

    Thresholds fall from infinity (no row is called positive) to the lowest score (all are).
    `fpr` against `tpr` is the ROC curve, and `tpr` against `precision` the precision-recall curve.
    """

    thresholds: Floats
    tp: Floats
    fp: Floats

    @classmethod
    def of(cls, levels: Levels) -> Self:
        """Trace the curve through every distinct score."""
        tp, fp = (np.concatenate([[0.0], np.cumsum(side)]) for side in levels.counts)
        return cls(np.concatenate([[np.inf], levels.scores]), tp, fp)

    @property
    def fn(self) -> Floats:
        """The positives that each threshold misses."""
        return np.asarray(self.tp[-1] - self.tp)

    @property
    def tpr(self) -> Floats:
        """The true positive rate, or recall, at each threshold."""
        return ratio(self.tp, self.tp[-1])

    @property
    def fpr(self) -> Floats:
        """The false positive rate at each threshold."""
        return ratio(self.fp, self.fp[-1])

    @property
    def precision(self) -> Floats:
        """The precision at each threshold, which is NaN where no row is called positive."""
        return ratio(self.tp, self.tp + self.fp)

    @property
    def f1(self) -> Floats:
        """F1 at each threshold."""
        return ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    @property
    def selection_rate(self) -> Floats:
        """The share of rows that each threshold calls positive."""
        return ratio(self.tp + self.fp, self.tp[-1] + self.fp[-1])

    @property
    def error_rate(self) -> Floats:
        """The share of rows that each threshold gets wrong."""
        return ratio(self.fp + self.fn, self.tp[-1] + self.fp[-1])

    def cost(self, costs: Floats, positive: int) -> Floats:
        """Return the mean cost per row, for `costs[actual, predicted]` of two classes."""
        p, n = positive, 1 - positive
        tn = self.fp[-1] - self.fp
        total = (
            self.tp * costs[p, p] + self.fn * costs[p, n] + self.fp * costs[n, p] + tn * costs[n, n]
        )
        return ratio(total, self.tp[-1] + self.fp[-1])

    def at(self, thresholds: Floats) -> Self:
        """Return the curve at other thresholds, given in decreasing order, and at its two ends."""
        wanted = np.concatenate([[np.inf], thresholds, [-np.inf]])
        points = np.searchsorted(-self.thresholds, -wanted, side="right") - 1
        return type(self)(wanted, self.tp[points], self.fp[points])


def cost_by_threshold(inputs: MetricInput, costs: Floats, positive: int) -> Floats:
    """Return the mean cost per row at each threshold of `Curve.of(inputs.levels(positive))`."""
    levels = inputs.levels(positive)
    if inputs.row_costs is None:
        return Curve.of(levels).cost(costs, positive)
    by_prediction = inputs.row_costs[np.arange(len(inputs)), inputs.y_true]
    if inputs.weights is not None:
        by_prediction = by_prediction * inputs.weights[:, None]
    flagged, passed = by_prediction[:, positive], by_prediction[:, 1 - positive]
    changes = np.cumsum(np.bincount(levels.level, flagged - passed))
    return np.asarray((passed.sum() + np.append(0, changes)) / len(inputs))
