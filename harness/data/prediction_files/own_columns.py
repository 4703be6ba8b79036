"""The columns of a table of predictions that describe its rows: weights, costs and subgroups."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from harness.arrays import Floats, Ints
from harness.cautions import Caution
from harness.data.amounts import read_amounts, read_weights, require_amounts
from harness.data.cells import as_text, quote, to_series
from harness.data.column_types.conventions import TableConventions
from harness.data.costs import list_cost_columns, name_cost_column
from harness.data.names import find_column, format_setting
from harness.data.own_columns import (
    MAX_OWN_COLUMNS,
    Slices,
    as_shown,
    gather_cuts,
    is_showable,
    read_ids,
)
from harness.data.prediction_files.alignment import rank_keys
from harness.data.prediction_files.columns import find_present, plain_name
from harness.data.prediction_files.rows import ClassifierRows
from harness.data.sources.memory import to_table
from harness.data.subgroups import holds_codes, make_slicing, type_slice
from harness.data.table import RawTable
from harness.errors import HarnessError
from harness.options import DatasetOptions, Limits
from harness.problem import Problem
from harness.row_details import RowDetails, Slicing

_WEIGHT_NAMES = ("sampleweight", "sampleweights")


@dataclass(frozen=True, eq=False)
class _MatchedTable:
    """A table with the position in the problem of each of its lines, or -1 for an unused line."""

    table: RawTable
    rows: Ints
    truth: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class OwnColumns:
    """Reads a column from whichever tables have it, with one value for each row of the problem."""

    tables: Sequence[_MatchedTable]
    problem: Problem
    options: DatasetOptions

    @classmethod
    def of_classifiers(
        cls,
        classifiers: Sequence[ClassifierRows],
        answers: ClassifierRows | None,
        problem: Problem,
        options: DatasetOptions,
    ) -> Self:
        """Match the tables of aligned classifiers, and any answers, which may have further rows."""
        tested, ids = rank_keys(classifiers[0].keys["row"])
        tables = {one.table: np.full(len(one.table.raw), -1) for one in classifiers}
        for one in classifiers:
            tables[one.table][one.positions[one.positions >= 0]] = tested[one.positions >= 0]
        if answers is not None:
            tables[answers.table] = pd.Index(ids.astype(str)).get_indexer(
                answers.keys["row"].astype(str)
            )
        matched = [_MatchedTable(one.raw, rows, one.y_true) for one, rows in tables.items()]
        return cls(matched, problem, options)

    @classmethod
    def of_runs(
        cls,
        frames: Mapping[str, pd.DataFrame],
        problem: Problem,
        options: DatasetOptions,
        limits: Limits,
    ) -> Self:
        """Match runs' own predictions by name. The user may have added columns to them."""
        tables = [
            _MatchedTable(
                to_table(frame, f"the table {name}", limits),
                pd.Index(problem.row_numbers).get_indexer(frame["row"]),
                ("truth",),
            )
            for name, frame in frames.items()
        ]
        return cls(tables, problem, options)

    def read_costs(self, given: str) -> tuple[str, Floats]:
        """Return the name and the values of a column of costs, also as a run has saved it."""
        column = find_cost_column(given, [one.table for one in self.tables])
        name, values = self._read_amounts(column, "dataset.costs", "cost")
        return name if column == given else given, values

    def weigh_problem(self) -> tuple[Problem, list[str]]:
        """Return the problem with the weights of `--sample-weight`, and a notice if it has any."""
        if self.options.sample_weight is None:
            return self.problem, []
        name, values = self._read_amounts(self.options.sample_weight, "--sample-weight", "weight")
        weights, notice = read_weights(values, name, self.problem)
        return replace(self.problem, sample_weight=weights), [notice]

    def check_amounts(self) -> Iterator[Caution]:
        """Yield the doubts about how weights and costs were read, such as 1.234 as 1234."""
        tables = [one.table for one in self.tables]
        costs = (find_cost_column(name, tables) for name in list_cost_columns(self.options.costs))
        given = [self.options.sample_weight, *costs]
        for one in self.tables:
            conventions = TableConventions(one.table, self.options)
            for name in find_present((name for name in given if name is not None), one.table):
                yield from read_amounts(name, "number", conventions).cautions

    def make_slicings(self, slices: Slices) -> tuple[Slicing, ...]:
        """Divide the rows by each of these columns."""
        cuts = gather_cuts((self._find(given, "--slice"), points) for given, points in slices)
        return tuple(
            make_slicing(*self._read(name, "--slice", is_cut=bool(points)), points)
            for name, points in cuts.items()
        )

    def describe_rows(self, classifiers: Sequence[ClassifierRows], slices: Slices) -> RowDetails:
        """Collect the rows' ids, subgroups and other columns.

        A column that differs among a row's predictions, such as a model's raw answer, says nothing
        about the row itself and is left out. So is an unused one that some file lacks.
        """
        first, tables = classifiers[0], dict.fromkeys(one.table for one in classifiers)
        shared = (n for n in first.table.unused if all(n in one.unused for one in tables))
        names = dict.fromkeys([*(name for one in tables for name in one.reserved), *shared])
        columns = {
            name: values
            for name in list(names)[:MAX_OWN_COLUMNS]
            if name != first.id_column and (values := self._read_as_shown(name)) is not None
        }
        ids = rank_keys(first.keys["row"])[1]
        are_numbered = first.id_column in (None, "row") and ids.dtype.kind == "i"
        if are_numbered and "id" in columns:
            ids, are_numbered = read_ids(columns.pop("id")), False
        elif (spelled := self._read_spelled_ids(first)) is not None:
            ids, are_numbered = read_ids(spelled), False
        return RowDetails(
            ids=None if are_numbered else ids,
            values=pd.DataFrame(columns) if columns else None,
            slicings=self.make_slicings(slices),
        )

    def _read_spelled_ids(self, first: ClassifierRows) -> pd.Series | None:
        """Rows are matched by the value of an id such as 007, but it is shown as it was written."""
        cells = first.table.raw.columns.get(first.id_column or "")
        if cells is None or first.keys["row"].dtype.kind != "i" or not holds_codes(cells):
            return None
        return self._read_as_shown(str(first.id_column))

    def _find(self, given: object, key: str) -> str:
        """Return a column's exact name in the first table that has it."""
        having = (one for one in self.tables if find_present([given], one.table))
        table = next(having, self.tables[0]).table
        return find_column(given, table.names, table.origin, key)

    def _read_amounts(self, given: object, key: str, noun: str) -> tuple[str, Floats]:
        name, values = self._read(given, key, noun)
        place, row_numbers = f"column {quote(name)}", self.problem.row_numbers
        return name, require_amounts(values.to_numpy(float), place, noun, row_numbers)

    def _read(
        self, given: object, key: str, noun: str | None = None, *, is_cut: bool = False
    ) -> tuple[str, pd.Series]:
        """Return a column's exact name and typed values. With a `noun`, they must be amounts."""
        having = [one for one in self.tables if find_present([given], one.table)]
        parts = []
        for one in having or self.tables:
            table, conventions = one.table, TableConventions(one.table, self.options)
            name = find_column(given, table.names, table.origin, key, is_value=key[:2] == "--")
            if name in one.truth:
                raise HarnessError(f"{key} names the truth.", "Name another column.")
            if noun:
                parts.append(pd.Series(read_amounts(name, noun, conventions).values))
            else:
                parts.append(type_slice(name, None, conventions, is_cut=is_cut))
        values = pd.concat(parts, ignore_index=True)
        rows = np.where(values.isna(), -1, np.concatenate([one.rows for one in having]))
        by_row, disputed = _reduce_to_rows(values, rows, len(self.problem))
        if len(disputed):
            raise HarnessError(
                f"row {self.problem.row_numbers[disputed.min()]} has two values of {quote(name)}.",
                "Give a row the same value in every fold, repeat and file.",
            )
        return name, by_row

    def _read_as_shown(self, name: str) -> pd.Series | None:
        having = [one for one in self.tables if name in one.table.columns]
        if not all(is_showable(one.table.columns[name]) for one in having):
            return None
        parts = [as_shown(one.table.columns[name]) for one in having]
        if len({part.dtype for part in parts}) > 1:
            parts = [to_series(as_text(part)) for part in parts]
        rows = np.concatenate([one.rows for one in having])
        values = pd.concat(parts, ignore_index=True)
        by_row, disputed = _reduce_to_rows(values, rows, len(self.problem))
        return None if len(disputed) else by_row


