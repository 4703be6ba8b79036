"""Where a table lies among rows of cells: below titles, under a header, above totals."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from harness.arrays import Ints
from harness.data.cells import (
    NUMERIC_MISSING_MARKERS,
    ArrowStrings,
    clean,
    fullmatch,
    quote,
    to_numpy,
    to_series,
)
from harness.data.names import normalise_name, positional_names, tidy_names
from harness.data.table import RawTable
from harness.errors import listing
from harness.options import DatasetOptions
from harness.options.parsing import require
from harness.text import format_count

Row = Sequence[str]

# A horizontal line of dashes or the like, as under the header of a Markdown table.
RULE = "[-=_+|: ]{3,}"
_NUMBER = re.compile(r"[-+(\u2212'$€£ ]{0,3}[.,]?\d[\d.,:/'\sTZeE+-]*(\s?[%€)]| [a-z]{1,3})?")
_SUMMARY = r"(grand |sub)?totals?:?|sum|summe|average|avg\.?|mean|average rank"
_MAX_TOP_ROWS = 30
EMPTY_ROWS = "Empty rows are skipped, and get no row number."


@dataclass(frozen=True)
class HeaderLayout:
    """Where a table starts, as indices among the first rows of a file.

    Attributes:
        header: The row of column names, or None if there is none.
        start: The first row of data.
    """

    header: int | None
    start: int


@dataclass(frozen=True)
class _BodyProfile:
    """What the rows well below the top hold. The top rows are judged by comparison with them.

    Attributes:
        n_used: The number of columns that are not empty.
        numeric_columns: The columns that mostly hold numbers, dates or times.
        categories: For each other column, how often each value occurs.
    """

    width: int
    n_used: int
    numeric_columns: set[int]
    categories: dict[int, Counter[str]]

    def has_width(self, row: Row) -> bool:
        return len(row) >= min(self.n_used, self.width - 1) and not any(row[self.width :])

    def is_full(self, row: Row) -> bool:
        """Tell whether the row fills more than half of the columns, as a title does not."""
        filled = sum(map(bool, row))
        if len(row) > 1 and not row[0]:
            filled += 1  # A header leaves the cell above an index empty, which a title does not.
        return self.has_width(row) and filled > self.n_used / 2

    def count_words(self, row: Row) -> int:
        """Count the row's words in numeric columns, which are the sign of a header."""
        cells = (row[at] for at in self.numeric_columns if at < len(row))
        return sum(not _is_missing(cell) and not _NUMBER.fullmatch(cell) for cell in cells)

    def count_numbers(self, row: Row) -> int:
        return sum(bool(_NUMBER.fullmatch(row[at])) for at in self.numeric_columns if at < len(row))

    def has_known_categories(self, row: Row) -> bool:
        """Tell whether the row's cells in the other columns mostly recur below, as data does."""
        cells = [(row[at], seen) for at, seen in self.categories.items() if at < len(row)]
        n_known = sum(seen[cell] > 1 for cell, seen in cells)
        n_new = sum(seen[cell] == 1 and len(seen) < seen.total() / 2 for cell, seen in cells)
        return n_known > 0 and n_known >= n_new

    def is_heading(self, row: Row) -> bool:
        return self.count_words(row) > self.count_numbers(row) and not self.has_known_categories(
            row
        )

    def is_data(self, row: Row) -> bool:
        if not self.has_width(row) or self.count_words(row) > max(self.count_numbers(row), 1):
            return False
        return self.has_known_categories(row) or (
            self.count_numbers(row) > self.count_words(row) and self.is_full(row)
        )


def _is_missing(cell: str) -> bool:
    return not cell or cell.lower() in NUMERIC_MISSING_MARKERS


