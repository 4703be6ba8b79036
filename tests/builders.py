"""Small problems and predictions for tests."""

import numpy as np

import harness
from harness.benchmark import ClassifierInfo, ClassifierResult
from harness.inference.design import SamplingDesign
from harness.inference.metric_scores import prepare_scores
from harness.metrics.catalogue import catalogue
from harness.partition import Partition, Split
from harness.predictions import Predictions
from harness.problem import Problem


def evaluate(X, y, classifiers, **options):
    return harness.evaluate(X, y, classifiers, **{"executor": "inline"} | options)


def value(results, classifier, metric="accuracy"):
    """A classifier's row of the estimates."""
    table = results.estimates
    return next(table[(table.classifier == classifier) & (table.metric == metric)].itertuples())


def deciding(results, metric="accuracy"):
    table = results.comparisons
    return next(table[table.deciding & (table.metric == metric)].itertuples())


def codes(results):
    return {caution.code for caution in results.cautions}


def problem_of(truth, classes=2, **more):
    truth = np.asarray(truth)
    return Problem(
        y_true=truth,
        classes=tuple(map(str, range(classes))),
        row_numbers=np.arange(len(truth)),
        positive=1 if classes == 2 and truth.ndim == 1 else None,
        **more,
    )


def partition_of(problem, repeats=1, folds=1, scheme=None):
    """Every repeat tests every row, in folds of consecutive rows."""
    tests = np.array_split(np.arange(len(problem)), folds)
    splits = tuple(
        Split(repeat=repeat, fold=fold, test=test, train_size=len(problem) - len(test))
        for repeat in range(repeats)
        for fold, test in enumerate(tests)
    )
    scheme = scheme or ("single" if len(splits) == 1 else "folds")
    return Partition(problem=problem, protocol="test", description="", scheme=scheme, splits=splits)


def scored(metric, partition, y_pred=None, y_score=None, design=None):
    predictions = Predictions(
        partition=partition, y_pred=y_pred, y_score=y_score, probabilistic=y_score is not None
    )
    result = ClassifierResult(info=ClassifierInfo(name="m"), predictions=predictions)
    scorer = prepare_scores(result, design or SamplingDesign(partition, 0))
    return scorer(catalogue(partition.problem)[metric])


def noise(rows, features=5, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(rows, features)), random.permutation(np.arange(rows) % 2)


def signal(rows=120, features=4, classes=2, seed=0, strength=1.0):
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(rows) % classes)
    return random.normal(size=(rows, features)) + strength * np.eye(classes, features)[y], y


def each_split(results):
    """Yield the training and test rows of each split of a study."""
    partition = results.benchmarks[0].partition
    for split in partition.splits:
        yield split.train_rows(len(partition.problem)), split.test


def predictions_of(results, classifier="m"):
    """A classifier's labels and scores, in the order of `each_split`."""
    return results.benchmarks[0].classifiers[classifier].predictions
