"""What differs between the supported versions of pandas and pyarrow. No other module asks.

pandas 3 keeps text in its `str` dtype and parses dates to microseconds. pandas 2 keeps text as
objects, takes `dtype="str"` to mean that a missing value becomes the text "nan", and parses dates
to nanoseconds, which reach only from 1677 to 2262.
"""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.arrays import Array

_PANDAS = tuple(int(number) for number in pd.__version__.split(".")[:2])

TEXT_DTYPE = (
    pd.StringDtype("pyarrow", na_value=np.nan)
    if _PANDAS >= (2, 3)
    else pd.StringDtype("pyarrow_numpy")
)
"""The `str` dtype of pandas 3: text that Arrow stores, with NaN for a missing value."""

_ARROW_COMPOSES = pc.utf8_normalize("e\u0301", "NFC").as_py() == "\u00e9"

_DATE_DTYPE = "datetime64[us]"
_NAT = np.datetime64("NaT", "us")
_ENDS_IN_OFFSET = r":\d\d(?:\.\d+)?(?:Z|[+-]\d\d(?::?\d\d)?)$"
# The calendar repeats itself exactly after this many years.
_CYCLE_YEARS, _CYCLE = 400, np.timedelta64(146_097, "D")


def name_dtype(dtype: Any) -> str:
    """Return the name that pandas 3 has for a dtype."""
    is_text = isinstance(dtype, pd.StringDtype) and dtype.na_value is not pd.NA
    return "str" if is_text else str(dtype)


def holds_text(cells: pd.Series) -> bool:
    """Tell whether a column is one of text, and not of other or mixed values."""
    if isinstance(cells.dtype, pd.StringDtype):
        return True
    is_untyped = _PANDAS < (3, 0) and pd.api.types.is_object_dtype(cells.dtype)
    return is_untyped and pd.api.types.infer_dtype(cells, skipna=True) == "string"


def infer_text(cells: pd.Series) -> pd.Series:
    """Give a column of text that a library has read the dtype that it has under pandas 3."""
    is_untyped = not isinstance(cells.dtype, pd.StringDtype) and holds_text(cells)
    return cells.astype(TEXT_DTYPE) if is_untyped else cells


def make_text_index(values: Iterable[str | None]) -> pd.Index:
    """Make an index of text, such as categories, in the dtype that this pandas would infer."""
    return pd.Index(values, dtype=TEXT_DTYPE if _PANDAS >= (3, 0) else object)


def normalize_unicode(text: Any, form: Literal["NFC", "NFKC"]) -> Any:
    """Normalise an Arrow array of text. Older pyarrow splits accents off, whatever the form."""
    if _ARROW_COMPOSES:
        return pc.utf8_normalize(text, form)
    if pc.all(pc.string_is_ascii(text)).as_py():
        return text
    cells = [cell and unicodedata.normalize(form, cell) for cell in text.to_pylist()]
    return pa.array(cells, text.type)


def arrow_to_frame(table: Any, **keywords: Any) -> pd.DataFrame:
    """Convert an Arrow table, with its text in `TEXT_DTYPE`. `keywords` go to `to_pandas`."""
    dtypes = dict.fromkeys([pa.string(), pa.large_string()], TEXT_DTYPE)
    return table.to_pandas(types_mapper=dtypes.get, **keywords)


def to_naive_utc(dates: pd.Series) -> Array:
    """Convert times to microseconds in UTC, so that their dtype does not depend on the source."""
    if dates.dt.tz is not None:
        dates = dates.dt.tz_convert("UTC").dt.tz_localize(None)
    return np.array(dates.to_numpy(dtype=_DATE_DTYPE, na_value=_NAT))


def parse_iso_dates(text: pd.Series) -> Array:
    """Read ISO 8601 of any four-digit year as UTC times, with NaT for what is no valid date."""
    dates = _parse_iso_in_range(text)
    # A year that is out of range is moved by whole cycles to between 1800 and 2199, and back.
    failed = np.flatnonzero(np.isnat(dates) & text.notna().to_numpy())
    if len(failed):
        cells = text.iloc[failed]
        cycles, years = divmod(cells.str[:4].astype(int) - 1800, _CYCLE_YEARS)
        moved = (years + 1800).astype(TEXT_DTYPE) + cells.str[4:]
        dates[failed] = _parse_iso_in_range(moved) + cycles.to_numpy() * _CYCLE
    return dates


def _parse_iso_in_range(text: pd.Series) -> Array:
    # pandas 2 gives a time without an offset the offset of the one before it, so keep them apart.
    has_offset = text.str.contains(_ENDS_IN_OFFSET, na=False).to_numpy(bool)
    dates = np.full(len(text), _NAT)
    for rows in (has_offset, ~has_offset):
        parsed = pd.to_datetime(text[rows], format="ISO8601", errors="coerce", utc=True)
        dates[rows] = to_naive_utc(parsed)
    return dates


def parse_dates(text: pd.Series, date_format: str) -> pd.Series:
    """Read dates of any year in a `strptime` format as UTC times, with NaT for other cells."""
    parsed = pd.to_datetime(text, format=date_format, errors="coerce", utc=True)
    if _PANDAS >= (3, 0):
        return parsed
    dates = to_naive_utc(parsed)
    for row in np.flatnonzero(np.isnat(dates) & text.notna().to_numpy()):
        with suppress(ValueError, OverflowError):
            date = datetime.strptime(text.iloc[row], date_format)
            dates[row] = date.astimezone(UTC).replace(tzinfo=None) if date.tzinfo else date
    return pd.Series(dates, text.index).dt.tz_localize("UTC")
