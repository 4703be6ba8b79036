"""From a RawTable to a Dataset. The data of every source passes through here."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.arrays import Array, Floats, Ints
from harness.data.amounts import read_amounts, read_weights, require_amounts
from harness.data.cells import quote, to_series, to_strings
from harness.data.checks import check_duplicates, check_hidden_groups, check_imbalance, check_leak
from harness.data.column_types.conventions import TableConventions
from harness.data.column_types.typed_column import TypedColumn
from harness.data.costs import list_cost_columns
from harness.data.dataset import Dataset
from harness.data.decision import define_decision
from harness.data.features import FeatureReader, TypedFeatures, make_features, summarise_features
from harness.data.final_rows import append_final_rows
from harness.data.fingerprint import fingerprint
from harness.data.keys import describe_idle_keys
from harness.data.limits import check_width
from harness.data.names import find_column
from harness.data.own_columns import describe_ids, find_id_column, list_code_features, read_ids
from harness.data.roles import ColumnRoles, find_roles
from harness.data.split_columns import read_folds, read_groups, read_time
from harness.data.table import RawTable
from harness.data.target import Target, read_target, translate_codes, use_own_labels
from harness.errors import HarnessError, listing
from harness.notices import RoutineNotice
from harness.options import DatasetOptions, Limits
from harness.problem import Problem
from harness.text import format_count

_UNUSED = {"id", "constant", "nested", "meta", "dropped", "weight"}


def assemble(
    table: RawTable,
    name: str,
    options: DatasetOptions,
    limits: Limits,
    *,
    own_labels: bool = False,
    describe_columns: bool = True,
) -> Dataset:
    """Find the columns' roles, read the target, type the features and check the result.

    With `own_labels`, estimators get the target's values as they are. Without `describe_columns`,
    no notice names the target or counts the features.
    """
    check_width(len(table.names) - len(table.target), table.origin, limits)
    if not len(table):
        raise HarnessError(f"{table.origin} has no rows.", "Give it at least a few of each class.")
    roles = find_roles(table, options)
    if len(roles.target) == 1:
        options = translate_codes(options, table, roles.target[0])
    non_numeric = [name for name, role in roles.forced.items() if role != "numeric"]
    cost_columns = _find_cost_columns(table, roles, options)
    table = table.densify(
        [*roles.non_features, *non_numeric, *cost_columns.values(), *filter(None, [roles.time])]
    )

    forced = roles.forced.get(roles.target[0]) == "categorical"
    target = read_target(table, roles.target, options, limits, forced=forced)
    if own_labels:
        target = use_own_labels(target, table.columns[roles.target[0]])
    rows = np.flatnonzero(target.is_labelled)
    first_final_row = len(table) - table.n_final_rows
    first_test_row = first_final_row - table.n_test_rows
    is_final = rows >= first_final_row
    if table.n_final_rows and (is_final.all() or not is_final.any()):
        empty = table.origin if is_final.any() else "final_test.path"
        raise HarnessError(f"no row of {empty} has a target.", "Both files need their labels.")
    table = table.take(rows)
    in_study = np.flatnonzero(~is_final)

    conventions = TableConventions(table, options)
    typed_costs = {
        given: read_amounts(name, "cost", conventions) for given, name in cost_columns.items()
    }
    typed_weights = read_amounts(roles.weight, "weight", conventions) if roles.weight else None
    if table.n_final_rows:
        _require_known_final_classes(target, rows, is_final, table.origin)
    problem, problem_notices = _make_problem(
        target, rows, in_study, roles, typed_weights, typed_costs, conventions
    )
    folds, fold_notices = _find_given_folds(problem, first_test_row, is_final, roles, conventions)
    time, time_cautions = read_time(roles.time, rows, conventions) if roles.time else (None, ())
    amounts = [*typed_costs.values(), *filter(None, [typed_weights])]
    column_cautions = [*(one for typed in amounts for one in typed.cautions), *time_cautions]
    # The rows of a final test must decide nothing, so they are read as new rows would be.
    study_table, study_problem = table.take(in_study), problem
    own_conventions = (
        conventions if study_table is table else TableConventions(study_table, options)
    )
    features = study_features = make_features(study_table, roles, own_conventions, limits)
    if table.n_final_rows:
        features = append_final_rows(features, table.take(np.flatnonzero(is_final)))
        study_problem = problem.take(in_study)

    notices = list(table.notices)
    if describe_columns:
        notices += roles.notices
    notices += [*target.notices, *problem_notices, *fold_notices]
    if describe_columns:
        notices.append(summarise_features(features.roles))
    notices += [*features.notices, *describe_idle_keys(table, roles, features.roles, options)]
    id_column = roles.row_id or find_id_column(table, features.roles)
    ids = read_ids(table.columns[id_column]) if id_column else None
    if ids is not None and roles.row_id not in (None, roles.group):
        notices += describe_ids(ids, str(roles.row_id))
    typed = set(features.reader.feature_names).difference(list_code_features(table, features.roles))
    return Dataset(
        name=name,
        features=features.values,
        problem=problem,
        labels=target.labels,
        roles=features.roles,
        fingerprint=_fingerprint_dataset(table, features, problem, target.labels, time, folds),
        origin=table.origin,
        reader=features.reader,
        time=time,
        folds=folds,
        is_final=is_final if table.n_final_rows else None,
        ids=ids,
        id_column=id_column,
        left_out=conventions.for_columns([name for name in table.columns if name not in typed]),
        cost_reader=_make_cost_reader(typed_costs, features.reader),
        n_marked=features.n_marked,
        notices=tuple(dict.fromkeys(notices)),
        cautions=(
            *table.cautions,
            *target.cautions,
            *features.cautions,
            *(one for one in column_cautions if one not in features.cautions),
            *check_leak(study_features.values, features.reader.feature_names, study_problem),
            *check_hidden_groups(study_table.columns, features.roles, study_problem),
            *check_duplicates(study_features.values, study_problem),
            *check_imbalance(study_problem),
        ),
    )


def _fingerprint_dataset(
    table: RawTable,
    features: TypedFeatures,
    problem: Problem,
    labels: Array,
    time: Array | None,
    folds: Ints | None,
) -> str:
    """Digest every cell, also in columns that are no features. Saved runs hold this digest."""
    roles = [(name, role) for name, role in features.roles.items() if role != "empty"]
    rows = (problem.y_true, problem.row_numbers, problem.groups, time, folds)
    unused = [
        _cells_to_digest(table, name) for name in table.columns if features.roles[name] in _UNUSED
    ]
    return fingerprint(roles, features.values, problem.classes, labels, *rows, *unused)


def _cells_to_digest(table: RawTable, name: str) -> pd.Series:
    cells, spell = table.columns[name], table.digest_spellings.get(name)
    if spell is None:
        return cells
    pairs = zip(cells, cells.isna(), strict=True)
    return to_series(to_strings(None if missing else spell(cell) for cell, missing in pairs))


def _make_problem(
    target: Target,
    rows: Ints,
    in_study: Ints,
    roles: ColumnRoles,
    typed_weights: TypedColumn | None,
    typed_costs: Mapping[str, TypedColumn],
    conventions: TableConventions,
) -> tuple[Problem, list[str]]:
    options, notices = conventions.options, list[str]()
    groups: Array | None = None
    if roles.group:
        groups, notice = read_groups(roles.group, rows, conventions)
        notices.append(notice)
    problem = Problem(
        y_true=target.y_true[rows], classes=target.classes, row_numbers=rows, groups=groups
    )
    if typed_weights:
        name, values = typed_weights.parser.name, typed_weights.values
        require_amounts(values, conventions.place(name), "weight", rows)
        weights, notice = read_weights(values, name, problem)
        problem = replace(problem, sample_weight=weights)
        notices.append(notice)

    def read_cost_column(given: str) -> tuple[str, Floats]:
        name, values = typed_costs[given].parser.name, typed_costs[given].values
        return name, require_amounts(values, conventions.place(name), "cost", rows)

    problem, class_notices = define_decision(
        problem, options, "dataset.positive", read_cost_column, in_study
    )
    return problem, [*class_notices, *notices]


def _require_known_final_classes(target: Target, rows: Ints, is_final: Array, origin: str) -> None:
    """Refuse a class that only the final test has, since it would change the study's problem."""
    y_true = target.y_true[rows]
    if y_true.ndim == 1 and len(unseen := np.setdiff1d(y_true[is_final], y_true[~is_final])):
        names = listing(quote(target.classes[at]) for at in unseen)
        raise HarnessError(
            f"final_test.path has the class {names}, which no row of {origin} has.",
            "Spell the labels alike in both files, or remove those rows.",
        )


