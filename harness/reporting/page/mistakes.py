"""The rows that are misclassified most often."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from harness.arrays import Array, Floats
from harness.predictions import Predictions
from harness.problem import Problem
from harness.reporting.blocks import Column, Table
from harness.reporting.leaderboard import learners
from harness.results import Panel
from harness.text import format_count, format_number

ROWS_LISTED = 10


def mistakes(panel: Panel) -> Iterator[Table]:
    names = [name for name in learners(panel) if name in panel.ranked and panel.predictions]
    given = {n: one for n in names if (one := panel.predictions[n]).y_pred is not None}
    if not given or panel.partition is None:
        return
    problem, tested = panel.partition.problem, panel.partition.test_rows
    truth, best = problem.y_true[tested], next(iter(given))

    def by_record(values: Array | None) -> Floats:
        return np.bincount(tested, values, len(problem))

    said = {name: np.asarray(one.y_pred) for name, one in given.items()}
    wrong = {name: (said[name] != truth).reshape(len(tested), -1).any(axis=1) for name in said}
    tests, errors = by_record(None), by_record(np.sum(list(wrong.values()), axis=0))
    belief = _belief(given[best])
    records = np.flatnonzero(errors)
    if not len(records):
        return
    # Among rows that are wrong equally often, those come first on which the best is furthest off.
    missed = (said[best] != truth).reshape(len(tested), -1).sum(axis=1)
    beliefs = by_record(-missed if belief is None else belief) / np.maximum(tests, 1)
    always = np.count_nonzero(errors[records] == len(given) * tests[records])
    keys = (beliefs[records], -errors[records], -errors[records] / tests[records])
    records = records[np.lexsort(keys)[:ROWS_LISTED]]

    def commonest(record: int) -> str:
        places = np.flatnonzero(tested == record)
        errors = (one for name in said for one in said[name][places[wrong[name][places]]])
        return Counter(_named(one, problem) for one in errors).most_common(1)[0][0]

    def tally(counts: Floats, each: int) -> list[str]:
        return [f"{counts[record]:,.0f} of {each * tests[record]:,.0f}" for record in records]

    columns = [
        Column.of("row", problem.row_numbers[records], "words"),
        Column.of(
            "actual", (_named(problem.y_true[record], problem) for record in records), "words"
        ),
        Column.of("mostly taken for", map(commonest, records.tolist()), "words"),
        Column.of("wrong", tally(errors, len(given))),
    ]
    notes = [f"Wrong in every test: {format_count(int(always), 'row')}. Rows count from 0."]
    if len(given) > 1:
        columns.append(Column.of("by the best", tally(by_record(wrong[best]), 1)))
        notes.append(
            f"The counts cover every test by {len(given)} classifiers; the best is {best}."
        )
    if belief is not None:
        columns.append(Column.of("P(actual)", map(format_number, beliefs[records])))
        notes.append(f"P(actual) is the mean probability that {best} gave the actual class.")
    yield Table(columns, notes=[" ".join(notes)])


def _belief(given: Predictions) -> Floats | None:
    problem, tested = given.partition.problem, given.partition.test_rows
    if given.y_score is None or not given.probabilistic or problem.multilabel:
        return None
    return np.asarray(given.y_score[np.arange(len(tested)), problem.y_true[tested]])


def _named(decision: Array, problem: Problem) -> str:
    if problem.multilabel:
        return ", ".join(problem.classes[i] for i in np.flatnonzero(decision)) or "(no label)"
    return problem.classes[int(decision)]
