"""A data set's ids, columns and subgroups, for the outputs that speak of single rows."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from harness.arrays import Array
from harness.data.cells import as_text, fullmatch, quote, take_evenly, to_numpy, to_series
from harness.data.dataset import Dataset
from harness.data.features import is_nested
from harness.data.names import find_column, is_id_name, is_index_name
from harness.data.roles import find_forced_roles
from harness.data.subgroups import holds_codes, make_slicing, type_slice
from harness.data.table import RawTable, is_sparse
from harness.errors import HarnessError
from harness.row_details import RowDetails
from harness.text import format_count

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


def describe_ids(ids: Array, column: str) -> list[str]:
    """Say so if the column in `dataset.row_id` does not tell all rows apart."""
    is_empty = ids == "" if ids.dtype.kind == "O" else np.zeros(len(ids), bool)
    notices, place = [], f"dataset.row_id {quote(column)}"
    if n_empty := int(is_empty.sum()):
        notices.append(f"{place} is empty in {format_count(n_empty, 'row')}.")
    if n_repeats := int(pd.Index(ids[~is_empty]).duplicated().sum()):
        notices.append(
            f"{place} repeats an earlier id in {format_count(n_repeats, 'row')}. "
            "If rows of one id belong together, name the column in dataset.group too."
        )
    return notices


def list_code_features(table: RawTable, role_of: Mapping[str, str]) -> list[str]:
    """Return the numeric features, such as postcodes, that people know by their spelling."""
    numeric = (name for name in table.columns if role_of[name] == "numeric")
    return [name for name in islice(numeric, MAX_OWN_COLUMNS) if holds_codes(table.columns[name])]


def is_showable(cells: pd.Series) -> bool:
    """Tell whether cells suit a table that people read, which lists such as embeddings do not."""
    return not is_nested(cells)


def as_shown(cells: pd.Series) -> pd.Series:
    """Return untyped cells in a form that any file can hold, indexed by position."""
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "i":
        cells = cells.astype(np.int64)
    is_plain = cells.dtype in (np.int64, np.float64)
    return (cells if is_plain else to_series(as_text(cells))).reset_index(drop=True)


def gather_cuts(
    slices: Iterable[tuple[str, Sequence[float] | None]],
) -> dict[str, Sequence[float] | None]:
    """Give each column its points once. It may be named again, but not cut in another way."""
    cuts: dict[str, Sequence[float] | None] = {}
    for name, points in slices:
        if points and cuts.get(name) and cuts[name] != points:
            raise HarnessError(f"slices cuts {quote(name)} in two ways.", "Keep one of them.")
        cuts[name] = points or cuts.get(name)
    return cuts


def describe_rows(dataset: Dataset, slices: Slices) -> RowDetails:
    """Collect the rows' ids and columns, and divide the rows by each column in `slices`."""
    cuts = gather_cuts(
        (find_column(given, list(dataset.roles), dataset.origin, "slices", is_value=False), points)
        for given, points in slices
    )
    slicings = (
        make_slicing(name, _get_typed(dataset, name, is_cut=bool(points)), points)
        for name, points in cuts.items()
    )
    return RowDetails(ids=dataset.ids, values=_gather_values(dataset), slicings=tuple(slicings))


def _get_typed(dataset: Dataset, name: str, *, is_cut: bool) -> pd.Series:
    if dataset.roles[name] == "target":
        raise HarnessError(
            "slices names the target.", "Leave it out: classes.csv has the scores of each class."
        )
    if (left_out := dataset.left_out) and name in left_out.table.columns:
        role = find_forced_roles(left_out.table, left_out.options).get(name)
        if role is None and dataset.roles[name] in ("group", "fold"):
            role = "categorical"
        role = role or left_out.table.declared_roles.get(name)
        return type_slice(name, role, left_out, is_cut=is_cut)
    if is_sparse(dataset.features):
        column = dataset.features[:, dataset.reader.feature_names.index(name)]
        return pd.Series(column.toarray().ravel())
    return dataset.features[name]


def _gather_values(dataset: Dataset) -> pd.DataFrame:
    """Features but codes are shown as they were typed, and those of a sparse matrix not at all."""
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
