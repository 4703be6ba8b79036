"""Weka's ARFF, dense and sparse. SciPy's reader takes neither sparse rows nor strings."""

import html
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.data.cells import clean, quote, to_series, to_strings
from harness.data.column_types.numbers import read_plain_numbers
from harness.data.formats.content import first_lines
from harness.data.limits import check_size, check_width
from harness.data.names import tidy_names
from harness.data.table import RawTable
from harness.errors import HarnessError
from harness.options import DatasetOptions, Limits

KEYS = ("encoding",)

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_VALUE = re.compile(rf"""\s*+({_QUOTED}|(?!['"])[^,%\t]*+)[ ]*+(,|\t\s*+,?|%.*|$)""")
_SPARSE_VALUE = re.compile(rf"""\s*+(\d{{1,9}})\s++({_QUOTED}|[^,'"]++)\s*+(?:,|$)""")
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s++({_QUOTED}|[^\s{{]++)\s*+(.+)")
_KINDS = {"numeric": "numeric", "real": "numeric", "integer": "numeric", "date": "date"}

Value = str | None


@dataclass(frozen=True)
class _Attribute:
    """A declared column. `kind` is a role, or "string" where that is left to detection."""

    name: str
    kind: str
    categories: tuple[str, ...] = ()
    pattern: str = ""

    @property
    def default(self) -> str:
        """The value that a sparse row means by leaving this attribute out."""
        return self.categories[0] if self.categories else "0" if self.kind == "numeric" else ""

    @property
    def is_sparse(self) -> bool:
        """Whether the column can be held in a sparse matrix of numbers."""
        return self.kind == "numeric" or self.categories == ("0", "1")


class _LineError(Exception):
    """Raised with a line's number and what is wrong with that line."""


def detect(text: str) -> bool:
    """Tell whether the first line that is no comment declares a relation or an attribute."""
    lines = (line.strip() for line in first_lines(text, 5000).split("\n"))
    first = next((line for line in lines if line and not line.startswith("%")), "")
    return bool(re.match(r"(?i)@(relation|attribute)\b", first))


def read(text: str, path: Path, options: DatasetOptions, limits: Limits) -> RawTable:
    """Read dense or sparse rows, with the roles that the header declares."""
    stripped = enumerate((line.strip() for line in text.split("\n")), start=1)
    lines = [
        (line_number, line) for line_number, line in stripped if line and not line.startswith("%")
    ]
    end = next((at for at, (_, line) in enumerate(lines) if line.lower().startswith("@data")), None)
    if end is None:
        raise HarnessError(f"{path} has no @data line.", "Check that the file is whole.")
    check_width(end - 2, str(path), limits)
    header, rows = lines[:end], lines[end + 1 :]
    relation = " ".join(line for _, line in header if line.lower().startswith("@relation"))
    try:
        attributes = [
            _parse_attribute(*at) for at in header if not at[1].lower().startswith("@relation")
        ]
        if not rows or not attributes:
            return RawTable(origin=str(path), names=(), columns={})
        if any(line.startswith("{") for _, line in rows):
            dense = sum(not attribute.is_sparse for attribute in attributes)
            check_size(8 * dense * len(rows), f"{path}, as a table,", limits)
            columns, matrix = _read_sparse(rows, attributes)
        else:
            columns, matrix = _read_dense(rows, attributes), None
    except _LineError as error:
        line_number, cause = error.args
        raise HarnessError(f"line {line_number} of {path} {cause}.", "Mend that line.") from None
    names = tidy_names(attribute.name for attribute in attributes)
    return RawTable(
        origin=str(path),
        names=names,
        columns={names[at]: cells for at, cells in columns.items()},
        matrix=matrix,
        target=_find_own_target(names, relation, path),
        declared_roles={
            n: a.kind for n, a in zip(names, attributes, strict=True) if a.kind != "string"
        },
        notices=(f"{path.name}: {'' if matrix is None else 'sparse '}ARFF (dataset.format).",),
    )


def _find_own_target(names: tuple[str, ...], relation: str, path: Path) -> tuple[str, ...]:
    """Follow MEKA's -C, or Mulan's XML file of labels, or else take "class" or the last column."""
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


def _parse_attribute(line_number: int, line: str) -> _Attribute:
    found = _ATTRIBUTE.fullmatch(line)
    if not found:
        raise _LineError(line_number, f"is no @attribute with a name and a type: {quote(line)}")
    name, kind = _unquote(found[1]) or "?", found[2]
    if kind.startswith("{") and "}" in kind:
        categories = _split_values(line_number, kind[1 : kind.rindex("}")])
        return _Attribute(name, "categorical", tuple(dict.fromkeys(v or "?" for v in categories)))
    word, _, rest = kind.replace("\t", " ").partition(" ")
    word = re.split(r"[\[(%]", word.lower())[0]
    if word not in (*_KINDS, "string"):
        raise _LineError(
            line_number, f"declares the type {quote(word)}, which harness does not read"
        )
    pattern = (_unquote(rest) or "") if word == "date" else ""
    return _Attribute(name, _KINDS.get(word, word), pattern=pattern)


def _unquote(value: str) -> Value:
    value = value.strip()
    if value[:1] not in ("'", '"'):
        return None if value == "?" else value
    escapes = {"n": "\n", "t": "\t", "r": "\r"}
    return re.sub(r"\\(.)", lambda found: escapes.get(found[1], found[1]), value[1:-1]).strip()


def _split_values(line_number: int, line: str) -> list[Value]:
    if not any(mark in line for mark in "'\"%\t"):
        return [None if value == "?" else value for value in map(str.strip, line.split(","))]
    values, at = [], 0
    while found := _VALUE.match(line, at):
        values.append(_unquote(found[1]))
        if not found[2] or line[found.end(1) :].lstrip().startswith("%"):
            return values
        at = found.end()
    raise _LineError(line_number, "has a quote that does not close at the end of its value")


def _parse_row(line_number: int, line: str, width: int) -> list[Value]:
    values = _split_values(line_number, line)
    if len(values) == 1 < width and not any(mark in line for mark in "'\""):
        values = [_unquote(value) for value in line.split()]
    if len(values) == width + 1 and values[-1] == "":
        values.pop()
    if len(values) == width + 1 and re.fullmatch(r"\{.*\}", values[-1] or ""):
        raise _LineError(line_number, "gives its row a weight, which harness does not use")
    if len(values) != width:
        raise _LineError(line_number, f"has {len(values)} values where {width} are declared")
    return values


def _read_dense(rows: list[tuple[int, str]], attributes: list[_Attribute]) -> dict[int, pd.Series]:
    line_numbers = [line_number for line_number, _ in rows]
    columns = zip(*(_parse_row(*row, len(attributes)) for row in rows), strict=True)
    return {
        at: _make_column(attributes[at], list(cells), line_numbers)
        for at, cells in enumerate(columns)
    }


def _read_sparse(
    rows: list[tuple[int, str]], attributes: list[_Attribute]
) -> tuple[dict[int, pd.Series], Any]:
    from scipy.sparse import csr_matrix

    line_numbers = [line_number for line_number, _ in rows]
    kept = [at for at, attribute in enumerate(attributes) if attribute.is_sparse]
    places = {at: place for place, at in enumerate(kept)}
    dense: dict[int, list[Value]] = {
        at: [attribute.default] * len(rows)
        for at, attribute in enumerate(attributes)
        if at not in places
    }
    cells, in_rows, in_columns = [], [], []
    for row, (line_number, line) in enumerate(rows):
        for at, cell in _parse_sparse_row(line_number, line, len(attributes)).items():
            if at in dense:
                dense[at][row] = cell
                continue
            if attributes[at].categories and cell not in ("0", "1", None):
                raise _undeclared_error(line_number, cell, attributes[at])
            cells.append(cell)
            in_rows.append(row)
            in_columns.append(places[at])
    values = _parse_numbers(cells, [line_numbers[row] for row in in_rows])
    matrix = csr_matrix((values, (in_rows, in_columns)), shape=(len(rows), len(kept)))
    columns = {at: _make_column(attributes[at], cells, line_numbers) for at, cells in dense.items()}
    return columns, matrix if kept else None


def _parse_sparse_row(line_number: int, line: str, width: int) -> dict[int, Value]:
    if not line.startswith("{"):
        return dict(enumerate(_parse_row(line_number, line, width)))
    closed = re.fullmatch(r"\{(.*)\}\s*(%[^}]*)?", line)
    if not closed or re.search(r"\}\s*,?\s*\{[\d.]+$", closed[1]):
        raise _LineError(line_number, "is not one sparse row in braces, without a weight")
    inside, values, at = closed[1].strip(), {}, 0
    while at < len(inside):
        found = _SPARSE_VALUE.match(inside, at)
        if not found or int(found[1]) >= width or int(found[1]) in values:
            raise _LineError(
                line_number, f"has a bad or repeated index at {quote(inside[at:], 20)}"
            )
        values[int(found[1])] = _unquote(found[2])
        at = found.end()
    return values


def _make_column(attribute: _Attribute, cells: list[Value], lines: list[int]) -> pd.Series:
    if attribute.kind == "numeric":
        return pd.Series(_parse_numbers(cells, lines))
    text = to_series(to_strings(cells))
    if attribute.kind == "categorical":
        codes = pd.Index(attribute.categories, dtype="str").get_indexer(text)
        values = pd.Series(pd.Categorical.from_codes(codes, attribute.categories))
    elif attribute.kind == "date" and (form := _translate_date_pattern(attribute.pattern)):
        values = pd.to_datetime(text, format=form, errors="coerce", utc=True)
    else:
        return text
    invalid = np.flatnonzero(values.isna() & text.notna() & (text != ""))
    if len(invalid):
        raise _undeclared_error(lines[invalid[0]], cells[invalid[0]], attribute)
    return values


def _undeclared_error(line_number: int, cell: Value, attribute: _Attribute) -> _LineError:
    return _LineError(
        line_number, f"holds {quote(cell)}, which {quote(attribute.name)} does not declare"
    )


def _translate_date_pattern(pattern: str) -> str | None:
    """Translate the usual parts of a Java date pattern. Return None for any other."""
    codes = {"yyyy": "%Y", "yy": "%y", "MM": "%m", "dd": "%d", "HH": "%H", "mm": "%M", "ss": "%S"}
    parts = re.findall("[A-Za-z]+", pattern)
    if not parts or len(set(parts)) < len(parts) or not set(parts) <= set(codes) or "%" in pattern:
        return None
    return re.sub("[A-Za-z]+", lambda found: codes[found[0]], pattern)


def _parse_numbers(cells: list[Value], lines: list[int]) -> Any:
    text = clean(to_strings(cells))
    if (numbers := read_plain_numbers(text)) is not None:
        return numbers
    at = next(at for at in range(len(text)) if read_plain_numbers(text[at : at + 1]) is None)
    raise _LineError(lines[at], f"holds {quote(cells[at])} where a number is declared")
