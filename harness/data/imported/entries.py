"""One classifier's rows of a source, as arrays in the order of repeat, fold and row."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.arrays import Array, Floats, Ints
from harness.data.cells import as_text, cleaned, numpy, quoted
from harness.data.imported.columns import Output, Schema
from harness.data.roles import Conventions, type_column
from harness.data.structure import read_keys
from harness.data.table import Table
from harness.errors import HarnessError
from harness.options import DatasetOptions


@dataclass(frozen=True, eq=False, kw_only=True)
class Entry:
    """What a source says of one classifier.

    Attributes:
        origin: How messages name it.
        keys: Those of row, fold, repeat and group that it has, as whole numbers or as text.
        scores: By the class or label that their column names; by None for the positive class.
    """

    name: str
    origin: str
    keys: Mapping[str, Array]
    truth: Ints
    decisions: Ints | None
    scores: Mapping[str | None, Floats]

    def __len__(self) -> int:
        return len(self.truth)

    def take(self, places: Array) -> Self:
        return replace(
            self,
            keys={purpose: values[places] for purpose, values in self.keys.items()},
            truth=self.truth[places],
            decisions=None if self.decisions is None else self.decisions[places],
            scores={label: values[places] for label, values in self.scores.items()},
        )

    def row(self, at: Any) -> str:
        """Name the row at a position, for a message."""
        repeat = f" of repeat {self.keys['repeat'][at]}" if "repeat" in self.keys else ""
        return f"row {self.keys['row'][at]}{repeat}"


def in_any_column(mask: Array) -> Array:
    """Reduce a mask with a column for each label, or with none, to one of rows."""
    return mask if mask.ndim == 1 else np.asarray(mask.any(axis=1))


def read_entries(
    table: Table,
    schema: Schema,
    labels: Mapping[str, Ints],
    options: DatasetOptions,
) -> list[Entry]:
    """Split a table into classifiers. `labels` holds its truth and decision columns, coded.

    An entry's name is empty unless a column gives it one.
    """
    keys = {
        purpose: _keys(table.columns[column], f"column {quoted(column)} of {table.origin}")
        for purpose, column in schema.keys.items()
        if purpose != "classifier"
    }
    if "repeat" in keys and "row" not in keys and (keys["repeat"] != keys["repeat"][0]).any():
        raise HarnessError(
            f"{table.origin} has repeats, but no row ids by which to find a row in each.",
            "Add a column of row ids, and name it with --row.",
        )
    usage, entries = Conventions(table, options), []
    for output in schema.outputs:
        whole = Entry(
            name="",
            origin=table.origin,
            keys=keys,
            truth=_stacked(labels, schema.truth),
            decisions=_stacked(labels, output.decisions) if output.decisions else None,
            scores=_scores(output, usage),
        )
        for part, entry in _by_classifier(whole, table, schema.keys.get("classifier")):
            own = "/".join(filter(None, [part, output.name]))
            origin = f"{quoted(own)} in {table.origin}" if own else table.origin
            numbered = {"row": np.arange(len(entry)), **entry.keys}
            entry = replace(entry, name=own, origin=origin)
            entries.append(_without_blanks(replace(entry, keys=numbered)))
    return entries


def _stacked(labels: Mapping[str, Ints], names: tuple[str, ...]) -> Ints:
    return labels[names[0]] if len(names) == 1 else np.column_stack([labels[n] for n in names])


def _keys(cells: pd.Series, place: str) -> Array:
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "i":
        return np.asarray(cells, dtype=np.int64)
    text = as_text(cells)
    if (numbers := _whole_numbers(text)) is not None:
        return numbers
    codes, keys = read_keys(cells, place, np.arange(len(cells)))
    tidy = pc.replace_substring_regex(pa.array(keys), r"^(-?\d+)[.,]0$", r"\1")
    numbers = _whole_numbers(tidy)
    return np.asarray((np.array(keys, dtype=object) if numbers is None else numbers)[codes])


def _whole_numbers(text: Any) -> Ints | None:
    try:
        text[:20].cast(pa.int64())  # A failing cast is slow on a long column.
        return None if text.null_count else numpy(text.cast(pa.int64()))
    except pa.ArrowInvalid:
        return None


def _scores(output: Output, usage: Conventions) -> dict[str | None, Floats]:
    columns: dict[str | None, str] = {None: output.score} if output.score else {}
    columns.update(output.scores.items())
    scores = {}
    for label, name in columns.items():
        cells = usage.table.columns[name]
        typed = type_column(name, cells, None, usage)
        if typed.column.role != "numeric":
            words = cleaned(as_text(cells)).drop_null()
            word = words.filter(pc.match_substring_regex(words, r"^\D*$|\d.*[^\d.,eE+-]"))
            raise HarnessError(
                f"{usage.place(name)} holds {quoted((word or words)[0])}, which is no score.",
                "Give numbers with --score or --score-prefix, and labels with --prediction.",
            )
        scores[label] = typed.values / 100 if typed.column.style.unit == "%" else typed.values
    return scores


def _by_classifier(entry: Entry, table: Table, column: str | None) -> list[tuple[str, Entry]]:
    if column is None:
        return [("", entry)]
    place = f"column {quoted(column)} of {table.origin}"
    codes, names = read_keys(table.columns[column], place, np.arange(len(table)))
    return [(name, entry.take(np.flatnonzero(codes == code))) for code, name in enumerate(names)]


def _without_blanks(entry: Entry) -> Entry:
    """Leave out the columns that a classifier has left wholly empty, as in a long table."""
    scores = {label: values for label, values in entry.scores.items() if not np.isnan(values).all()}
    decisions = entry.decisions
    if decisions is not None and (decisions < 0).all():
        decisions = None
    if decisions is None and not scores:
        raise HarnessError(
            f"{entry.origin} has only empty predictions and scores.", "Check that it was filled."
        )
    return replace(entry, decisions=decisions, scores=scores)
