"""The columns of a table of predictions that describe its rows: weights, costs and subgroups."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from harness.arrays import Floats, Ints
from harness.cautions import Caution
from harness.data.amounts import read_amounts, read_weights, require_amounts
from harness.data.cells import quote
from harness.data.column_types.conventions import TableConventions
from harness.data.column_types.detection import type_column
from harness.data.names import find_column
from harness.data.own_columns import MAX_OWN_COLUMNS, as_shown
from harness.data.prediction_files.alignment import rank_keys
from harness.data.prediction_files.columns import plain_name
from harness.data.prediction_files.rows import ClassifierRows
from harness.data.subgroups import make_slicing
from harness.errors import HarnessError
from harness.options import DatasetOptions
from harness.problem import Problem
from harness.row_details import RowDetails

_WEIGHT_NAMES = ("sampleweight", "sampleweights")


@dataclass(frozen=True, eq=False)
class OwnColumns:
    """Reads a column from whichever tables have it, with one value for each row of the problem.

    Attributes:
        classifiers: All have the same rows in the same order.
        tested: The position in the problem of each of those rows.
    """

    classifiers: Sequence[ClassifierRows]
    tested: Ints
    problem: Problem
    options: DatasetOptions

    def read(self, given: object, key: str, noun: str | None = None) -> tuple[str, pd.Series]:
        """Return a column's exact name and typed values. With a `noun`, they must be amounts."""
        errors, parts, name = [], [], ""
        for one in {id(one.positions): one for one in self.classifiers}.values():
            table = one.table.raw
            try:
                name = find_column(given, table.names, table.origin, key, is_value=key[:2] == "--")
            except HarnessError as error:
                errors.append(error)
                continue
            conventions, is_there = TableConventions(table, self.options), one.positions >= 0
            if noun:
                typed = read_amounts(name, noun, conventions)
            else:
                typed = type_column(name, table.columns[name], None, conventions)
            values = pd.Series(typed.values).iloc[one.positions[is_there]]
            parts.append(values.set_axis(self.tested[is_there]))
        if not parts:
            raise errors[0]
        variants = pd.concat(parts).dropna().rename("value").reset_index().drop_duplicates()
        if (is_second := variants["index"].duplicated()).any():
            row = self.problem.row_numbers[variants["index"][is_second].min()]
            raise HarnessError(
                f"row {row} has two values of {quote(name)}.",
                "Give a row the same value in every fold, repeat and file.",
            )
        return name, variants.set_index("index")["value"].reindex(range(len(self.problem)))

    def _read_amounts(self, given: object, key: str, noun: str) -> tuple[str, Floats]:
        name, values = self.read(given, key, noun)
        place, row_numbers = f"column {quote(name)}", self.problem.row_numbers
        return name, require_amounts(values.to_numpy(float), place, noun, row_numbers)

    def read_costs(self, given: str) -> tuple[str, Floats]:
        """Return the exact name and the values of a column that `dataset.costs` names."""
        return self._read_amounts(given, "dataset.costs", "cost")

    def weigh_problem(self) -> tuple[Problem, list[str]]:
        """Return the problem with the weights of `--sample-weight`, and a notice if it has any."""
        if self.options.sample_weight is None:
            return self.problem, []
        name, values = self._read_amounts(self.options.sample_weight, "--sample-weight", "weight")
        weights, notice = read_weights(values, name, self.problem)
        return replace(self.problem, sample_weight=weights), [notice]

    def check_unused_weights(self) -> Iterator[Caution]:
        """Warn of a column that seems to hold weights, where none are set."""
        unused = dict.fromkeys(name for one in self.classifiers for name in one.table.unused)
        for name in unused if self.options.sample_weight is None else ():
            if plain_name(name) in _WEIGHT_NAMES:
                message = f"Every row counts the same, although there is a column {quote(name)}."
                yield Caution("unused_weights", f"{message} To use it, add --sample-weight {name}")

    def describe_rows(self, slices: Sequence[tuple[Any, Sequence[float] | None]]) -> RowDetails:
        """Collect the rows' ids and the first table's other columns, and divide the rows."""
        first = self.classifiers[0]
        slicings = {}
        for given, cuts in slices:
            name, values = self.read(given, "--slice")
            slicings[name] = make_slicing(name, values, cuts)
        is_there = first.positions >= 0
        rows, at = np.unique(self.tested[is_there], return_index=True)
        names = [
            name for name in (*first.table.reserved, *first.table.unused) if name != first.id_column
        ]
        columns = {
            name: as_shown(first.table.raw.columns[name].iloc[first.positions[is_there][at]])
            for name in names[:MAX_OWN_COLUMNS]
        }
        ids = rank_keys(first.keys["row"])[1]
        only_numbers = first.id_column in (None, "row") and ids.dtype.kind == "i"
        return RowDetails(
            ids=None if only_numbers else ids,
            values=pd.DataFrame(columns).set_axis(rows) if columns else None,
            slicings=tuple(slicings.values()),
        )