def _find_cost_columns(
    table: RawTable, roles: ColumnRoles, options: DatasetOptions
) -> dict[str, str]:
    """Return the exact name of each column that `dataset.costs` names."""
    found = {
        given: find_column(given, table.names, table.origin, "dataset.costs", is_value=False)
        for given in list_cost_columns(options.costs)
    }
    if not set(found.values()).isdisjoint(roles.target):
        raise HarnessError("dataset.costs names the target.", "Name a column of amounts.")
    return found


def _make_cost_reader(
    typed_costs: Mapping[str, TypedColumn], reader: FeatureReader
) -> FeatureReader | None:
    parsers = {typed.parser.name: typed.parser for typed in typed_costs.values()}
    if not parsers:
        return None
    return FeatureReader(
        feature_names=tuple(parsers),
        parsers=tuple(parsers.values()),
        column_orders=reader.column_orders,
    )


def _find_given_folds(
    problem: Problem,
    first_test_row: int,
    is_final: Array,
    roles: ColumnRoles,
    conventions: TableConventions,
) -> tuple[Ints | None, list[str]]:
    """Return `Dataset.folds` from a fold column or a test file, or None if there is neither."""
    table = conventions.table
    if roles.fold:
        folds, notice = read_folds(roles.fold, problem.row_numbers, conventions)
        return folds, [notice]
    if not table.n_test_rows:
        return None, []
    trained = problem.row_numbers < first_test_row
    tested = ~trained & ~is_final
    if not trained.any() or not tested.any():
        empty = table.origin if tested.any() else conventions.options.test_path
        raise HarnessError(f"no row of {empty} has a target.", "Both files need their labels.")
    count = format_count(int(tested.sum()), "row")
    notice = f"The test file has {count}, from row {first_test_row}."
    notices: list[str] = [RoutineNotice(notice, f"{count} in the test file")]
    if not problem.multilabel:
        unseen = np.setdiff1d(problem.y_true[tested], problem.y_true[trained])
        names = listing(quote(problem.classes[at]) for at in unseen)
        if len(unseen) == len(np.unique(problem.y_true[tested])):
            raise HarnessError(
                f"{conventions.options.test_path} has no class of {table.origin}, only {names}.",
                "Spell the labels alike in both files.",
            )
        if len(unseen):
            notices.append(f"Only the test file has the class {names}.")
    return np.where(tested, 0, -1), notices
