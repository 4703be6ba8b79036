"""The columns that say how much each row counts: sampling weights and costs."""

import numpy as np

from harness.arrays import Floats, Ints
from harness.data.cells import as_text, clean, quote
from harness.data.column_types.conventions import TableConventions
from harness.data.column_types.detection import type_column
from harness.data.column_types.typed_column import TypedColumn
from harness.data.labels import is_number
from harness.errors import HarnessError
from harness.notices import RoutineNotice
from harness.problem import Problem, scale_weights
from harness.text import format_count


def read_amounts(name: str, noun: str, conventions: TableConventions) -> TypedColumn:
    """Type a column of weights or costs, which `noun` names in messages."""
    cells = conventions.table.columns[name]
    typed = type_column(name, cells, None, conventions)
    if typed.parser.role == "numeric" and not typed.parser.coerce_errors:
        return typed
    texts = clean(as_text(cells), conventions.numeric_markers(name))
    if typed.parser.role == "numeric":
        texts = texts.filter(np.isnan(typed.values))
    words = (text for text in texts.drop_null().unique().to_pylist() if not is_number(text))
    if (example := next(words, None)) is None:
        return type_column(name, cells, "numeric", conventions)
    raise HarnessError(
        f"{conventions.place(name)} holds {quote(example)}, which is no {noun}.",
        "Name a column of numbers, or mend that cell.",
    )


def require_amounts(values: Floats, place: str, noun: str, row_numbers: Ints) -> Floats:
    """Return the values, unless one is missing or negative."""
    for fault, is_faulty in (
        (f"no {noun}", ~np.isfinite(values)),
        (f"a negative {noun}", values < 0),
    ):
        if is_faulty.any():
            raise HarnessError(
                f"{place} has {fault} in {format_count(int(is_faulty.sum()), 'row')}, "
                f"first in row {row_numbers[is_faulty.argmax()]}.",
                f"Give every row a {noun} of 0 or more, or remove those rows.",
            )
    return values


def read_weights(values: Floats, name: str, problem: Problem) -> tuple[Floats | None, str]:
    """Return the rows' sampling weights, or None if they are all the same, and a notice."""
    if not values.any():
        raise HarnessError(f"every weight in {quote(name)} is 0.", "Name another column.")
    if (weights := scale_weights(values)) is None:
        return None, f"Every row has the same weight in {quote(name)}, so no row is weighted."
    if not problem.multilabel:
        totals = np.bincount(problem.y_true, weights, len(problem.classes))
        if len(empty := np.flatnonzero((totals == 0) & (problem.class_counts > 0))):
            raise HarnessError(
                f"every row of the class {quote(problem.classes[empty[0]])} has a weight of 0.",
                f"Check {quote(name)}, or remove those rows.",
            )
    size = len(weights) / np.mean(weights**2)
    notice = (
        f"Rows are weighted by {quote(name)}, which makes the {len(weights):,} of them about as "
        f"precise as {size:,.0f} of equal weight."
    )
    return weights, RoutineNotice(notice, f"weighted by {quote(name)}")
