"""A problem's rows as columns of the Parquet files, and back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from harness.arrays import Array, Ints
from harness.benchmark import Benchmark
from harness.data.costs import name_cost_column
from harness.data.own_columns import read_ids
from harness.problem import CostColumn, Problem
from harness.results.descriptions import Json

NamedColumns = dict[str, Any]

WEIGHT = "sample_weight"


def label_columns(column: str, problem: Problem, codes: Ints) -> NamedColumns:
    """Return one column of labels, or for several labels a column of 0 and 1 for each."""
    if problem.multilabel:
        names = (f"{column}_{label}" for label in problem.classes)
        return {name: codes[:, index].astype(np.int8) for index, name in enumerate(names)}
    return {column: pa.array(problem.classes).take(codes)}


def scoring_columns(problem: Problem, rows: Ints) -> NamedColumns:
    """Return the groups, weights and costs of the rows at these positions, where they have any."""
    columns = {name_cost_column(one.name): one.values[rows] for one in problem.cost_columns}
    if problem.sample_weight is not None:
        columns = {WEIGHT: problem.sample_weight[rows], **columns}
    if problem.groups is not None:
        columns = {"group": pa.array(problem.groups, pa.string()).take(rows), **columns}
    return columns


def id_column(benchmark: Benchmark, rows: Ints) -> NamedColumns:
    """Return the ids of the rows at these positions, if they have any."""
    ids = benchmark.details.ids
    if ids is None:
        return {}
    return {"id": pa.array(ids, pa.int64() if ids.dtype.kind == "i" else pa.string()).take(rows)}


def read_problem(about: Json, rows: pd.DataFrame) -> tuple[Problem, Array | None]:
    """Rebuild a problem and its rows' ids. Older runs have no keys for weights or costs by row."""
    rows = rows.drop_duplicates("row").sort_values("row")
    problem = Problem(
        y_true=read_labels(rows, "truth", about["classes"], about["multilabel"]),
        classes=tuple(about["classes"]),
        row_numbers=rows.row.to_numpy(dtype=int),
        positive=about["positive"],
        groups=rows.group.to_numpy(dtype=object) if about["grouped"] else None,
        costs=None if about["costs"] is None else np.array(about["costs"], dtype=float),
        cost_columns=tuple(
            CostColumn(actual, predicted, name, _read_amounts(rows[name_cost_column(name)]))
            for actual, predicted, name in about.get("cost_columns", ())
        ),
        sample_weight=_read_amounts(rows[WEIGHT]) if about.get("weighted") else None,
        prevalence=about.get("prevalence"),
    )
    has_ids = "id" in rows and rows["id"].notna().all()
    return problem, read_ids(rows["id"]) if has_ids else None


def _read_amounts(column: pd.Series) -> Array:
    values = column.to_numpy(dtype=float)
    if not (np.isfinite(values) & (values >= 0)).all():
        raise ValueError(f"{column.name} has a missing or negative value")
    return np.asarray(values)


def require_one_truth_per_row(rows: pd.DataFrame) -> None:
    """Raise a ValueError if predictions disagree on a row's truth, group, weight or cost."""
    kinds = ("truth", "group", "cost")
    columns = [name for name in rows if str(name).partition("_")[0] in kinds or name == WEIGHT]
    variants = rows[["row", *columns]].drop_duplicates().row
    if variants.duplicated().any():
        raise ValueError(f"row {variants[variants.duplicated()].min()} has two truths or groups")


def read_labels(rows: pd.DataFrame, column: str, classes: Sequence[str], multilabel: bool) -> Ints:
    """Reverse `label_columns`."""
    if multilabel:
        return np.asarray(rows[[f"{column}_{label}" for label in classes]], dtype=int)
    codes, labels = pd.factorize(rows[column], use_na_sentinel=False)
    return np.asarray(np.take([classes.index(label) for label in labels], codes))
