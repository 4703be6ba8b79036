"""The form of a caller's own X, for an estimator that was fitted on it and not on the features.

A file holds text, and such an estimator needs the container and the dtypes that it knows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from harness.data.cells import NUMERIC_MISSING_MARKERS, as_text, quote
from harness.data.column_types.parser import ColumnParser
from harness.data.table import as_csr, as_frame, is_sparse
from harness.errors import HarnessError

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


@dataclass(frozen=True)
class InputColumn:
    """A column of X.

    Attributes:
        name: What the run calls it. An array's column keeps its number when others are dropped.
        label: What X calls it.
        kind: NumPy's letter for the kind of its values.
    """

    name: str
    label: Any
    kind: str
    is_categorical: bool = False

    def convert(self, cells: pd.Series) -> pd.Series:
        """Give cells from a file this column's type."""
        values = self._parse(cells.reset_index(drop=True))
        return values.astype("category") if self.is_categorical else values

    def _parse(self, cells: pd.Series) -> pd.Series:
        name, markers = self.name, frozenset(NUMERIC_MISSING_MARKERS)
        if self.kind == "M":
            return pd.Series(
                ColumnParser(name=name, role="date", missing_markers=markers).parse(cells)
            )
        if self.kind in "iuf":
            numbers = ColumnParser(name=name, role="numeric", missing_markers=markers).parse(cells)
            is_whole = self.kind != "f" and (numbers % 1 == 0).all()
            return pd.Series(numbers.astype(int) if is_whole else numbers)
        texts = pd.Series([text or np.nan for text in as_text(cells).to_pylist()], dtype=object)
        if self.kind != "b":
            return texts
        values = texts.map(lambda text: _BOOLEANS.get(text.strip().lower()), na_action="ignore")
        if (is_wrong := values.isna() & texts.notna()).any():
            raise HarnessError(
                f"column {quote(name)} holds {quote(texts[is_wrong].iloc[0])}, where the training "
                "data had true or false.",
                "Correct the cell.",
            )
        return values


@dataclass(frozen=True)
class InputForm:
    """What holds the rows of X, and its columns. It has no value of the user's data.

    Attributes:
        container: "flat" is a list of one value a row, "records" is a list of dicts, and "lists"
            is a list of lists, such as tokens.
    """

    container: Literal["frame", "array", "sparse", "flat", "records", "lists"]
    columns: tuple[InputColumn, ...]

    @classmethod
    def of(cls, X: Any, names: Sequence[str], example: Any) -> Self:
        """Describe X, given the run's names for its columns and a made-up row like its own."""
        if is_sparse(example) or isinstance(example, np.ndarray):
            kind = example.dtype.kind
            columns = tuple(InputColumn(name, at, kind) for at, name in enumerate(names))
            return cls("sparse" if is_sparse(example) else "array", columns)
        frame = as_frame(X)
        columns = tuple(map(_describe_column, names, frame.columns.tolist(), frame.dtypes))
        if isinstance(example, pd.DataFrame):
            return cls("lists" if isinstance(X, list | tuple) else "frame", columns)
        if isinstance(example[0], Mapping):
            return cls("records", tuple(one for one in columns if one.label in example[0]))
        return cls("flat", columns)

    @classmethod
    def guess(cls, roles: Mapping[str, str]) -> Self:
        """Infer the form from the roles of X's columns, for a model that release 1.0 saved."""
        columns = tuple(
            InputColumn(name, name, "f" if role == "numeric" else "O")
            for name, role in roles.items()
        )
        if list(roles.values()) == ["text"]:
            return cls("flat", columns)
        if not all(map(str.isdecimal, roles)):
            return cls("frame", columns)
        return cls("flat" if [one.kind for one in columns] == ["O"] else "array", columns)

    @property
    def names(self) -> tuple[str, ...]:
        """The columns as a file's header would name them."""
        return tuple(column.name for column in self.columns)

    def select(self, X: Any) -> Any:
        """Leave out a frame's further columns, which the estimator would refuse or misread."""
        labels = [column.label for column in self.columns]
        is_named = self.container == "frame" and all(isinstance(label, str) for label in labels)
        if not is_named or not isinstance(X, pd.DataFrame) or not X.columns.is_unique:
            return X
        return X[labels] if len(set(labels) & set(X.columns)) == len(labels) else X

    def build(self, cells: pd.DataFrame) -> Any:
        """Make X of a file's cells, whose columns include `names`. A frame keeps the others."""
        frame = pd.DataFrame({one.label: one.convert(cells[one.name]) for one in self.columns})
        if self.container == "frame":
            return frame.join(cells.drop(columns=list(self.names)).reset_index(drop=True))
        if self.container == "flat":
            return frame.iloc[:, 0].fillna("").tolist()
        if self.container == "records":
            return frame.to_dict("records")
        if self.container == "lists":
            return frame.to_numpy().tolist()
        return as_csr(frame.to_numpy()) if self.container == "sparse" else frame.to_numpy()

    def relabel(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Give a frame that has the run's names for its columns the labels that X had."""
        return frame.rename(columns={column.name: column.label for column in self.columns})


def _describe_column(name: str, label: Any, dtype: Any) -> InputColumn:
    if isinstance(dtype, pd.CategoricalDtype):
        return InputColumn(name, label, dtype.categories.dtype.kind, is_categorical=True)
    return InputColumn(name, label, dtype.kind)
