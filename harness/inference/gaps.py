"""The gap between a classifier's score on a subgroup and its score on the other rows.

Both scores are written as metrics of all the rows, in which a row outside has no influence and one
inside has n / n_g times its own. Their difference then has the variance of any other difference
under the same design, so that what a training sample does to both alike cancels.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from harness.arrays import Array, Floats
from harness.inference.metric_scores import MetricScores, Pair
from harness.inference.paired_formulas import PairedTest, studentized_test
from harness.inference.seeds import difference_variance
from harness.metrics.inputs import MetricInput
from harness.metrics.metric import Metric


def measure_gap(
    whole: MetricScores, inside: MetricScores, outside: MetricScores, members: Array, level: float
) -> PairedTest:
    """Test a subgroup's score against that of the other rows.

    Args:
        whole, inside, outside: The scores on all rows, on the subgroup and on the others.
        members: Whether each row of the problem is in the subgroup.
    """
    gap = inside.value - outside.value
    n_units = min(inside.design.n_effective, outside.design.n_effective)
    if math.isnan(gap) or n_units < 2 or not whole.metric.has_function:
        return PairedTest(name="", difference=gap)
    pair = Pair(_Subgroup.of(whole, inside, members), _Subgroup.of(whole, outside, ~members))
    if whole.has_runs:
        variance, df = (parts := difference_variance(pair)).total, parts.df
    else:
        variance, df = pair.a.variance(minus=pair.b), pair.a.limit_df(whole.design.df, minus=pair.b)
    # A few rows can all score alike by chance, and their variance is then far too small.
    step = max(inside.largest_step, outside.largest_step)
    n_trials = min(inside.n_trials, outside.n_trials)
    if not whole.metric.per_row and whole.metric.n_trials is None:
        # A metric such as kappa, or a user's own, needs two classes and may rest on the smaller.
        n_trials = max(
            1.0, min(np.sort(one.design.class_counts)[-2:][0] for one in (inside, outside))
        )
        step = max(step, abs(gap) / n_trials)
    df = min(df, max(1.0, min(n_units, n_trials) - 1))
    test = studentized_test("record", gap, math.sqrt(variance + step**2), df, level, "two-sided")
    span = whole.metric.bounds[1] - whole.metric.bounds[0]
    low, high = np.clip([test.low, test.high], -span, span).tolist()
    return replace(test, low=low, high=high)


@dataclass(frozen=True, eq=False)
class _Subgroup(MetricScores):
    """The scores of some rows, laid out over all rows. It reuses what `own` has computed.

    Attributes:
        own: The same scores, laid out over those rows alone.
        members: Whether each row of the problem is among them.
    """

    own: MetricScores
    members: Array

    @classmethod
    def of(cls, whole: MetricScores, own: MetricScores, members: Array) -> Self:
        metric, result = _restrict(whole.metric, members), replace(whole.result, saved_scores={})
        shared = (whole.inputs, whole.design, whole.shifts, whole.scorer)
        return cls(metric, result, *shared, own, members)

    @cached_property
    def influence(self) -> Floats | None:
        if self.own.influence is None:
            return None
        return _spread(self.own.influence, self.members[self.inputs.require_rows()])

    @cached_property
    def by_split(self) -> Floats:
        keys = (split.key for split in self.own.partition.splits)
        scores = dict(zip(keys, self.own.by_split, strict=True))
        return np.array([scores.get(split.key, np.nan) for split in self.partition.splits])


def _spread(influence: Floats, mask: Array) -> Floats:
    """Turn influences on a mean over some rows into influences on a mean over all."""
    spread = np.zeros(len(mask))
    spread[mask] = influence / mask.mean()
    return spread


def _restrict(metric: Metric, members: Array) -> Metric:
    """Return the metric of some rows only, as a metric of all rows."""

    def value(inputs: MetricInput) -> Floats:
        if not (mask := members[inputs.require_rows()]).any():
            shape = () if inputs.draw_counts is None else len(inputs.draw_counts)
            return np.full(shape, np.nan)
        return metric.value(inputs.take(mask))

    def influence(inputs: MetricInput) -> Floats:
        assert metric.influence is not None
        mask = members[inputs.require_rows()]
        return _spread(metric.influence(inputs.select(mask)), mask)

    return replace(
        metric,
        value=value,
        influence=influence if metric.influence else None,
        from_counts=None,
        ideal=None,
    )
