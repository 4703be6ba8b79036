"""The parts of a benchmark that are not arrays, as JSON values and back.

The keys are those of the stored format, and so stay as they are when fields are renamed.
"""

import hashlib
from dataclasses import asdict
from typing import Any

import numpy as np

from harness.benchmark import (
    Benchmark,
    ClassifierInfo,
    ClassifierResult,
    DatasetInfo,
    SavedMetric,
    SavedScores,
    TuningInfo,
)
from harness.partition import Partition
from harness.predictions import Predictions

Json = dict[str, Any]

_DATASET_KEYS = {
    "name": "name",
    "n_rows": "rows",
    "n_features": "features",
    "n_groups": "groups",
    "class_counts": "classes",
    "positive": "positive",
    "columns": "columns",
    "fingerprint": "fingerprint",
    "origin": "origin",
    "variant": "variant",
}
_SAVED_ARRAYS = ("by_split", "by_repeat", "replicates")


def describe_benchmark(benchmark: Benchmark) -> Json:
    """Return all that is needed, beside the columns of predictions, to rebuild a benchmark."""
    problem = benchmark.problem
    return {
        "dataset": benchmark.dataset.name,
        "protocol": benchmark.protocol,
        "classes": problem.classes,
        "positive": problem.positive,
        "multilabel": problem.multilabel,
        "grouped": problem.groups is not None,
        "costs": None if problem.costs is None else problem.costs.tolist(),
        "cost_columns": [(one.actual, one.predicted, one.name) for one in problem.cost_columns],
        "weighted": problem.sample_weight is not None,
        "prevalence": problem.prevalence,
        **describe_partition(benchmark.partition),
        "failures": [asdict(failure) for failure in benchmark.failures],
        "classifiers": {name: _describe_result(one) for name, one in benchmark.classifiers.items()},
        "dataset_info": describe_dataset(benchmark.dataset),
        "cautions": [asdict(caution) for caution in benchmark.cautions],
        "unseen_share": benchmark.unseen_share,
        "swept": benchmark.swept,
        "unpaired": benchmark.unpaired,
        "sweep_point": benchmark.sweep_point and asdict(benchmark.sweep_point),
    }


def describe_partition(partition: Partition) -> Json:
    """Describe a partition without its rows."""
    ratio = partition.test_to_train
    return {
        "recipe": partition.protocol,
        "description": partition.description,
        "scheme": partition.scheme,
        "splits": [(split.repeat, split.fold, split.train_size) for split in partition.splits],
        "train_shares": _list_train_shares(partition),
        "test_to_train": None if np.isnan(ratio) else ratio,
        "design_ratio": None if partition.design_ratio is None or np.isnan(ratio) else ratio,
    }


def _list_train_shares(partition: Partition) -> list[tuple[float, float]] | None:
    """Decisions by cost need these to follow a prevalence, also from the predictions alone."""
    problem = partition.problem
    if problem.positive is None or not len(problem) or partition.scheme == "loo":
        return None  # One row less changes no share by much.
    return [split.measure_train_shares(problem) for split in partition.splits]


def describe_predictions(predictions: Predictions) -> Json:
    """Describe predictions without their values."""
    return {
        "decisions": predictions.y_pred is not None,
        "scores": predictions.y_score is not None,
        "probabilistic": predictions.probabilistic,
        "rule": predictions.rule.describe(predictions.probabilistic),
        "overruled": predictions.rule.overrides_predict,
        "threshold": predictions.threshold,
        "decision_rule": asdict(predictions.rule),
    }


def digest_predictions(predictions: Predictions) -> str:
    """Digest the tested rows with their labels and predictions."""
    digest = hashlib.sha256(predictions.partition.fingerprint.encode())
    for array in (predictions.y_pred, predictions.y_score):
        digest.update(b"" if array is None else np.ascontiguousarray(array, "<f8").data)
    problem = predictions.partition.problem
    if problem.sample_weight is not None or problem.cost_columns:
        digest.update(problem.digest_scoring(predictions.partition.distinct_test_rows).encode())
    return digest.hexdigest()[:32]


def _describe_result(result: ClassifierResult) -> Json:
    return describe_predictions(result.predictions) | {
        "digest": digest_predictions(result.predictions),
        "info": describe_classifier(result.info),
        "auxiliary_scores": result.auxiliary_scores,
        "saved_scores": {name: _describe_saved(one) for name, one in result.saved_scores.items()},
        "valid_share": result.valid_share,
    }


def describe_dataset(dataset: DatasetInfo) -> Json:
    """Return a data set's description as results.json holds it."""
    return {key: getattr(dataset, field) for field, key in _DATASET_KEYS.items()}


def read_dataset_info(stored: Json) -> DatasetInfo:
    """Reverse `describe_dataset`."""
    return DatasetInfo(
        **{name: stored[key] for name, key in _DATASET_KEYS.items() if key in stored}
    )


def describe_classifier(info: ClassifierInfo) -> Json:
    """Return a classifier's description as results.json holds it."""
    described = asdict(info)
    return {"classifier": described.pop("name"), **described}


def read_classifier_info(stored: Json) -> ClassifierInfo:
    """Reverse `describe_classifier`."""
    given = dict(stored)
    name, tuning = given.pop("classifier"), given.pop("tuning", None)
    return ClassifierInfo(name=name, tuning=tuning and TuningInfo(**tuning), **given)


def _describe_saved(saved: SavedScores) -> Json:
    """Describe saved scores. JSON has no NaN, so it becomes null, which NumPy reads as NaN."""
    arrays = {key: getattr(saved, key) for key in _SAVED_ARRAYS if getattr(saved, key) is not None}
    return {
        **{key: [None if np.isnan(x) else x for x in one.tolist()] for key, one in arrays.items()},
        "seed": saved.seed,
        "metric": saved.metric and asdict(saved.metric),
    }


def read_saved_scores(stored: Json) -> SavedScores:
    """Rebuild the saved scores of a user's metric."""
    arrays = {key: np.array(stored[key], float) for key in _SAVED_ARRAYS if key in stored}
    metric = stored["metric"] and SavedMetric(**stored["metric"])
    return SavedScores(seed=stored["seed"], metric=metric, **arrays)
