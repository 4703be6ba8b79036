"""The header of Orange, which states each column's type and whether it is the class or no feature.

It is either three rows (names, types and flags), or one row of names such as `cD#sold`.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from harness.data.cells import as_text, clean, quote, to_series
from harness.data.formats.body_profile import BodyProfile, Row, is_missing, is_number
from harness.data.names import format_setting, normalise_name, tidy_names
from harness.data.table import RawTable
from harness.errors import HarnessError
from harness.options import DatasetOptions

_TYPES = {"c": "continuous", "d": "discrete", "s": "string", "t": "time"}
_SYNONYMS = {
    "numeric": "continuous",
    "n": "continuous",
    "categorical": "discrete",
    "text": "string",
}
_FLAGS = {"c": "class", "i": "ignore", "m": "meta", "w": "weight"}
_PREFIXED_NAME = re.compile(r"([cimw][CDST]?|[CDST][cimw]?)#(\S.*)")
# Orange's times may be plain numbers, so they are left to be detected.
_ROLES = {"continuous": "numeric", "discrete": "categorical"}
_MISSING_MARKERS = {"?", ".", "~", "na", "nan"}


@dataclass(frozen=True)
class OrangeColumn:
    """A column as the header describes it.

    Attributes:
        kind: One of the types in full, or empty if the header states none.
        flags: Its flags in full.
        categories: The values that the header lists in place of a type.
    """

    name: str
    kind: str
    flags: frozenset[str]
    categories: tuple[str, ...] = ()


def read_three_rows(body: BodyProfile, indices: Sequence[int]) -> list[OrangeColumn] | None:
    """Read these rows as names, types and flags, or return None if they are something else."""
    if len(indices) < 3 or indices[-1] >= len(body.rows) - 1:
        return None
    columns = []
    for name, kind, flags in zip_longest(*(body.rows[at] for at in indices), fillvalue=""):
        # A word with an equals sign is an annotation of the user's own.
        words = {_FLAGS.get(word, word) for word in _split(flags) if "=" not in word}
        categories = _split(kind) if " " in kind else ()
        kind = "discrete" if categories else (_TYPES | _SYNONYMS).get(kind, kind)
        if kind not in ("", *_TYPES.values()) or not words <= set(_FLAGS.values()):
            return None
        columns.append(OrangeColumn(name, kind, frozenset(words), categories))
    has_types = any(column.kind and not column.categories for column in columns)
    is_stated = any(column.flags for column in columns) or (
        has_types and all(column.kind for column in columns if column.name)
    )
    # Data of single letters can look the same, but then its cells recur.
    types = body.rows[indices[1]]
    is_data = any(types) and body.compare(indices[1]).n_fitting == sum(map(bool, types))
    below = body.rows[indices[-1] + 1 :]
    holds = all(_describes(column, at, below) for at, column in enumerate(columns))
    return columns if is_stated and holds and not is_data else None


def _describes(column: OrangeColumn, at: int, rows: Sequence[Row]) -> bool:
    """Tell whether most of the cells at this position have the type that the header states."""
    cells = [row[at] for row in rows if at < len(row) and not is_missing(row[at])]
    if column.categories:
        return 2 * sum(cell in column.categories for cell in cells) >= len(cells)
    return column.kind != "continuous" or 2 * sum(map(is_number, cells)) >= len(cells)


def read_one_row(row: Row) -> list[OrangeColumn] | None:
    """Read names such as `mS#name`, or return None if the row has no such names."""
    columns = []
    for cell in row:
        found = _PREFIXED_NAME.fullmatch(cell)
        letters, name = found.groups() if found else ("", cell)
        kind = "".join(_TYPES[letter.lower()] for letter in letters if letter.isupper())
        flags = frozenset(_FLAGS[letter] for letter in letters if letter.islower())
        columns.append(OrangeColumn(name, kind, flags))
    # A few names such as C#Developer or m#1 are no header of Orange.
    has_types = any(row) and all(column.kind for column in columns if column.name)
    has_flags = any(
        "class" in column.flags or (column.kind and column.flags)
        for column in columns
        if not column.name.isdecimal()
    )
    return columns if has_types or has_flags else None


def _split(cell: str) -> tuple[str, ...]:
    """Split a cell at its spaces, other than those after a backslash."""
    return tuple(word.replace("\\ ", " ") for word in re.split(r"(?<!\\) ", cell) if word)


def apply_header(
    table: RawTable, header: Sequence[OrangeColumn], options: DatasetOptions
) -> RawTable:
    """Give a table the target, the roles and the missing values that the header states."""
    pairs = zip(tidy_names(column.name for column in header), header, strict=True)
    stated = {name: column for name, column in pairs if name in table.columns}
    named = {normalise_name(str(value)) for value in (*options.drop, options.sample_weight)}
    cells = dict(table.columns)
    for name, column in stated.items():
        if "weight" in column.flags and normalise_name(name) not in named:
            raise HarnessError(
                f"column {quote(name)} of {table.origin} holds weights.",
                f"To use them, set {format_setting('dataset.sample_weight', name)}. "
                f"To count each row once, set {format_setting('dataset.drop', name)}",
            )
        if column.kind == "discrete":
            markers = _MISSING_MARKERS - {category.lower() for category in column.categories}
            cells[name] = to_series(clean(as_text(cells[name]), markers))
    return replace(
        table,
        columns=cells,
        target=tuple(name for name, column in stated.items() if "class" in column.flags),
        declared_roles={
            name: _ROLES[column.kind] for name, column in stated.items() if column.kind in _ROLES
        },
        # Orange never learns from a string.
        meta_columns=tuple(
            name
            for name, column in stated.items()
            if column.flags & {"meta", "ignore"} or column.kind == "string"
        ),
    )
