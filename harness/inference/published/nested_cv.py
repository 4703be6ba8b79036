"""The nested cross-validation of Bates, Hastie and Tibshirani (2024).

Each fold is held out in turn, and the other folds are cross-validated among themselves. How far
that inner estimate lies from the score on the held-out fold, beyond the noise of that fold, shows
how far cross-validation lies from the score of the model that is fitted on all the data.

The paper is about a mean of losses over rows. For other metrics, a row's loss is replaced by the
metric plus the row's influence on it, which is the same thing for a mean.

In each repeat of its partition, the first k splits test one fold each. Each further split tests two
folds, because the model that lacks folds i and j is an inner model of both.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import combinations
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from harness.arrays import Floats, Ints
from harness.errors import HarnessError
from harness.inference.method import NotApplicableError
from harness.inference.metric_scores import MetricScores
from harness.inference.published.influence import NO_INFLUENCE
from harness.inference.published.wald import (
    Centred,
    OwnSplits,
    WaldMethod,
    count_grid,
    needs_new_random_splits,
)
from harness.metrics.counts import ratio
from harness.metrics.inputs import MetricInput
from harness.metrics.metric import Metric, defined_mean
from harness.options import Options
from harness.partition import Partition, Split
from harness.predictions import Predictions
from harness.protocols import check_fit_limit
from harness.protocols.units import SamplingUnits

NAME = "nested_cv"
_RANDOM_STREAM = 2024  # Keeps its draws apart from the others that are made from the same seed.


def draw_nested_folds(partition: Partition, options: Options) -> Partition:
    """Draw random folds, and make a split of each fold and of each pair of folds.

    They are never stratified, since a held-out fold must vary as a fresh sample does.
    """
    n_folds, n_repeats = options.nested_cv.folds, options.nested_cv.repeats
    check_fit_limit(n_repeats * n_folds * (n_folds + 1) // 2, options)
    problem = partition.problem
    units = SamplingUnits.of_problem(problem)
    if len(units) < 2 * n_folds:
        raise HarnessError(
            f"{NAME} needs two {units.noun} in each of its {n_folds} folds, and there are "
            f"{len(units)} in all.",
            "Lower nested_cv.folds, or bring more data.",
        )
    rng = np.random.default_rng([options.seed, _RANDOM_STREAM])
    tested_folds = [(fold, fold) for fold in range(n_folds)] + [*combinations(range(n_folds), 2)]
    splits = []
    for repeat in range(n_repeats):
        fold_of_row = (rng.permutation(len(units)) % n_folds)[units.unit_of_row]
        for index, (first, second) in enumerate(tested_folds):
            test = np.flatnonzero((fold_of_row == first) | (fold_of_row == second))
            splits.append(
                Split(repeat=repeat, fold=index, test=test, train_size=len(problem) - len(test))
            )
    return Partition(
        problem=problem,
        protocol=NAME,
        description=f"{n_folds} folds x {n_repeats}, each cross-validated within",
        scheme="resampled",
        splits=tuple(splits),
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class _Loop:
    """The predictions of the outer or of the inner loop, with each tested fold as one split.

    Attributes:
        held_out: For each prediction, the outer fold that it serves, numbered across repeats.
        units: For each prediction, its row or group.
    """

    inputs: MetricInput
    held_out: Ints
    units: Ints

    def score(self, metric: Metric) -> float:
        """Compute the metric as for any cross-validation."""
        parts = self.inputs.repeats if metric.pooled else self.inputs.splits
        return float(defined_mean(np.array([metric.value(part) for part in parts])))

    def losses(self, metric: Metric) -> Floats:
        """Return one value for each prediction, whose mean over any fold varies as its score does.

        A metric that does not pool folds has NaN throughout a fold where it is undefined.
        """
        if metric.influence is None:
            raise NotApplicableError(NO_INFLUENCE)
        if metric.pooled:
            return self.score(metric) + metric.influence(self.inputs)
        by_fold = np.array([metric.value(fold) for fold in self.inputs.splits])
        starts = np.array([rows.start for rows in self.inputs.split_slices])
        sizes = np.diff(starts, append=len(self.inputs))
        # The influence is on the mean over the defined folds, so it grows as those get fewer.
        influence = metric.influence(self.inputs) * np.mean(~np.isnan(by_fold))
        shifts = by_fold - np.add.reduceat(influence, starts) / sizes
        return np.asarray(influence + np.repeat(shifts, sizes))


@dataclass(frozen=True, eq=False)
class _NestedFolds:
    """One classifier's predictions, sorted into the two loops."""

    n_folds: int
    outer: _Loop
    inner: _Loop

    @classmethod
    def of(cls, predictions: Predictions, as_sampled: bool) -> Self:
        """Sort the predictions. `as_sampled` leaves out any reweighting to a prevalence."""
        partition = predictions.partition
        n_repeats, n_splits = count_grid(partition)
        n_folds = math.isqrt(2 * n_splits)  # A repeat has k (k + 1) / 2 splits.
        if n_folds < 3 or n_folds * (n_folds + 1) != 2 * n_splits:
            raise NotApplicableError("some of its splits are missing")
        rows, sizes = partition.test_rows, [len(split.test) for split in partition.splits]
        repeat, split = np.divmod(np.repeat(np.arange(len(sizes)), sizes), n_splits)
        is_outer = split < n_folds
        fold_of_row = np.zeros((n_repeats, len(partition.problem)), int)
        fold_of_row[repeat[is_outer], rows[is_outer]] = split[is_outer]
        fold = fold_of_row[repeat, rows]
        # Of the two folds that an inner split tests, a row's prediction serves the other one.
        sums = [2 * one for one in range(n_folds)] + [*map(sum, combinations(range(n_folds), 2))]
        held_out = repeat * n_folds + np.array(sums)[split] - fold
        inputs, tested_fold = MetricInput.of(predictions), held_out * n_folds + fold
        if as_sampled:
            inputs = replace(inputs, target_shares=None)

        def gather(entries: Ints) -> _Loop:
            entries = entries[np.argsort(tested_fold[entries], kind="stable")]
            return _Loop(
                inputs=replace(
                    inputs.take(entries),
                    split_slices=_slice_runs(tested_fold[entries]),
                    repeat_slices=_slice_runs(repeat[entries]),
                ),
                held_out=held_out[entries],
                units=partition.problem.units[rows[entries]],
            )

        return cls(n_folds, gather(np.flatnonzero(is_outer)), gather(np.flatnonzero(~is_outer)))

    def estimate(self, metric: Metric) -> float:
        """Extrapolate from training on k - 2 and on k - 1 folds to training on all rows."""
        inner, outer = self.inner.score(metric), self.outer.score(metric)
        return inner - (1 + (self.n_folds - 2) / self.n_folds) * (inner - outer)

    def standard_error(self, outer_losses: Floats, inner_losses: Floats) -> float:
        """Return the root of the estimated mean squared error, within the paper's two limits."""
        outer, inner, k = self.outer, self.inner, self.n_folds
        outer_means = _mean_by(outer.held_out, outer_losses)
        inner_means = _mean_by(inner.held_out, inner_losses)
        fold, sums = _sum_by_unit(outer, outer_losses - outer_means[outer.held_out])
        n_units, n_rows = np.bincount(fold), np.bincount(outer.held_out)
        noise = ratio(np.bincount(fold, weights=sums**2) * n_units, (n_units - 1) * n_rows**2)
        excess = float(defined_mean((inner_means - outer_means) ** 2 - noise))
        if math.isnan(excess):
            raise NotApplicableError("the metric is undefined on too many of its folds")
        error = math.sqrt(max(0.0, excess * (k - 1) / k))
        # The naive standard error takes all rows to be independent, and sqrt(k) times it takes
        # the folds to be copies of each other.
        sums = _sum_by_unit(inner, inner_losses - np.nanmean(inner_losses))[1]
        spread = float(np.nanstd(sums, ddof=1)) * len(sums) / len(inner_losses)
        naive = spread / math.sqrt(np.count_nonzero(np.bincount(outer.units)))
        return min(max(error, naive), naive * math.sqrt(k))


