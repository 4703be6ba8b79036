"""One metric on one classifier's predictions, in every form that intervals and tests read."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from harness.arrays import Floats
from harness.inference.layout import Layout
from harness.metrics.inputs import MetricInput
from harness.metrics.metric import Metric, defined_mean
from harness.predictions import Predictions

RESAMPLES = 2000
RESAMPLES_OF_CUSTOM = 200
"""A user's function is called once per resample and repeat, so it gets fewer."""


@dataclass(frozen=True, eq=False)
class Sample:
    """One classifier's predictions, with the work that its metrics share."""

    predictions: Predictions
    layout: Layout
    outcome: MetricInput

    @classmethod
    def of(cls, predictions: Predictions, layout: Layout) -> Self:
        """`layout` is the whole partition's; predictions that lack a split get their own."""
        if len(predictions.partition.splits) != len(layout.partition.splits):
            layout = Layout(predictions.partition, layout.seed)
        return cls(predictions, layout, MetricInput.of(predictions))

    @cached_property
    def repeats(self) -> tuple[MetricInput, ...]:
        return tuple(map(self.outcome.take, self.predictions.partition.repeat_slices))


@dataclass(frozen=True, eq=False)
class Scored:
    metric: Metric
    sample: Sample

    @cached_property
    def lacks(self) -> str:
        return self.metric.missing_input(self.sample.predictions)

    @cached_property
    def splits(self) -> Floats:
        """The score on each split; NaN where it is undefined."""
        partition = self.sample.predictions.partition
        one_row = partition.scheme == "loo" and not self.sample.layout.grouped
        if self.lacks or (one_row and not self.metric.per_row):
            return np.full(len(partition.splits), np.nan)
        return np.array([self.metric.value(split) for split in self.sample.outcome.splits])

    @cached_property
    def parts(self) -> Floats:
        """What the estimate is the mean of: the score on each repeat, or else on each split."""
        partition = self.sample.predictions.partition
        one_fold = len(partition.repeat_slices) == len(partition.splits)
        if self.lacks or one_fold or not self.metric.pooled:
            return self.splits
        return np.array([self.metric.value(repeat) for repeat in self.sample.repeats])

    @cached_property
    def value(self) -> float:
        return float(defined_mean(self.parts))

    @cached_property
    def influence(self) -> Floats | None:
        return self.metric.influence(self.sample.outcome) if self.metric.influence else None

    def reweighted(self, weights: Floats) -> Floats:
        """Return the estimate under each line of row weights."""
        partition = self.sample.predictions.partition
        outcome = replace(self.sample.outcome, weights=weights)
        spans = partition.repeat_slices if self.metric.pooled else partition.split_slices
        return defined_mean(np.array([self.metric.value(outcome.take(span)) for span in spans]))

    @cached_property
    def replicates(self) -> Floats:
        """The estimate on bootstraps of the records, which pair up between classifiers."""
        count = RESAMPLES if self.metric.influence else RESAMPLES_OF_CUSTOM
        return np.concatenate(
            [self.reweighted(part) for part in self.sample.layout.resamples(count)]
        )

    def variance(self, less: "Scored | None" = None) -> float:
        """Return the record-level variance of the estimate, or of its lead over another."""
        layout = self.sample.layout
        splits = np.empty(0)
        if layout.partition.scheme == "forward":  # Only there do the blocks' scores count.
            splits = self.splits if less is None else self.splits - less.splits
        if self.influence is None:
            replicates = self.replicates if less is None else self.replicates - less.replicates
            return layout.inflate(spread(replicates), splits, self.metric.threshold_sensitive)
        influence = self.influence if less is None else self.influence - less.influence
        return layout.variance(influence, splits, self.metric.threshold_sensitive)

    @cached_property
    def step(self) -> float:
        """How far one unit can move the metric: the least doubt that a sample leaves."""
        low, high = self.metric.bounds
        stake = high - low if math.isfinite(high - low) else 1.0
        stake = self.metric.max_row_loss(self.sample.outcome) if self.metric.max_row_loss else stake
        return stake / self.sample.layout.units


def spread(replicates: Floats) -> float:
    """Return the variance of the replicates that are defined."""
    defined = replicates[~np.isnan(replicates)]
    return float(defined.var(ddof=1)) if len(defined) > 1 else math.nan
