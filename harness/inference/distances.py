"""The comparison of two classifiers on a metric that has an ideal value, such as a slope of 1.

The better one lies nearer to the ideal. With u the difference of the two scores, and v their sum
less twice the ideal, the difference of their distances is

    |a - ideal| - |b - ideal| = sign(u v) min(|u|, |v|)

So one classifier is nearer only if both u and v differ from 0, and both are tested. A test of the
observed distances alone would take the side of the ideal that each lies on for known.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

from harness.arrays import Floats
from harness.inference.metric_scores import MetricScores, Pair
from harness.inference.paired_formulas import PairedTest, Side

_TWO_SIDED_ONLY = ("five_by_two_f",)


def compare_distances(pair: Pair, test: Callable[[Pair], PairedTest], side: Side) -> PairedTest:
    """Test the difference of the distances, given a two-sided test of a plain difference."""
    a = _SignedScores.of(pair.a, 1)
    u, v = (test(Pair(a, _SignedScores.of(pair.b, sign))) for sign in (1, -1))
    if math.isnan(u.p + v.p):
        undefined = u if math.isnan(u.p) else v
        return PairedTest(name=undefined.name, difference=pair.difference, note=undefined.note)
    weaker, difference = max(u, v, key=lambda one: one.p), _combine(u.difference, v.difference)
    statistic = math.copysign(weaker.statistic, u.statistic * v.statistic)
    p = weaker.p
    if side != "two-sided" and weaker.name not in _TWO_SIDED_ONLY and not math.isnan(statistic):
        p = p / 2 if (statistic > 0) == (side == "greater") else 1 - p / 2
    corners = [_combine(x, y) for x in (u.low, u.high) for y in (v.low, v.high)]
    low, high = (math.nan,) * 2 if math.isnan(sum(corners)) else (min(corners), max(corners))
    # The rows that would settle a gap follow from its ratio to the error, which is the weaker's.
    shrinkage = abs(difference / weaker.difference) if difference else 1.0
    return replace(
        weaker,
        difference=difference,
        low=low,
        high=high,
        standard_error=shrinkage * weaker.standard_error,
        statistic=statistic,
        p=p,
    )


def _combine(u: float, v: float) -> float:
    if math.isnan(u + v):
        return math.nan
    return math.copysign(min(abs(u), abs(v)), u * v) + 0.0


@dataclass(frozen=True, eq=False)
class _SignedScores(MetricScores):
    """A classifier's scores less the ideal, times a sign, as scores of a metric without an ideal.

    They are read from `source`, so that no pair repeats a classifier's bootstrap.
    """

    source: MetricScores
    sign: int

    @classmethod
    def of(cls, source: MetricScores, sign: int) -> Self:
        value, influence = source.metric.value, source.metric.influence
        ideal = source.metric.ideal or 0.0
        metric = replace(
            source.metric,
            value=lambda inputs: sign * (value(inputs) - ideal),
            influence=(lambda inputs: sign * influence(inputs)) if influence else None,
            ideal=None,
        )
        shared = {one.name: getattr(source, one.name) for one in fields(MetricScores)}
        shared["metric"] = metric
        return cls(**shared, source=source, sign=sign)

    def _from_ideal(self, scores: Floats) -> Floats:
        return self.sign * (scores - (self.source.metric.ideal or 0.0))

    @cached_property
    def by_split(self) -> Floats:
        return self._from_ideal(self.source.by_split)

    @cached_property
    def by_repeat(self) -> Floats | None:
        return None if self.source.by_repeat is None else self._from_ideal(self.source.by_repeat)

    @cached_property
    def replicates(self) -> Floats:
        return self._from_ideal(self.source.replicates)

    @cached_property
    def influence(self) -> Floats | None:
        return None if self.source.influence is None else self.sign * self.source.influence
