"""Weka's ARFF, dense and sparse, and KEEL's variant of it.

SciPy's reader takes neither sparse rows nor strings.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.cautions import Caution
from harness.compat import make_text_index, parse_dates
from harness.data.cells import clean, quote, to_series, to_strings
from harness.data.column_types.numbers import read_plain_numbers
from harness.data.formats.arff_syntax import (
    QUOTED,
    Attribute,
    LineError,
    Value,
    parse_attribute,
    split_values,
    unquote,
)
from harness.data.formats.arff_target import find_own_target, read_keel_roles
from harness.data.formats.content import first_lines
from harness.data.formats.memory_needs import estimate_table_memory
from harness.data.formats.spare_columns import UNLISTED
from harness.data.limits import check_memory, check_size, check_width
from harness.data.names import tidy_names
from harness.data.table import RawTable
from harness.errors import HarnessError
from harness.notices import RoutineNotice
from harness.options import DatasetOptions, Limits

KEYS = ("encoding",)

_KEEL_MISSING = "<null>"
_SPARSE_VALUE = re.compile(rf"""\s*+(\d{{1,9}})\s++({QUOTED}|[^,'"]++)\s*+(?:,|$)""")
_SPACED_SPARSE_VALUE = re.compile(rf"""\s*+(\d{{1,9}})\s++({QUOTED}|[^\s,'"]++)""")
_SPACED_SPARSE_ROW = re.compile(f"(?:{_SPACED_SPARSE_VALUE.pattern})+")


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
    header, rows = lines[:end], lines[end + 1 :]
    relation = " ".join(line for _, line in header if line.lower().startswith("@relation"))
    declarations = [at for at in header if not re.match(r"(?i)@(relation|(in|out)puts?\b)", at[1])]
    check_width(len(declarations) - 1, str(path), limits)
    try:
        values = {cell.strip() for _, line in rows[:20] if "," in line for cell in line.split(",")}
        attributes = [parse_attribute(*declaration, values) for declaration in declarations]
        if not rows or not attributes:
            return RawTable(origin=str(path), names=(), columns={})
        names = tidy_names(attribute.name for attribute in attributes)
        outputs, unlisted = read_keel_roles(header, names)
        if any(line.startswith("{") for _, line in rows):
            _check_dense_part(attributes, len(rows), path, limits)
            columns, matrix = _read_sparse(rows, attributes)
        else:
            columns, matrix = _read_dense(rows, attributes), None
    except LineError as error:
        line_number, cause = error.args
        raise HarnessError(f"line {line_number} of {path} {cause}.", "Mend that line.") from None
    named = dict(zip(names, attributes, strict=True))
    target, cautions = outputs, list[Caution]()
    if not outputs:
        target, cautions = find_own_target(named, relation, path, options, limits)
    roles = {name: one.kind for name, one in named.items() if one.kind != "string"}
    variant = "KEEL" if outputs else "ARFF" if matrix is None else "sparse ARFF"
    return RawTable(
        origin=str(path),
        names=names,
        columns={names[at]: cells for at, cells in columns.items()},
        matrix=matrix,
        target=target,
        declared_roles=roles | {name: UNLISTED for name in unlisted if name not in target},
        notices=(RoutineNotice(f"{path.name}: {variant} (dataset.format)."),),
        cautions=tuple(cautions),
    )


def _check_dense_part(attributes: list[Attribute], n_rows: int, path: Path, limits: Limits) -> None:
    """Check the size of the columns in which every value that a sparse row omits is filled in."""
    defaults = [attribute.default for attribute in attributes if not attribute.is_sparse]
    n_cells, n_text = n_rows * len(defaults), n_rows * sum(map(len, defaults))
    check_size(max(8 * n_cells, n_text), f"{path}, as a table,", limits)
    check_memory(8 * n_cells + estimate_table_memory(n_cells, n_text), str(path))


def _parse_row(line_number: int, line: str, width: int) -> list[Value]:
    values = split_values(line_number, line, width)
    if len(values) == width + 1 and values[-1] == "":
        values.pop()
    if len(values) == width + 1 and re.fullmatch(r"\{.*\}", values[-1] or ""):
        raise LineError(line_number, "gives its row a weight, which harness does not use")
    if len(values) != width:
        raise LineError(line_number, f"has {len(values)} values where {width} are declared")
    return values


def _read_dense(rows: list[tuple[int, str]], attributes: list[Attribute]) -> dict[int, pd.Series]:
    line_numbers = [line_number for line_number, _ in rows]
    columns = zip(*(_parse_row(*row, len(attributes)) for row in rows), strict=True)
    return {
        at: _make_column(attributes[at], list(cells), line_numbers)
        for at, cells in enumerate(columns)
    }


def _read_sparse(
    rows: list[tuple[int, str]], attributes: list[Attribute]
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
        raise LineError(line_number, "is not one sparse row in braces, without a weight")
    inside, values, at = closed[1].strip(), {}, 0
    pair = _SPACED_SPARSE_VALUE if _SPACED_SPARSE_ROW.fullmatch(inside) else _SPARSE_VALUE
    while at < len(inside):
        found = pair.match(inside, at)
        if not found or int(found[1]) >= width or int(found[1]) in values:
            raise LineError(line_number, f"has a bad or repeated index at {quote(inside[at:], 20)}")
        values[int(found[1])] = unquote(found[2])
        at = found.end()
    return values


def _make_column(attribute: Attribute, cells: list[Value], lines: list[int]) -> pd.Series:
    if attribute.kind == "numeric":
        return pd.Series(_parse_numbers(cells, lines))
    text = to_series(to_strings(cells))
    if attribute.kind != "string" and _KEEL_MISSING not in attribute.categories:
        text = text.mask(text == _KEEL_MISSING)
    if attribute.kind == "categorical":
        categories = make_text_index(attribute.categories)
        values = pd.Series(pd.Categorical.from_codes(categories.get_indexer(text), categories))
    elif attribute.date_format:
        values = parse_dates(text, attribute.date_format)
    else:
        return text
    invalid = np.flatnonzero(values.isna() & text.notna() & (text != ""))
    if len(invalid):
        raise _undeclared_error(lines[invalid[0]], cells[invalid[0]], attribute)
    return values


def _undeclared_error(line_number: int, cell: Value, attribute: Attribute) -> LineError:
    name = quote(attribute.name)
    fault = (
        f"does not fit the pattern of {name}"
        if attribute.date_format
        else f"{name} does not declare"
    )
    return LineError(line_number, f"holds {quote(cell)}, which {fault}")


def _parse_numbers(cells: list[Value], lines: list[int]) -> Any:
    text = clean(to_strings(cells), [_KEEL_MISSING])
    if (numbers := read_plain_numbers(text)) is not None:
        return numbers
    at = next(at for at in range(len(text)) if read_plain_numbers(text[at : at + 1]) is None)
    raise LineError(lines[at], f"holds {quote(cells[at])} where a number is declared")
