"""Benchmarks as Parquet files, and back.

predictions.parquet can be scored without the other files, because its metadata describes each
benchmark. records.parquet and splits.parquet add the rows that were only trained on, and
auxiliary.parquet the predictions for training rows and auxiliary partitions.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from harness.arrays import Array
from harness.benchmark import (
    TRAIN,
    Benchmark,
    ClassifierResult,
    DatasetInfo,
    FitFailure,
    SweepPoint,
)
from harness.cautions import Caution
from harness.errors import HarnessError
from harness.partition import Partition
from harness.predictions import DecisionRule, Predictions
from harness.results import descriptions, migration
from harness.results.descriptions import Json
from harness.results.problem_columns import (
    NamedColumns,
    id_column,
    label_columns,
    read_labels,
    read_problem,
    require_one_truth_per_row,
    scoring_columns,
)
from harness.results.split_files import read_partition, read_splits, split_key_columns, write_splits
from harness.results.stacked_tables import select_benchmark, stack_benchmarks
from harness.row_details import RowDetails

FORMAT = 1
"""The format of a run's folder. Keys, columns and files may be added without changing it."""

PARQUET_FILES = ("predictions.parquet", "splits.parquet", "records.parquet", "auxiliary.parquet")
_METADATA_KEY = "harness"


def require_known_format(found: int, place: object) -> None:
    """Refuse what a later release wrote in a format that this one does not know."""
    if found > FORMAT:
        raise HarnessError(f"{place} has format {found}, from a later harness.", "Upgrade harness.")


def write_benchmarks(benchmarks: Sequence[Benchmark], config: Json, folder: Path) -> list[Json]:
    """Write the Parquet files, and return the description of each benchmark."""
    metadata = _metadata(benchmarks, config)
    predictions = stack_benchmarks(benchmarks, _prediction_columns)
    tables = {
        "predictions": predictions.replace_schema_metadata({_METADATA_KEY: json.dumps(metadata)}),
        "records": stack_benchmarks(benchmarks, _row_columns),
    }
    if (auxiliary := stack_benchmarks(benchmarks, _auxiliary_columns)).num_rows:
        described = json.dumps([_describe_auxiliary(benchmark) for benchmark in benchmarks])
        tables["auxiliary"] = auxiliary.replace_schema_metadata({_METADATA_KEY: described})
    for name, table in tables.items():
        # Dictionaries shrink columns of repeated values, and only slow down the others.
        repeating = [key for key in table.column_names if not key.startswith(("score_", "row"))]
        path = folder / f"{name}.parquet"
        pq.write_table(table, path, use_dictionary=repeating, write_statistics=False)
    write_splits(benchmarks, folder / "splits.parquet")
    return list(metadata["panels"])


def predictions_frame(benchmarks: Sequence[Benchmark], config: Json) -> pd.DataFrame:
    """Return the content of predictions.parquet, with its metadata in the frame's `attrs`."""
    frame = stack_benchmarks(benchmarks, _prediction_columns).to_pandas()
    frame.attrs = {_METADATA_KEY: json.dumps(_metadata(benchmarks, config))}
    return frame


def _metadata(benchmarks: Sequence[Benchmark], config: Json) -> Json:
    described = [descriptions.describe_benchmark(one) for one in benchmarks if one.has_predictions]
    return {"format": FORMAT, "config": config, "panels": described}


def _saved_auxiliary(result: ClassifierResult) -> Mapping[str, Predictions]:
    """Return the auxiliary predictions to save.

    Under leave-one-out, those for training rows are left out, because their number grows with the
    square of the number of rows. The scores that were computed from them are still saved.
    """
    is_loo = result.predictions.partition.scheme == "loo"
    return {name: one for name, one in result.auxiliary.items() if not (is_loo and name == TRAIN)}


def _describe_auxiliary(benchmark: Benchmark) -> Json:
    return {
        classifier: {
            name: descriptions.describe_partition(predictions.partition)
            | descriptions.describe_predictions(predictions)
            for name, predictions in _saved_auxiliary(result).items()
        }
        for classifier, result in benchmark.classifiers.items()
    }


def _row_columns(benchmark: Benchmark) -> Iterator[NamedColumns]:
    problem = benchmark.problem
    y_true = label_columns("truth", problem, problem.y_true)
    rows = np.arange(len(problem))
    others = scoring_columns(problem, rows) | id_column(benchmark, rows)
    yield {"row": problem.row_numbers, **y_true, **others}


