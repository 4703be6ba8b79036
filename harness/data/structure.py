"""The columns that shape a partition: groups, time and given folds."""

import re

import numpy as np
import pandas as pd

from harness.arrays import Array, Ints
from harness.data.cells import GAPS, as_text, cleaned, counted, distinct, quoted
from harness.data.labels import in_order
from harness.data.roles import Conventions, type_column
from harness.errors import HarnessError, listing

_TRAINING = ("-1", "train", "training")


def read_keys(cells: pd.Series, place: str, rows: Ints) -> tuple[Ints, list[str]]:
    """Return a column's distinct texts and each cell's index among them. A gap is refused."""
    codes, spellings = distinct(as_text(cells))
    merged, keys = distinct(cleaned(spellings, GAPS - {"na"}))
    codes = np.append(merged, -1)[codes]
    _refuse_gaps(codes < 0, place, rows)
    return codes, keys.to_pylist()


def _refuse_gaps(gaps: Array, place: str, rows: Ints) -> None:
    if gaps.any():
        raise HarnessError(
            f"{place} has no value in {counted(int(gaps.sum()), 'row')}, "
            f"first in row {rows[gaps.argmax()]}.",
            "Fill the gaps, or remove those rows.",
        )


def read_groups(cells: pd.Series, pattern: str | None, place: str, rows: Ints) -> tuple[Array, str]:
    """Return each row's group, and a notice. A pattern's first bracket, if any, is the group."""
    codes, keys = read_keys(cells, place, rows)
    names = keys if pattern is None else _extracted(keys, pattern, place)
    count = len(set(names))
    example = f": {quoted(keys[0])} is in {quoted(names[0])}" if pattern else ""
    if count < 2:
        raise HarnessError(
            f"{place} puts all rows in one group{example}.",
            "Check dataset.group and dataset.group_pattern.",
        )
    notice = f"{count:,} groups{example}."
    if count == len(codes):
        notice += " Each has one row; dataset.group_pattern can pick a part of the name."
    return np.array(names, dtype=object)[codes], notice


def _extracted(keys: list[str], pattern: str, place: str) -> list[str]:
    fix = "Put brackets round the group's part: '(.+)_' takes all before the last underscore."
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise HarnessError(f"dataset.group_pattern is malformed: {error}.", fix) from error
    names = []
    for key in keys:
        found = compiled.search(key)
        if not found or not (name := found[min(compiled.groups, 1)]):
            raise HarnessError(f"dataset.group_pattern misses {quoted(key)} in {place}.", fix)
        names.append(name)
    return names


def read_time(name: str, cells: pd.Series, rows: Ints, usage: Conventions) -> Array:
    """Return numbers that sort as the column's numbers or dates do."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.cat.codes.where(cells.notna()) if cells.cat.ordered else cells.astype(object)
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iu":
        return np.asarray(cells)  # As floats, nanoseconds would tie.
    typed = type_column(name, cells, None, usage)
    if typed.column.role not in ("numeric", "date"):
        raise HarnessError(
            f"{usage.place(name)} holds neither numbers nor dates, but {quoted(cells.iloc[0])}.",
            "Set dataset.time to a column of numbers, or of dates such as 2024-12-31.",
        )
    _refuse_gaps(np.isnan(typed.values), usage.place(name), rows)
    return np.asarray(typed.values.view(np.int64) if typed.column.role == "date" else typed.values)


def read_folds(cells: pd.Series, place: str, rows: Ints) -> tuple[Ints, str]:
    """Number the given folds from 0, with -1 for rows that only train, and say how."""
    codes, keys = read_keys(cells, place, rows)
    keys = [re.sub(r"(?<=\d)\.0$", "", key.lower()) for key in keys]
    _refuse_gaps(np.array([key == "na" for key in keys])[codes], place, rows)
    tested = in_order(list({key for key in keys if key not in _TRAINING}))
    numbers = {key: number for number, key in enumerate(tested)}
    folds = np.array([numbers.get(key, -1) for key in keys])[codes]
    training = int((folds < 0).sum())
    if not tested or (len(tested) == 1 and not training):
        raise HarnessError(
            f"{place} holds only {quoted(keys[0])}, which splits nothing.",
            "Give each row's test fold, or mark the rows as train and test.",
        )
    notice = f"{counted(len(tested), 'given test fold')}: {listing(tested, 6)}."
    return folds, notice + (f" Only training: {counted(training, 'row')}." if training else "")
