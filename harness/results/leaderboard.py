"""The leaderboard: a benchmark with its estimates, comparisons and verdict."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from harness.arrays import Floats, Ints
from harness.benchmark import Benchmark
from harness.inference.columns import Columns
from harness.inference.estimates import Estimate
from harness.inference.verdicts import Comparison, Standing

UnrankedReason = Literal["failed", "stopped", "undefined"]


class Subset(NamedTuple):
    """The part of a benchmark that a figure is about, such as one class against the rest."""

    kind: Literal["class"]
    value: str


class EstimateKey(NamedTuple):
    """What an estimate is of. Without a subset, it is of the whole benchmark."""

    classifier: str
    metric: str
    subset: Subset | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class ThresholdTable:
    """What each threshold, in increasing order, would have done on all test rows together.

    `cost` is NaN where no costs are set. The counts are of true and false positives and negatives.
    """

    threshold: Floats
    tpr: Floats
    fpr: Floats
    precision: Floats
    f1: Floats
    error_rate: Floats
    cost: Floats
    tp_per_1000: Floats
    fp_per_1000: Floats
    fn_per_1000: Floats
    tn_per_1000: Floats


@dataclass(frozen=True, kw_only=True)
class SubgroupEstimate:
    """A classifier's score on one subgroup. slices.csv has all but `p` and `note`.

    Attributes:
        rows: How many of the subgroup's rows were tested.
        gap: The score, less that on all other rows.
        p_adjusted: The gap's p-value, adjusted over all subgroups of this classifier and metric.
    """

    classifier: str
    column: str
    subgroup: str
    rows: int
    metric: str
    value: float
    low: float
    high: float
    gap: float
    gap_low: float
    gap_high: float
    p_adjusted: float = math.nan
    p: float
    note: str


@dataclass(frozen=True, kw_only=True)
class LearningPoint:
    """A classifier's score at one size of its training sets. learning_curve.csv lacks the gain.

    Attributes:
        gain: By how much the whole training sets do better. It is only given for `rank_by`.
    """

    classifier: str
    train_rows: int
    metric: str
    value: float
    low: float
    high: float
    gain: float
    gain_low: float
    gain_high: float


def locate_deciding(comparisons: Columns[Comparison], metric: str) -> Ints:
    """Return the positions of the deciding tests on one metric."""
    on_metric = np.flatnonzero(comparisons.metric == metric)
    return np.compress(comparisons.verdict[on_metric].astype(bool), on_metric)


@dataclass(frozen=True, eq=False, kw_only=True)
class Leaderboard:
    """What the analysis of one benchmark found.

    Attributes:
        greater_is_better: The direction of every reported metric, in the order of the tables.
        ideals: The best value of each metric that is ranked by its distance from one.
        ranked: The complete classifiers that have a score on `rank_by`, the best first.
        baseline: The classifier that all were compared with, or None if each pair was compared.
        comparisons: By subset, every test of every metric and pair. A pair's deciding test comes
            first. Those of the whole benchmark are under None.
        split_scores: By classifier and metric, the score on each split that the classifier has
            predictions for. A metric that is undefined on one row is absent under leave-one-out.
        threshold_tables: A table for each classifier that gives scores for a positive class.
        gated: The classifier that `compare.gate` names, if any.
        alpha: The level below which a subgroup's adjusted p-value shows a gap.
    """

    benchmark: Benchmark
    rank_by: str
    greater_is_better: Mapping[str, bool]
    ranked: tuple[str, ...]
    baseline: str | None
    estimates: Mapping[EstimateKey, Estimate]
    comparisons: Mapping[Subset | None, Columns[Comparison]]
    split_scores: Mapping[tuple[str, str], Floats]
    threshold_tables: Mapping[str, ThresholdTable] = field(default_factory=dict)
    ideals: Mapping[str, float] = field(default_factory=dict)
    subgroups: tuple[SubgroupEstimate, ...] = ()
    learning_curve: tuple[LearningPoint, ...] = ()
    gated: str | None = None
    alpha: float = 0.05
    verdict: str = ""

    @property
    def dataset(self) -> str:
        """The data set's label in the tables."""
        return self.benchmark.dataset.name

    @property
    def protocol(self) -> str:
        """The protocol's label in the tables."""
        return self.benchmark.protocol

    @cached_property
    def order(self) -> tuple[str, ...]:
        """Every classifier: the ranked ones, then the rest."""
        return tuple(dict.fromkeys([*self.ranked, *self.benchmark.classifiers]))

    @property
    def reference(self) -> str | None:
        """The classifier that the others are shown against: the baseline, or else the best."""
        return self.baseline or next(iter(self.ranked), None)

    @property
    def lead_is_shared(self) -> bool:
        """Whether the best two classifiers have the same score."""
        scores = [self.estimate(name).value for name in self.ranked[:2]]
        return len(scores) == 2 and abs(scores[0] - scores[1]) <= 1e-12

    def estimate(
        self, classifier: str, metric: str | None = None, subset: Subset | None = None
    ) -> Estimate:
        """Return a classifier's estimate of a metric, by default of `rank_by`."""
        return self.estimates[EstimateKey(classifier, metric or self.rank_by, subset)]

    def is_worse(self, metric: str, value: float, other: float) -> bool:
        """Whether one value of a metric is worse than another."""
        if (ideal := self.ideals.get(metric)) is not None:
            return abs(value - ideal) > abs(other - ideal)
        return value < other if self.greater_is_better[metric] else value > other

    def is_shown_worse(self, one: SubgroupEstimate) -> bool:
        """Whether a subgroup's gap is significant, and to its disadvantage."""
        return one.p_adjusted < self.alpha and self.is_worse(
            one.metric, one.value, one.value - one.gap
        )

    def unranked_reason(self, classifier: str) -> UnrankedReason | None:
        """Say why a classifier is not ranked, or return None if it is."""
        if classifier in self.ranked:
            return None
        status = self.benchmark.status(classifier)
        return "undefined" if status == "complete" else status

    @cached_property
    def deciding(self) -> Columns[Comparison]:
        """The deciding test on `rank_by` of each pair that was compared."""
        return self.comparisons[None].take(locate_deciding(self.comparisons[None], self.rank_by))

    @cached_property
    def pairs(self) -> dict[tuple[str, str], int]:
        """Each pair (a, b) that was compared, with its position in `deciding`."""
        names = zip(self.deciding.a, self.deciding.b, strict=True)
        return {pair: position for position, pair in enumerate(names)}

    def standing(self, classifier: str, other: str) -> Standing | None:
        """Return how a classifier stands against another on `rank_by`, if they were compared."""
        position = self.pairs.get((classifier, other), self.pairs.get((other, classifier)))
        return None if position is None else Standing.of(self.deciding[position], classifier)
