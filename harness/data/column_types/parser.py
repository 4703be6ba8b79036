"""Reading a column's cells in the way that was detected in the training data."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from harness.arrays import Array, Floats
from harness.compat import holds_text, make_text_index, normalize_unicode, to_naive_utc
from harness.data.cells import (
    NUMERIC_MISSING_MARKERS,
    ArrowStrings,
    as_text,
    clean,
    factorize,
    find_stored_fractions,
    is_present,
    quote,
    spell,
    to_series,
    to_strings,
)
from harness.data.column_types.dates import read_dates
from harness.data.column_types.numbers import NumberStyle, mask_infinite, read_numbers
from harness.errors import HarnessError

FeatureRole = Literal["numeric", "categorical", "date", "text"]

_PLAIN_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?"


@dataclass(frozen=True, kw_only=True)
class ColumnParser:
    """How to read one feature's column. A final model is pickled with these.

    Attributes:
        missing_markers: In lower case, what marks a missing value besides an empty cell.
        coerce_errors: Whether a cell that is no number or date becomes missing, or is refused.
        date_order: "dmy", "mdy" or "ymd", where the spelling of dates leaves that open.
        categories: The categories of the training data, sorted.
        na_category: A category, such as "None", that pandas reads as a missing value. Missing
            values in new rows are taken to be this category.
        value_labels: The codes of a Stata, SPSS or SAS variable, each with its category. New rows
            may hold either.
    """

    name: str
    role: FeatureRole
    missing_markers: frozenset[str] = frozenset()
    coerce_errors: bool = False
    number_style: NumberStyle = field(default_factory=NumberStyle)
    date_order: str | None = None
    categories: tuple[str, ...] = ()
    na_category: str | None = None
    value_labels: tuple[tuple[str, str], ...] = ()

    def parse(self, cells: pd.Series) -> Any:
        """Return the cells as an array of the role's type."""
        if self.role == "categorical":
            return self._parse_categories(cells)
        if self.role == "text":
            return to_series(clean(as_text(cells), self.missing_markers)).array
        if self.role == "date" and cells.dtype.kind == "M":
            return self.mask_markers(to_naive_utc(cells))
        if self.role == "numeric" and (numbers := as_floats(cells)) is not None:
            return self.mask_markers(self._check_numbers(numbers))
        return self.mask_markers(self._parse_text(cells))

    def mask_markers(self, values: Any) -> Any:
        """Make missing the numbers or dates that equal a marker, so that 0 matches 0.0 too."""
        given = self.missing_markers - NUMERIC_MISSING_MARKERS
        if not given or self.role not in ("numeric", "date"):
            return values
        if self.role == "numeric":
            return np.where(np.isin(values, parse_numeric_markers(given)), np.nan, values)
        dates = read_dates(to_strings(given), self.date_order)
        return np.where(np.isin(values, dates), np.datetime64("NaT", "us"), values)

    def _parse_text(self, cells: pd.Series) -> Array:
        """Read numbers or dates from cells that are text, or a mixture of text and numbers."""
        text = clean(as_text(cells), self.missing_markers)
        numeric = self.role == "numeric"
        if numeric:
            stored = self._check_numbers(find_stored_fractions(cells))
            values = np.where(np.isnan(stored), read_numbers(text, self.number_style), stored)
        else:
            values = read_dates(text, self.date_order)
        unreadable = is_present(text) & np.isnan(values)
        if unreadable.any() and not self.coerce_errors:
            row = int(unreadable.argmax())
            raise HarnessError(
                f"column {quote(self.name)} holds {quote(text[row])} in row {row}, which is not "
                f"a {'number' if numeric else 'date'} as the training data wrote them.",
                "Correct the cell, or leave it empty.",
            )
        return values

    def _check_numbers(self, numbers: Floats) -> Floats:
        """Refuse numbers that the caller has parsed with the wrong decimal mark."""
        if self.number_style.thousands_points and (numbers % 1 > 0).any():
            raise HarnessError(
                f"column {quote(self.name)} holds fractions, where the training data had whole "
                "numbers with points between the thousands.",
                'Read the file with thousands="." and decimal=",", or with dtype=str.',
            )
        return numbers

    def _parse_categories(self, cells: pd.Series) -> pd.Categorical:
        """Keep the codes of the known categories, and give new ones the codes after them."""
        codes, spellings = factorize(as_text(cells))
        if labels := {
            code: name for code, name in self.value_labels if code not in self.categories
        }:
            spellings = to_strings(labels.get(text, text) for text in spellings.to_pylist())
        values = clean_categories(spellings, self.missing_markers)
        if not holds_text(cells):
            # pandas may have turned "007" into 7 and "TRUE" into True, so match such values too.
            known = set(self.categories)
            parsed = {_as_pandas_reads(category): category for category in self.categories}
            values = [
                v if v is None or v in known else parsed.get(_as_pandas_reads(v), v) for v in values
            ]
        values.append(self.na_category)
        unseen = {value for value in values if value is not None}.difference(self.categories)
        categories = make_text_index([*self.categories, *sorted(unseen)])
        positions = categories.get_indexer(make_text_index(values))
        return pd.Categorical.from_codes(positions[codes], categories)


def parse_numeric_markers(markers: frozenset[str]) -> list[float]:
    """Return the values of those markers that are numbers, such as -999."""
    return [float(marker) for marker in markers if re.fullmatch(_PLAIN_NUMBER, marker)]


def clean_categories(spellings: ArrowStrings, markers: frozenset[str]) -> list[str | None]:
    """Return the category that each spelling stands for, or None for a missing value."""
    return list(clean(normalize_unicode(spellings, "NFC"), markers).to_pylist())


def as_floats(cells: pd.Series) -> Floats | None:
    """Return the cells as floats if their type is numeric already. A duration is in seconds."""
    if cells.dtype.kind == "m":
        cells = cells.dt.total_seconds()
    if cells.dtype.kind not in "biuf":
        return None
    if isinstance(cells.dtype, np.dtype):
        return mask_infinite(cells.to_numpy(dtype=float))
    return mask_infinite(cells.to_numpy(dtype=float, na_value=np.nan))


def _is_number(text: str) -> bool:
    return text.removeprefix("-").replace(".", "", 1).isdecimal()


def _as_pandas_reads(category: str) -> str:
    return spell(float(category)) if _is_number(category) else category.lower()