def _prediction_columns(benchmark: Benchmark) -> Iterator[NamedColumns]:
    for name, result in benchmark.classifiers.items():
        if result.predictions.partition.splits:
            rows = result.predictions.partition.test_rows
            yield _columns_of(name, result.predictions) | id_column(benchmark, rows)


def _auxiliary_columns(benchmark: Benchmark) -> Iterator[NamedColumns]:
    for classifier, result in benchmark.classifiers.items():
        for name, predictions in _saved_auxiliary(result).items():
            columns = _columns_of(classifier, predictions)
            yield {"auxiliary": pa.repeat(name, len(columns["row"])), **columns}


def _columns_of(classifier: str, predictions: Predictions) -> NamedColumns:
    partition = predictions.partition
    problem, rows = partition.problem, partition.test_rows
    columns = {"classifier": pa.repeat(classifier, len(rows))}
    columns |= split_key_columns(partition, [len(split.test) for split in partition.splits])
    columns["row"] = problem.row_numbers[rows]
    columns |= label_columns("truth", problem, predictions.y_true)
    if predictions.y_pred is not None:
        columns |= label_columns("prediction", problem, predictions.y_pred)
    if predictions.y_score is not None:
        columns |= zip((f"score_{c}" for c in problem.classes), predictions.y_score.T, strict=True)
    return columns | scoring_columns(problem, rows)


def read_metadata(source: Path | pd.DataFrame) -> Json | None:
    """Return the metadata of a run's own predictions, or None for any other file or frame."""
    if isinstance(source, pd.DataFrame):
        text = source.attrs.get(_METADATA_KEY)
    else:
        try:
            text = (pq.read_schema(source).metadata or {}).get(_METADATA_KEY.encode())
        except (OSError, pa.ArrowException):
            return None  # If it is not Parquet, the readers of other predictions will say so.
    return json.loads(text) if text else None


def read_benchmarks(folder: Path, complete: Callable[[Json], Json]) -> list[Benchmark]:
    """Read the benchmarks of a run's folder, without their fit records.

    `complete` adds to a description whatever an earlier release kept elsewhere in the folder.
    """
    predictions, rows = (
        pd.read_parquet(folder / f"{n}.parquet") for n in ("predictions", "records")
    )
    metadata = read_metadata(folder / "predictions.parquet") or {}
    benchmarks = []
    for stored in migration.upgrade_metadata(metadata)["panels"]:
        about = complete(stored)
        problem, ids = read_problem(about, select_benchmark(rows, about))
        partition = read_splits(about, problem, folder / "splits.parquet")
        benchmarks.append(
            _read_benchmark(about, partition, select_benchmark(predictions, about), ids)
        )
    if (path := folder / "auxiliary.parquet").exists():
        frame, described = pd.read_parquet(path), read_metadata(path) or ()
        pairs = zip(benchmarks, described, strict=True)
        benchmarks = [_with_auxiliary(benchmark, about, frame) for benchmark, about in pairs]
    return benchmarks


def read_own_predictions(frame: pd.DataFrame, metadata: Json) -> list[Benchmark]:
    """Rebuild benchmarks from a run's predictions alone. One without rows is left out.

    The user may have filtered or edited the frame. The run's cautions and saved scores then no
    longer hold, and are dropped.
    """
    benchmarks = []
    for about in migration.upgrade_metadata(metadata)["panels"]:
        if (rows := select_benchmark(frame, about)).empty:
            continue
        require_one_truth_per_row(rows)
        problem, ids = read_problem(about, rows)
        partition = read_partition(about, problem, rows)
        benchmark = _read_benchmark(about, partition, rows, ids)
        digests = {
            name: descriptions.digest_predictions(result.predictions)
            for name, result in benchmark.classifiers.items()
            if result.predictions.partition.splits
        }
        if any(digest != about["classifiers"][name]["digest"] for name, digest in digests.items()):
            partition = replace(partition, design_ratio=about["test_to_train"])
            benchmark = _as_edited(_read_benchmark(about, partition, rows, ids), about, digests)
        results = {n: r for n, r in benchmark.classifiers.items() if n in digests or r.failures}
        if len(results) < len(benchmark.classifiers):
            # The warnings and the correction for selection were about the missing classifiers too.
            cautions = tuple(one for one in benchmark.cautions if one.code != "estimator_warning")
            benchmark = replace(benchmark, classifiers=results, cautions=cautions, swept=False)
        benchmarks.append(benchmark)
    return benchmarks