def _slice_runs(labels: Ints) -> tuple[slice, ...]:
    """Return where each run of equal labels lies."""
    edges = [0, *(np.flatnonzero(np.diff(labels)) + 1).tolist(), len(labels)]
    return tuple(map(slice, edges, edges[1:]))


def _mean_by(labels: Ints, values: Floats) -> Floats:
    """Average the values that have each label, leaving NaN out."""
    defined = ~np.isnan(values)
    return ratio(np.bincount(labels, np.where(defined, values, 0)), np.bincount(labels, defined))


def _sum_by_unit(loop: _Loop, values: Floats) -> tuple[Ints, Floats]:
    """Sum the values of each row or group within each outer fold. Return the folds and the sums."""
    n_units = int(loop.units.max()) + 1
    cells = loop.held_out * n_units + loop.units
    filled = np.flatnonzero(np.bincount(cells))
    return filled // n_units, np.bincount(cells, weights=values)[filled]


_SORTED: WeakKeyDictionary[MetricInput, _NestedFolds] = WeakKeyDictionary()
"""By the inputs that all metrics of a classifier share, and for as long as those are in use."""


def _sort_once(scores: MetricScores) -> _NestedFolds:
    if scores.inputs not in _SORTED:
        predictions = scores.result.auxiliary[NAME]
        _SORTED[scores.inputs] = _NestedFolds.of(predictions, scores.inputs.target_shares is None)
    return _SORTED[scores.inputs]


def _prepare_estimate(predictions: Predictions) -> Callable[[Metric], float]:
    sort = cache(partial(_NestedFolds.of, predictions))
    has_prevalence = predictions.partition.problem.prevalence is not None
    return lambda metric: sort(metric.ignores_prevalence or not has_prevalence).estimate(metric)


def _measure(scores: MetricScores) -> Floats:
    """Return the estimate, followed by the losses of the outer and then of the inner loop."""
    folds, metric = _sort_once(scores), scores.metric
    losses = [folds.outer.losses(metric), folds.inner.losses(metric)]
    if math.isnan(estimate := folds.estimate(metric)):
        raise NotApplicableError("the metric is undefined on its folds")
    return np.concatenate([[estimate], *losses])


def _summarise(measured: Floats, scores: MetricScores) -> Centred:
    folds = _sort_once(scores)
    outer_losses, inner_losses = np.split(measured[1:], [len(folds.outer.inputs)])
    return Centred(float(measured[0]), folds.standard_error(outer_losses, inner_losses))


NESTED_CV = WaldMethod(
    name=NAME,
    description="nested cross-validation (Bates, Hastie and Tibshirani, 2024), which is centred on "
    "its own bias-corrected estimate",
    unmet_need=needs_new_random_splits,
    measure=_measure,
    summarise=_summarise,
    own_splits=OwnSplits(
        draw=draw_nested_folds,
        prepare_estimate=_prepare_estimate,
        estimate_name="the method's own bias-corrected estimate",
    ),
)