def _profile_body(rows: list[Row], width: int) -> _BodyProfile:
    # Ignore copies of the first row: in concatenated files the header would seem to be data.
    filled = [row for row in rows if any(row) and len(row) >= width]
    filled = [row for at, row in enumerate(filled) if not at or row != filled[0]]
    lower = filled[min(len(filled) // 2, _MAX_TOP_ROWS) :][:60]
    numeric_columns, categories, n_used = set(), {}, 0
    for at in range(width):
        n_used += any(row[at] for row in lower)
        cells = [row[at] for row in lower if not _is_missing(row[at])]
        if sum(bool(_NUMBER.fullmatch(cell)) for cell in cells[:20]) > 0.7 * len(cells[:20]):
            numeric_columns.add(at)
        elif cells:
            categories[at] = Counter(row[at] for row in filled if not _is_missing(row[at]))
    return _BodyProfile(width, n_used, numeric_columns, categories)


def find_layout(rows: Sequence[Row], width: int, options: DatasetOptions) -> HeaderLayout:
    """Find the header and the data among the first rows, of which most have `width` cells."""
    trimmed: list[Row] = [[cell.strip() for cell in row] for row in rows]
    trimmed = [[] if re.fullmatch(RULE, "".join(row)) else row for row in trimmed]
    body = _profile_body(trimmed, width)
    top = [at for at, row in enumerate(trimmed) if any(row)]
    if not top:
        return HeaderLayout(None, len(rows))
    if options.skip_rows is None:
        top = _skip_titles(top, trimmed, body)
    first = trimmed[top[0]]
    if not (_is_header(first, body, options) if options.header is None else options.header):
        return HeaderLayout(None, top[0])
    header, start = top[0], top[1] if top[1:] else len(rows)
    if options.skip_rows is None and len(top) > 2 and _is_second_heading(trimmed[top[1]], body):
        # Either a row of units lies below the names, or a row of group names above them.
        upper, lower = (len(set(trimmed[at]) - {""}) for at in top[:2])
        header, start = top[1] if lower > upper else header, top[1] + 1
    return HeaderLayout(header, start)


def _skip_titles(top: list[int], rows: list[Row], body: _BodyProfile) -> list[int]:
    """Drop titles and notes from the start of `top`, the indices of the non-empty rows."""
    data = next((i for i, at in enumerate(top) if body.is_data(rows[at])), len(top))
    full = [i for i, at in enumerate(top[: data + 10]) if body.is_full(rows[at])]
    for i in full:
        # Notes can be as wide as a narrow table, but then an empty row lies between.
        detached = 0 < i < 10 and top[i] - top[i - 1] > 1 and body.is_heading(rows[top[i]])
        if detached and not any(body.has_known_categories(rows[at]) for at in top[:i]):
            return top[i:]
    start = min([*full, data])
    return top[start:] or top


def _is_header(row: Row, body: _BodyProfile, options: DatasetOptions) -> bool:
    n_words, n_numbers = body.count_words(row), body.count_numbers(row)
    named = isinstance(options.target, str) and not options.target.lstrip("-").isdigit()
    if named and normalise_name(options.target) in map(normalise_name, row):
        return True
    if body.has_known_categories(row):
        return n_words > n_numbers
    if n_words or not n_numbers:
        return True
    # Consecutive whole numbers are names, as in pandas' default header or a table of years.
    cells = (cell for at, cell in enumerate(row) if at in body.numeric_columns)
    whole = [int(cell) for cell in cells if re.fullmatch("[0-9]{1,9}", cell)]
    return len(whole) == n_numbers > 2 and all(np.diff(whole) == 1)


def _is_second_heading(row: Row, body: _BodyProfile) -> bool:
    """Tell a row of names or units from a first row of data with one stray word."""
    if not body.is_heading(row) or body.count_numbers(row):
        return False
    bracketed = all(re.fullmatch(r"[(\[].*[)\]]|", cell) for cell in row)
    beside = [row[at] for at in body.categories if at < len(row)]
    return body.count_words(row) > 1 or bracketed or (bool(beside) and not any(beside))


def count_skipped_rows(options: DatasetOptions) -> int:
    """Return `dataset.skip_rows`, after checking that neither it nor `skip_footer` is negative."""
    for key in ("skip_rows", "skip_footer"):
        count = getattr(options, key)
        require(count is None or count >= 0, f"dataset.{key}", count, "0 or more")
    return options.skip_rows or 0


def describe_skipped(layout: HeaderLayout, rows: Sequence[Row]) -> list[str]:
    """Say which rows above the data were passed over."""
    skipped = [row for at, row in enumerate(rows[: layout.start]) if at != layout.header]
    texts = [text for row in skipped if (text := " ".join(filter(None, map(str.strip, row))))]
    below = rows[layout.start if layout.header is None else layout.header : layout.start]
    notices = [EMPTY_ROWS] if any(not "".join(row).strip() for row in below) else []
    if not texts:
        return notices
    shown = listing(map(quote, texts), 2)
    count = format_count(len(texts), "row")
    return [f"Skipped {count} above the data: {shown} (dataset.skip_rows).", *notices]


def make_table(
    header: Row | None, columns: list[ArrowStrings], origin: str, options: DatasetOptions
) -> RawTable:
    """Name the columns of the rows below the header, and remove the rows that are no data."""
    given = [cell.strip() for cell in header or ()]
    given = (given + [""] * len(columns))[: len(columns)]
    # Separators at the edges of every line make no columns.
    in_use = [
        at for at, text in enumerate(columns) if given[at] or clean(text).null_count < len(text)
    ]
    notices = []
    if not in_use:
        return RawTable(origin=origin, names=(), columns={})
    if in_use[-1] < len(columns) - 1:
        notices.append("Separators at the ends of lines are ignored.")
    names = positional_names(len(columns)) if header is None else tidy_names(given)
    kept = range(in_use[0] if header is not None else 0, in_use[-1] + 1)
    columns, given = [columns[at] for at in kept], [given[at] for at in kept]
    if repeated := [name for name, count in Counter(given).items() if name and count > 1]:
        notices.append(
            f"Repeated column names are numbered: {listing(f'{n}.1' for n in repeated)}."
        )

    blank = np.union1d(_find_rows_equal_to(columns, [""] * len(columns)), _find_rules(columns))
    repeated_headers = _find_rows_equal_to(columns, given) if header else blank[:0]
    if len(blank):
        notices.append(EMPTY_ROWS)
    if len(repeated_headers):
        notices.append("The header stands again below, and is skipped.")
    if len(blank) or len(repeated_headers):
        keep = np.delete(np.arange(len(columns[0])), np.union1d(blank, repeated_headers))
        columns = [text.take(keep) for text in columns]

    n_footer_rows = (
        _count_footer_rows(columns) if options.skip_footer is None else options.skip_footer
    )
    end = max(len(columns[0]) - n_footer_rows, 0)
    if end < len(columns[0]):
        text = quote(" ".join(filter(None, (text[end].as_py() for text in columns))))
        count = format_count(n_footer_rows, "row")
        notices.append(f"Skipped {count} at the end: {text} (dataset.skip_footer).")
    cells = {names[at]: to_series(text[:end]) for at, text in zip(kept, columns, strict=True)}
    return RawTable(origin=origin, names=tuple(cells), columns=cells, notices=tuple(notices))


def _find_rows_equal_to(columns: list[ArrowStrings], cells: list[str]) -> Ints:
    """Find the rows that hold these cells, narrowing them down column by column."""
    rows = np.arange(len(columns[0]))
    for text, cell in zip(columns, cells, strict=True):
        if not len(rows):
            break
        found = pc.ascii_trim_whitespace(text if len(rows) == len(text) else text.take(rows))
        rows = rows[to_numpy(pc.fill_null(pc.equal(found, cell), not cell))]
    return rows


def _find_rules(columns: list[ArrowStrings]) -> Ints:
    """Find the rows that are only horizontal lines."""
    starts = (pc.fill_null(pc.starts_with(columns[0], mark), False) for mark in ("--", "=="))
    rows = np.flatnonzero(to_numpy(pc.or_(*starts)))
    for text in columns if len(rows) else ():
        rows = rows[fullmatch(pc.fill_null(text.take(rows), ""), f"|{RULE}")]
    return rows


def _count_footer_rows(columns: list[ArrowStrings]) -> int:
    """Count the last rows that are totals, or notes in the first column alone."""
    n_rows, count = len(columns[0]), 0
    while count < min(5, n_rows - 2):
        row = [(text[n_rows - 1 - count].as_py() or "").strip() for text in columns]
        at = next((at for at, cell in enumerate(row) if cell), 0)
        note = len(row) > 2 and " " in row[0] and row[0][0].isalpha() and not any(row[1:])
        # A word such as "average" marks no total if it also occurs higher up in its column.
        above = columns[at][: max(n_rows - 5, 2)]
        total = re.fullmatch(_SUMMARY, row[at], re.I) and not fullmatch(above, _SUMMARY).any()
        if not note and not total:
            break
        count += 1
    return count
