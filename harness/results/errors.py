"""The table of the rows that each classifier got wrong, with their ids and their own columns."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from harness.arrays import Array, Ints
from harness.benchmark import Benchmark
from harness.notices import RoutineNotice
from harness.predictions import Predictions
from harness.problem import Problem
from harness.results.csv_files import read_csv
from harness.text import format_count

_TEXT = ("classifier", "id", "truth", "prediction")
_COLUMNS = ("classifier", "row", "id", "truth", "prediction", "wrong", "tested")
_PLACE = ("dataset", "protocol")
_NUMBER_TYPES = {"i": "integer", "f": "float"}

MAX_OWN_CELLS = 5_000_000
"""The rows' own columns fill no more than this many cells of errors.csv."""


def fit_own_columns(benchmarks: Sequence[Benchmark]) -> tuple[list[Benchmark], list[str]]:
    """Keep as many of the rows' own columns as errors.csv has room for, and say what it lacks."""
    n_lines, n_unknown = 0, 0
    for benchmark in benchmarks:
        values = benchmark.details.values
        for result in benchmark.classifiers.values():
            if values is not None and result.predictions.y_pred is not None:
                rows = result.predictions.partition.test_rows[_mask_wrong(result.predictions)]
                positions = np.flatnonzero(np.bincount(rows))
                n_lines += len(positions)
                n_unknown += int((values.index.get_indexer(positions) < 0).sum())
    n_columns, fitted, notices = MAX_OWN_CELLS // max(n_lines, 1), [], list[str]()
    for benchmark in benchmarks:
        values = benchmark.details.values
        if values is not None and values.shape[1] > n_columns:
            details = replace(benchmark.details, values=values.iloc[:, :n_columns])
            benchmark = replace(benchmark, details=details)
            notice = (
                f"errors.csv lists {n_lines:,} errors, so it has only the first {n_columns} of the "
                "rows' own columns. Join the others by its column row."
            )
            notices = [RoutineNotice(notice)]
        fitted.append(benchmark)
    if n_unknown:
        notices.append(
            f"errors.csv lacks the row's own columns for {format_count(n_unknown, 'error')}, "
            "since a saved run keeps them only for the rows that it got wrong"
        )
    return fitted, notices


def tabulate_errors(benchmarks: Sequence[Benchmark]) -> pd.DataFrame:
    """List each classifier's errors, from the rows that it gets wrong most reliably.

    With several benchmarks, `dataset` and `protocol` come before the rows' own columns.
    """
    frames = []
    for benchmark in benchmarks:
        found = [
            _find_errors(result.predictions).assign(classifier=name)
            for name, result in benchmark.classifiers.items()
            if result.predictions.y_pred is not None
        ]
        if found:
            place = dict(zip(_PLACE, (benchmark.dataset.name, benchmark.protocol), strict=True))
            frames.append(_describe(pd.concat(found), benchmark, place if benchmarks[1:] else {}))
    if not frames:
        return pd.DataFrame(
            {key: pd.Series(dtype=str if key in _TEXT else int) for key in _COLUMNS}
        )
    table = pd.concat(frames, ignore_index=True)
    # A column that holds numbers in one data set and text in another becomes text.
    mixed = [name for name, column in table.items() if frames[1:] and column.dtype == object]
    return table.assign(**{name: table[name].map(str, na_action="ignore") for name in mixed})


def _mask_wrong(predictions: Predictions) -> Array:
    """A prediction of several labels is wrong if any one of them is."""
    differs = np.asarray(predictions.y_pred != predictions.y_true)
    return np.asarray(differs.any(axis=1)) if differs.ndim > 1 else differs


