"""The separator and the quoting of delimited text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import dropwhile, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from harness.data.formats.content import first_lines
from harness.errors import HarnessError
from harness.options import DatasetOptions

SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
"""In the order that settles a tie: a comma or a space is the likeliest to be part of a cell."""


@dataclass(frozen=True)
class Dialect:
    """How the lines of a file are split into cells."""

    separator: str
    quoting: bool = True
    escape: str | None = None

    def read_rows(self, text: str) -> Iterator[tuple[int, list[str]]]:
        """Yield each row's first line number and its cells."""
        csv.field_size_limit(2**31 - 1)
        lines: Iterator[str] = io.StringIO(text)
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoting else csv.QUOTE_NONE,
            escapechar=self.escape,
            skipinitialspace=True,
        )
        line = 1
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1


def find_usual_width(rows: list[list[str]]) -> int:
    """Return the commonest number of cells in a row. In a tie, one cell loses to more."""
    sizes = [len(row) for row in rows if any(map(str.strip, row)) and row[0][:1] != "#"]
    below_titles = list(dropwhile(lambda size: size == 1, sizes))
    widths = Counter(below_titles if len(below_titles) > 2 else sizes)
    if not widths:
        return max(map(len, rows), default=0)
    return max(widths, key=lambda width: (widths[width], width > 1))


def find_dialect(text: str, path: Path, options: DatasetOptions, stated: str | None) -> Dialect:
    """Detect what the options leave open. `stated` is the separator of a `sep=` line, if any."""
    given = options.separator or stated
    separator = _guess_separator(first_lines(text)) if given is None else _parse_separator(given)
    dialect = Dialect(separator, quoting=options.quoting is not False)
    if not dialect.quoting or '"' not in text:
        return dialect
    literal = replace(dialect, quoting=False)
    if _is_well_quoted(text, separator, r'[^"\n]|""'):
        return dialect
    # Two stray quotes look like one cell of many lines, and would swallow the rows between.
    lines_are_rows = options.quoting is None and _lines_are_rows(text, separator)
    if lines_are_rows and separator == "\t":
        return literal
    if _is_well_quoted(text, separator, r'[^"]|""'):
        return dialect
    if _is_well_quoted(text, separator, r'[^"\\]|\\.'):
        return replace(dialect, escape="\\")
    if lines_are_rows:
        return literal
    cell = _cell_pattern(separator, r'[^"]|""')
    valid_start = re.match(rf"(?:(?>{cell})[{_escape_separator(separator)}\n])*+", text)
    line = text.count("\n", 0, valid_start.end() if valid_start else 0) + 1
    raise HarnessError(
        f'line {line} of {path} opens a quote (") that does not close at the end of its cell.',
        "Close it, or set dataset.quoting=false if quotes are plain text in this file.",
    )


def _parse_separator(given: str) -> str:
    separator = {**SEPARATORS, "\\t": "\t", "spaces": " ", "whitespace": " "}.get(given, given)
    if len(separator) != 1 or not separator.isascii() or separator in '"\n\r\\\0':
        raise HarnessError(
            f"dataset.separator cannot be {given!r}.",
            f"Set it to one character, or to one of {', '.join(SEPARATORS)}.",
        )
    return separator


def _guess_separator(text: str) -> str:
    def misfit(separator: str) -> float:
        return min(_misfit(text, Dialect(separator, quoting)) for quoting in (True, False))

    found = [separator for separator in SEPARATORS.values() if separator in text]
    misfits = {separator: misfit(separator) for separator in found}
    # Spaces separate words too, so they win over another mark only where they fit every line.
    if misfits.get(" ") and any(misfits[mark] < 1 for mark in found if mark != " "):
        del misfits[" "]
    best = min(misfits, key=misfits.__getitem__, default=",")
    return best if misfits.get(best, 0) < float("inf") else ","


def _misfit(text: str, dialect: Dialect) -> float:
    """Score how badly the rows agree on a width. A header that disagrees weighs most."""
    rows = [
        cells for _, cells in islice(dialect.read_rows(text), 200) if any(map(str.strip, cells))
    ]
    width = find_usual_width(rows)
    if width < 2:
        return float("inf")
    # A header often lacks the separator that ends each row of data.
    padded = all(not row[-1] for row in rows if len(row) == width)
    fitting = [len(row) == width or (padded and len(row) == width - 1 > 1) for row in rows]
    leading = fitting.index(True)
    misfit = (fitting.count(False) + 4 * leading) / (len(rows) + 4 * leading)
    splits_quoted_cell = sum(cell.count('"') % 2 for cell in rows[-1]) > 1
    return misfit + 1 if splits_quoted_cell else misfit


def _escape_separator(separator: str) -> str:
    return r" \t" if separator == " " else rf"\x{ord(separator):02x}"


def _cell_pattern(separator: str, inside: str) -> str:
    mark, pad = _escape_separator(separator), "" if separator == " " else " *"
    return rf'(?:{pad}"(?:{inside})*"{pad}|{pad}[^" {mark}\n][^{mark}\n]*|{pad})'


def _is_well_quoted(text: str, separator: str, inside: str) -> bool:
    """Tell whether every quote encloses a whole cell. `inside` matches one character of it."""
    # Arrow's regular expressions take linear time, whatever the file holds.
    cell = _cell_pattern(separator, inside)
    pattern = rf"(?s)\A{cell}(?:[{_escape_separator(separator)}\n]{cell})*\z"
    return bool(pc.match_substring_regex(pa.scalar(text, pa.large_string()), pattern).as_py())


def _lines_are_rows(text: str, separator: str) -> bool:
    """Tell whether all lines below any titles have one width when quotes are plain text."""
    counts = [line.count(separator) for line in text.split("\n") if line.strip()]
    start = next((at for at, count in enumerate(counts[:20]) if count), 0)
    return counts[start] > 0 and len(set(counts[start:])) == 1
