"""Predicting new rows with the final model of a finished run."""

import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.data.cells import quote
from harness.data.dataset import NOT_IN_RAW
from harness.data.keys import LAYOUT_KEYS, refuse_unused
from harness.data.names import find_column, is_id_name, normalise_name
from harness.data.new_rows import WantedColumns, name_columns, read_new_rows, select_columns
from harness.data.own_columns import find_id_column, read_ids
from harness.data.sources.memory import read_index, to_table
from harness.data.table import RawTable, is_sparse, select_raw
from harness.disk import atomic
from harness.errors import HarnessError, listing, one_line
from harness.fitting.input_form import InputForm
from harness.notices import RoutineNotice
from harness.options import Options, parse
from harness.results import Results
from harness.results.csv_files import write_csv
from harness.text import format_count
from harness.workflows.arguments import PathLike
from harness.workflows.model_choice import ChosenModel, choose_model

_CSV_SUFFIXES = (".csv", ".txt", "")


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoredRows:
    """A final model's predictions for new rows.

    Attributes:
        unseen: By column, how many rows hold a category that no training row had.
        notices: What was detected or assumed.
        warnings: What could make the predictions worse than the run measured.
    """

    frame: pd.DataFrame
    classifier: str
    fitted_on: str
    unseen: dict[str, int]
    notices: tuple[str, ...]
    warnings: tuple[str, ...]


def predict_rows(
    run: Results | PathLike,
    rows: Any,
    classifier: str | None,
    out: PathLike | None,
    given: Mapping[str, Any],
) -> ScoredRows:
    """Predict the rows of a file, a frame or an array, and write them to `out` if it is set.

    `given` holds the keys of the config that the user set.
    """
    path = Path(rows) if isinstance(rows, str | os.PathLike) else None
    options = _parse_keys(given, is_file=path is not None)
    with choose_model(run, classifier) as chosen:
        if out is not None:
            _check_out(Path(out), [*filter(None, [path]), *chosen.own_files])
        form, wanted = _describe_input(chosen)
        if path is None:
            table = _take_rows(rows, form, wanted, options)
        else:
            layout = {k: v for k, v in given.get("dataset", {}).items() if k in LAYOUT_KEYS}
            layout = {key: getattr(options.dataset, key) for key in layout}
            limits = options.limits if "limits" in given else chosen.options.limits
            table = read_new_rows(path, wanted, chosen.options.dataset, layout, limits)
        key, notices = _find_key(table, rows, chosen, options)
        frame, unseen = _predict(chosen, table, _build_input(table, rows, form, wanted))
    frame.insert(0, *key)
    if isinstance(rows, pd.DataFrame | pd.Series):
        frame.index = rows.index
    if out is not None:
        _write(frame, Path(out))
    shown = [one for one in table.notices if not isinstance(one, RoutineNotice) or one.brief]
    return ScoredRows(
        frame=frame,
        classifier=chosen.classifier,
        fitted_on=chosen.fitted_on,
        unseen={column: len(cells) for column, cells in unseen.items()},
        notices=tuple(map(str, (*chosen.notices, *shown, *notices))),
        warnings=(
            *chosen.warnings,
            *(caution.message for caution in table.cautions),
            *_describe_unseen(unseen, len(frame)),
        ),
    )


def _parse_keys(given: Mapping[str, Any], *, is_file: bool) -> Options:
    options = parse(Options, given)
    # Scripts often pass the same `tracking` keys to every command, and nothing is logged here.
    if idle := [key for key in given if key not in ("dataset", "limits", "tracking")]:
        raise HarnessError(
            f"{idle[0]} does not apply to predict, since the model decides as it did in its run.",
            "Leave it out, or run the study again with it.",
        )
    if is_file:
        source = "predict, which reads cells as the training data's were"
        refuse_unused(options.dataset, {"row_id", *LAYOUT_KEYS}, source)
    else:
        refuse_unused(options.dataset, {"row_id"}, "data given in Python")
    return options


def _check_out(out: Path, inputs: list[Path]) -> None:
    """Refuse to write over an input, into a folder of its parts, or over its archive."""
    for path in inputs:
        places = (one for one in (path, *path.parents) if one.is_file())
        is_same = out.exists() and any(out.samefile(place) for place in places)
        if is_same or (path.is_dir() and out.resolve().is_relative_to(path.resolve())):
            raise HarnessError(
                f"writing to {out} would change {path}, which predict never does.",
                "Give --out another file, such as scored.csv.",
            )
    is_known = out.suffix.lower() in (*_CSV_SUFFIXES, ".parquet")
    if not is_known or (out.exists() and not out.is_file()):
        raise HarnessError(
            f"predictions cannot be written to {out}.", "Give --out a .csv or .parquet file."
        )


def _describe_input(chosen: ChosenModel) -> tuple[InputForm | None, WantedColumns]:
    """Return the form of X if the estimator takes it as it is, and the columns that are needed."""
    model, roles = chosen.model, chosen.roles
    costs = model.cost_reader.feature_names if model.cost_reader else ()
    if (reader := model.reader) is not None:
        form, names, orders = None, reader.feature_names, reader.column_orders
    else:
        in_raw = {name: role for name, role in roles.items() if role not in NOT_IN_RAW}
        form = model.input_form or InputForm.guess(in_raw)
        names, reader = form.names, model.category_reader
        if not names:
            raise HarnessError(
                f"the model of {chosen.classifier} does not say which columns it takes.",
                "Give the folder of its run, or load it with mlflow.pyfunc.load_model.",
            )
        without_target = tuple(name for name, role in roles.items() if role != "target")
        orders = (names, tuple(in_raw), without_target, tuple(roles))
    if all(map(str.isdecimal, names)):  # The run also lists vectors, such as groups, beside X.
        orders = (*orders, tuple(filter(str.isdecimal, roles)))
    return form, WantedColumns(
        names=tuple(dict.fromkeys([*names, *costs])),
        orders=orders,
        parsers=reader.parsers if reader else (),
        roles=roles,
    )


