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


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write a table without its index."""
    escaped = _map_text(frame, lambda text: f"'{text}" if _FORMULA.match(text) else text)
    text = escaped.to_csv(index=False, lineterminator="\n")
    if "\r" in text:  # Readers take it for the end of a line, and it is not quoted by default.
        text = escaped.to_csv(index=False, lineterminator="\n", quoting=QUOTE_NONNUMERIC)
    path.write_text(text, encoding="utf-8", newline="")


def read_csv(path: Path, text_columns: Iterable[str]) -> pd.DataFrame:
    """Read a table that `write_csv` wrote. Unlike pandas, Arrow reads floats back exactly."""
    parsing = csv.ParseOptions(newlines_in_values=True)
    converting = csv.ConvertOptions(column_types=dict.fromkeys(text_columns, pa.string()))
    frame = csv.read_csv(path, parse_options=parsing, convert_options=converting).to_pandas()
    return _map_text(frame, lambda text: text.removeprefix("'") if _FORMULA.match(text) else text)


def _map_text(frame: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    """Apply a function to each distinct text in the frame."""
    changed = {}
    for name, column in frame.items():
        if pd.api.types.is_string_dtype(column):
            edits = {text: new for text in column.unique() if (new := change(text)) != text}
            if edits:
                changed[name] = column.replace(edits)
    return frame.assign(**changed)
