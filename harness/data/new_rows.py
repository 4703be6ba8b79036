"""Reading a file of new rows for a model, in the way that the model's own data was read.

The cells stay as the file holds them. The model types them, as it did those that it was fitted on.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.data.column_types.parser import ColumnParser
from harness.data.formats import read_file
from harness.data.formats.body_profile import is_number
from harness.data.keys import LAYOUT_KEYS, given_keys
from harness.data.names import normalise_name, positional_names
from harness.data.table import RawTable
from harness.errors import HarnessError, listing
from harness.options import DatasetOptions, Limits
from harness.text import format_count

_HEADER_KEYS = {"header", "header_rows"}
_LIBSVM_TARGETS = ("label", "label_")


@dataclass(frozen=True, kw_only=True)
class WantedColumns:
    """What a model needs of a table.

    Attributes:
        names: The columns that it reads.
        orders: The columns that a table without names may hold. Its width tells which applies.
        parsers: How it reads those of its columns that have a parser.
        roles: The role of every column of the data that it was fitted on, if they are known.
    """

    names: tuple[str, ...]
    orders: tuple[tuple[str, ...], ...]
    parsers: tuple[ColumnParser, ...]
    roles: Mapping[str, str]

    @property
    def is_unnamed(self) -> bool:
        """Whether the model's columns are known only by their positions."""
        return all(map(str.isdecimal, self.names))


def read_new_rows(
    path: Path, wanted: WantedColumns, run: DatasetOptions, given: Mapping[str, Any], limits: Limits
) -> RawTable:
    """Return a table that has the wanted columns, under the model's names for them.

    The file is read with the run's layout keys, or without them if it does not fit those. The
    `given` keys hold either way.
    """
    inherited = {
        key: getattr(run, key) for key in given_keys(run) if key in LAYOUT_KEYS - given.keys()
    }
    if given.keys() & _HEADER_KEYS:
        inherited = {key: value for key, value in inherited.items() if key not in _HEADER_KEYS}
    if path.suffix.lower() != Path(run.path or "").suffix.lower():
        # A file of another kind can be misread under these without any error.
        inherited = {
            key: value
            for key, value in inherited.items()
            if key not in ("format", "skip_rows", "skip_footer")
        }
    errors = []
    for keys in _list_readings(inherited, given, wanted):
        try:
            table = _read(path, wanted, DatasetOptions(**keys), limits)
        except HarnessError as error:
            errors.append(error)
        else:
            return _note_inherited(table, {k: v for k, v in inherited.items() if k in keys})
    if inherited and str(errors[0]) != str(errors[1]):
        keys_used = listing(f"dataset.{key}" for key in inherited)
        fix = (
            f"{errors[0].fix}\n  It was read with the run's {keys_used}. Without: {errors[1].cause}"
        )
        raise HarnessError(errors[0].cause, fix)
    raise errors[0]


def _list_readings(
    inherited: Mapping[str, Any], given: Mapping[str, Any], wanted: WantedColumns
) -> Iterator[dict[str, Any]]:
    """Yield the keys to try in turn. A few rows, or one column, give detection little to go by."""
    if inherited:
        yield {**inherited, **given}
    yield dict(given)
    if not wanted.is_unnamed and not given.keys() & _HEADER_KEYS:
        yield {"header": True, **given}
        if len(wanted.names) == 1:
            yield {"header": True, "separator": ",", **given}
    elif len(wanted.names) == 1:
        yield {"separator": ",", **given}


def _note_inherited(table: RawTable, inherited: Mapping[str, Any]) -> RawTable:
    """Name the run's keys that were used, in place of those that this format has no use for."""
    notices, used = list(table.notices), []
    for key, value in inherited.items():
        if idle := [one for one in notices if one.startswith(f"dataset.{key} does not apply")]:
            notices.remove(idle[0])
        else:
            used.append(f"dataset.{key}={json.dumps(value, ensure_ascii=False)}")
    if used:
        notices.insert(0, f"Read with the run's {', '.join(used)}. Set a key to null to detect it.")
    return replace(table, notices=tuple(notices))


def _read(path: Path, wanted: WantedColumns, options: DatasetOptions, limits: Limits) -> RawTable:
    is_header_open = options.header is None and options.header_rows is None
    try:
        table = read_file(path, options, limits)
    except HarnessError:
        if wanted.is_unnamed and is_header_open:  # Its only row may have been taken for a header.
            with suppress(HarnessError):
                table = read_file(path, replace(options, header=False), limits)
                if _is_data([str(cells.iloc[0]) for cells in table.columns.values()], wanted):
                    return name_columns(table, wanted)
        raise
    if table.matrix is not None and table.all_features:
        return _align_libsvm(table, wanted, options)
    if _has_other_names(table, wanted) and is_header_open:
        if _is_data(table.names, wanted):
            table = read_file(path, replace(options, header=False), limits)
        else:
            table = table.with_notices("The first line is taken for a header (dataset.header).")
    return _restore_codes(name_columns(table, wanted), wanted)