def find_cost_column(given: str, tables: Sequence[RawTable]) -> str:
    """Return `given`, or the name under which a run saved that column, if the tables have only it.

    The saved name wins over a position, which counted the columns of the run's data.
    """

    def has(name: str) -> bool:
        if name.isdecimal():
            return any(name in table.names for table in tables)
        return any(find_present([name], table) for table in tables)

    saved = name_cost_column(given)
    return saved if has(saved) and not has(given) else given


def _reduce_to_rows(values: pd.Series, rows: Ints, n_rows: int) -> tuple[pd.Series, Ints]:
    """Return one value for each row, and the rows whose lines disagree. Row -1 is ignored."""
    lines, chosen = np.flatnonzero(rows >= 0), np.full(n_rows, -1)
    chosen[rows[lines]] = lines
    codes = pd.factorize(values)[0]
    disputed = rows[lines][codes[lines] != codes[chosen[rows[lines]]]]
    return values.reindex(chosen).reset_index(drop=True), disputed


def check_unused_weights(
    classifiers: Sequence[ClassifierRows], options: DatasetOptions
) -> Iterator[Caution]:
    """Warn of a column that seems to hold weights, where none are set."""
    for name in dict.fromkeys(name for one in classifiers for name in one.table.unused):
        if options.sample_weight is None and plain_name(name) in _WEIGHT_NAMES:
            yield Caution(
                "unused_weights",
                f"Every row counts the same, although there is a column {quote(name)}. "
                f"To use it, add {format_setting('--sample-weight', name)}",
            )
