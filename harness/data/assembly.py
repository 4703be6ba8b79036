"""From a table to a Dataset. Every source takes this one way."""

from dataclasses import replace

import numpy as np

from harness.arrays import Array, Ints
from harness.data import checks
from harness.data.cells import counted, quoted
from harness.data.costs import cost_matrix
from harness.data.dataset import Dataset
from harness.data.features import make_features
from harness.data.fingerprint import fingerprint
from harness.data.labels import choose_positive
from harness.data.plan import Plan, make_plan
from harness.data.roles import Conventions
from harness.data.structure import read_folds, read_groups, read_time
from harness.data.table import Table, check_width
from harness.data.target import Target, read_target, with_own_labels
from harness.errors import HarnessError, listing
from harness.options import DatasetOptions, Limits
from harness.problem import Problem


def assemble(
    table: Table, name: str, options: DatasetOptions, limits: Limits, *, own_labels: bool = False
) -> Dataset:
    """Build the data set. With `own_labels`, estimators get the target's values as they are."""
    check_width(len(table.names) - len(table.target), table.origin, limits)
    if not len(table):
        raise HarnessError(f"{table.origin} has no rows.", "Give it at least a few of each class.")
    plan = make_plan(table, options)
    recast = [name for name, role in plan.forced.items() if role != "numeric"]
    table = table.densified([*plan.apart, *recast, *filter(None, [plan.time])])

    forced = plan.forced.get(plan.target[0]) == "categorical"
    target = read_target(table, plan.target, options, limits, forced=forced)
    if own_labels:
        target = with_own_labels(target, table.columns[plan.target[0]])
    rows = np.flatnonzero(target.labelled)
    first_test_row = len(table) - table.test_rows
    table = _keeping(table, rows)

    usage = Conventions(table, options)
    problem, problem_notices = _problem(target, rows, plan, usage)
    folds, fold_notices = _folds(problem, first_test_row, plan, usage)
    time = read_time(plan.time, table.columns[plan.time], rows, usage) if plan.time else None
    features = make_features(table, plan, usage, limits)
    roles = features.roles

    # Cells that make no feature count too: they shape the splits, or a reader may look at them.
    unused = {"id", "constant", "nested", "dropped"}
    others = [cells for name, cells in table.columns.items() if roles[name] in unused]
    shape = (problem.classes, target.labels, problem.y_true, rows, problem.groups, time, folds)
    described = [(name, role) for name, role in roles.items() if role != "empty"]
    notices = [*table.notices, *plan.notices, *target.notices, *problem_notices, *fold_notices]
    return Dataset(
        name=name,
        features=features.values,
        problem=problem,
        labels=target.labels,
        roles=roles,
        fingerprint=fingerprint(described, features.values, *shape, *others),
        origin=table.origin,
        reader=features.reader,
        time=time,
        folds=folds,
        notices=tuple(dict.fromkeys([*notices, *features.notices])),
        cautions=(
            *target.cautions,
            *checks.leak(features.values, features.reader.names, problem),
            *checks.hidden_groups(table.columns, roles, problem),
            *checks.duplicates(features.values, problem),
            *checks.imbalance(problem),
        ),
    )


def _keeping(table: Table, rows: Ints) -> Table:
    if len(rows) == len(table):
        return table
    columns = {name: cells.iloc[rows] for name, cells in table.columns.items()}
    matrix = None if table.matrix is None else table.matrix[rows]
    return replace(table, columns=columns, matrix=matrix)


def _problem(
    target: Target, rows: Ints, plan: Plan, usage: Conventions
) -> tuple[Problem, list[str]]:
    options, notices = usage.options, list[str]()
    groups: Array | None = None
    if plan.group:
        cells = usage.table.columns[plan.group]
        groups, notice = read_groups(cells, options.group_pattern, usage.place(plan.group), rows)
        notices.append(notice)
    problem = Problem(
        y_true=target.truth[rows], classes=target.classes, row_numbers=rows, groups=groups
    )
    problem, said = with_stakes(problem, options, "dataset.positive")
    return problem, [*said, *notices]


def with_stakes(problem: Problem, options: DatasetOptions, key: str) -> tuple[Problem, list[str]]:
    """Add the positive class and the costs. `key` is how the user names the former."""
    if problem.multilabel:
        for name, value in ((key, options.positive), ("dataset.costs", options.costs)):
            if value is not None:
                raise HarnessError(f"{name} does not apply to several labels.", "Leave it out.")
        return problem, []
    classes = problem.classes
    positive, notices = choose_positive(classes, problem.class_counts, options.positive, key)
    costs = cost_matrix(options.costs, classes, positive)
    if costs is not None and positive is not None:
        missed, false = costs[positive, 1 - positive], costs[1 - positive, positive]
        notices.append(
            f"A missed {quoted(classes[positive])} costs {missed:g}, a false one {false:g}."
        )
    elif costs is not None and len(options.costs) < len(classes) * (len(classes) - 1):
        notices.append("An error that dataset.costs does not list costs 1.")
    return replace(problem, positive=positive, costs=costs), notices


def _folds(
    problem: Problem, first_test_row: int, plan: Plan, usage: Conventions
) -> tuple[Ints | None, list[str]]:
    table = usage.table
    if plan.fold:
        folds, notice = read_folds(
            table.columns[plan.fold], usage.place(plan.fold), problem.row_numbers
        )
        return folds, [notice]
    if not table.test_rows:
        return None, []
    tested = problem.row_numbers >= first_test_row
    if tested.all() or not tested.any():
        empty = table.origin if tested.all() else usage.options.test_path
        raise HarnessError(f"no row of {empty} has a target.", "Both files need their labels.")
    notices = [f"The test file has {counted(int(tested.sum()), 'row')}, from row {first_test_row}."]
    if not problem.multilabel:
        unseen = np.setdiff1d(problem.y_true[tested], problem.y_true[~tested])
        names = listing(quoted(problem.classes[at]) for at in unseen)
        if len(unseen) == len(np.unique(problem.y_true[tested])):
            raise HarnessError(
                f"{usage.options.test_path} has no class of {table.origin}, only {names}.",
                "Spell the labels alike in both files.",
            )
        notices += [f"Only the test file has the class {names}."] * bool(len(unseen))
    return np.where(tested, 0, -1), notices
