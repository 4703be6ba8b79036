"""What every source of data gives: named columns whose roles are not yet known."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from harness.arrays import Ints
from harness.cautions import Caution
from harness.data.cells import as_text, quote, spell, to_series
from harness.errors import HarnessError, listing
from harness.notices import RoutineNotice


@dataclass(frozen=True, eq=False, kw_only=True)
class RawTable:
    """Cells as their source holds them, before any column is typed.

    Attributes:
        origin: How messages name the source.
        names: Every column, in the source's order.
        columns: The cells of every column that is not in `matrix`.
        matrix: The other columns, in order, as a CSR matrix.
        target: The columns that the source itself marks as the target.
        declared_roles: Roles that the source states. Such a column's cells are taken literally.
        meta_columns: The columns that the source marks as no features.
        value_labels: For a column that the source holds as codes, the label of each code.
        digest_spellings: For a column of typed cells that the fingerprint takes as text, the
            function that spells a cell.
        all_features: Whether every column is meant as a feature, as in a numeric array. Then none
            is left out as an ID or a constant.
        separator: The separator of a delimited file, which hints at its decimal mark.
        n_test_rows: How many of the last rows came from a test file.
        n_final_rows: How many further rows, after those, came from the file of a final test.
        notices: What was detected while reading, each with the key that overrides it.
        cautions: The guesses of the reader that could change a result, such as a skipped row.
    """

    origin: str
    names: tuple[str, ...]
    columns: Mapping[str, pd.Series]
    matrix: Any = None
    target: tuple[str, ...] = ()
    declared_roles: Mapping[str, str] = field(default_factory=dict)
    meta_columns: tuple[str, ...] = ()
    value_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    digest_spellings: Mapping[str, Callable[[object], str]] = field(default_factory=dict)
    all_features: bool = False
    separator: str | None = None
    n_test_rows: int = 0
    n_final_rows: int = 0
    notices: tuple[str, ...] = ()
    cautions: tuple[Caution, ...] = ()

    def __len__(self) -> int:
        if self.matrix is not None:
            return int(self.matrix.shape[0])
        return len(next(iter(self.columns.values()), ()))

    @property
    def sparse_names(self) -> list[str]:
        """The names of the columns of `matrix`."""
        return [name for name in self.names if name not in self.columns]

    def with_notices(self, *notices: str) -> "RawTable":
        """Return the table with these notices added."""
        return replace(self, notices=(*self.notices, *notices))

    def take(self, rows: Ints) -> "RawTable":
        """Keep the rows at these positions, which must be increasing."""
        if len(rows) == len(self):
            return self
        columns = {name: cells.iloc[rows] for name, cells in self.columns.items()}
        matrix = None if self.matrix is None else self.matrix[rows]
        return replace(self, columns=columns, matrix=matrix)

    def densify(self, names: Iterable[str]) -> "RawTable":
        """Move those of `names` that lie in the matrix into `columns`."""
        wanted = set(names) - set(self.columns)
        if not wanted:
            return self
        sparse = self.sparse_names
        moving = np.array([name in wanted for name in sparse])
        moved = zip(np.flatnonzero(moving), self.matrix[:, moving].toarray().T, strict=True)
        columns = {**self.columns, **{sparse[at]: pd.Series(cells) for at, cells in moved}}
        matrix = None if moving.all() else self.matrix[:, ~moving]
        return replace(self, columns=columns, matrix=matrix)


def stack(train: RawTable, test: RawTable) -> RawTable:
    """Put a test file's rows below the training file's, matching columns by name."""
    test_names = set(test.names)
    if absent := [name for name in train.names if name not in test_names]:
        raise HarnessError(
            f"{test.origin} lacks columns of {train.origin}: {listing(absent)}.",
            "A test file needs the same columns, the target included.",
        )
    if train.sparse_names != test.sparse_names:
        train, test = train.densify(train.names), test.densify(test.names)
    matrix = None
    if train.matrix is not None:
        from scipy.sparse import vstack

        matrix = vstack([train.matrix, test.matrix], format="csr")
    columns = {
        name: _concatenate(cells, test.columns[name]) for name, cells in train.columns.items()
    }
    notices = [notice for notice in test.notices if notice not in train.notices]
    if extra := sorted(test_names - set(train.names)):
        notice = f"Left out, as only {test.origin} has them: {listing(extra)}."
        notices.append(RoutineNotice(notice, f"only in the test file: {listing(extra, 2)}"))
    mixed = (
        name for name, cells in train.columns.items() if cells.dtype != test.columns[name].dtype
    )
    spellings = {**dict.fromkeys(mixed, spell), **train.digest_spellings, **test.digest_spellings}
    cautions = (*train.cautions, *test.cautions)
    if extra and all(name.isdecimal() for name in test.names):
        message = (
            f"{test.origin} has {len(test.names):,} columns without names, and {train.origin} "
            f"{len(train.names):,}. They are matched from the left, which is wrong unless the "
            "further columns are the last. Give both files the same columns, or a header."
        )
        cautions += (Caution("ambiguous_column", message),)
    stacked = replace(
        train,
        columns=columns,
        matrix=matrix,
        value_labels=_join_value_labels(train, test),
        digest_spellings=spellings,
        cautions=cautions,
    )
    return stacked.with_notices(*notices)


def _join_value_labels(train: RawTable, test: RawTable) -> dict[str, dict[str, str]]:
    joined = {name: dict(labels) for name, labels in train.value_labels.items()}
    for name in (name for name in test.value_labels if name in train.names):
        for code, label in test.value_labels[name].items():
            if (ours := joined.setdefault(name, {}).setdefault(code, label)) != label:
                raise HarnessError(
                    f"the code {code} of {quote(name)} is {quote(ours)} in {train.origin}, but "
                    f"{quote(label)} in {test.origin}.",
                    "Code and label the variable alike in both files.",
                )
    return joined


def _concatenate(upper: pd.Series, lower: pd.Series) -> pd.Series:
    are_numbers = upper.dtype.kind in "iuf" and lower.dtype.kind in "iuf"
    if upper.dtype != lower.dtype and not are_numbers:
        if all(isinstance(cells.dtype, pd.CategoricalDtype) for cells in (upper, lower)):
            texts = [to_series(as_text(cells)) for cells in (upper, lower)]
            return pd.concat(texts, ignore_index=True).astype("category")
        # Fractions stay numbers, since as text they could be read with another decimal mark.
        upper, lower = (
            cells.astype(object)
            if cells.dtype.kind == "f" or pd.api.types.is_object_dtype(cells.dtype)
            else to_series(as_text(cells))
            for cells in (upper, lower)
        )
    return pd.concat([upper, lower], ignore_index=True)


def is_sparse(data: object) -> bool:
    """Tell whether this is a SciPy sparse matrix, without the cost of importing SciPy."""
    return hasattr(data, "tocsr")


def as_csr(data: Any) -> Any:
    """Copy a matrix into canonical CSR form, in which equal matrices have equal bytes."""
    from scipy.sparse import csr_matrix

    matrix = csr_matrix(data, dtype=float, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    matrix.data[~np.isfinite(matrix.data)] = np.nan
    return matrix


def as_frame(data: Any) -> pd.DataFrame:
    """View a table, an array or a list of rows or texts as a DataFrame."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, list) and data and all(type(row) in (list, tuple) for row in data):
        width = max(map(len, data))
        if any(len(row) < width for row in data):  # Lists of tokens differ in length.
            data = [[*row, *[None] * (width - len(row))] for row in data]
    try:
        return pd.DataFrame(data.to_pandas() if hasattr(data, "to_pandas") else data)
    except (TypeError, ValueError) as error:
        shape = f" of shape {data.shape}" if hasattr(data, "shape") else ""
        raise HarnessError(
            f"cannot take a {type(data).__name__}{shape} as a table.",
            "Give a DataFrame, a 2-D array, a sparse matrix or a list of texts.",
        ) from error


def select_raw(X: Any, rows: Ints, columns: list[int] | None, n_rows: int) -> Any:
    """Take rows and columns of a caller's X, keeping its type where that is possible.

    X has `n_rows` rows. Without `columns`, all are kept.
    """
    if is_sparse(X):
        X = X.tocsr()  # The other formats cannot be indexed by row.
    if columns is None and len(rows) == n_rows and not isinstance(X, Mapping):
        return X
    if isinstance(X, list | tuple) and columns is None:
        return [X[row] for row in rows]
    if is_sparse(X) or (isinstance(X, np.ndarray) and not X.dtype.names):
        return X[rows] if columns is None else X[rows][:, columns]
    if isinstance(X, pd.Series):
        return X.iloc[rows]
    return as_frame(X).iloc[rows, slice(None) if columns is None else columns]
