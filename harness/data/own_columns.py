"""A data set's ids, columns and subgroups, for the outputs that speak of single rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.cells import as_text, fullmatch, take_evenly, to_numpy, to_series
from harness.data.dataset import Dataset
from harness.data.features import is_nested
from harness.data.names import find_column, is_id_name, is_index_name
from harness.data.roles import find_forced_roles
from harness.data.subgroups import make_slicing, type_slice
from harness.data.table import RawTable, is_sparse
from harness.errors import HarnessError
from harness.row_details import RowDetails

MAX_OWN_COLUMNS = 500
"""errors.csv shows no more than this many of a row's columns."""

Slices = Sequence[tuple[Any, Sequence[float] | None]]
"""Each column that divides the rows, with the points to cut it at if any are given."""

_WHOLE_NUMBER = r"0|-?[1-9][0-9]{0,17}"


def find_id_column(table: RawTable, role_of: Mapping[str, str]) -> str | None:
    """Return the detected ID that is named like one, or else one that counts the rows.

    A column of names or addresses is left out of the features too, but must not label the rows.
    """

    def counts_rows(name: str) -> bool:
        sample = take_evenly(as_text(table.columns[name]), 200)
        return bool(fullmatch(sample, "[0-9]{1,7}").all())

    detected = [name for name, role in role_of.items() if role == "id"]
    named = sorted(filter(is_id_name, detected), key=is_index_name)
    return next(iter(named), None) or next(filter(counts_rows, detected), None)


def read_ids(cells: pd.Series) -> Array:
    """Return whole numbers as such, and any other ids, such as 007, as text."""
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "i":
        return np.asarray(cells, dtype=np.int64)
    text = as_text(cells)
    if fullmatch(text, _WHOLE_NUMBER).all():
        return to_numpy(text.cast("int64"))
    return to_numpy(text.fill_null(""))


def is_showable(cells: pd.Series) -> bool:
    """Tell whether cells suit a table that people read, which lists such as embeddings do not."""
    return not is_nested(cells)


def as_shown(cells: pd.Series) -> pd.Series:
    """Return untyped cells in a form that any file can hold, indexed by position."""
    is_plain = isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biuf"
    return (cells if is_plain else to_series(as_text(cells))).reset_index(drop=True)


def describe_rows(dataset: Dataset, slices: Slices) -> RowDetails:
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
    if (left_out := dataset.left_out) and name in left_out.table.columns:
        role = find_forced_roles(left_out.table, left_out.options).get(name)
        if role is None and dataset.roles[name] in ("group", "fold"):
            role = "categorical"
        return type_slice(name, role or left_out.table.declared_roles.get(name), left_out)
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
        if role != "target" and name != dataset.id_column
        if name in features or (name in left_out and is_showable(left_out[name]))
    ]
    columns = {
        name: as_shown(left_out[name]) if name in left_out else features[name]
        for name in names[:MAX_OWN_COLUMNS]
    }
    return pd.DataFrame(columns, index=pd.RangeIndex(len(dataset.problem)), copy=False)
