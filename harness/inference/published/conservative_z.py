"""The conservative Z method of Nadeau and Bengio (2003).

The estimate is the mean score of repeated holdouts. The two halves of the data are independent
samples, so the gap between their estimates shows how much such an estimate varies. A half trains on
fewer rows, which makes the variance too large rather than too small.

Repeat 0 of its partition holds the holdouts of all rows, and repeats 2h + 1 and 2h + 2 those of the
two halves of halving h.
"""

import math
from dataclasses import replace

import numpy as np

from harness.arrays import Floats, Ints
from harness.errors import HarnessError
from harness.inference.method import NotApplicableError
from harness.inference.metric_scores import MetricScores
from harness.inference.published.wald import (
    Centred,
    OwnSplits,
    WaldMethod,
    count_grid,
    needs_new_random_splits,
)
from harness.metrics.inputs import MetricInput
from harness.metrics.metric import Metric, defined_mean
from harness.options import Options
from harness.partition import Partition, Split
from harness.predictions import Predictions
from harness.protocols import check_fit_limit
from harness.protocols.units import SamplingUnits

NAME = "conservative_z"
_RANDOM_STREAM = 2003  # Keeps its draws apart from the others that are made from the same seed.


def draw_halvings(partition: Partition, options: Options) -> Partition:
    """Draw holdouts of all rows and of random halves, all with test sets of the same size.

    The halves are never stratified, since they must differ in class shares as two samples do.
    """
    settings, problem = options.conservative_z, partition.problem
    check_fit_limit((2 * settings.halvings + 1) * settings.repeats, options)
    units = SamplingUnits.of_problem(problem)
    n_half, n_test = len(units) // 2, max(1, round(settings.test_size * len(units)))
    if n_half - n_test < 2:
        raise HarnessError(
            f"{NAME} trains on half of the {len(units)} {units.noun} less {n_test} to test on, "
            "which leaves too few.",
            "Bring more data, or use another method.",
        )
    rng = np.random.default_rng([options.seed, _RANDOM_STREAM])
    samples = [np.arange(len(units))]
    for _ in range(settings.halvings):
        samples += list(rng.permutation(len(units))[: 2 * n_half].reshape(2, n_half))
    strata = np.zeros(len(units), int) if options.protocol.stratify is False else units.strata
    splits = []
    for repeat, sample in enumerate(samples):
        in_sample = np.isin(units.unit_of_row, sample)
        for fold in range(settings.repeats):
            test = units.select_rows(_draw_test_units(sample, strata, n_test, rng))
            in_train = in_sample.copy()
            in_train[test] = False
            train = np.flatnonzero(in_train)
            splits.append(
                Split(repeat=repeat, fold=fold, test=test, train=train, train_size=len(train))
            )
    return Partition(
        problem=problem,
        protocol=NAME,
        description=f"{settings.repeats} holdouts of {n_test:,} {units.noun}, from all the data "
        f"and from both halves of {settings.halvings} halvings",
        scheme="resampled",
        splits=tuple(splits),
    )


def _draw_test_units(sample: Ints, strata: Ints, n_test: int, rng: np.random.Generator) -> Ints:
    """Take evenly spaced units from a random start, after shuffling them within their strata.

    Every unit is then equally likely to be tested. Rounding each stratum's share instead would
    give a rare class too many rows, or none, in every one of these small test sets.
    """
    shuffled = rng.permutation(sample)
    by_stratum = shuffled[np.argsort(strata[shuffled], kind="stable")]
    start = rng.integers(len(sample))
    return np.asarray(by_stratum[(start + len(sample) * np.arange(n_test)) // n_test])


def _score_sample(metric: Metric, predictions: Predictions, repeat: int) -> float:
    """Score the holdouts of one sample. They are pooled if the metric pools folds."""
    partition = predictions.partition
    n_holdouts = count_grid(partition)[1]
    slices = partition.split_slices[repeat * n_holdouts : (repeat + 1) * n_holdouts]
    if metric.pooled:
        slices = (partition.repeat_slices[repeat],)
    problem, y_pred, y_score = partition.problem, predictions.y_pred, predictions.y_score
    if metric.ignores_prevalence:
        problem = replace(problem, prevalence=None)
    test_sets = (
        MetricInput.of_rows(
            problem,
            partition.test_rows[rows],
            None if y_pred is None else y_pred[rows],
            None if y_score is None else y_score[rows],
        )
        for rows in slices
    )
    return float(defined_mean(np.array([metric.value(one) for one in test_sets])))


def _measure(scores: MetricScores) -> Floats:
    """Return the estimate from all rows, followed by that from each half."""
    predictions = scores.result.auxiliary[NAME]
    n_samples = count_grid(predictions.partition)[0]
    if n_samples < 3 or n_samples % 2 == 0:
        raise NotApplicableError("some of its splits are missing")
    estimates = np.array([_score_sample(scores.metric, predictions, r) for r in range(n_samples)])
    if not np.isfinite(estimates).all():
        # Leaving such halves out would drop exactly those that differ most from the others.
        raise NotApplicableError("the metric is undefined on some halves of the data")
    return estimates


def _summarise(estimates: Floats, scores: MetricScores) -> Centred:
    gaps = estimates[1::2] - estimates[2::2]
    return Centred(float(estimates[0]), math.sqrt(np.mean(gaps**2) / 2))


CONSERVATIVE_Z = WaldMethod(
    name=NAME,
    description="the conservative Z method (Nadeau and Bengio, 2003), which is centred on its own "
    "subsampling estimate",
    unmet_need=needs_new_random_splits,
    measure=_measure,
    summarise=_summarise,
    own_splits=OwnSplits(
        draw=draw_halvings,
        prepare_estimate=lambda predictions: lambda metric: _score_sample(metric, predictions, 0),
        estimate_name="the method's own subsampling estimate",
    ),
)
