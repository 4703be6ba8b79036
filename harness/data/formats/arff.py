"""Weka's ARFF, dense and sparse. SciPy's reader takes neither sparse rows nor strings."""

import html
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.data.cells import cleaned, quoted, strings, text_series
from harness.data.formats.dialect import head
from harness.data.names import tidy_names
from harness.data.numbers import plain_numbers
from harness.data.table import Table, check_size, check_width
from harness.errors import HarnessError
from harness.options import DatasetOptions, Limits

KEYS = ("encoding",)

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_VALUE = re.compile(rf"""\s*+({_QUOTED}|(?!['"])[^,%\t]*+)[ ]*+(,|\t\s*+,?|%.*|$)""")
_ENTRY = re.compile(rf"""\s*+(\d{{1,9}})\s++({_QUOTED}|[^,'"]++)\s*+(?:,|$)""")
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s++({_QUOTED}|[^\s{{]++)\s*+(.+)")
_KINDS = {"numeric": "numeric", "real": "numeric", "integer": "numeric", "date": "date"}

Cell = str | None


@dataclass(frozen=True)
class _Attribute:
    """A declared column. `kind` is a role, or "string" where that is left to detection."""

    name: str
    kind: str
    levels: tuple[str, ...] = ()
    pattern: str = ""

    @property
    def omitted(self) -> str:
        return self.levels[0] if self.levels else "0" if self.kind == "numeric" else ""

    @property
    def is_sparse(self) -> bool:
        return self.kind == "numeric" or self.levels == ("0", "1")


class _Fault(Exception):
    """What is wrong, and in which line."""


def fits(text: str) -> bool:
    lines = (line.strip() for line in head(text, 5000).split("\n"))
    first = next((line for line in lines if line and not line.startswith("%")), "")
    return bool(re.match(r"(?i)@(relation|attribute)\b", first))


def read(text: str, path: Path, options: DatasetOptions, limits: Limits) -> Table:
    stripped = enumerate((line.strip() for line in text.split("\n")), start=1)
    lines = [(number, line) for number, line in stripped if line and not line.startswith("%")]
    end = next((at for at, (_, line) in enumerate(lines) if line.lower().startswith("@data")), None)
    if end is None:
        raise HarnessError(f"{path} has no @data line.", "Check that the file is whole.")
    check_width(end - 2, str(path), limits)
    header, rows = lines[:end], lines[end + 1 :]
    relation = " ".join(line for _, line in header if line.lower().startswith("@relation"))
    try:
        attributes = [_attribute(*at) for at in header if not at[1].lower().startswith("@relation")]
        if not rows or not attributes:
            return Table(origin=str(path), names=(), columns={})
        if any(line.startswith("{") for _, line in rows):
            dense = sum(not attribute.is_sparse for attribute in attributes)
            check_size(8 * dense * len(rows), f"{path}, as a table,", limits)
            columns, matrix = _read_sparse(rows, attributes)
        else:
            columns, matrix = _read_dense(rows, attributes), None
    except _Fault as fault:
        number, cause = fault.args
        raise HarnessError(f"line {number} of {path} {cause}.", "Mend that line.") from None
    names = tidy_names(attribute.name for attribute in attributes)
    return Table(
        origin=str(path),
        names=names,
        columns={names[at]: cells for at, cells in columns.items()},
        matrix=matrix,
        target=_own_target(names, relation, path),
        declared={n: a.kind for n, a in zip(names, attributes, strict=True) if a.kind != "string"},
        notices=(f"{path.name}: {'' if matrix is None else 'sparse '}ARFF (dataset.format).",),
    )


def _own_target(names: tuple[str, ...], relation: str, path: Path) -> tuple[str, ...]:
    """Follow MEKA's -C, or Mulan's list of labels beside the file, or else Weka's habit."""
    if (meka := re.search(r"-C (-?[1-9]\d{0,5})", relation)) and abs(int(meka[1])) < len(names):
        return names[: int(meka[1])] if int(meka[1]) > 0 else names[int(meka[1]) :]
    try:
        listed = path.expanduser().with_suffix(".xml").read_text(errors="replace")
    except OSError:
        listed = ""
    labels = {html.unescape(name) for name in re.findall(r'<label\s+name="([^"]*)"', listed)}
    if labels and labels < set(names):
        return tuple(name for name in names if name in labels)
    named = tuple(name for name in names if name.lower() == "class")
    return named if len(named) == 1 else names[-1:]


def _attribute(number: int, line: str) -> _Attribute:
    found = _ATTRIBUTE.fullmatch(line)
    if not found:
        raise _Fault(number, f"is no @attribute with a name and a type: {quoted(line)}")
    name, kind = _unquoted(found[1]) or "?", found[2]
    if kind.startswith("{") and "}" in kind:
        levels = _values(number, kind[1 : kind.rindex("}")])
        return _Attribute(name, "categorical", tuple(dict.fromkeys(v or "?" for v in levels)))
    word, _, rest = kind.replace("\t", " ").partition(" ")
    word = re.split(r"[\[(%]", word.lower())[0]
    if word not in (*_KINDS, "string"):
        raise _Fault(number, f"declares the type {quoted(word)}, which harness does not read")
    pattern = (_unquoted(rest) or "") if word == "date" else ""
    return _Attribute(name, _KINDS.get(word, word), pattern=pattern)


def _unquoted(value: str) -> Cell:
    value = value.strip()
    if value[:1] not in ("'", '"'):
        return None if value == "?" else value
    escapes = {"n": "\n", "t": "\t", "r": "\r"}
    return re.sub(r"\\(.)", lambda found: escapes.get(found[1], found[1]), value[1:-1]).strip()


def _values(number: int, line: str) -> list[Cell]:
    if not any(mark in line for mark in "'\"%\t"):
        return [None if value == "?" else value for value in map(str.strip, line.split(","))]
    values, at = [], 0
    while found := _VALUE.match(line, at):
        values.append(_unquoted(found[1]))
        if not found[2] or line[found.end(1) :].lstrip().startswith("%"):
            return values
        at = found.end()
    raise _Fault(number, "has a quote that does not close at the end of its value")


def _row(number: int, line: str, width: int) -> list[Cell]:
    values = _values(number, line)
    if len(values) == 1 < width and not any(mark in line for mark in "'\""):
        values = [_unquoted(value) for value in line.split()]
    if len(values) == width + 1 and values[-1] == "":
        values.pop()
    if len(values) == width + 1 and re.fullmatch(r"\{.*\}", values[-1] or ""):
        raise _Fault(number, "gives its row a weight, which harness does not use")
    if len(values) != width:
        raise _Fault(number, f"has {len(values)} values where {width} are declared")
    return values


def _read_dense(rows: list[tuple[int, str]], attributes: list[_Attribute]) -> dict[int, pd.Series]:
    numbers = [number for number, _ in rows]
    columns = zip(*(_row(*row, len(attributes)) for row in rows), strict=True)
    return {at: _column(attributes[at], list(cells), numbers) for at, cells in enumerate(columns)}


def _read_sparse(
    rows: list[tuple[int, str]], attributes: list[_Attribute]
) -> tuple[dict[int, pd.Series], Any]:
    from scipy.sparse import csr_matrix

    numbers = [number for number, _ in rows]
    kept = [at for at, attribute in enumerate(attributes) if attribute.is_sparse]
    places = {at: place for place, at in enumerate(kept)}
    dense: dict[int, list[Cell]] = {
        at: [attribute.omitted] * len(rows)
        for at, attribute in enumerate(attributes)
        if at not in places
    }
    cells, in_rows, in_columns = [], [], []
    for row, (number, line) in enumerate(rows):
        for at, cell in _entries(number, line, len(attributes)).items():
            if at in dense:
                dense[at][row] = cell
                continue
            if attributes[at].levels and cell not in ("0", "1", None):
                raise _undeclared(number, cell, attributes[at])
            cells.append(cell)
            in_rows.append(row)
            in_columns.append(places[at])
    values = _numbers(cells, [numbers[row] for row in in_rows])
    matrix = csr_matrix((values, (in_rows, in_columns)), shape=(len(rows), len(kept)))
    columns = {at: _column(attributes[at], cells, numbers) for at, cells in dense.items()}
    return columns, matrix if kept else None


def _entries(number: int, line: str, width: int) -> dict[int, Cell]:
    if not line.startswith("{"):
        return dict(enumerate(_row(number, line, width)))
    closed = re.fullmatch(r"\{(.*)\}\s*(%[^}]*)?", line)
    if not closed or re.search(r"\}\s*,?\s*\{[\d.]+$", closed[1]):
        raise _Fault(number, "is not one sparse row in braces, without a weight")
    inside, entries, at = closed[1].strip(), {}, 0
    while at < len(inside):
        found = _ENTRY.match(inside, at)
        if not found or int(found[1]) >= width or int(found[1]) in entries:
            raise _Fault(number, f"has a bad or repeated index at {quoted(inside[at:], 20)}")
        entries[int(found[1])] = _unquoted(found[2])
        at = found.end()
    return entries


def _column(attribute: _Attribute, cells: list[Cell], lines: list[int]) -> pd.Series:
    if attribute.kind == "numeric":
        return pd.Series(_numbers(cells, lines))
    text = text_series(strings(cells))
    if attribute.kind == "categorical":
        codes = pd.Index(attribute.levels, dtype="str").get_indexer(text)
        values = pd.Series(pd.Categorical.from_codes(codes, attribute.levels))
    elif attribute.kind == "date" and (form := _date_format(attribute.pattern)):
        values = pd.to_datetime(text, format=form, errors="coerce", utc=True)
    else:
        return text
    faults = np.flatnonzero(values.isna() & text.notna() & (text != ""))
    if len(faults):
        raise _undeclared(lines[faults[0]], cells[faults[0]], attribute)
    return values


def _undeclared(number: int, cell: Cell, attribute: _Attribute) -> _Fault:
    return _Fault(number, f"holds {quoted(cell)}, which {quoted(attribute.name)} does not declare")


def _date_format(pattern: str) -> str | None:
    """Translate the usual parts of a Java date pattern. Return None for any other."""
    codes = {"yyyy": "%Y", "yy": "%y", "MM": "%m", "dd": "%d", "HH": "%H", "mm": "%M", "ss": "%S"}
    parts = re.findall("[A-Za-z]+", pattern)
    if not parts or len(set(parts)) < len(parts) or not set(parts) <= set(codes) or "%" in pattern:
        return None
    return re.sub("[A-Za-z]+", lambda found: codes[found[0]], pattern)


def _numbers(cells: list[Cell], lines: list[int]) -> Any:
    text = cleaned(strings(cells))
    if (numbers := plain_numbers(text)) is not None:
        return numbers
    at = next(at for at in range(len(text)) if plain_numbers(text[at : at + 1]) is None)
    raise _Fault(lines[at], f"holds {quoted(cells[at])} where a number is declared")
