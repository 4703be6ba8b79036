"""The gap between a classifier's score on a subgroup and its score on the other rows.

Both scores are written as metrics of all the rows, in which a row outside has no influence and one
inside has n / n_g times its own. Their difference then has the variance of any other difference
under the same design, so that what a training sample does to both alike cancels.
"""

import math
from dataclasses import replace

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
    result = replace(whole.result, saved_scores={})
    pair = Pair(
        *(
            replace(whole, metric=_restrict(whole.metric, mask), result=result)
            for mask in (members, ~members)
        )
    )
    if whole.has_runs:
        variance, df = (parts := difference_variance(pair)).total, parts.df
    else:
        variance, df = pair.a.variance(minus=pair.b), whole.design.df
    # A few rows can all score alike by chance, and their variance is then far too small.
    step = max(inside.largest_step, outside.largest_step)
    df = min(df, max(1.0, min(n_units, inside.n_trials, outside.n_trials) - 1))
    test = studentized_test("record", gap, math.sqrt(variance + step**2), df, level, "two-sided")
    span = whole.metric.bounds[1] - whole.metric.bounds[0]
    low, high = np.clip([test.low, test.high], -span, span).tolist()
    return replace(test, low=low, high=high)


def _restrict(metric: Metric, members: Array) -> Metric:
    """Return the metric of some rows only, as a metric of all rows."""

    def value(inputs: MetricInput) -> Floats:
        if not (mask := members[inputs.require_rows()]).any():
            shape = () if inputs.draw_counts is None else len(inputs.draw_counts)
            return np.full(shape, np.nan)
        return metric.value(inputs.take(mask))

    def influence(inputs: MetricInput) -> Floats:
        assert metric.influence is not None
        mask, spread = members[inputs.require_rows()], np.zeros(len(inputs))
        spread[mask] = metric.influence(inputs.select(mask)) / mask.mean()
        return spread

    return replace(
        metric,
        value=value,
        influence=influence if metric.influence else None,
        from_counts=None,
        ideal=None,
    )
