"""A metric's scores for one classifier or a pair, in every form that intervals and tests read."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from harness.arrays import Floats
from harness.benchmark import ClassifierResult, SavedScores
from harness.errors import HarnessError
from harness.inference.decision_shifts import DecisionShifts
from harness.inference.design import SamplingDesign
from harness.inference.repeated_variance import (
    InfluenceParts,
    VarianceTerms,
    limit_df_by_classes,
    measure_own_terms,
)
from harness.metrics.inputs import MetricInput
from harness.metrics.metric import Metric, defined_mean
from harness.partition import Partition

N_RESAMPLES = 2000
N_RESAMPLES_OF_CUSTOM_METRIC = 200
"""A user's function is called once for each resample and repeat, so it gets fewer of them."""


@dataclass(frozen=True, eq=False)
class MetricScores:
    """One metric on one classifier's predictions. Each form is computed when it is first read.

    If the classifier has `SavedScores` for the metric, those are read instead.

    Attributes:
        scorer: Scores the same classifier on another metric.
    """

    metric: Metric
    result: ClassifierResult
    inputs: MetricInput
    design: SamplingDesign
    shifts: DecisionShifts
    scorer: "Scorer"

    @property
    def partition(self) -> Partition:
        return self.design.partition

    @property
    def has_predictions(self) -> bool:
        """False for a table of fold scores, which has only `by_split` and `value`."""
        return len(self.partition.problem) > 0

    @property
    def has_runs(self) -> bool:
        """Whether the splits are several training runs on one test set."""
        return self.partition.scheme == "seeds"

    @property
    def saved(self) -> SavedScores | None:
        """The saved scores of a table of folds or of a user's metric. Built-in metrics have none.

        A user's metric is recognised by its lack of influence values.
        """
        if self.has_predictions and self.metric.influence:
            return None
        return self.result.saved_scores.get(self.metric.name)

    @cached_property
    def missing_input(self) -> str:
        """Why the classifier cannot be scored on this metric, or an empty string if it can."""
        return self.metric.missing_input(self.result.predictions) if self.has_predictions else ""

    @cached_property
    def by_split(self) -> Floats:
        """The score on each split, or NaN where it is undefined."""
        one_row_each = self.partition.scheme == "loo" and not self.design.is_grouped
        if self.missing_input or (one_row_each and not self.metric.per_row):
            return np.full(len(self.partition.splits), np.nan)
        if self.saved:
            return self.saved.by_split
        return np.array([self.metric.value(split) for split in self.inputs.splits])

    @cached_property
    def by_repeat(self) -> Floats | None:
        """The score on the pooled folds of each repeat. None if splits are scored one by one."""
        one_split_each = len(self.partition.repeat_slices) == len(self.partition.splits)
        if self.missing_input or one_split_each or not self.metric.pooled:
            return None
        if self.saved:
            return self.saved.by_repeat
        return np.array([self.metric.value(repeat) for repeat in self.inputs.repeats])

    @property
    def averaged(self) -> Floats:
        """The scores that the estimate is the mean of."""
        return self.by_split if self.by_repeat is None else self.by_repeat

    @cached_property
    def value(self) -> float:
        """The estimate."""
        return float(defined_mean(self.averaged))

    @cached_property
    def influence(self) -> Floats | None:
        """Each test row's influence on the estimate, if the metric declares how to find it."""
        return self.metric.influence(self.inputs) if self.metric.influence else None

    @property
    def is_plain(self) -> bool:
        """Whether one model was tested on independent rows that all count the same."""
        return self.design.is_independent and not self.inputs.is_weighted

    def resampled(self, draw_counts: Floats) -> Floats:
        """Return one estimate per resample, given how often each drew each row."""
        inputs = replace(self.inputs, draw_counts=draw_counts)
        slices = inputs.repeat_slices if self.metric.pooled else inputs.split_slices
        return defined_mean(np.array([self.metric.value(inputs.take(rows)) for rows in slices]))

    @cached_property
    def replicates(self) -> Floats:
        """The estimate on bootstrap resamples of the units, which are shared by all classifiers."""
        if self.saved and self.saved.replicates is not None:
            return self.saved.replicates
        n_resamples = N_RESAMPLES if self.metric.influence else N_RESAMPLES_OF_CUSTOM_METRIC
        return np.concatenate(list(map(self.resampled, self.design.resamples(n_resamples))))

    def variance(self, minus: "MetricScores | None" = None) -> float:
        """Return the row-level variance of the estimate, or of its difference from another."""
        sensitive, by_split = self.metric.threshold_sensitive, np.empty(0)
        if self.partition.scheme == "forward":  # No other scheme reads the scores by split.
            by_split = self.by_split if minus is None else self.by_split - minus.by_split
        if self.influence is None:
            replicates = self.replicates if minus is None else self.replicates - minus.replicates
            return self.design.inflate(bootstrap_variance(replicates), by_split, sensitive)
        if self.design.has_repeats:
            return float(self.terms(minus).variance)
        influence = self.influence if minus is None else self.influence - minus.influence
        return self.design.variance(influence, by_split, sensitive)

    def terms(self, minus: "MetricScores | None" = None) -> VarianceTerms[float]:
        """Return the terms of `variance`, for a built-in metric in a design with repeats."""
        parts = self.parts if minus is None else self.parts - minus.parts
        return measure_own_terms(parts, self.metric, self.design)

    @cached_property
    def parts(self) -> InfluenceParts:
        """The influence values, taken apart for the variance of a design with repeats."""
        assert self.influence is not None, "a metric without influence values is bootstrapped"
        by_split = None if self.metric.pooled else self.by_split
        return InfluenceParts.of(self.influence, self.metric, self.shifts, by_split)

    @property
    def rests_on_heavy_rows(self) -> bool:
        """Whether the variance may rest on a few rows.

        Those are heavy or costly rows of an unbounded metric, and under a prevalence the negatives
        of highest score, which decide a precision-recall curve.
        """
        metric, inputs = self.metric, self.inputs
        is_uneven = inputs.sample_weight is not None or metric.is_heavy_tailed
        has_heavy_negatives = metric.ranks_rows and inputs.target_shares is not None
        return (is_uneven and metric.scale in ("log", "plain")) or has_heavy_negatives

    def limit_df(self, df: float, minus: "MetricScores | None" = None) -> float:
        """Lower the degrees of freedom where the variance may rest on a few rows."""
        if self.influence is None or not self.rests_on_heavy_rows:
            return df
        influence = self.influence if minus is None else self.influence - minus.influence
        return min(df, self.design.satterthwaite_df(influence))

    @cached_property
    def resolution(self) -> float:
        """How far one unit can move the metric.

        Methods add its square to `variance`, so that an interval keeps some width even if all rows
        score alike.
        """
        low, high = self.metric.bounds
        if self.metric.max_row_loss:
            return self.metric.max_row_loss(self.inputs) / self.design.n_effective
        return (high - low if math.isfinite(high - low) else 1.0) / self.design.n_effective

    @cached_property
    def largest_step(self) -> float:
        """The resolution, or more where a row of a rare class moves a metric such as F1 further."""
        steps, metric = [self.resolution], self.metric
        if not metric.per_row and self.influence is not None:
            steps.append(np.abs(self.influence).max() / self.design.n_rows)
        if metric.scale in ("proportion", "f1"):
            steps.append(1 / max(1, self.n_trials))
        return float(max(steps))

    @cached_property
    def n_trials(self) -> float:
        """The metric's own denominator, counting each row once. Infinite if it has none."""
        n_trials = self.metric.n_trials(self.inputs) if self.metric.n_trials else math.inf
        return n_trials * self.design.n_rows / len(self.inputs)


