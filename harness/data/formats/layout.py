"""Where a table lies among rows of cells: below titles, under a header, above totals."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from harness.arrays import Ints
from harness.data.cells import (
    NUMBER_GAPS,
    Text,
    cleaned,
    counted,
    matches,
    numpy,
    quoted,
    text_series,
)
from harness.data.names import loosely, positional_names, tidy_names
from harness.data.table import Table
from harness.errors import listing
from harness.options import DatasetOptions
from harness.options.parsing import require

Row = Sequence[str]

RULE = "[-=_+|: ]{3,}"
_FIGURE = re.compile(r"[-+(\u2212'$€£ ]{0,3}[.,]?\d[\d.,:/'\sTZeE+-]*(\s?[%€)]| [a-z]{1,3})?")
_SUMMARY = r"(grand |sub)?totals?:?|sum|summe|average|avg\.?|mean|average rank"
_TOP = 30
EMPTY_ROWS = "Empty rows are skipped, and get no row number."


@dataclass(frozen=True)
class Layout:
    """Indices among a file's first rows: of the header, and of the first row of data."""

    header: int | None
    start: int


@dataclass(frozen=True)
class _Body:
    """What the rows well below the top hold, against which the top rows are judged."""

    width: int
    used: int
    figures: set[int]
    categories: dict[int, Counter[str]]

    def fits(self, row: Row) -> bool:
        return len(row) >= min(self.used, self.width - 1) and not any(row[self.width :])

    def is_full(self, row: Row) -> bool:
        # A title stands in the first cell. A header leaves that empty above an index.
        filled = sum(map(bool, row)) + (len(row) > 1 and not row[0])
        return self.fits(row) and filled > self.used / 2

    def words(self, row: Row) -> int:
        """Count the words that stand above figures."""
        cells = (row[at] for at in self.figures if at < len(row))
        return sum(not _is_gap(cell) and not _FIGURE.fullmatch(cell) for cell in cells)

    def numbers(self, row: Row) -> int:
        return sum(bool(_FIGURE.fullmatch(row[at])) for at in self.figures if at < len(row))

    def recurs(self, row: Row) -> bool:
        """Tell whether most cells that stand above categories are themselves such categories."""
        cells = [(row[at], seen) for at, seen in self.categories.items() if at < len(row)]
        known = sum(seen[cell] > 1 for cell, seen in cells)
        new = sum(seen[cell] == 1 and len(seen) < seen.total() / 2 for cell, seen in cells)
        return known > 0 and known >= new

    def is_heading(self, row: Row) -> bool:
        return self.words(row) > self.numbers(row) and not self.recurs(row)

    def is_data(self, row: Row) -> bool:
        if not self.fits(row) or self.words(row) > max(self.numbers(row), 1):
            return False
        return self.recurs(row) or (self.numbers(row) > self.words(row) and self.is_full(row))


def _is_gap(cell: str) -> bool:
    return not cell or cell.lower() in NUMBER_GAPS


