"""Turning new rows into features by the conventions of the training data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness.data.column import Column
from harness.data.names import loosely, positional_names, tidy_names
from harness.errors import HarnessError, listing


@dataclass(frozen=True, kw_only=True)
class Reader:
    """What a final model needs in order to take raw columns. It can be pickled.

    Attributes:
        names: The features' names.
        columns: How to read each of them. Empty where the features are a sparse matrix.
        layouts: The columns that input without names may hold. Its width tells which.
    """

    names: tuple[str, ...]
    columns: tuple[Column, ...]
    layouts: tuple[tuple[str, ...], ...]

    def features(self, raw: Any) -> Any:
        """Type a DataFrame, array, sparse matrix or list of texts like the training features."""
        if not self.columns:
            return self._sparse(raw)
        frame = as_frame(raw.toarray() if is_sparse(raw) else raw)
        places = self._places(frame)
        typed = {
            column.name: column.read(frame.iloc[:, place])
            for column, place in zip(self.columns, places, strict=True)
        }
        return pd.DataFrame(typed)

    def _sparse(self, raw: Any) -> Any:
        if is_sparse(raw):
            return as_csr(as_csr(raw)[:, self._by_width(raw.shape[1])])
        frame = as_frame(raw)
        try:
            return as_csr(frame.iloc[:, self._places(frame)].to_numpy(float, na_value=np.nan))
        except HarnessError:
            raise
        except (TypeError, ValueError) as error:
            raise HarnessError(f"this model takes only numbers: {error}.") from error

    def _places(self, frame: pd.DataFrame) -> list[int]:
        names = tidy_names(frame.columns)
        exact = {name: at for at, name in enumerate(names)}
        if all(name in exact for name in self.names):
            return [exact[name] for name in self.names]
        if names == positional_names(len(names)):
            return self._by_width(len(names))
        # A column that another feature claims by its exact name is no stand-in.
        claimed = set(self.layouts[0]) | set(self.layouts[-1])
        loose = {loosely(name): at for name, at in exact.items() if name not in claimed}
        places = {name: exact.get(name, loose.get(loosely(name), -1)) for name in self.names}
        if absent := [name for name, place in places.items() if place < 0]:
            raise HarnessError(
                f"the input lacks columns that the model was trained on: {listing(absent)}.",
                f"It has: {listing(names)}",
            )
        return list(places.values())

    def _by_width(self, width: int) -> list[int]:
        fitting = {layout for layout in self.layouts if len(layout) == width}
        if len(fitting) != 1:
            raise HarnessError(
                f"the input has {width} unnamed columns, and the model takes {len(self.names)}.",
                f"Give these, in this order or by name: {listing(self.names)}",
            )
        places = {name: at for at, name in enumerate(fitting.pop())}
        return [places[name] for name in self.names]


def is_sparse(data: object) -> bool:
    return hasattr(data, "tocsr")


def as_csr(data: Any) -> Any:
    """Copy a matrix into the one form in which equal matrices have equal bytes."""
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
    try:
        return pd.DataFrame(data.to_pandas() if hasattr(data, "to_pandas") else data)
    except (TypeError, ValueError) as error:
        shape = f" of shape {data.shape}" if hasattr(data, "shape") else ""
        raise HarnessError(
            f"cannot take a {type(data).__name__}{shape} as a table.",
            "Give a DataFrame, a 2-D array, a sparse matrix or a list of texts.",
        ) from error
