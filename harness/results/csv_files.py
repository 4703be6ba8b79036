"""Tables as CSV files that read back exactly, and in which a user's text is never a formula."""

import re
from collections.abc import Callable, Iterable
from csv import QUOTE_NONNUMERIC
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv

# What a spreadsheet would run as a formula gets a leading apostrophe. A signed number is safe.
_FORMULA = re.compile(r"'*(?![+-][\d.]+$)[=+\-@\t\r]")
_FORMULA_STARTS = tuple("'=+-@\t\r")


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write a table without its index."""
    escaped = _map_text(frame, _escape)
    text = escaped.to_csv(index=False, lineterminator="\n")
    if "\r" in text:  # Readers take it for the end of a line, and it is not quoted by default.
        text = escaped.to_csv(index=False, lineterminator="\n", quoting=QUOTE_NONNUMERIC)
    path.write_text(text, encoding="utf-8", newline="")


def write_large_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write a table ten times as fast as `write_csv` does, with all its text in quotes."""
    escaped = _map_text(frame, _escape).set_axis(list(map(_escape, frame.columns)), axis=1)
    csv.write_csv(pa.Table.from_pandas(escaped, preserve_index=False), path)


def _escape(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def _unescape(text: str) -> str:
    return text.removeprefix("'") if _FORMULA.match(text) else text


def read_csv(
    path: Path, text_columns: Iterable[str], has_missing_text: bool = False
) -> pd.DataFrame:
    """Read a table that was written here. Unlike pandas, Arrow reads floats back exactly.

    With `has_missing_text`, an empty cell without quotes is missing even in a column of text.
    """
    parsing = csv.ParseOptions(newlines_in_values=True)
    converting = csv.ConvertOptions(
        column_types=dict.fromkeys(map(_escape, text_columns), pa.string()),
        strings_can_be_null=has_missing_text,
        quoted_strings_can_be_null=not has_missing_text,
    )
    frame = csv.read_csv(path, parse_options=parsing, convert_options=converting).to_pandas()
    return _map_text(frame.rename(columns=_unescape), _unescape)


def _map_text(frame: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    """Apply a function to each text in the frame that begins as a formula might."""
    frame = frame.copy(deep=False)
    for name, column in frame.items():
        if pd.api.types.is_string_dtype(column.dtype):
            is_suspect = column.str.startswith(_FORMULA_STARTS, na=False)
            if is_suspect.any():
                frame[name] = column.mask(is_suspect, column[is_suspect].map(change))
    return frame
