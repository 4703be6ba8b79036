"""One draw of a case, with the product's own protocols and decision rules.

The learners are called directly, because the cache and the executors would take ten times as long
as these small fits. A test confirms that a study gives the same predictions.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import sklearn
from sklearn.utils.validation import has_fit_parameter

from calibration.cases import Case
from calibration.learners import LEARNERS
from calibration.populations import Sample
from harness import protocols
from harness.arrays import Floats, Ints
from harness.benchmark import ClassifierInfo, ClassifierResult, FitRecord
from harness.data import Dataset
from harness.decisions import DecisionPolicy
from harness.fitting.job import N_THRESHOLD_FOLDS
from harness.inference.auxiliary import auxiliary_partitions
from harness.metrics.catalogue import catalogue
from harness.metrics.inputs import MetricInput
from harness.options import CompareOptions, Options
from harness.partition import Partition, Split, resubstitution
from harness.predictions import ModelOutput, Predictions
from harness.problem import Problem

METRICS = ("accuracy", "balanced_accuracy", "f1", "roc_auc", "log_loss")
N_FRESH_ROWS = 3000
N_FRESH_ROWS_FOR_ONE_DRAW = 30_000
"""A true score that is not averaged over draws needs more rows to be as precise."""

N_FRESH_RUNS = 40

Scores = dict[str, float]


@dataclass(frozen=True)
class Draw:
    """What one sample gave.

    Attributes:
        results: The predictions of the equal classifiers or the rivals, and then the weaker one's.
        true_scores: For the first two, how a model of the protocol's training size scores on fresh
            rows, by metric. With several runs, it is the mean over many other seeds.
        published_targets: The same for each published method, of the models that it is about.
    """

    results: list[ClassifierResult]
    true_scores: list[Scores]
    published_targets: dict[str, list[Scores]] | None = None


def fit_draw(case: Case, draw: int) -> Draw:
    """Draw a sample, and fit the case's classifiers on it."""
    random = case.random(draw)
    sample = case.population.sample(case.equals, case.gap, random)
    precise = case.published or case.fixes_training_rows
    fresh = case.population.fresh_rows(
        N_FRESH_ROWS_FOR_ONE_DRAW if precise else N_FRESH_ROWS, random
    )
    options = Options(
        seed=draw, protocol=case.protocol, threshold=case.threshold, train_scores=False
    )
    partition = protocols.draw_partition(make_dataset(case, sample, sample.blocks[0]), options)
    auxiliary, targets = {}, {}
    if case.published:
        both = replace(options, interval="nested_cv", compare=CompareOptions(test="conservative_z"))
        auxiliary = auxiliary_partitions(partition, both)
        targets = {
            "influence": partition.splits,
            "conservative_z": auxiliary["conservative_z"].splits[:1],
            "nested_cv": resubstitution(partition.problem).splits,
        }
    if case.runs > 1:
        partition = partition.for_runs([case.runs])
    results, true_scores, published_targets = [], [], {name: [] for name in targets}
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        for index, (learner, X) in enumerate(_list_classifiers(case, sample, partition)):
            own = options if case.runs == 1 else replace(options, seed=3 * draw + index)
            dataset = make_dataset(case, sample, X)
            results.append(fit_classifier(learner, dataset, partition, own, auxiliary))
            if index >= 2:
                continue
            score = partial(_score_on_fresh_rows, case, learner, dataset, fresh, own)
            if case.runs == 1:
                true_scores.append(
                    score([partition.splits[(draw + index) % len(partition.splits)]])
                )
            elif index == 0:  # The two equal methods have the same true score.
                other_runs = partition.for_runs([case.runs + N_FRESH_RUNS]).splits[case.runs :]
                true_scores = [score(other_runs)] * 2
            for name, splits in targets.items():
                published_targets[name].append(score(splits))
    return Draw(results, true_scores, published_targets)


def _list_classifiers(case: Case, sample: Sample, partition: Partition) -> list[tuple[str, Floats]]:
    """Return each classifier's learner and features."""
    first, second, *others = sample.blocks
    if case.rival:
        return [(case.learner, first), (case.rival, first)]
    if case.runs > 1:  # The two equal methods differ only in their seeds.
        second = first
    elif case.one_model:
        train = partition.splits[0].train_rows(len(first))
        second[train] = first[train]
    return [(case.learner, X) for X in (first, second, *others)]


def fit_classifier(
    learner: str,
    dataset: Dataset,
    partition: Partition,
    options: Options,
    auxiliary: dict[str, Partition],
) -> ClassifierResult:
    """Fit a learner on every split of the main partition and of the auxiliary ones."""
    predictions, fits = predict_splits(learner, dataset, partition, options)
    others = {
        name: predict_splits(learner, dataset, one, options)[0] for name, one in auxiliary.items()
    }
    return ClassifierResult(
        info=ClassifierInfo(name=learner), predictions=predictions, auxiliary=others, fits=fits
    )


