"""A data set's ids, columns and subgroups, for the outputs that speak of single rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.cells import as_text, to_series
from harness.data.column_types.detection import type_column
from harness.data.dataset import Dataset
from harness.data.names import find_column, is_id_name
from harness.data.subgroups import make_slicing
from harness.data.table import is_sparse
from harness.errors import HarnessError
from harness.row_details import RowDetails

MAX_OWN_COLUMNS = 500
"""errors.csv shows no more than this many of a row's columns."""


def find_id_column(role_of: Mapping[str, str]) -> str | None:
    """Return the first column that was detected as an ID and is named like one.

    A column of names or addresses is left out of the features too, but must not label the rows.
    """
    return next((name for name, role in role_of.items() if role == "id" and is_id_name(name)), None)


def read_ids(cells: pd.Series) -> Array:
    """Return whole numbers as they are, and any other ids as text."""
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "i":
        return np.asarray(cells)
    return np.asarray(as_text(cells).fill_null("").to_numpy(zero_copy_only=False))


def as_shown(cells: pd.Series) -> pd.Series:
    """Return untyped cells in a form that any file can hold, indexed by position."""
    is_plain = isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biuf"
    return (cells if is_plain else to_series(as_text(cells))).reset_index(drop=True)


def describe_rows(
    dataset: Dataset, slices: Sequence[tuple[Any, Sequence[float] | None]]
) -> RowDetails:
    """Collect the rows' ids and columns, and divide the rows by each column in `slices`."""
    cuts = {
        find_column(given, list(dataset.roles), dataset.origin, "slices", is_value=False): points
        for given, points in slices
    }
    slicings = (make_slicing(name, _get_typed(dataset, name), cuts[name]) for name in cuts)
    return RowDetails(ids=dataset.ids, values=_gather_values(dataset), slicings=tuple(slicings))


def _get_typed(dataset: Dataset, name: str) -> pd.Series:
    if dataset.roles[name] == "target":
        raise HarnessError(
            "slices names the target.", "Leave it out: classes.csv has the scores of each class."
        )
    if dataset.left_out and name in (table := dataset.left_out.table).columns:
        role = "categorical" if dataset.roles[name] == "group" else table.declared_roles.get(name)
        typed = type_column(name, table.columns[name], role, dataset.left_out)
        return pd.Series(typed.values)
    if is_sparse(dataset.features):
        column = dataset.features[:, dataset.reader.feature_names.index(name)]
        return pd.Series(column.toarray().ravel())
    return dataset.features[name]


def _gather_values(dataset: Dataset) -> pd.DataFrame:
    """Features are shown as they were typed, and the columns of a sparse matrix not at all."""
    left_out = dataset.left_out.table.columns if dataset.left_out else {}
    features = {} if is_sparse(dataset.features) else dataset.features
    names = [
        name
        for name, role in dataset.roles.items()
        if role != "target" and name != dataset.id_column and (name in left_out or name in features)
    ]
    columns = {
        name: as_shown(left_out[name]) if name in left_out else features[name]
        for name in names[:MAX_OWN_COLUMNS]
    }
    return pd.DataFrame(columns, index=pd.RangeIndex(len(dataset.problem)), copy=False)
