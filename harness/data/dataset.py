"""A data set, ready to be split."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from harness.arrays import Array, Ints
from harness.cautions import Caution
from harness.data.column_types.conventions import TableConventions
from harness.data.features import FeatureReader
from harness.data.fingerprint import fingerprint
from harness.data.table import is_sparse, select_raw
from harness.problem import Problem

NOT_IN_RAW = ("target", "group", "fold", "time", "weight", "dropped")
"""The roles of the columns that `Dataset.raw` lacks."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    """Typed features, and the problem that they are to solve.

    Attributes:
        features: A CSR matrix, or a DataFrame whose dtypes are its columns' roles: float64
            (numeric), category (categorical), datetime64 (date) or str (free text).
        labels: What estimators are given for each of the problem's classes: whole numbers or
            booleans where the labels are such, else text.
        roles: The role of every column of the source, those that are no features included.
        fingerprint: A digest of the cells and the columns' roles.
        origin: Where the data came from: a path, or a description.
        reader: Turns new rows into features like these.
        raw: The caller's own X without the dropped rows, for pipelines that prepare it
            themselves. None for data that was read here, or that `dataset.missing` changed.
        time: Numbers that put the rows in time order.
        folds: The given fold in which each row is tested, from 0; -1 if it only trains.
        is_final: Whether each row came from the file of a final test. None without such a file.
        ids, id_column: What the user calls each row, and the column that says so, if one does.
        left_out: The cells of the columns that are no features or that hold codes such as 007,
            with all it takes to type them.
        cost_reader: Reads the costs that differ by row from new rows.
        n_marked: How many cells of the features `dataset.missing` made missing.
        notices: What was detected or assumed, each with the key that overrides it.
    """

    name: str
    features: Any
    problem: Problem
    labels: Array
    roles: dict[str, str]
    fingerprint: str
    origin: str
    reader: FeatureReader
    raw: Any = None
    time: Array | None = None
    folds: Ints | None = None
    is_final: Array | None = None
    ids: Array | None = None
    id_column: str | None = None
    left_out: TableConventions | None = None
    cost_reader: FeatureReader | None = None
    n_marked: int = 0
    notices: tuple[str, ...] = ()
    cautions: tuple[Caution, ...] = ()

    def take(self, rows: Ints) -> Self:
        """Return the data set of the rows at these positions, which must be increasing."""
        features, raw, left_out = self.features, self.raw, self.left_out
        if raw is not None:
            raw = select_raw(raw, rows, None, len(self.problem))
        by_row = {name: getattr(self, name) for name in ("time", "folds", "is_final", "ids")}
        return replace(
            self,
            features=(
                features[rows]
                if is_sparse(features)
                else features.iloc[rows].reset_index(drop=True)
            ),
            problem=self.problem.take(rows),
            fingerprint=fingerprint(self.fingerprint, rows),
            raw=raw,
            left_out=left_out and replace(left_out, table=left_out.table.take(rows)),
            **{name: values[rows] for name, values in by_row.items() if values is not None},
        )

    def with_features(self, names: Sequence[str]) -> Self:
        """Return the data set as a classifier sees it that gets these features, in this order."""
        features, raw, n_rows = self.features, self.raw, len(self.problem)
        if is_sparse(features):
            features = features[:, _locate(names, self.reader.feature_names)]
        else:
            features = features[list(names)]
        if raw is not None:
            raw = select_raw(raw, np.arange(n_rows), self.locate_in_raw(names), n_rows)
        kept = {name: self.roles[name] for name in names}
        others = {
            name: role if role in NOT_IN_RAW else "dropped"
            for name, role in self.roles.items()
            if name not in kept
        }
        reader = self.reader.select(names)
        return replace(self, features=features, reader=reader, raw=raw, roles=kept | others)

    @property
    def raw_names(self) -> list[str]:
        """The names of the columns of `raw`."""
        return [name for name, role in self.roles.items() if role not in NOT_IN_RAW]

    def locate_in_raw(self, names: Sequence[str]) -> list[int]:
        """Return the positions of these columns in `raw`."""
        return _locate(names, self.raw_names)


def _locate(names: Sequence[str], among: Sequence[str]) -> list[int]:
    positions = {name: at for at, name in enumerate(among)}
    return [positions[name] for name in names]
