"""Detecting what a column holds: numbers, dates, categories, free text, or nothing of use."""

from dataclasses import replace

import numpy as np
import pandas as pd

from harness.cautions import Caution
from harness.compat import to_naive_utc
from harness.data.cells import (
    MISSING_MARKERS,
    NUMERIC_MISSING_MARKERS,
    as_text,
    clean,
    find_stored_fractions,
    is_present,
    quote,
)
from harness.data.column_types.conventions import TableConventions
from harness.data.column_types.date_columns import try_dates
from harness.data.column_types.number_columns import try_numbers
from harness.data.column_types.numbers import FEW_VALUES, MIN_SHARE
from harness.data.column_types.parser import ColumnParser, as_floats
from harness.data.column_types.typed_column import Remark, TypedColumn, is_over_a_tenth
from harness.data.column_types.word_columns import type_words
from harness.data.names import is_id_name
from harness.errors import HarnessError, listing
from harness.notices import RoutineNotice
from harness.text import format_count


def type_column(
    name: str, cells: pd.Series, role: str | None, conventions: TableConventions
) -> TypedColumn:
    """Type a column as `role`, or else as its cells suggest."""
    if cells.dtype.kind == "c":
        raise HarnessError(
            f"{conventions.place(name)} holds complex numbers.", "Split it into two real columns."
        )
    typed = _type_cells(name, cells, role, conventions)
    given = conventions.given_markers(name)
    return _apply_markers(typed, cells, given, conventions) if given else typed


def _type_cells(
    name: str, cells: pd.Series, role: str | None, conventions: TableConventions
) -> TypedColumn:
    if role is None and isinstance(cells.dtype, pd.CategoricalDtype):
        role = "categorical"
    markers = conventions.numeric_markers(name)
    if role in (None, "date") and cells.dtype.kind == "M":
        parser = ColumnParser(name=name, role="date", missing_markers=markers)
        return TypedColumn(parser, to_naive_utc(cells))
    if role in (None, "numeric") and (numbers := as_floats(cells)) is not None:
        parser = ColumnParser(name=name, role="numeric", missing_markers=markers)
        return TypedColumn(parser, numbers)
    text, typed = as_text(cells), None
    if role in (None, "numeric"):
        typed = try_numbers(name, text, find_stored_fractions(cells), bool(role), conventions)
    if role in (None, "date"):
        typed = typed or try_dates(name, text, bool(role), conventions)
    return typed or type_words(name, text, role, conventions)


def _apply_markers(
    typed: TypedColumn, cells: pd.Series, given: frozenset[str], conventions: TableConventions
) -> TypedColumn:
    """Apply the user's markers by value too, and say how many cells they made missing."""
    parser, values = typed.parser, typed.parser.mask_markers(typed.values)
    is_missing = np.asarray(pd.isna(values))
    is_marked = is_missing & ~np.asarray(pd.isna(typed.values))
    has_words = parser.role in ("categorical", "text")
    usual = MISSING_MARKERS if has_words else NUMERIC_MISSING_MARKERS
    if has_words or cells.dtype.kind == "O":
        text = clean(as_text(cells), usual)
        is_marked |= (
            is_missing & is_present(text) & ~is_present(clean(text, parser.missing_markers))
        )
    name, n_marked = parser.name, int(is_marked.sum())
    n_present = n_marked + int((~is_missing).sum())
    count, shown = format_count(n_marked, "cell"), listing(map(quote, sorted(given)))
    is_named, remarks = name in conventions.column_markers, list[Remark]()
    if not is_named and is_over_a_tenth(n_marked, n_present):
        message = (
            f"dataset.missing made {count} of {n_present:,} missing in {conventions.place(name)}. "
            "A list applies to every column. To choose the columns, give their markers by name, "
            "as in dataset.missing={bmi: [0]}."
        )
        remarks.append(Caution("cells_made_missing", message))
    elif n_marked:
        notice = f"Missing values in {quote(name)}: {count} that dataset.missing lists."
        remarks.append(
            RoutineNotice(notice, f"{count} of {quote(name)} made missing" if is_named else "")
        )
    elif is_named and not given & usual:
        remarks.append(f"dataset.missing has no effect on {quote(name)}, where no cell is {shown}.")
    return replace(typed, values=values, n_marked=n_marked).with_remarks(remarks)


def detect_useless(typed: TypedColumn) -> str | None:
    """Return "empty", "constant" or "id" for a column that nothing can be learned from."""
    values, parser = typed.values, typed.parser
    keys = values.codes if parser.role == "categorical" else values
    is_missing = np.asarray(pd.isna(values))
    if is_missing.all():
        return "empty"
    if not is_missing.any() and (keys == keys[0]).all():
        return "constant"
    n_present, has_id_name = int((~is_missing).sum()), is_id_name(parser.name)
    if parser.role == "categorical":
        enough = has_id_name or n_present >= max(FEW_VALUES, len(is_missing) / 2)
        return "id" if enough and len(parser.categories) >= MIN_SHARE * n_present else None
    if parser.role != "numeric":
        return None
    numbers = values[~is_missing]
    span = numbers.max() - numbers.min() + 1
    counts_rows = n_present >= FEW_VALUES and n_present >= MIN_SHARE * span
    if not (has_id_name or counts_rows) or (numbers % 1).any():
        return None
    distinct_share = MIN_SHARE if has_id_name else 1
    return "id" if len(pd.unique(numbers)) >= distinct_share * n_present else None
