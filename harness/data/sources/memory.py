"""Data that is already in memory: frames, arrays, sparse matrices and lists."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.assembly import assemble
from harness.data.cells import spell
from harness.data.dataset import NOT_IN_RAW, Dataset
from harness.data.fingerprint import fingerprint
from harness.data.keys import COLUMN_KEYS, COMMON_KEYS, refuse_unused
from harness.data.limits import check_width
from harness.data.names import find_column, positional_names, tidy_names
from harness.data.own_columns import read_ids
from harness.data.table import RawTable, as_csr, as_frame, is_sparse, select_raw
from harness.errors import HarnessError
from harness.options import DatasetOptions, Limits


def from_arrays(
    X: Any,
    y: Any,
    options: DatasetOptions,
    limits: Limits,
    *,
    groups: Any = None,
    time: Any = None,
    folds: Any = None,
    sample_weight: Any = None,
) -> Dataset:
    """Build a data set from a caller's own values.

    Each of `y`, `groups`, `time`, `folds` and `sample_weight` is a vector with a value for each row
    of `X`, or the name of one of its columns. A multi-label `y` is a matrix of 0 and 1, or a list
    of names.
    """
    refuse_unused(options, COMMON_KEYS, "data given in Python")
    table = to_table(X, "X", limits)
    x_names = table.names
    given = {"target": y, "group": groups, "time": time, "fold": folds}
    for key, value in (given | {"sample_weight": sample_weight}).items():
        if value is None:
            continue
        if getattr(options, key) is not None:
            raise HarnessError(f"the {key} is given twice.", f"Leave out dataset.{key}.")
        if not _is_column_reference(value, table):
            _check_order(X, value, key)
            table, added = add_columns(table, value, key)
            value = list(added) if key == "target" else added[0]
            if key == "time":  # It orders the rows, but new rows will come without it.
                options = replace(options, drop=(*options.drop, value))
        options = replace(options, **{key: value})
    options = _resolve_negative_positions(options, x_names)
    if options.row_id is not None:  # Not even a pipeline that gets X itself may learn from it.
        row_id = find_column(options.row_id, table.names, table.origin, "dataset.row_id")
        options = replace(options, drop=(*options.drop, row_id))
    dataset = assemble(table, options.name or "data", options, limits, own_labels=True)

    columns = [at for at, name in enumerate(x_names) if dataset.roles[name] not in NOT_IN_RAW]
    kept = columns if len(columns) < len(x_names) else None
    raw = select_raw(X, dataset.problem.row_numbers, kept, len(table))
    # A pipeline that is given `raw` can tell apart cells that make the same features.
    exact = raw if is_sparse(raw) or isinstance(raw, np.ndarray) else as_frame(raw)
    digest = fingerprint(dataset.fingerprint, type(raw).__name__, exact)
    # The vectors that were added above are no part of the rows that a final model will get.
    orders = tuple(order for order in dataset.reader.column_orders if set(order) <= set(x_names))
    reader = replace(dataset.reader, column_orders=orders)
    if dataset.n_marked:
        raw = None  # X still holds the markers, so pipelines must get the typed features too.
    if dataset.ids is None and (index := read_index(X)) is not None:
        dataset = replace(dataset, ids=index[dataset.problem.row_numbers])
    return replace(
        dataset, raw=raw, reader=reader, fingerprint=digest, origin="data given in Python"
    )


def read_index(X: Any) -> Array | None:
    """Return a frame's index as ids, unless it only numbers the rows from 0."""
    if not isinstance(X, pd.DataFrame | pd.Series) or X.index.equals(pd.RangeIndex(len(X))):
        return None
    if X.index.nlevels > 1:
        return read_ids(pd.Series([", ".join(map(spell, levels)) for levels in X.index]))
    return read_ids(pd.Series(X.index))


def to_table(data: Any, origin: str, limits: Limits) -> RawTable:
    """Make a table of a DataFrame, an array, a sparse matrix or a list of rows or texts."""
    if is_sparse(data):
        check_width(data.shape[-1], origin, limits)
        names = positional_names(data.shape[-1])
        return RawTable(
            origin=origin, names=names, columns={}, matrix=as_csr(data), all_features=True
        )
    frame = as_frame(data)
    check_width(frame.shape[1], origin, limits)
    if not frame.shape[1]:
        raise HarnessError(f"{origin} has no columns.", "Give it a row for each record.")
    names = tidy_names(frame.columns)
    cells = (column for _, column in frame.reset_index(drop=True).items())
    numeric = all(dtype.kind in "biuf" for dtype in frame.dtypes)
    return RawTable(
        origin=origin,
        names=names,
        columns=dict(zip(names, cells, strict=True)),
        all_features=numeric and names == positional_names(len(names)),
    )


def add_columns(table: RawTable, values: Any, key: str) -> tuple[RawTable, tuple[str, ...]]:
    """Add a vector, or the columns of a multi-label target, under names that are still free."""
    frame = as_frame(values.toarray() if is_sparse(values) else values).reset_index(drop=True)
    if len(frame) != len(table) or not frame.shape[1] or (key != "target" and frame.shape[1] > 1):
        raise HarnessError(
            f"{table.origin} has {len(table):,} rows, but the {key} has the shape {frame.shape}.",
            f"Give one {key} for each row.",
        )
    wanted = tidy_names(frame.columns)
    if wanted == positional_names(len(wanted)):
        wanted = (key,) if len(wanted) == 1 else tuple(f"label_{name}" for name in wanted)
    added = tidy_names([*table.names, *wanted])[len(table.names) :]
    columns = dict(zip(added, (cells for _, cells in frame.items()), strict=True))
    table = replace(table, names=(*table.names, *added), columns={**table.columns, **columns})
    return replace(table, target=added) if key == "target" else table, added


def _is_column_reference(value: Any, table: RawTable) -> bool:
    """Tell whether an argument names columns of X, as opposed to holding a value for each row."""
    if isinstance(value, list | tuple) and 0 < len(value) != len(table):
        return all(isinstance(item, str) and item in table.names for item in value)
    return isinstance(value, str | int)


def _check_order(X: Any, values: Any, key: str) -> None:
    """Refuse a vector whose index is X's in another order, since rows are paired by position."""
    if not all(isinstance(data, pd.DataFrame | pd.Series) for data in (X, values)):
        return
    ours, theirs = X.index, values.index
    renumbered = any(index.equals(pd.RangeIndex(len(index))) for index in (ours, theirs))
    shuffled = len(ours) == len(theirs) and not ours.equals(theirs) and ours.isin(theirs).all()
    if shuffled and ours.is_unique:
        hint = " If their rows do match, pass its .to_numpy()." if renumbered else ""
        raise HarnessError(
            f"X and the {key} have the same index in different orders.",
            f"Reorder the {key} with .loc[X.index].{hint}",
        )


def _resolve_negative_positions(options: DatasetOptions, names: tuple[str, ...]) -> DatasetOptions:
    """Turn positions from the end into names, so that they count X's own columns only."""

    def resolve(value: Any, key: str) -> Any:
        if isinstance(value, list | tuple):
            return tuple(resolve(item, key) for item in value)
        from_end = isinstance(value, int) and value < 0
        return find_column(value, names, "X", f"dataset.{key}") if from_end else value

    if isinstance(options.missing, Mapping):
        missing = {
            find_column(key, names, "X", "dataset.missing", is_value=False)
            if re.fullmatch("-[0-9]+", str(key))
            else key: markers
            for key, markers in options.missing.items()
        }
        options = replace(options, missing=missing)
    return replace(options, **{key: resolve(getattr(options, key), key) for key in COLUMN_KEYS})