def predict_splits(
    learner: str, dataset: Dataset, partition: Partition, options: Options
) -> tuple[Predictions, tuple[FitRecord, ...]]:
    """Fit a learner on each split, and decide its test rows."""
    y_true, policy = dataset.problem.y_true, DecisionPolicy.of(options.threshold, dataset.problem)
    rows = partition.distinct_train_rows
    policy = policy.trained_on(dataset.problem, rows, weighted=_takes_weights(learner))
    outputs, y_pred, fits = [], [], []
    for split in partition.splits:
        seeds = np.random.SeedSequence([options.seed, split.repeat + 1, split.fold + 1])
        seed, train = int(seeds.generate_state(1)[0] >> 1), split.train_rows(len(y_true))
        cross_validated = None
        if policy.is_tuned:
            inner = protocols.inner_splits(dataset, train, N_THRESHOLD_FOLDS, seed, False)
            cross_validated = ModelOutput.concatenate(
                [_fit_and_predict(learner, dataset, *rows, seed) for rows in inner]
            )
        threshold = policy.choose_threshold(cross_validated, dataset.problem)
        outputs.append(_fit_and_predict(learner, dataset, train, split.test, seed))
        y_pred.append(policy.decide(outputs[-1], threshold, dataset.problem.row_costs(split.test)))
        fits.append(FitRecord(repeat=split.repeat, fold=split.fold, seconds=0, threshold=threshold))
    joined = ModelOutput.concatenate(outputs)
    thresholds = [fit.threshold for fit in fits if fit.threshold is not None]
    median = float(np.quantile(thresholds, 0.5, method="lower")) if thresholds else None
    predictions = Predictions(
        partition=partition,
        y_pred=np.concatenate(y_pred),
        y_score=joined.y_score,
        probabilistic=True,
        rule=policy.rule_for(joined),
        threshold=policy.effective_threshold(joined, median),
    )
    return predictions, tuple(fits)


@cache
def _takes_weights(learner: str) -> bool:
    return bool(has_fit_parameter(LEARNERS[learner], "sample_weight"))


def _fit_and_predict(
    learner: str, dataset: Dataset, train: Ints, test: Ints, seed: int
) -> ModelOutput:
    model = copy(LEARNERS[learner])
    model.random_state = seed
    weights, arguments = dataset.problem.sample_weight, {}
    if weights is not None and _takes_weights(learner):
        arguments["sample_weight"] = weights[train] / weights[train].mean()
    model.fit(dataset.features[train], dataset.problem.y_true[train], **arguments)
    y_score = np.zeros((len(test), len(dataset.labels)))
    y_score[:, model.classes_] = model.predict_proba(dataset.features[test])
    return ModelOutput(test, y_score.argmax(axis=1), y_score, probabilistic=True)


def _score_on_fresh_rows(
    case: Case,
    learner: str,
    dataset: Dataset,
    fresh: Sample,
    options: Options,
    splits: Sequence[Split],
) -> Scores:
    """Make these splits' fits again, test each on a share of the fresh rows, and average."""
    n_rows = len(dataset.problem)
    joined = Sample([], np.concatenate([dataset.problem.y_true, fresh.y_true]))
    both = make_dataset(case, joined, np.concatenate([dataset.features, fresh.blocks[0]]))
    shares = np.array_split(np.arange(n_rows, len(both.problem)), len(splits))
    moved = tuple(
        replace(split, train=split.train_rows(n_rows), test=share)
        for split, share in zip(splits, shares, strict=True)
    )
    partition = Partition(
        problem=both.problem, protocol="given", description="", scheme="resampled", splits=moved
    )
    inputs = MetricInput.of(predict_splits(learner, both, partition, options)[0])
    metrics = catalogue(both.problem)
    return {
        name: float(np.mean([metrics[name].value(split) for split in inputs.splits]))
        for name in METRICS
    }


def make_dataset(case: Case, sample: Sample, X: Floats) -> Dataset:
    """Put one block of features and the sample's labels into the product's form."""
    labels = np.unique(sample.y_true)
    problem = Problem(
        y_true=sample.y_true,
        classes=tuple(map(str, labels)),
        row_numbers=np.arange(len(X)),
        positive=1 if len(labels) == 2 else None,
        groups=None if sample.groups is None else sample.groups.astype(str),
        costs=None if case.miss_cost is None else np.array([[0.0, 1.0], [case.miss_cost, 0.0]]),
    )
    return as_dataset(X, problem)


def as_dataset(X: Floats, problem: Problem) -> Dataset:
    """Join features to a problem, without reading or checking them."""
    return Dataset(
        name="simulated",
        features=X,
        problem=problem,
        labels=np.arange(len(problem.classes)),
        roles={},
        fingerprint="",
        origin="",
        reader=None,
    )
