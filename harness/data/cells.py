"""Operations on whole columns of text cells, and the markers of a missing value.

Arrow does the work, since a loop over cells in Python would be too slow for large files.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.arrays import Array, Floats, Ints
from harness.compat import TEXT_DTYPE

ArrowStrings: TypeAlias = Any
"""An Arrow array of large strings."""

MISSING_MARKERS = frozenset({"?", "na", "n/a", "#n/a", "nan", "null", "<na>", "\\n"})
"""In lower case, what marks a missing value in any column."""

NUMERIC_MISSING_MARKERS = MISSING_MARKERS | {
    *("none", "nil", "missing", "n.a.", "nat", "-", "--", "---", "\u2013", "\u2014", "."),
    *("inf", "+inf", "-inf", "infinity", "+infinity", "-infinity", "\u221e", "-\u221e"),
    *("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
}
"""In lower case, what marks a missing value in a column of numbers or dates."""


def to_strings(values: Iterable[str | None]) -> ArrowStrings:
    """Make an Arrow array of Python strings, with null for None."""
    values = list(values)
    try:
        return pa.array(values, pa.large_string())
    except UnicodeEncodeError:
        # JSON and Python strings can hold half of a surrogate pair, which UTF-8 cannot.
        return to_strings(value and value.encode(errors="replace").decode() for value in values)


def as_text(cells: pd.Series) -> ArrowStrings:
    """Convert cells of any type to text, as `spell` does, with null for a missing value."""
    dtype = cells.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        codes = cells.cat.codes.to_numpy()
        return as_text(pd.Series(dtype.categories)).take(pa.array(codes, mask=codes < 0))
    if isinstance(dtype, pd.StringDtype) or (isinstance(dtype, np.dtype) and dtype.kind in "iu"):
        text = pa.array(cells).cast(pa.large_string())
        return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    if pd.api.types.is_object_dtype(dtype):
        # Factorising first would take 1 and True for one value, and fail on lists.
        is_missing = cells.isna().tolist()
        return to_strings(
            None if missing else spell(cell)
            for cell, missing in zip(cells, is_missing, strict=True)
        )
    codes, values = pd.factorize(cells)
    return to_strings(map(spell, values.to_numpy())).take(pa.array(codes, mask=codes < 0))


def spell(value: object) -> str:
    """Convert one value to text. A whole float loses its point, so that 1.0 and 1 are equal."""
    if (
        isinstance(value, float | np.floating)
        and float(value).is_integer()
        and -1e16 < value < 1e16
    ):
        return str(int(value))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def find_stored_fractions(cells: pd.Series) -> Floats:
    """Return the fractions that a column of objects holds as numbers, and NaN for other cells.

    These must not be parsed, since the text of 1.234 could mean 1234. Whole numbers and dates
    are spelled in a way that has only one reading.
    """
    if not pd.api.types.is_object_dtype(cells.dtype):
        return np.full(len(cells), np.nan)
    return np.array([float(cell) if is_stored_fraction(cell) else np.nan for cell in cells], float)


def is_stored_fraction(cell: object) -> bool:
    """Tell whether a cell is a finite number that `spell` may write with a point."""
    if isinstance(cell, Decimal):
        return cell.is_finite() and math.isfinite(cell)
    return isinstance(cell, float | np.floating) and math.isfinite(cell) and "." in spell(cell)


def to_series(text: ArrowStrings) -> pd.Series:
    """Wrap an Arrow array as a pandas Series of the `str` dtype."""
    return pd.Series(pd.array(text.cast(pa.large_string()), dtype=TEXT_DTYPE), copy=False)


def make_series(values: Sequence[Any]) -> pd.Series:
    """Make a Series of Python values: of text or floats if all are such, else of objects."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return to_series(to_strings(values))
    cells = pd.Series(values, dtype=object)
    try:
        return cells.astype(float) if float in kinds and kinds <= {int, float} else cells
    except OverflowError:
        return cells


def factorize(text: ArrowStrings) -> tuple[Ints, ArrowStrings]:
    """Return each cell's index among the distinct values (-1 for null), and those values."""
    encoded = pc.dictionary_encode(text)
    return to_numpy(pc.fill_null(encoded.indices, -1)), encoded.dictionary


def clean(text: ArrowStrings, markers: Collection[str] = ()) -> ArrowStrings:
    """Trim cells, and make null those that are empty or, in lower case, among `markers`."""
    text = pc.utf8_trim_whitespace(text)
    folded = pc.utf8_lower(text) if markers else text
    return pc.if_else(pc.is_in(folded, to_strings(["", *markers])), None, text)


def fullmatch(text: ArrowStrings, pattern: str) -> Array:
    """Tell for each cell whether the pattern matches all of it, ignoring case."""
    found = pc.match_substring_regex(text, f"^(?:{pattern})$", ignore_case=True)
    return to_numpy(pc.fill_null(found, False))


def is_present(text: ArrowStrings) -> Array:
    return to_numpy(text.is_valid())


def to_numpy(values: Any) -> Array:
    return np.asarray(values.to_numpy(zero_copy_only=False))


def take_evenly(text: ArrowStrings, limit: int) -> ArrowStrings:
    """Take up to `limit` evenly spaced cells. The first ones would mislead in a sorted file."""
    if len(text) <= limit:
        return text
    return text.take(np.linspace(0, len(text) - 1, limit).astype(int))


def quote(value: object, most: int = 40) -> str:
    """Put a name or a cell in quotes for a message, with control characters escaped.

    >>> print(quote("a long cell", most=6))
    "a long..."
    """
    text = "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(value)[:200])
    return f'"{text[:most]}..."' if len(text) > most else f'"{text}"'
