"""The features of a table, and the reader that makes the same features of new rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness.cautions import Caution
from harness.data.column_types.conventions import TableConventions
from harness.data.column_types.detection import detect_useless, type_column
from harness.data.column_types.parser import ColumnParser, parse_numeric_markers
from harness.data.column_types.typed_column import TypedColumn
from harness.data.limits import check_size
from harness.data.missing import find_shared_markers
from harness.data.names import is_id_name, normalise_name, positional_names, tidy_names
from harness.data.roles import ColumnRoles
from harness.data.table import RawTable, as_csr, as_frame, is_sparse
from harness.errors import HarnessError, listing
from harness.notices import RoutineNotice
from harness.options import Limits


@dataclass(frozen=True, kw_only=True)
class FeatureReader:
    """Types new rows as the training data was typed. A final model is pickled with one.

    Attributes:
        parsers: How to read each feature. Empty where the features are a sparse matrix.
        column_orders: The columns that input without names may hold, from the features alone to
            the whole table. The input's number of columns tells which applies.
    """

    feature_names: tuple[str, ...]
    parsers: tuple[ColumnParser, ...]
    column_orders: tuple[tuple[str, ...], ...]

    def transform(self, raw: Any) -> Any:
        """Type a DataFrame, array, sparse matrix or list of texts like the training features."""
        if not self.parsers:
            return self._transform_sparse(raw)
        frame = as_frame(raw.toarray() if is_sparse(raw) else raw)
        positions = self._locate(frame)
        typed = {
            parser.name: parser.parse(frame.iloc[:, position])
            for parser, position in zip(self.parsers, positions, strict=True)
        }
        return pd.DataFrame(typed)

    def select(self, names: Sequence[str]) -> "FeatureReader":
        """Return the reader of these features in this order, which also takes input with all."""
        parsers = {parser.name: parser for parser in self.parsers}
        return FeatureReader(
            feature_names=tuple(names),
            parsers=tuple(parsers[name] for name in names) if parsers else (),
            column_orders=tuple(dict.fromkeys([tuple(names), *self.column_orders])),
        )

    def _transform_sparse(self, raw: Any) -> Any:
        if is_sparse(raw):
            return as_csr(as_csr(raw)[:, self._locate_by_width(raw.shape[1])])
        frame = as_frame(raw)
        try:
            return as_csr(frame.iloc[:, self._locate(frame)].to_numpy(float, na_value=np.nan))
        except HarnessError:
            raise
        except (TypeError, ValueError) as error:
            raise HarnessError(f"this model takes only numbers: {error}.") from error

    def _locate(self, frame: pd.DataFrame) -> list[int]:
        """Find each feature's position in the frame: by its name, a similar name, or its order."""
        names = tidy_names(frame.columns)
        exact = {name: at for at, name in enumerate(names)}
        is_unnamed = names == positional_names(len(names))
        # Numbers are no names where the width shows that a column, such as the target, is absent.
        is_shifted = is_unnamed and any(
            len(order) == len(names) and set(order) != set(names) for order in self.column_orders
        )
        if not is_shifted and all(name in exact for name in self.feature_names):
            return [exact[name] for name in self.feature_names]
        if is_unnamed:
            return self._locate_by_width(len(names))
        # A column with the exact name of a training column cannot stand in for a similar one.
        claimed = set(self.column_orders[0]) | set(self.column_orders[-1])
        loose = {normalise_name(name): at for name, at in exact.items() if name not in claimed}
        positions = {
            name: exact.get(name, loose.get(normalise_name(name), -1))
            for name in self.feature_names
        }
        if absent := [name for name, position in positions.items() if position < 0]:
            raise HarnessError(
                f"the input lacks columns that the model was trained on: {listing(absent)}.",
                f"It has: {listing(names)}",
            )
        return list(positions.values())

    def _locate_by_width(self, n_columns: int) -> list[int]:
        candidates = {
            order
            for order in self.column_orders
            if len(order) == n_columns and set(self.feature_names) <= set(order)
        }
        if len(candidates) != 1:
            raise HarnessError(
                f"the input has {n_columns} unnamed columns, "
                f"and the model takes {len(self.feature_names)}.",
                f"Give these, in this order or by name: {listing(self.feature_names)}",
            )
        positions = {name: at for at, name in enumerate(candidates.pop())}
        return [positions[name] for name in self.feature_names]


@dataclass(frozen=True, eq=False)
class TypedFeatures:
    """A table's typed features.

    Attributes:
        values: As `Dataset.features`.
        roles: The role of every column of the table, those that are no features included.
        n_marked: How many of their cells are missing only because `dataset.missing` lists them.
    """

    values: Any
    roles: dict[str, str]
    reader: FeatureReader
    notices: list[str]
    cautions: tuple[Caution, ...] = ()
    n_marked: int = 0


