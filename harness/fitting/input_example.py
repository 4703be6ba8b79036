"""One made-up row in the form that a final model takes.

Only the names and types of the columns are read. A category, a word, a mean or a range of the
user's data may be private, and the example is shown to everyone who can open MLflow.
"""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from harness.data.dataset import Dataset
from harness.data.features import FeatureReader
from harness.data.names import positional_names, tidy_names
from harness.data.table import as_frame

_BY_ROLE = {
    "numeric": 1.0,
    "categorical": "made-up category",
    "date": "2000-01-01",
    "text": "A made-up text.",
}
_BY_DTYPE_KIND = {"b": True, "i": 1, "u": 1, "f": 1.0, "M": pd.Timestamp(_BY_ROLE["date"])}


def make_input_example(dataset: Dataset, *, takes_raw_columns: bool) -> Any:
    """Return a DataFrame, an array, a CSR matrix, or a list of one text or one dict.

    Args:
        takes_raw_columns: Whether the estimator was given the caller's own X, and not the features.
    """
    if takes_raw_columns:
        return _imitate(dataset.raw, dataset.roles)
    names, parsers = dataset.reader.feature_names, dataset.reader.parsers
    is_unnamed = names == positional_names(len(names))
    if is_unnamed and not parsers:
        return _make_sparse_row(len(names))
    roles = [parser.role for parser in parsers] or ["numeric"] * len(names)
    return pd.DataFrame([[_BY_ROLE[role] for role in roles]], columns=None if is_unnamed else names)


def add_cost_columns(example: Any, cost_reader: FeatureReader | None) -> Any:
    """Add the columns of costs that the model decides by, where they are not among its features."""
    if cost_reader is None or not isinstance(example, pd.DataFrame):
        return example
    lacking = [
        name for name in cost_reader.feature_names if name not in tidy_names(example.columns)
    ]
    return example.assign(**dict.fromkeys(lacking, _BY_ROLE["numeric"]))


def _imitate(raw: Any, roles: Mapping[str, str]) -> Any:
    if sparse.issparse(raw):
        return _make_sparse_row(raw.shape[1])
    if isinstance(raw, np.ndarray) and raw.dtype.kind in "biuf":
        return np.ones((1, *raw.shape[1:]), raw.dtype)
    frame = as_frame(raw)
    row = [
        _make_cell(dtype, roles.get(name, ""))
        for name, dtype in zip(tidy_names(frame.columns), frame.dtypes, strict=True)
    ]
    names = [name if isinstance(name, str | int) else str(name) for name in frame.columns.tolist()]
    if isinstance(raw, Sequence) and isinstance(raw[0], Mapping):
        # A key that only some rows have is data, as in a bag of words.
        shared = [all(key in record for record in raw) for key in frame.columns]
        return [dict(compress(zip(names, row, strict=True), shared)) or {"made-up key": 1}]
    is_flat = np.isscalar(raw[0]) if isinstance(raw, Sequence) else getattr(raw, "ndim", 2) == 1
    if is_flat and len(row) == 1:
        return [_BY_ROLE["text"]] if isinstance(row[0], str) else row
    return pd.DataFrame([row], columns=names)


def _make_cell(dtype: Any, role: str) -> object:
    if isinstance(dtype, pd.CategoricalDtype):
        dtype = dtype.categories.dtype
    return _BY_DTYPE_KIND.get(dtype.kind, _BY_ROLE.get(role, _BY_ROLE["categorical"]))


def _make_sparse_row(n_columns: int) -> Any:
    return sparse.csr_matrix(([1.0], ([0], [0])), shape=(1, n_columns))
