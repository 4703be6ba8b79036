"""What the settings and the other columns say, where a column's own cells leave it open."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from harness.compat import holds_text
from harness.data.cells import (
    NUMERIC_MISSING_MARKERS,
    ArrowStrings,
    as_text,
    find_stored_fractions,
    quote,
    take_evenly,
)
from harness.data.column_types.dates import find_date_separator, find_proven_orders
from harness.data.column_types.numbers import find_proven_marks
from harness.data.missing import add_value_labels, find_column_markers, find_shared_markers
from harness.data.table import RawTable
from harness.options import DatasetOptions


@dataclass(frozen=True, eq=False)
class TableConventions:
    """How one table writes its values, by the user's settings or by all its columns together.

    Attributes:
        whole: Where `table` is only some of the columns, a sample of the rows of them all.
    """

    table: RawTable
    options: DatasetOptions
    whole: RawTable | None = None

    def for_columns(self, names: Collection[str]) -> Self:
        """Keep only these columns, which are still read as the whole table suggests."""
        table = replace(self.table, matrix=None)
        part = replace(table, columns={name: table.columns[name] for name in names})
        step = len(self.table) // 2000 + 1
        sample = {
            name: cells if step == 1 else cells.iloc[::step].copy()
            for name, cells in table.columns.items()
            if cells.dtype.kind == "O" and names
        }
        return replace(self, table=part, whole=replace(table, columns=sample))

    @cached_property
    def _texts(self) -> list[ArrowStrings]:
        """The text cells of each column that has any. Stored numbers have no spelling."""
        texts = []
        for cells in (self.whole or self.table).columns.values():
            if holds_text(cells):
                texts.append(as_text(cells))
            elif pd.api.types.is_object_dtype(cells.dtype):
                some = cells.iloc[:: len(cells) // 2000 + 1]
                texts.append(as_text(some[np.isnan(find_stored_fractions(some))]))
        return texts

    @cached_property
    def proven_marks(self) -> set[str]:
        """The decimal marks that some column of numbers proves."""
        return find_proven_marks(self._texts)

    @cached_property
    def likely_mark(self) -> str | None:
        """The decimal mark for a column that proves none, or None if the table suggests none."""
        if self.proven_marks:
            return min(self.proven_marks) if len(self.proven_marks) == 1 else None
        columns = (self.whole or self.table).columns.values()
        has_fractions = (not np.isnan(find_stored_fractions(cells)).all() for cells in columns)
        return "." if self.table.separator == "," or any(has_fractions) else None

    @cached_property
    def proven_orders(self) -> dict[str, set[str]]:
        """The orders of day and month that columns prove, by the separator in their dates."""
        orders = defaultdict[str, set[str]](set)
        for text in self._texts:
            if proven := find_proven_orders(take_evenly(text, 2000)):
                orders[find_date_separator(next(iter(proven.values())))].update(proven)
        return dict(orders)

    @cached_property
    def column_markers(self) -> dict[str, frozenset[str]]:
        """The markers that `dataset.missing` gives by column."""
        return find_column_markers(self.table, self.options)

    def given_markers(self, name: str) -> frozenset[str] | None:
        """Return a column's markers in `dataset.missing`, or None if the user gave none."""
        shared = find_shared_markers(self.options)
        return self.column_markers.get(name, shared and add_value_labels(shared, self.table, name))

    def numeric_markers(self, name: str) -> frozenset[str]:
        """Return the markers among numbers and dates, where the user's add to the usual ones."""
        given = self.given_markers(name)
        return NUMERIC_MISSING_MARKERS | given if given else NUMERIC_MISSING_MARKERS

    def place(self, name: str) -> str:
        """Name a column and its table, for a message."""
        return f"column {quote(name)} of {self.table.origin}"