def make_features(
    table: RawTable, roles: ColumnRoles, conventions: TableConventions, limits: Limits
) -> TypedFeatures:
    """Type each column that may be a feature, and leave out those that are of no use."""
    notices, cautions = list[str](), list[Caution]()
    if table.matrix is not None:
        dense = [name for name in table.columns if name not in roles.non_features]
        if dense or _has_markers(table, conventions):
            check_size(8 * len(table) * len(table.names), f"{table.origin}, made dense,", limits)
            why = f"to sit beside {listing(dense, 4)}" if dense else "to apply dataset.missing"
            notices.append(RoutineNotice(f"The sparse data is made dense, {why}.", "made dense"))
            table = table.densify(table.names)
        else:
            role_of = {name: roles.non_features.get(name, "numeric") for name in table.names}
            reader = _make_reader(table, roles, tuple(table.sparse_names), [])
            return TypedFeatures(
                as_csr(table.matrix), role_of, reader, _describe_left_out(role_of, roles)
            )

    role_of, typed_columns = {}, []
    for name in table.names:
        if name in roles.non_features:
            role_of[name] = roles.non_features[name]
            continue
        cells, forced = table.columns[name], roles.forced.get(name)
        if not forced and name in table.meta_columns:
            role_of[name] = "meta"
            continue
        if not forced and is_nested(cells):
            role_of[name] = "nested"
            continue
        typed = type_column(name, cells, forced or table.declared_roles.get(name), conventions)
        reason = None if forced or table.all_features else detect_useless(typed)
        role_of[name] = reason or typed.parser.role
        if not reason:
            typed_columns.append(typed)
            notices += typed.notices
        # A doubtful reading may be the very reason why a column seems to be of no use.
        if not (reason and is_id_name(name)):
            cautions += typed.cautions
    if not typed_columns:
        columns = listing(f"{name} ({role})" for name, role in role_of.items())
        raise HarnessError(
            f"{table.origin} has no feature to learn from. Its columns: {columns}.",
            "To keep a column, list it in dataset.numeric, dataset.categorical or dataset.text.",
        )
    values = pd.DataFrame({typed.parser.name: typed.values for typed in typed_columns})
    reader = _make_reader(table, roles, tuple(values.columns), typed_columns)
    notices = [*_describe_left_out(role_of, roles), *notices]
    n_marked = sum(typed.n_marked for typed in typed_columns)
    return TypedFeatures(values, role_of, reader, notices, tuple(cautions), n_marked)


def _has_markers(table: RawTable, conventions: TableConventions) -> bool:
    """Tell whether `dataset.missing` names a column of the sparse matrix, or a value in it."""
    numbers = parse_numeric_markers(find_shared_markers(conventions.options) or frozenset())
    is_named = not conventions.column_markers.keys() <= table.columns.keys()
    return is_named or 0 in numbers or bool(np.isin(table.matrix.data, numbers).any())


def is_nested(cells: pd.Series) -> bool:
    """Tell whether cells hold lists or the like."""
    if not pd.api.types.is_object_dtype(cells.dtype):
        return False
    return any(isinstance(cell, list | tuple | dict | np.ndarray) for cell in cells.dropna()[:100])


def _make_reader(
    table: RawTable, roles: ColumnRoles, names: tuple[str, ...], typed_columns: list[TypedColumn]
) -> FeatureReader:
    without_target = tuple(name for name in table.names if name not in roles.target)
    candidates = tuple(name for name in without_target if name not in roles.non_features)
    orders = [names, candidates, without_target]
    if not table.all_features:  # A caller's X never held the target, so a wider X is a mistake.
        orders.append(table.names)
    parsers = tuple(typed.parser for typed in typed_columns)
    return FeatureReader(
        feature_names=names, parsers=parsers, column_orders=tuple(dict.fromkeys(orders))
    )


def summarise_features(roles: Mapping[str, str]) -> str:
    """Say how many features there are of each type, given the role of every column."""
    roles_in_use = ("numeric", "categorical", "date", "text")
    kinds = {role: names for role in roles_in_use if (names := _select_names(roles, role))}
    counts = {role: f"{len(names):,} {role}" for role, names in kinds.items()}
    named = ", ".join(
        count if role == "numeric" else f"{count} ({listing(kinds[role], 4)})"
        for role, count in counts.items()
    )
    notice = f"Features: {named} (dataset.numeric, .categorical, .date, .text)."
    return RoutineNotice(notice, f"features: {', '.join(counts.values())}")


def _describe_left_out(role_of: Mapping[str, str], given: ColumnRoles) -> list[str]:
    roles = {name: role for name, role in role_of.items() if name != given.row_id}
    left_out = {
        "ID" if role == "id" else role: names
        for role in ("id", "constant", "empty", "nested", "meta")
        if (names := _select_names(roles, role))
    }
    notices = list[str]()
    if left_out:
        whole = "; ".join(f"{listing(names, 6)} ({why})" for why, names in left_out.items())
        brief = ", ".join(f"{listing(names, 2)} ({why})" for why, names in left_out.items())
        notice = f"Left out: {whole}. To keep a column, give it a role."
        notices.append(RoutineNotice(notice, f"left out: {brief}"))
    if dropped := _select_names(roles, "dropped"):
        notices.append(RoutineNotice(f"Dropped: {listing(dropped, 6)} (dataset.drop)."))
    return notices


def _select_names(roles: Mapping[str, str], role: str) -> list[str]:
    return [name for name in roles if roles[name] == role]