def _take_rows(
    rows: Any, form: InputForm | None, wanted: WantedColumns, options: Options
) -> RawTable:
    """Return rows from Python as a table, with the run's names for the model's columns."""
    table = to_table(rows, "X", options.limits)
    if not len(table):
        raise HarnessError("X has no rows.", "Give it at least one.")
    return table if _is_list_input(rows, form) else name_columns(table, wanted)


def _is_list_input(rows: Any, form: InputForm | None) -> bool:
    """Tell whether these are texts, dicts or lists of tokens, for an estimator that took such."""
    is_list = isinstance(rows, list | tuple | pd.Series)
    return is_list and form is not None and form.container in ("flat", "records", "lists")


def _build_input(table: RawTable, rows: Any, form: InputForm | None, wanted: WantedColumns) -> Any:
    """Return the rows as the model is to get them. Values from Python keep their types."""
    if _is_list_input(rows, form):
        return rows
    if form and form.container in ("array", "sparse") and _is_matrix(rows):
        positions = {name: at for at, name in enumerate(table.names)}
        columns = [positions[name] for name in form.names]
        return select_raw(rows, np.arange(len(table)), columns, len(table))
    dense = bool(wanted.parsers) or (form is not None and form.container != "sparse")
    cells = select_columns(table, wanted.names, dense=dense)
    if form is None or not isinstance(cells, pd.DataFrame):
        return cells
    if form.container == "frame" and isinstance(rows, pd.DataFrame):
        return form.relabel(cells)
    return form.build(cells)


def _is_matrix(rows: Any) -> bool:
    return is_sparse(rows) or (isinstance(rows, np.ndarray) and rows.ndim == 2)


def _find_key(
    table: RawTable, rows: Any, chosen: ChosenModel, options: Options
) -> tuple[tuple[str, Any], list[str]]:
    """Return the name and the values of the column that identifies each row, and any notice."""
    column, of_run, notices = None, _find_run_id(chosen, table), []
    if (given := options.dataset.row_id) is not None:
        column = find_column(given, table.names, table.origin, "dataset.row_id")
    elif of_run is not None:
        alike = [name for name in table.names if normalise_name(name) == normalise_name(of_run)]
        column = of_run if of_run in table.names else next(iter(alike), None)
    if column is None and (index := read_index(rows)) is not None:
        return ("id", index), []
    if column is None:
        new = (name for name in table.columns if name not in chosen.roles and is_id_name(name))
        column = next((name for name in new if table.columns[name].is_unique), None)
        if column is not None:
            notices.append(f"{quote(column)} identifies the rows (dataset.row_id).")
        elif of_run is not None:
            notices.append(f"{table.origin} has no {quote(of_run)}, so rows are numbered from 0.")
    if column is None:
        return ("row", np.arange(len(table))), notices
    return ("id", read_ids(table.densify([column]).columns[column])), notices


def _find_run_id(chosen: ChosenModel, table: RawTable) -> str | None:
    """Return the column that identified the run's own rows. Release 1.0 did not record it."""
    shared = {name: role for name, role in chosen.roles.items() if name in table.columns}
    return chosen.model.id_column or find_id_column(table, shared)


def _predict(
    chosen: ChosenModel, table: RawTable, X: Any
) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
    """Return the predictions, and by column the cells with a category that the model never saw."""
    try:
        frame = chosen.predictor.predict(X).reset_index(drop=True)
        return frame, chosen.model.find_unseen_categories(table.columns)
    except HarnessError:
        raise
    except Exception as error:
        raise HarnessError(
            f"the model of {chosen.classifier} failed on these rows: {one_line(error)}",
            "Check that they are written as the training data was.",
        ) from error


def _describe_unseen(unseen: Mapping[str, pd.Series], n_rows: int) -> list[str]:
    if not unseen:
        return []
    n_affected = len(np.unique(np.concatenate([cells.index for cells in unseen.values()])))
    columns = [
        f"{len(cells):,} in {quote(column)} ({listing(map(quote, cells.value_counts().index), 3)})"
        for column, cells in sorted(unseen.items(), key=lambda item: -len(item[1]))
    ]
    return [
        f"{n_affected:,} of {format_count(n_rows, 'row')} {'holds' if n_affected == 1 else 'hold'} "
        f"a category that the model never saw in training: {listing(columns, 20)}."
    ]


def _write(frame: pd.DataFrame, out: Path) -> None:
    with atomic(out) as scratch:
        if out.suffix.lower() == ".parquet":
            frame.to_parquet(scratch, index=False)
        else:
            write_csv(frame, scratch)


def format_csv(frame: pd.DataFrame) -> str:
    """Return the text that a CSV file of these predictions would hold."""
    with tempfile.TemporaryDirectory() as folder:
        write_csv(frame, file := Path(folder, "scored.csv"))
        return file.read_bytes().decode()
