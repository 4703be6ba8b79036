"""The columns that decide how rows are split: groups, time and given folds."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from harness.arrays import Array, Ints
from harness.cautions import Caution
from harness.data.cells import MISSING_MARKERS, as_text, clean, factorize, quote
from harness.data.column_types.conventions import TableConventions
from harness.data.column_types.detection import type_column
from harness.data.labels import sort_labels
from harness.errors import HarnessError, listing
from harness.notices import RoutineNotice
from harness.text import format_count

_TRAINING = ("-1", "train", "training")


def read_keys(
    cells: pd.Series, place: str, rows: Ints, markers: Collection[str] = ()
) -> tuple[Ints, list[str]]:
    """Return each cell's index among the distinct texts, and those.

    None may be missing. `markers` are the user's own for this column.
    """
    codes, spellings = factorize(as_text(cells))
    merged, keys = factorize(clean(spellings, (MISSING_MARKERS - {"na"}).union(markers)))
    codes = np.append(merged, -1)[codes]
    _refuse_missing(codes < 0, place, rows)
    return codes, keys.to_pylist()


def _read_column_keys(
    name: str, rows: Ints, conventions: TableConventions
) -> tuple[Ints, list[str]]:
    markers = conventions.column_markers.get(name, ())
    return read_keys(conventions.table.columns[name], conventions.place(name), rows, markers)


def _refuse_missing(is_missing: Array, place: str, rows: Ints) -> None:
    if is_missing.any():
        raise HarnessError(
            f"{place} has no value in {format_count(int(is_missing.sum()), 'row')}, "
            f"first in row {rows[is_missing.argmax()]}.",
            "Fill the missing values, or remove those rows.",
        )


def read_groups(name: str, rows: Ints, conventions: TableConventions) -> tuple[Array, str]:
    """Return each row's group, and a notice. A pattern's first bracket, if any, is the group."""
    pattern, place = conventions.options.group_pattern, conventions.place(name)
    codes, keys = _read_column_keys(name, rows, conventions)
    names = _merge_whole_numbers(keys) if pattern is None else _extract_groups(keys, pattern, place)
    n_groups = len(set(names))
    example = f": {quote(keys[0])} is in {quote(names[0])}" if pattern else ""
    if n_groups < 2:
        raise HarnessError(
            f"{place} puts all rows in one group{example}.",
            "Check dataset.group and dataset.group_pattern.",
        )
    notice = f"{n_groups:,} groups{example}."
    if n_groups == len(codes):
        notice += " Each has one row; dataset.group_pattern can pick a part of the name."
    else:
        notice = RoutineNotice(notice, f"{n_groups:,} groups")
    return np.array(names, dtype=object)[codes], notice


def _merge_whole_numbers(keys: list[str]) -> list[str]:
    """Make one group of 7 and 7.0, as a file has them that was joined from several exports."""
    known, wholes = set(keys), (re.sub(r"^(-?\d+)[.,]0$", r"\1", key) for key in keys)
    return [whole if whole in known else key for key, whole in zip(keys, wholes, strict=True)]


def _extract_groups(keys: list[str], pattern: str, place: str) -> list[str]:
    fix = "Put brackets round the group's part: '(.+)_' takes all before the last underscore."
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise HarnessError(f"dataset.group_pattern is malformed: {error}.", fix) from error
    names = []
    for key in keys:
        found = compiled.search(key)
        if not found or not (name := found[min(compiled.groups, 1)]):
            raise HarnessError(f"dataset.group_pattern misses {quote(key)} in {place}.", fix)
        names.append(name)
    return names


def read_time(
    name: str, rows: Ints, conventions: TableConventions
) -> tuple[Array, tuple[Caution, ...]]:
    """Return numbers that sort as the column's numbers or dates do, and doubts about them."""
    cells = conventions.table.columns[name]
    if markers := conventions.given_markers(name):
        read_keys(cells, conventions.place(name), rows, markers)  # This refuses a marked cell.
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.cat.codes.where(cells.notna()) if cells.cat.ordered else cells.astype(object)
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iu":
        return np.asarray(cells), ()  # Floats would round timestamps in nanoseconds into ties.
    typed = type_column(name, cells, None, conventions)
    if typed.parser.role not in ("numeric", "date"):
        raise HarnessError(
            f"{conventions.place(name)} holds neither numbers nor dates, "
            f"but {quote(cells.iloc[0])}.",
            "Set dataset.time to a column of numbers, or of dates such as 2024-12-31.",
        )
    _refuse_missing(np.isnan(typed.values), conventions.place(name), rows)
    values = typed.values.view(np.int64) if typed.parser.role == "date" else typed.values
    return np.asarray(values), typed.cautions


def read_folds(name: str, rows: Ints, conventions: TableConventions) -> tuple[Ints, str]:
    """Number the given folds from 0, with -1 for rows that only train, and return a notice."""
    place = conventions.place(name)
    codes, keys = _read_column_keys(name, rows, conventions)
    keys = [re.sub(r"(?<=\d)\.0$", "", key.lower()) for key in keys]
    _refuse_missing(np.array([key == "na" for key in keys])[codes], place, rows)
    tested = sort_labels(list({key for key in keys if key not in _TRAINING}))
    numbers = {key: number for number, key in enumerate(tested)}
    folds = np.array([numbers.get(key, -1) for key in keys])[codes]
    n_train_only = int((folds < 0).sum())
    if not tested or (len(tested) == 1 and not n_train_only):
        raise HarnessError(
            f"{place} holds only {quote(keys[0])}, which splits nothing.",
            "Give each row's test fold, or mark the rows as train and test.",
        )
    count = format_count(len(tested), "given test fold")
    notice = f"{count}: {listing(tested, 6)}."
    if n_train_only:
        notice += f" Only training: {format_count(n_train_only, 'row')}."
    return folds, RoutineNotice(notice, count)