def _as_edited(benchmark: Benchmark, about: Json, digests: Mapping[str, str]) -> Benchmark:
    """Describe the data by the rows that are left, and take changed predictions as given."""
    results = {}
    for name, result in benchmark.classifiers.items():
        predictions = result.predictions
        # harness 1.0 stored no digest, so its files cannot show that they were changed.
        changed = about["classifiers"][name]["digest"] not in (None, digests.get(name))
        if changed and predictions.y_pred is not None:
            rule = DecisionRule("given", ignores_costs=predictions.rule.ignores_costs)
            predictions = replace(predictions, rule=rule, threshold=None)
        results[name] = replace(
            result, predictions=predictions, auxiliary_scores={}, saved_scores={}, valid_share=None
        )
    dataset = DatasetInfo.of(benchmark.dataset.name, benchmark.problem)
    return replace(benchmark, dataset=dataset, classifiers=results, cautions=(), unseen_share=0.0)


def select_predictions(frame: pd.DataFrame, benchmark: Benchmark) -> pd.DataFrame:
    """Return the rows of a run's own predictions that belong to one of its benchmarks."""
    return select_benchmark(
        frame, {"dataset": benchmark.dataset.name, "protocol": benchmark.protocol}
    )


def _read_benchmark(
    about: Json, partition: Partition, rows: pd.DataFrame, ids: Array | None
) -> Benchmark:
    members = rows.groupby("classifier").indices if len(rows) else {}
    if unknown := set(members) - set(about["classifiers"]):
        raise ValueError(f"it did not hold the classifier {min(unknown)}")
    failures = [FitFailure(**failure) for failure in about["failures"]]
    results = {}
    for name, stored in about["classifiers"].items():
        predictions = Predictions(partition=partition.with_splits(()), y_pred=None)
        if name in members:
            predictions = _read_predictions(name, stored, partition, rows.iloc[members[name]])
        saved = stored["saved_scores"].items()
        results[name] = ClassifierResult(
            info=descriptions.read_classifier_info(stored["info"]),
            predictions=predictions,
            failures=tuple(failure for failure in failures if failure.classifier == name),
            auxiliary_scores=stored["auxiliary_scores"],
            saved_scores={metric: descriptions.read_saved_scores(one) for metric, one in saved},
            valid_share=stored.get("valid_share"),
        )
    dataset = descriptions.read_dataset_info(about["dataset_info"])
    if dataset.n_groups is None:  # harness 1.0 did not store it.
        dataset = replace(dataset, n_groups=DatasetInfo.of("", partition.problem).n_groups)
    return Benchmark(
        dataset=dataset,
        protocol=about["protocol"],
        partition=partition,
        classifiers=results,
        details=RowDetails(ids=ids),
        cautions=tuple(Caution(**caution) for caution in about["cautions"]),
        unseen_share=about.get("unseen_share", 0.0),
        swept=about["swept"],
        unpaired=about["unpaired"],
        sweep_point=about["sweep_point"] and SweepPoint(**about["sweep_point"]),
    )


def _with_auxiliary(benchmark: Benchmark, described: Any, frame: pd.DataFrame) -> Benchmark:
    rows = select_predictions(frame, benchmark)
    members, results = rows.groupby(["classifier", "auxiliary"]).indices, {}
    for classifier, result in benchmark.classifiers.items():
        auxiliary = {}
        for name, about in described[classifier].items():
            own = rows.iloc[members[classifier, name]]
            partition = read_partition(about, benchmark.problem, own)
            auxiliary[name] = _read_predictions(classifier, about, partition, own)
        results[classifier] = replace(result, auxiliary=auxiliary)
    return replace(benchmark, classifiers=results)


def _read_predictions(
    classifier: str, about: Json, partition: Partition, rows: pd.DataFrame
) -> Predictions:
    """Rebuild one classifier's predictions. Rows that do not match the splits are a ValueError."""
    rows, problem = rows.sort_values(["repeat", "fold", "row"]), partition.problem
    predicted = rows.groupby(["repeat", "fold"]).indices
    if len(predicted) < len(partition.splits):
        partition = partition.with_splits(s for s in partition.splits if s.key in predicted)
    if not np.array_equal(rows.row, problem.row_numbers[partition.test_rows]):
        raise ValueError(f"the rows of {classifier} are not those of the splits")
    y_pred = y_score = None
    if about["decisions"]:
        y_pred = read_labels(rows, "prediction", problem.classes, problem.multilabel)
    if about["scores"]:
        y_score = np.ascontiguousarray(rows[[f"score_{c}" for c in problem.classes]], dtype=float)
    return Predictions(
        partition=partition,
        y_pred=y_pred,
        y_score=y_score,
        probabilistic=about["probabilistic"],
        rule=DecisionRule(**about["decision_rule"]),
        threshold=about["threshold"],
    )
