"""What every source yields: named columns whose roles are not yet known."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from harness.data.cells import as_text, text_series
from harness.errors import HarnessError, listing
from harness.options import Limits

MEGABYTE = 2**20


@dataclass(frozen=True, eq=False, kw_only=True)
class Table:
    """Cells as their source holds them.

    Attributes:
        origin: How messages name the source.
        names: Every column, in the source's order.
        columns: The cells of every column that is not in `matrix`.
        matrix: The other columns, in order, as a CSR matrix.
        target: The source's own target columns.
        declared: Roles that the source states. Such a column's cells are taken literally.
        complete: Whether every column is meant as a feature, so that none is an ID or constant.
        separator: That of a delimited file, which hints at its decimal mark.
        test_rows: How many of the last rows came from a test file.
    """

    origin: str
    names: tuple[str, ...]
    columns: Mapping[str, pd.Series]
    matrix: Any = None
    target: tuple[str, ...] = ()
    declared: Mapping[str, str] = field(default_factory=dict)
    complete: bool = False
    separator: str | None = None
    test_rows: int = 0
    notices: tuple[str, ...] = ()

    def __len__(self) -> int:
        if self.matrix is not None:
            return int(self.matrix.shape[0])
        return len(next(iter(self.columns.values()), ()))

    @property
    def sparse_names(self) -> list[str]:
        return [name for name in self.names if name not in self.columns]

    def saying(self, *notices: str) -> "Table":
        return replace(self, notices=(*self.notices, *notices))

    def densified(self, names: Iterable[str]) -> "Table":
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


def check_width(columns: int, origin: str, limits: Limits) -> None:
    if columns > limits.columns:
        raise HarnessError(
            f"{origin} has {columns:,} columns, and the limit is {limits.columns:,}.",
            f"Raise it with limits.columns={columns}",
        )


def check_size(size: float, origin: str, limits: Limits) -> None:
    if size > limits.megabytes * MEGABYTE:
        raise HarnessError(
            f"{origin} holds more than {limits.megabytes:,} MB of data, which is the limit.",
            "Take a sample of its rows, or raise limits.megabytes.",
        )


def stack(train: Table, test: Table) -> Table:
    """Put a test file's rows below the training file's, matching columns by name."""
    present = set(test.names)
    if absent := [name for name in train.names if name not in present]:
        raise HarnessError(
            f"{test.origin} lacks columns of {train.origin}: {listing(absent)}.",
            "A test file needs the same columns, the target included.",
        )
    if train.sparse_names != test.sparse_names:
        train, test = train.densified(train.names), test.densified(test.names)
    matrix = None
    if train.matrix is not None:
        from scipy.sparse import vstack

        matrix = vstack([train.matrix, test.matrix], format="csr")
    columns = {name: _joined(cells, test.columns[name]) for name, cells in train.columns.items()}
    notices = [notice for notice in test.notices if notice not in train.notices]
    if extra := sorted(present - set(train.names)):
        notices.append(f"Left out, as only {test.origin} has them: {listing(extra)}.")
    stacked = replace(train, columns=columns, matrix=matrix, test_rows=len(test))
    return stacked.saying(*notices)


def _joined(upper: pd.Series, lower: pd.Series) -> pd.Series:
    if upper.dtype != lower.dtype:
        upper, lower = text_series(as_text(upper)), text_series(as_text(lower))
    return pd.concat([upper, lower], ignore_index=True)