def _has_other_names(table: RawTable, wanted: WantedColumns) -> bool:
    """Tell whether a table names its columns, where the model knows only their positions."""
    is_named = table.names != positional_names(len(table.names))
    return wanted.is_unnamed and is_named and not set(wanted.names) <= set(table.names)


def _is_data(cells: Iterable[str], wanted: WantedColumns) -> bool:
    """Tell whether a row holds a number or one of the model's categories, as no header does."""
    categories = {category for parser in wanted.parsers for category in parser.categories}
    return any(cell.strip() in categories or is_number(cell.strip()) for cell in cells)


def name_columns(table: RawTable, wanted: WantedColumns) -> RawTable:
    """Give the wanted columns the model's names: by position, or by a similar name."""
    n_columns = len(table.names)
    if _has_other_names(table, wanted):
        table = _rename(table, positional_names(n_columns)).with_notices(
            f"The model's columns have no names, so those of {table.origin} are taken in order."
        )
    if table.names == positional_names(n_columns):
        # The number of a column says nothing by itself, since the target may have stood before it.
        orders = {order for order in wanted.orders if len(order) == n_columns}
        orders = {order for order in orders if set(wanted.names) <= set(order)}
        if len(orders) != 1:
            raise HarnessError(
                f"{table.origin} has {format_count(n_columns, 'column')} without names, and the "
                f"model takes {len(wanted.names):,}.",
                f"Give these, in this order or under a header: {listing(wanted.names)}",
            )
        return _rename(table, orders.pop())
    claimed = {*wanted.names, *wanted.roles}
    absent = {normalise_name(name): name for name in sorted(set(wanted.names) - set(table.names))}
    names = tuple(
        name if name in claimed else absent.pop(normalise_name(name), name) for name in table.names
    )
    if lacking := set(wanted.names).difference(names):
        raise HarnessError(
            f"{table.origin} lacks {format_count(len(lacking), 'column')} that the model needs: "
            f"{listing(name for name in wanted.names if name in lacking)}.",
            f"It has: {listing(table.names)}",
        )
    return _rename(table, names)


def _rename(table: RawTable, names: tuple[str, ...]) -> RawTable:
    new = dict(zip(table.names, names, strict=True))
    return replace(
        table,
        names=names,
        columns={new[name]: cells for name, cells in table.columns.items()},
        value_labels={new[n]: labels for n, labels in table.value_labels.items() if n in new},
    )


def _align_libsvm(table: RawTable, wanted: WantedColumns, options: DatasetOptions) -> RawTable:
    """Give a libsvm file the model's width. An index that it never uses is a column of zeros."""
    indices = table.sparse_names
    first_column, first_role = next(iter(wanted.roles.items()), ("", ""))
    is_from_libsvm = first_role == "target" and first_column.startswith(_LIBSVM_TARGETS)
    known = [name for name, role in wanted.roles.items() if role != "target"] or [*wanted.names]
    if is_from_libsvm and wanted.is_unnamed:
        names = indices
    else:
        if options.index_base is None and indices[0] == "1" and len(indices) < len(known):
            raise HarnessError(
                f"{table.origin} does not show whether its indices start at 0 or at 1.",
                "Set dataset.index_base.",
            )
        names = [*known, *(f"index {index}" for index in indices[len(known) :])][: len(indices)]
    positions = {name: at for at, name in enumerate(names)}
    matrix = table.matrix.copy()
    matrix.resize(len(table), len(names) + 1)
    taken = [positions.get(name, len(names)) for name in wanted.names]
    unknown = [positions[name] for name in positions.keys() - set(known)]
    if n_rows := int((matrix[:, unknown].getnnz(axis=1) > 0).sum()):
        table = table.with_notices(
            f"Indices that the training data lacked are ignored, in {format_count(n_rows, 'row')}."
        )
    return replace(table, names=wanted.names, columns={}, matrix=matrix[:, taken], target=())


def _restore_codes(table: RawTable, wanted: WantedColumns) -> RawTable:
    """Undo value labels where the model knows the codes, which a few rows cannot show."""
    columns = dict(table.columns)
    for parser in wanted.parsers:
        if labels := table.value_labels.get(parser.name):
            spellings = {label: _spell(code, label, parser) for code, label in labels.items()}
            cells = columns[parser.name].astype(object).map(spellings)
            columns[parser.name] = cells.astype(float) if parser.role == "numeric" else cells
    return replace(table, columns=columns)


def _spell(code: str, label: str, parser: ColumnParser) -> object:
    if parser.role == "numeric":
        return float(code) if is_number(code) else np.nan
    known = (one for one in (label, f"{label} ({code})", code) if one in parser.categories)
    return next(known, label)


def select_columns(table: RawTable, names: tuple[str, ...], *, dense: bool) -> Any:
    """Return these columns as a frame, or as a sparse matrix if all are in one and that will do."""
    if not dense and table.matrix is not None and table.columns.keys().isdisjoint(names):
        positions = {name: at for at, name in enumerate(table.sparse_names)}
        return table.matrix[:, [positions[name] for name in names]]
    columns = table.densify(names).columns
    return pd.DataFrame({name: columns[name].reset_index(drop=True) for name in names})
