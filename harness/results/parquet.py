"""Records, splits and predictions as Arrow tables."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa

from harness.arrays import Ints
from harness.partition import Partition
from harness.problem import Problem
from harness.results.panel import Panel

FORMAT = 1
KEY = "harness"
Columns = dict[str, Any]


def metadata(panels: Sequence[Panel], config: dict[str, Any]) -> str:
    """Return all that is needed beside the predictions' columns to score them again."""
    about = [_about(panel, panel.partition) for panel in panels if panel.partition]
    return json.dumps({"format": FORMAT, "config": config, "panels": about})


def predictions_table(panels: Sequence[Panel], config: dict[str, Any]) -> pa.Table:
    table = _stacked(panels, _predictions)
    return table.replace_schema_metadata({KEY: metadata(panels, config)})


def splits_table(panels: Sequence[Panel]) -> pa.Table:
    return _stacked(panels, _splits)


def records_table(panels: Sequence[Panel]) -> pa.Table:
    return _stacked(panels, _records)


def _about(panel: Panel, partition: Partition) -> dict[str, Any]:
    problem = partition.problem
    return {
        "dataset": panel.dataset,
        "protocol": panel.protocol,
        "classes": problem.classes,
        "positive": problem.positive,
        "multilabel": problem.multilabel,
        "grouped": problem.groups is not None,
        "costs": None if problem.costs is None else problem.costs.tolist(),
        "recipe": partition.protocol,
        "description": partition.description,
        "scheme": partition.scheme,
        "splits": [(split.repeat, split.fold, split.train_size) for split in partition.splits],
        "failures": [asdict(failure) for failure in panel.failures],
        "classifiers": {
            name: {
                "decisions": given.y_pred is not None,
                "scores": given.y_score is not None,
                "probabilistic": given.probabilistic,
                "rule": given.rule.describe(given.probabilistic),
                "overruled": given.rule.overrides_predict,
                "threshold": given.threshold,
            }
            for name, given in panel.predictions.items()
        },
    }


def _stacked(
    panels: Sequence[Panel], parts: Callable[[Panel, Partition], Iterator[Columns]]
) -> pa.Table:
    """Join the parts of every panel. With several panels, two more columns tell them apart."""
    tables = []
    for panel in panels:
        for columns in parts(panel, panel.partition) if panel.partition else ():
            if len(panels) > 1:
                size = len(columns["row"])
                columns |= {
                    key: pa.repeat(getattr(panel, key), size) for key in ("dataset", "protocol")
                }
            tables.append(pa.table(columns))
    return pa.concat_tables(tables, promote_options="default") if tables else pa.table({})


def _labels(column: str, problem: Problem, codes: Ints) -> Columns:
    if problem.multilabel:
        return {
            f"{column}_{label}": codes[:, index].astype(np.int8)
            for index, label in enumerate(problem.classes)
        }
    return {column: pa.array(problem.classes).take(codes)}


def _groups(problem: Problem, records: Ints) -> Columns:
    return (
        {}
        if problem.groups is None
        else {"group": pa.array(problem.groups, pa.string()).take(records)}
    )


def _records(panel: Panel, partition: Partition) -> Iterator[Columns]:
    problem = partition.problem
    truth = _labels("truth", problem, problem.y_true)
    yield {"row": problem.row_numbers, **truth, **_groups(problem, np.arange(len(problem)))}


def _places(partition: Partition, sizes: Sequence[int]) -> Columns:
    return {
        key: np.repeat(
            np.array([getattr(split, key) for split in partition.splits], np.int32), sizes
        )
        for key in ("repeat", "fold")
    }


def _splits(panel: Panel, partition: Partition) -> Iterator[Columns]:
    problem = partition.problem
    sides = [
        (split.train_rows(len(problem)) if split.train_size else split.test[:0], split.test)
        for split in partition.splits
    ]
    sizes = np.array([[len(side) for side in pair] for pair in sides])
    role = np.repeat(np.tile(np.array([0, 1], np.int8), len(sides)), sizes.ravel())
    yield _places(partition, sizes.sum(axis=1)) | {
        "row": np.concatenate([problem.row_numbers[side] for pair in sides for side in pair]),
        "role": pa.array(["train", "test"], pa.large_string()).take(role),
    }


def _predictions(panel: Panel, partition: Partition) -> Iterator[Columns]:
    problem = partition.problem
    for name, given in panel.predictions.items():
        if not len(tested := given.partition.test_rows):
            continue
        columns = {"classifier": pa.repeat(name, len(tested))}
        columns |= _places(given.partition, [len(split.test) for split in given.partition.splits])
        columns |= {"row": problem.row_numbers[tested]} | _labels(
            "truth", problem, problem.y_true[tested]
        )
        if given.y_pred is not None:
            columns |= _labels("prediction", problem, given.y_pred)
        if given.y_score is not None:
            columns |= zip((f"score_{c}" for c in problem.classes), given.y_score.T, strict=True)
        yield columns | _groups(problem, tested)