def _survey(rows: list[Row], width: int) -> _Body:
    # A header that stands again, as in files joined end to end, is no recurring value.
    filled = [row for row in rows if any(row) and len(row) >= width]
    filled = [row for at, row in enumerate(filled) if not at or row != filled[0]]
    lower = filled[min(len(filled) // 2, _TOP) :][:60]
    figures, categories, used = set(), {}, 0
    for at in range(width):
        used += any(row[at] for row in lower)
        cells = [row[at] for row in lower if not _is_gap(row[at])]
        if sum(bool(_FIGURE.fullmatch(cell)) for cell in cells[:20]) > 0.7 * len(cells[:20]):
            figures.add(at)
        elif cells:
            categories[at] = Counter(row[at] for row in filled if not _is_gap(row[at]))
    return _Body(width, used, figures, categories)


def find_layout(rows: Sequence[Row], width: int, options: DatasetOptions) -> Layout:
    """Find the header and the data among the first rows, of which most have `width` cells."""
    trimmed: list[Row] = [[cell.strip() for cell in row] for row in rows]
    trimmed = [[] if re.fullmatch(RULE, "".join(row)) else row for row in trimmed]
    body = _survey(trimmed, width)
    top = [at for at, row in enumerate(trimmed) if any(row)]
    if not top:
        return Layout(None, len(rows))
    if options.skip_rows is None:
        top = _below_titles(top, trimmed, body)
    first = trimmed[top[0]]
    if not (_is_header(first, body, options) if options.header is None else options.header):
        return Layout(None, top[0])
    header, start = top[0], top[1] if top[1:] else len(rows)
    if options.skip_rows is None and len(top) > 2 and _is_second_heading(trimmed[top[1]], body):
        # Either a row of units lies below the names, or a row of group names above them.
        upper, lower = (len(set(trimmed[at]) - {""}) for at in top[:2])
        header, start = top[1] if lower > upper else header, top[1] + 1
    return Layout(header, start)


def _below_titles(top: list[int], rows: list[Row], body: _Body) -> list[int]:
    data = next((i for i, at in enumerate(top) if body.is_data(rows[at])), len(top))
    full = [i for i, at in enumerate(top[: data + 10]) if body.is_full(rows[at])]
    for i in full:
        # Notes can be as wide as a narrow table, but then an empty row parts them from it.
        parted = 0 < i < 10 and top[i] - top[i - 1] > 1 and body.is_heading(rows[top[i]])
        if parted and not any(body.recurs(rows[at]) for at in top[:i]):
            return top[i:]
    start = min([*full, data])
    return top[start:] or top


def _is_header(row: Row, body: _Body, options: DatasetOptions) -> bool:
    words, numbers = body.words(row), body.numbers(row)
    named = isinstance(options.target, str) and not options.target.lstrip("-").isdigit()
    if named and loosely(options.target) in map(loosely, row):
        return True
    if body.recurs(row):
        return words > numbers
    if words or not numbers:
        return True
    # Columns may be named by counting, as by pandas or in a table of years.
    cells = (cell for at, cell in enumerate(row) if at in body.figures)
    whole = [int(cell) for cell in cells if re.fullmatch("[0-9]{1,9}", cell)]
    return len(whole) == numbers > 2 and all(np.diff(whole) == 1)


def _is_second_heading(row: Row, body: _Body) -> bool:
    """Tell a row of names or units from a first row of data with one stray word."""
    if not body.is_heading(row) or body.numbers(row):
        return False
    bracketed = all(re.fullmatch(r"[(\[].*[)\]]|", cell) for cell in row)
    beside = [row[at] for at in body.categories if at < len(row)]
    return body.words(row) > 1 or bracketed or (bool(beside) and not any(beside))


def skipped_rows(options: DatasetOptions) -> int:
    for key in ("skip_rows", "skip_footer"):
        count = getattr(options, key)
        require(count is None or count >= 0, f"dataset.{key}", count, "0 or more")
    return options.skip_rows or 0


def describe(layout: Layout, rows: Sequence[Row]) -> list[str]:
    """Say which rows above the data were passed over."""
    passed = [row for at, row in enumerate(rows[: layout.start]) if at != layout.header]
    texts = [text for row in passed if (text := " ".join(filter(None, map(str.strip, row))))]
    below = rows[layout.start if layout.header is None else layout.header : layout.start]
    notices = [EMPTY_ROWS] * any(not "".join(row).strip() for row in below)
    if not texts:
        return notices
    shown = listing(map(quoted, texts), 2)
    count = counted(len(texts), "row")
    return [f"Skipped {count} above the data: {shown} (dataset.skip_rows).", *notices]


def make_table(
    header: Row | None, columns: list[Text], origin: str, options: DatasetOptions
) -> Table:
    """Name the columns of the rows below the header, and remove the rows that are no data."""
    given = [cell.strip() for cell in header or ()]
    given = (given + [""] * len(columns))[: len(columns)]
    # Separators at the edges of every line make no columns.
    real = [
        at for at, text in enumerate(columns) if given[at] or cleaned(text).null_count < len(text)
    ]
    notices = []
    if not real:
        return Table(origin=origin, names=(), columns={})
    if real[-1] < len(columns) - 1:
        notices.append("Separators at the ends of lines are ignored.")
    names = positional_names(len(columns)) if header is None else tidy_names(given)
    kept = range(real[0] if header is not None else 0, real[-1] + 1)
    columns, given = [columns[at] for at in kept], [given[at] for at in kept]
    if twice := [name for name, count in Counter(given).items() if name and count > 1]:
        notices.append(f"Repeated column names are numbered: {listing(f'{n}.1' for n in twice)}.")

    blank = np.union1d(_rows_like(columns, [""] * len(columns)), _rules(columns))
    again = _rows_like(columns, given) if header else blank[:0]
    notices += [EMPTY_ROWS] * bool(len(blank))
    notices += ["The header stands again below, and is skipped."] * bool(len(again))
    if len(blank) or len(again):
        keep = np.delete(np.arange(len(columns[0])), np.union1d(blank, again))
        columns = [text.take(keep) for text in columns]

    footer = _footer(columns) if options.skip_footer is None else options.skip_footer
    end = max(len(columns[0]) - footer, 0)
    if end < len(columns[0]):
        text = quoted(" ".join(filter(None, (text[end].as_py() for text in columns))))
        notices.append(
            f"Skipped {counted(footer, 'row')} at the end: {text} (dataset.skip_footer)."
        )
    cells = {names[at]: text_series(text[:end]) for at, text in zip(kept, columns, strict=True)}
    return Table(origin=origin, names=tuple(cells), columns=cells, notices=tuple(notices))


def _rows_like(columns: list[Text], cells: list[str]) -> Ints:
    """Find the rows that hold these cells, narrowing them down column by column."""
    rows = np.arange(len(columns[0]))
    for text, cell in zip(columns, cells, strict=True):
        if not len(rows):
            break
        found = pc.ascii_trim_whitespace(text if len(rows) == len(text) else text.take(rows))
        rows = rows[numpy(pc.fill_null(pc.equal(found, cell), not cell))]
    return rows


def _rules(columns: list[Text]) -> Ints:
    """Find the rows of dashes that rule a table off."""
    starts = (pc.fill_null(pc.starts_with(columns[0], mark), False) for mark in ("--", "=="))
    rows = np.flatnonzero(numpy(pc.or_(*starts)))
    for text in columns if len(rows) else ():
        rows = rows[matches(pc.fill_null(text.take(rows), ""), f"|{RULE}")]
    return rows


def _footer(columns: list[Text]) -> int:
    """Count the last rows that are totals, or notes in the first column alone."""
    size, count = len(columns[0]), 0
    while count < min(5, size - 2):
        row = [(text[size - 1 - count].as_py() or "").strip() for text in columns]
        at = next((at for at, cell in enumerate(row) if cell), 0)
        note = len(row) > 2 and " " in row[0] and row[0][0].isalpha() and not any(row[1:])
        summary = re.fullmatch(_SUMMARY, row[at], re.IGNORECASE)
        # "average" may as well be a category, or one of several names of statistics.
        if not note and not (
            summary and not matches(columns[at][: max(size - 5, 2)], _SUMMARY).any()
        ):
            break
        count += 1
    return count
