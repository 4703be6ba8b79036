"""Cells as text, and the spellings of a gap. Arrow does the work on whole columns."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.arrays import Array, Ints

Text: TypeAlias = Any
"""An Arrow array of large strings."""

_STR = pd.StringDtype("pyarrow", na_value=np.nan)

GAPS = frozenset({"?", "na", "n/a", "#n/a", "nan", "null", "<na>", "\\n"})
"""In lower case, what stands for a gap in any column."""

NUMBER_GAPS = GAPS | {
    *("none", "nil", "missing", "n.a.", "nat", "-", "--", "---", "\u2013", "\u2014", "."),
    *("inf", "+inf", "-inf", "infinity", "+infinity", "-infinity", "\u221e", "-\u221e"),
    *("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
}
"""And what does so among numbers and dates."""


def strings(values: Iterable[str | None]) -> Text:
    values = list(values)
    try:
        return pa.array(values, pa.large_string())
    except UnicodeEncodeError:
        # JSON and Python strings can hold half of a surrogate pair, which UTF-8 cannot.
        return strings(value and value.encode(errors="replace").decode() for value in values)


def as_text(cells: pd.Series) -> Text:
    """Spell cells of any type, with null for a gap and no point in a whole number."""
    dtype = cells.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        codes = cells.cat.codes.to_numpy()
        return as_text(pd.Series(dtype.categories)).take(pa.array(codes, mask=codes < 0))
    if isinstance(dtype, pd.StringDtype) or (isinstance(dtype, np.dtype) and dtype.kind in "iu"):
        text = pa.array(cells).cast(pa.large_string())
        return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    if pd.api.types.is_object_dtype(dtype):
        # Factorising first would take 1 and True for one value, and fail on lists.
        gaps = cells.isna().tolist()
        return strings(None if gap else spell(cell) for cell, gap in zip(cells, gaps, strict=True))
    codes, values = pd.factorize(cells)
    return strings(map(spell, values.to_numpy())).take(pa.array(codes, mask=codes < 0))


def spell(value: object) -> str:
    if (
        isinstance(value, float | np.floating)
        and float(value).is_integer()
        and -1e16 < value < 1e16
    ):
        return str(int(value))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def text_series(text: Text) -> pd.Series:
    return pd.Series(
        pd.arrays.ArrowStringArray(text.cast(pa.large_string()), dtype=_STR), copy=False
    )


def series_of(values: Sequence[Any]) -> pd.Series:
    """Hold Python values as numbers or text where they are all such."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return text_series(strings(values))
    cells = pd.Series(values, dtype=object)
    try:
        return cells.astype(float) if float in kinds and kinds <= {int, float} else cells
    except OverflowError:
        return cells


def distinct(text: Text) -> tuple[Ints, Text]:
    """Return the distinct values, and each cell's index among them or -1 for null."""
    encoded = pc.dictionary_encode(text)
    return numpy(pc.fill_null(encoded.indices, -1)), encoded.dictionary


def cleaned(text: Text, gaps: Collection[str] = ()) -> Text:
    """Trim cells, and make null those that are empty or, in lower case, among `gaps`."""
    text = pc.utf8_trim_whitespace(text)
    folded = pc.utf8_lower(text) if gaps else text
    return pc.if_else(pc.is_in(folded, strings(["", *gaps])), None, text)


def matches(text: Text, pattern: str) -> Array:
    """Tell which cells the pattern matches whole, in any case."""
    found = pc.match_substring_regex(text, f"^(?:{pattern})$", ignore_case=True)
    return numpy(pc.fill_null(found, False))


def present(text: Text) -> Array:
    return numpy(text.is_valid())


def numpy(values: Any) -> Array:
    return np.asarray(values.to_numpy(zero_copy_only=False))


def sample(text: Text, most: int) -> Text:
    """Take cells from the whole length of a column, since files are often sorted."""
    if len(text) <= most:
        return text
    return text.take(np.linspace(0, len(text) - 1, most).astype(int))


def quoted(value: object, most: int = 40) -> str:
    """Show a name or a cell in a message.

    >>> print(quoted("a long cell", most=6))
    "a long..."
    """
    text = "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(value)[:200])
    return f'"{text[:most]}..."' if len(text) > most else f'"{text}"'


def counted(count: int, noun: str) -> str:
    """Put a count before a regular noun.

    >>> counted(1, "row"), counted(2000, "row")
    ('1 row', '2,000 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
