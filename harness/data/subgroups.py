"""Dividing the rows into subgroups by the values of one column."""

from collections.abc import Sequence
from decimal import ROUND_FLOOR, Context
from itertools import pairwise

import numpy as np
import pandas as pd

from harness.arrays import Floats, Ints
from harness.data.cells import as_text, clean, fullmatch, quote, to_series
from harness.data.column_types.conventions import TableConventions
from harness.data.column_types.detection import detect_useless, type_column
from harness.data.labels import sort_labels
from harness.data.names import is_id_name
from harness.errors import HarnessError
from harness.row_details import Slicing

MISSING = "(missing)"
MAX_SUBGROUPS = 50
MAX_UNCUT_NUMBERS = 6
"""A column with up to this many distinct numbers gets a subgroup for each."""


def holds_codes(cells: pd.Series) -> bool:
    """Tell whether cells such as 007 or TRUE would no longer be recognised as plain numbers."""
    if cells.dtype.kind != "O":
        return bool(cells.dtype.kind == "b")
    sample = as_text(cells.iloc[:: len(cells) // 500 + 1])
    return bool(fullmatch(sample, r"\s*(0[0-9]+|true|false)\s*").any())


def type_slice(
    name: str, role: str | None, conventions: TableConventions, *, is_cut: bool
) -> pd.Series:
    """Type a column as `role`, or else as its cells suggest.

    Codes and ids are no amounts, so they stay text unless the user gave points to cut them at.
    """
    cells = conventions.table.columns[name]
    typed = type_column(name, cells, role, conventions)
    values = pd.Series(typed.values)
    if role or is_cut or typed.parser.role != "numeric":
        return values
    if not holds_codes(cells) and detect_useless(typed) != "id":
        return values
    # Each number keeps its first spelling, so that TRUE and true are one subgroup.
    return to_series(clean(as_text(cells))).groupby(values.to_numpy()).transform("first")


def make_slicing(column: str, values: pd.Series, cuts: Sequence[float] | None) -> Slicing:
    """Divide the rows by a typed column. Rows without a value are a subgroup of their own."""
    is_number = values.dtype.kind == "f"
    if values.isna().all():
        raise HarnessError(f"slices names {quote(column)}, which is empty.", "Leave it out.")
    if cuts and not is_number:
        raise HarnessError(
            f"slices gives points to cut {quote(column)} at, but it does not hold numbers.",
            "List the column without points.",
        )
    if cuts and len(cuts) >= MAX_SUBGROUPS:
        raise HarnessError(
            f"slices cuts {quote(column)} at {len(cuts):,} points, and takes {MAX_SUBGROUPS} "
            "subgroups at most.",
            "Give fewer points.",
        )
    if values.dtype.kind == "M":
        codes, names = _cut_dates(values)
    elif is_number and (cuts or (values.nunique() > MAX_UNCUT_NUMBERS and not is_id_name(column))):
        numbers = values.to_numpy()
        points = np.unique(cuts) if cuts else _shorten(_find_quartiles(numbers), numbers)
        codes, names = _cut(numbers, points, [f"{point:.15g}" for point in points])
    else:
        codes, names = _list_values(column, values)
    missing = names.index(MISSING) if MISSING in names else len(names)
    used, codes = np.unique(np.where(values.isna(), missing, codes), return_inverse=True)
    subgroups = tuple([*names, MISSING][index] for index in used)
    if len(subgroups) < 2:
        raise HarnessError(
            f"slices puts all rows into one subgroup of {quote(column)}: {quote(subgroups[0])}.",
            "Cut it at other points, or leave it out." if cuts else "Leave the column out.",
        )
    return Slicing(column, subgroups, codes, tuple(cuts) if cuts else None)


def _find_quartiles(numbers: Floats) -> Floats:
    """Return values of the column that cut it into quarters, as far as ties allow."""
    present = numbers[~np.isnan(numbers)]
    points = np.quantile(present, [0.25, 0.5, 0.75], method="higher")
    # A cut at the least value would leave nothing below it, so it moves up to the next value.
    next_least = present[present > present.min()].min(initial=present.max())
    return np.unique(np.maximum(points, next_least))


def _shorten(points: Floats, numbers: Floats) -> Floats:
    """Give each point the fewest digits with which it still divides the numbers as it did.

    >>> _shorten(np.array([2.71828, 35.0]), np.array([2.6, 2.71828, 34.0, 35.0])).tolist()
    [2.7, 35.0]
    """

    def shorten(point: float) -> float:
        below = numbers[numbers < point].max()
        contexts = (Context(prec=digits, rounding=ROUND_FLOOR) for digits in range(1, 18))
        rounded = (float(context.create_decimal(repr(point))) for context in contexts)
        return next((one for one in rounded if one > below), point)

    return np.array([shorten(point) for point in points.tolist()])


def _cut(numbers: Floats, points: Floats, texts: Sequence[str]) -> tuple[Ints, list[str]]:
    between = (f"{low} to under {high}" for low, high in pairwise(texts))
    names = [f"under {texts[0]}", *between, f"{texts[-1]} or more"]
    return np.searchsorted(points, numbers, side="right"), names


def _cut_dates(values: pd.Series) -> tuple[Ints, list[str]]:
    days = values.to_numpy().astype("datetime64[D]")
    numbers = np.where(values.isna(), np.nan, days.astype(float))
    points = _find_quartiles(numbers)
    texts = [str(np.datetime64(int(point), "D")) for point in points]
    between = (f"{low} to before {high}" for low, high in pairwise(texts))
    names = [f"before {texts[0]}", *between, f"{texts[-1]} or later"]
    return _cut(numbers, points, texts)[0], names


def _list_values(column: str, values: pd.Series) -> tuple[Ints, list[str]]:
    codes, found = pd.factorize(values)
    if len(found) > MAX_SUBGROUPS:
        raise HarnessError(
            f"{quote(column)} has {len(found):,} values, and slices takes {MAX_SUBGROUPS} at most.",
            "Slice by a column that gathers them into fewer. Numbers can also be cut, as in "
            "slices={age: [30, 60]}",
        )
    texts = [f"{value:.15g}" if isinstance(value, float) else str(value) for value in found]
    names = list(sort_labels(list(dict.fromkeys(texts))))
    return np.array([*map(names.index, texts), -1])[codes], names