def _find_errors(predictions: Predictions) -> pd.DataFrame:
    """Return each wrong row's position, its commonest wrong prediction, and the two counts."""
    problem, rows = predictions.partition.problem, predictions.partition.test_rows
    y_pred = predictions.y_pred
    assert y_pred is not None
    is_wrong = _mask_wrong(predictions)
    labels, codes = _name_labels(y_pred[is_wrong], problem)
    pairs, counts = np.unique(rows[is_wrong] * len(labels) + codes, return_counts=True)
    pairs = pairs[np.argsort(-counts, kind="stable")]
    positions, commonest = np.unique(pairs // len(labels), return_index=True)
    n_wrong, n_tested = (np.bincount(one)[positions] for one in (rows[is_wrong], rows))
    found = pd.DataFrame(
        {
            "prediction": labels[pairs[commonest] % len(labels)],
            "wrong": n_wrong,
            "tested": n_tested,
        },
        index=positions,
    )
    return found.iloc[np.argsort(-n_wrong / n_tested, kind="stable")]


def _name_labels(y: Ints, problem: Problem) -> tuple[Array, Ints]:
    """Return the labels as text, and each row's index into them. Several labels are joined."""
    classes = np.array(problem.classes, dtype=object)
    if not problem.multilabel:
        return classes, y
    sets, codes = np.unique(y, axis=0, return_inverse=True)
    return np.array([*(", ".join(classes[one == 1]) for one in sets), ""], object), codes.ravel()


def _describe(found: pd.DataFrame, benchmark: Benchmark, place: dict[str, str]) -> pd.DataFrame:
    problem, details, positions = benchmark.problem, benchmark.details, found.index.to_numpy()
    labels, codes = _name_labels(problem.y_true[positions], problem)
    ids = np.full(len(positions), "") if details.ids is None else details.ids[positions]
    table = found.assign(row=problem.row_numbers[positions], id=ids, truth=labels[codes])
    texts = [name for name in _TEXT if name != "id" or place or ids.dtype.kind != "i"]
    table = table[list(_COLUMNS)].astype(dict.fromkeys(texts, str)).assign(**place)
    if details.values is None:
        return table.reset_index(drop=True)
    values = details.values.reindex(positions)
    as_text = {
        name: column.astype(str).where(column.notna())
        for name, column in values.items()
        if column.dtype.kind not in _NUMBER_TYPES
    }
    columns = {name: as_text.get(name, column) for name, column in values.items()}
    renamed = dict(zip(_rename(columns), columns.values(), strict=True))
    return pd.concat(
        [table.reset_index(drop=True), pd.DataFrame(renamed).reset_index(drop=True)], axis=1
    )


def _rename(names: Iterable[str]) -> list[str]:
    """Put `data.` before each of the rows' own columns whose name the table has already."""
    own, renamed = list(names), []
    for name in own:
        if name in (*_COLUMNS, *_PLACE):
            name = f"data.{name}"
            while name in own:
                name = f"data.{name}"
        renamed.append(name)
    return renamed


def describe_own_columns(benchmark: Benchmark) -> dict[str, str] | None:
    """Give the type of each of the rows' own columns, which a CSV file does not keep."""
    values = benchmark.details.values
    if values is None:
        return None
    return {name: _NUMBER_TYPES.get(dtype.kind, "text") for name, dtype in values.dtypes.items()}


def read_own_columns(
    path: Path, benchmarks: Sequence[Benchmark], columns: Sequence[dict[str, str] | None]
) -> list[pd.DataFrame | None]:
    """Recover the own columns of each benchmark's wrong rows, if errors.csv is intact."""
    found: list[pd.DataFrame | None] = [None] * len(benchmarks)
    if not any(columns):
        return found
    with suppress(OSError, ValueError, LookupError, pa.ArrowException):
        texts = [
            name
            for own in filter(None, columns)
            for name, kind in zip(_rename(own), own.values(), strict=True)
            if kind == "text"
        ]
        table = read_csv(path, [*_TEXT, *_PLACE, *texts], has_missing_text=True)
        for index, (benchmark, own) in enumerate(zip(benchmarks, columns, strict=True)):
            rows = table
            if len(benchmarks) > 1:
                place = (benchmark.dataset.name, benchmark.protocol)
                rows = table[(table[list(_PLACE)] == list(place)).all(axis=1)]
            if own:
                rows = rows.drop_duplicates("row")
                positions = pd.Index(benchmark.problem.row_numbers).get_indexer(rows["row"])
                values = rows[_rename(own)].set_axis(list(own), axis=1).set_axis(positions)
                values = values[positions >= 0]
                types = {
                    name: int if kind == "integer" and values[name].dtype.kind == "i" else float
                    for name, kind in own.items()
                    if kind != "text"
                }
                found[index] = values.astype(types)
    return found
