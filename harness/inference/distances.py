"""The comparison of two classifiers on a metric that has an ideal value, such as a slope of 1.

The better one lies nearer to the ideal. With u the difference of the two scores, and v their sum
less twice the ideal, the difference of their distances is

    |a - ideal| - |b - ideal| = sign(u v) min(|u|, |v|)

So one classifier is nearer only if both u and v differ from 0, and both are tested. A test of the
observed distances alone would take the side of the ideal that each lies on for known.
"""

import math
from collections.abc import Callable
from dataclasses import replace

from harness.inference.metric_scores import MetricScores, Pair
from harness.inference.paired_formulas import PairedTest, Side


def compare_distances(pair: Pair, test: Callable[[Pair], PairedTest], side: Side) -> PairedTest:
    """Test the difference of the distances, given a two-sided test of a plain difference."""
    a, b = (replace(one, metric=replace(one.metric, ideal=None)) for one in (pair.a, pair.b))
    u, v = test(Pair(a, b)), test(Pair(a, _mirror(b, pair.metric.ideal or 0.0)))
    if math.isnan(u.p + v.p):
        return replace(u if math.isnan(u.p) else v, difference=pair.difference)
    weaker, difference = max(u, v, key=lambda one: one.p), _combine(u.difference, v.difference)
    corners = [_combine(x, y) for x in (u.low, u.high) for y in (v.low, v.high)]
    p = weaker.p
    if side != "two-sided":
        p = p / 2 if (difference > 0) == (side == "greater") else 1 - p / 2
    statistic = math.copysign(weaker.statistic, difference)
    low, high = (math.nan,) * 2 if math.isnan(sum(corners)) else (min(corners), max(corners))
    return replace(weaker, difference=difference, low=low, high=high, statistic=statistic, p=p)


def _combine(u: float, v: float) -> float:
    return math.copysign(min(abs(u), abs(v)), u * v) if not math.isnan(u + v) else math.nan


def _mirror(scores: MetricScores, ideal: float) -> MetricScores:
    """Return the scores of a classifier that is as far from the ideal, on its other side."""
    metric, result = scores.metric, scores.result
    value, influence = metric.value, metric.influence
    mirrored = replace(
        metric,
        value=lambda inputs: 2 * ideal - value(inputs),
        influence=(lambda inputs: -influence(inputs)) if influence else None,
    )
    if saved := scores.saved:
        arrays = {name: getattr(saved, name) for name in ("by_split", "by_repeat", "replicates")}
        saved = replace(saved, **{k: 2 * ideal - x for k, x in arrays.items() if x is not None})
        result = replace(result, saved_scores={metric.name: saved})
    return replace(scores, metric=mirrored, result=result)
