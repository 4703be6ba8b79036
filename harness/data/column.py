"""One column's role and spelling, and the reading of cells by them."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from harness.arrays import Floats
from harness.data.cells import Text, as_text, cleaned, distinct, present, quoted, spell, text_series
from harness.data.dates import naive, read_dates
from harness.data.numbers import NumberStyle, finite, read_numbers
from harness.errors import HarnessError

Kind = Literal["numeric", "categorical", "date", "text"]


@dataclass(frozen=True, kw_only=True)
class Column:
    """What was learned of a feature's column, which is all that reading it again takes.

    Attributes:
        gaps: In lower case, what stands for a gap besides an empty cell.
        lenient: Whether a cell that is no number or date is a gap, and not an error.
        levels: The categories, sorted.
        blank: The category, such as "None", that pandas reads as a gap.
    """

    name: str
    role: Kind
    gaps: frozenset[str] = frozenset()
    lenient: bool = False
    style: NumberStyle = field(default_factory=NumberStyle)
    order: str | None = None
    levels: tuple[str, ...] = ()
    blank: str | None = None

    def read(self, cells: pd.Series) -> Any:
        """Return the cells as an array of the role's type."""
        if self.role == "categorical":
            return self._categories(cells)
        if self.role == "date" and cells.dtype.kind == "M":
            return naive(cells)
        if self.role == "numeric" and (numbers := native_numbers(cells)) is not None:
            return self._unmangled(numbers)
        text = cleaned(as_text(cells), self.gaps)
        if self.role == "text":
            return text_series(text).array
        numeric = self.role == "numeric"
        values = read_numbers(text, self.style) if numeric else read_dates(text, self.order)
        strays = present(text) & np.isnan(values)
        if strays.any() and not self.lenient:
            row = int(strays.argmax())
            raise HarnessError(
                f"column {quoted(self.name)} holds {quoted(text[row])} in row {row}, which is not "
                f"a {'number' if numeric else 'date'} as the training data wrote them.",
                "Correct the cell, or leave it empty.",
            )
        return values

    def _unmangled(self, numbers: Floats) -> Floats:
        if self.style.grouped and (numbers % 1 > 0).any():
            raise HarnessError(
                f"column {quoted(self.name)} holds fractions, where the training data had whole "
                "numbers with points between the thousands.",
                'Read the file with thousands="." and decimal=",", or with dtype=str.',
            )
        if self.gaps and (sentinels := [gap for gap in self.gaps if _is_number(gap)]):
            return np.where(np.isin(numbers, np.array(sentinels, float)), np.nan, numbers)
        return numbers

    def _categories(self, cells: pd.Series) -> pd.Categorical:
        codes, spellings = distinct(as_text(cells))
        values = levels_of(spellings, self.gaps)
        if not isinstance(cells.dtype, pd.StringDtype):
            # pandas has made 7 of "007" and True of "TRUE".
            known = set(self.levels)
            parsed = {_parsed(level): level for level in self.levels}
            values = [v if v is None or v in known else parsed.get(_parsed(v), v) for v in values]
        values.append(self.blank)
        unseen = {value for value in values if value is not None}.difference(self.levels)
        levels = pd.Index([*self.levels, *sorted(unseen)], dtype="str")
        places = levels.get_indexer(pd.Index(values, dtype="str"))
        return pd.Categorical.from_codes(places[codes], levels)


def levels_of(spellings: Text, gaps: frozenset[str]) -> list[str | None]:
    """Return the category that each spelling stands for, or None for a gap."""
    return list(cleaned(pc.utf8_normalize(spellings, "NFC"), gaps).to_pylist())


def native_numbers(cells: pd.Series) -> Floats | None:
    """Return the cells as floats if their type is numeric already. A duration is in seconds."""
    if cells.dtype.kind == "m":
        cells = cells.dt.total_seconds()
    if cells.dtype.kind not in "biuf":
        return None
    if isinstance(cells.dtype, np.dtype):
        return finite(cells.to_numpy(dtype=float))
    return finite(cells.to_numpy(dtype=float, na_value=np.nan))


def _is_number(text: str) -> bool:
    return text.removeprefix("-").replace(".", "", 1).isdecimal()


def _parsed(level: str) -> str:
    return spell(float(level)) if _is_number(level) else level.lower()
