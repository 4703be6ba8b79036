"""From files and frames of predictions to tables whose columns each have a purpose."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from harness.data.costs import list_cost_columns, name_cost_column
from harness.data.formats import read_file
from harness.data.missing import empty_marked_cells
from harness.data.names import find_column
from harness.data.own_columns import Slices
from harness.data.prediction_files.answers import Answers
from harness.data.prediction_files.columns import PredictionColumns, plain_name
from harness.data.prediction_files.key_columns import names_splits
from harness.data.prediction_files.label_columns import (
    DOUBTFUL_TRUTH_NAMES,
    PREDICTION_NAMES,
    TRUTH_NAMES,
)
from harness.data.prediction_files.own_columns import find_cost_column
from harness.data.prediction_files.schema import PredictionTable, find_schema
from harness.data.prediction_files.weka import adapt_weka_table, read_weka_output
from harness.data.sources.memory import to_table
from harness.data.table import RawTable
from harness.errors import HarnessError
from harness.options import DatasetOptions, Limits

_UNMISTAKABLE_NAMES = {"classifier", "row", *sum(TRUTH_NAMES, ()), *PREDICTION_NAMES}
_UNMISTAKABLE_NAMES -= {*DOUBTFUL_TRUTH_NAMES, "response", "classification"}


def read_tables(
    sources: Mapping[str, Path | pd.DataFrame],
    truth_file: Path | pd.DataFrame | None,
    columns: PredictionColumns,
    options: DatasetOptions,
    limits: Limits,
    slices: Slices,
) -> tuple[list[PredictionTable], DatasetOptions]:
    """Return a table for each source, followed by that of `truth_file` if there is one.

    The options are returned without the markers of missing values that were applied here.
    """
    raw_tables = [
        adapt_weka_table(_read_source(name, source, options, limits), columns)
        for name, source in sources.items()
    ]
    if truth_file is not None:
        raw_tables.append(_read_source("of answers", truth_file, options, limits))
    columns = replace(columns, reserved=_list_reserved(raw_tables, options, slices))
    if isinstance(options.missing, Mapping):
        raw_tables = empty_marked_cells(raw_tables, options.missing)
        options = replace(options, missing=None)
    return _find_columns(raw_tables, columns, options, has_answers=truth_file is not None), options


def _list_reserved(
    tables: Sequence[RawTable], options: DatasetOptions, slices: Slices
) -> tuple[object, ...]:
    """Return the columns for which no other purpose is to be guessed.

    One whose name leaves no doubt, such as `fold`, keeps its purpose even if it slices too.
    """
    costs = [find_cost_column(name, tables) for name in list_cost_columns(options.costs)]
    weights = () if options.sample_weight is None else (options.sample_weight,)
    sliced = (
        column
        for column, _ in slices
        if plain_name(str(column)) not in _UNMISTAKABLE_NAMES and not names_splits(str(column))
    )
    return (*costs, *map(name_cost_column, costs), *sliced, *weights)


def _find_columns(
    tables: list[RawTable], columns: PredictionColumns, options: DatasetOptions, has_answers: bool
) -> list[PredictionTable]:
    """Find each table's columns. With `has_answers`, the last table has the others' truth."""
    submitted = tables[:-1] if has_answers else tables
    named = zip(submitted, _allow_tables_without_seeds(submitted, columns), strict=True)
    if not has_answers:
        return [find_schema(table, own, options) for table, own in named]
    answers = Answers.find(tables[-1], tables[0], columns, options)
    return [*(answers.join(table, own, options) for table, own in named), answers.as_predictions()]


def _allow_tables_without_seeds(
    tables: Sequence[RawTable], columns: PredictionColumns
) -> list[PredictionColumns]:
    """Return the named columns of each table. One that lacks the seeds' column holds one run."""
    if columns.seed is None:
        return [columns] * len(tables)
    if str(columns.seed).isdigit() and all(str(columns.seed) not in one.names for one in tables):
        raise HarnessError(
            f"--seed takes the name of the column of training runs, not the number {columns.seed}.",
            f"To seed harness's own resampling, write seed={columns.seed}",
        )
    named, errors = [], []
    for table in tables:
        try:
            find_column(columns.seed, table.names, table.origin, "--seed")
        except HarnessError as error:
            errors.append(error)
            named.append(replace(columns, seed=None))
        else:
            named.append(columns)
    if len(errors) == len(tables):
        raise errors[0]
    return named


def _read_source(
    name: str, source: Path | pd.DataFrame, options: DatasetOptions, limits: Limits
) -> RawTable:
    if not isinstance(source, pd.DataFrame):
        path = Path(source)
        table = read_weka_output(path, options, limits) or read_file(path, options, limits)
        return table.densify(table.names)
    if source.empty:
        raise HarnessError(f"the table {name} has no rows.", "Give a row for each prediction.")
    indexed = all(level is not None and level not in source.columns for level in source.index.names)
    return to_table(source.reset_index() if indexed else source, f"the table {name}", limits)