Scorer = Callable[[Metric], MetricScores]


def prepare_scores(result: ClassifierResult, design: SamplingDesign) -> Scorer:
    """Return a function that scores a classifier on any metric. The metrics share their work.

    `design` is that of the whole partition. A classifier that lacks some splits gets its own.
    """
    partition = result.predictions.partition
    if partition.scheme == "seeds" and len(partition.splits) == 1:
        design = SamplingDesign(replace(partition, scheme="single"), design.seed)
    elif len(partition.splits) != len(design.partition.splits):
        design = SamplingDesign(partition, design.seed)
    inputs = MetricInput.of(result.predictions)
    rule, probabilistic = result.predictions.rule, result.predictions.probabilistic
    holds_a_rate = rule.limit is not None and rule.criterion in ("fpr", "recall")
    shifts = as_sampled = DecisionShifts(inputs, design, probabilistic, holds_a_rate)
    if inputs.target_shares is not None:
        as_sampled = replace(shifts, inputs=replace(inputs, target_shares=None))
    return _ClassifierScorer(result, shifts, as_sampled)


@dataclass(frozen=True, eq=False)
class _ClassifierScorer:
    """Metrics that ignore the prevalence read the rows as they were sampled."""

    result: ClassifierResult
    shifts: DecisionShifts
    as_sampled: DecisionShifts

    def __call__(self, metric: Metric) -> MetricScores:
        shifts = self.as_sampled if metric.ignores_prevalence else self.shifts
        return MetricScores(metric, self.result, shifts.inputs, shifts.design, shifts, self)


def bootstrap_variance(replicates: Floats) -> float:
    """Return the variance of the replicates that are defined."""
    defined = replicates[~np.isnan(replicates)]
    return float(defined.var(ddof=1)) if len(defined) > 1 else math.nan


def _are_runs_on_same_rows(a: MetricScores, b: MetricScores) -> bool:
    first, second = a.result.predictions.partition, b.result.predictions.partition
    return (
        first.scheme == second.scheme == "seeds"
        and first.problem is second.problem
        and a.design.seed == b.design.seed
        and np.array_equal(first.distinct_test_rows, second.distinct_test_rows)
    )


@dataclass(frozen=True, eq=False)
class Pair:
    """Two classifiers' scores on one metric, from the same splits and bootstrap resamples.

    On one test set they may differ in their numbers of training runs, which are never paired.
    """

    a: MetricScores
    b: MetricScores

    def __post_init__(self) -> None:
        if self.a.design is not self.b.design and not _are_runs_on_same_rows(self.a, self.b):
            raise HarnessError(
                "these predictions were made on different splits, so they cannot be paired.",
                "Run both on the same rows, protocol and seed.",
            )

    @property
    def metric(self) -> Metric:
        return self.a.metric

    @property
    def design(self) -> SamplingDesign:
        """The design that they share. Among training runs, that of one which has several."""
        return self.b.design if self.b.has_runs else self.a.design

    @property
    def has_runs(self) -> bool:
        """Whether either has several training runs. They then have no scores by split to pair."""
        return self.a.has_runs or self.b.has_runs

    @property
    def df(self) -> float:
        """The degrees of freedom of the row-level variance of their difference."""
        df = self.design.df
        if self.design.has_repeats and self.a.influence is not None:
            df = limit_df_by_classes(self.a.influence - self.b.influence, self.design)
        return df if self.has_runs else self.a.limit_df(df, minus=self.b)

    @property
    def step(self) -> float:
        """How far one unit can move either score. Tests add its square to their variance.

        On one test set, a row of a rare class can move a metric such as F1 by far more than 1/n,
        and a variance from a handful of such rows is often too small.
        """
        if self.design.is_independent:
            return max(self.a.largest_step, self.b.largest_step)
        return max(self.a.resolution, self.b.resolution)

    @property
    def difference(self) -> float:
        """The estimate of a minus that of b, or their distances from the metric's ideal."""
        if (ideal := self.metric.ideal) is not None:
            return abs(self.a.value - ideal) - abs(self.b.value - ideal)
        return self.a.value - self.b.value

    @cached_property
    def identical(self) -> bool:
        """Whether the two agree in everything that the metric reads."""
        a, b = self.a.inputs, self.b.inputs
        if not self.a.has_predictions:
            return bool(np.array_equal(self.a.by_split, self.b.by_split, equal_nan=True))
        reads_labels = self.metric.needs == "decisions"
        read = MetricInput.require_y_pred if reads_labels else MetricInput.require_y_score
        if len(a) != len(b):  # Their numbers of training runs differ.
            return all(np.array_equal(read(run), read(a.splits[0])) for run in a.splits + b.splits)
        return bool(np.array_equal(read(a), read(b)))

    @cached_property
    def by_split(self) -> tuple[Floats, Floats]:
        """The scores of a and of b, on the splits where both are defined."""
        both = ~np.isnan(self.a.by_split - self.b.by_split)
        return self.a.by_split[both], self.b.by_split[both]

    @property
    def has_unmatched_splits(self) -> bool:
        """Whether some split has a score for only one of the two."""
        return bool((np.isnan(self.a.by_split) != np.isnan(self.b.by_split)).any())
