"""The rows that are misclassified most often."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from harness.arrays import Array, Floats
from harness.predictions import Predictions
from harness.problem import Problem
from harness.reporting.blocks import Column, Table
from harness.reporting.palette import list_learners
from harness.reporting.section import Section
from harness.results import Leaderboard, Results
from harness.text import format_count, format_number, truncate_text

N_ROWS_LISTED = 10
_MAX_OWN_COLUMNS = 41


def tabulate_mistakes(leaderboard: Leaderboard, results: Results) -> Iterator[Table]:
    benchmark = leaderboard.benchmark
    y_pred = {
        name: predicted
        for name in list_learners(leaderboard)
        if name in leaderboard.ranked
        and (predicted := benchmark.classifiers[name].predictions.y_pred) is not None
    }
    if not y_pred or not benchmark.has_predictions:
        return
    problem, best = benchmark.problem, next(iter(y_pred))
    # Classifiers test a row unequally often if their numbers of training runs differ.
    tested = {name: benchmark.classifiers[name].predictions.partition.test_rows for name in y_pred}

    def sum_by_row(name: str, values: Array | None = None) -> Floats:
        return np.bincount(tested[name], values, len(problem))

    # A multi-label prediction is wrong if any of its labels is.
    n_wrong_labels = {
        name: (predicted != problem.y_true[tested[name]]).reshape(len(predicted), -1).sum(axis=1)
        for name, predicted in y_pred.items()
    }
    is_wrong = {name: counts > 0 for name, counts in n_wrong_labels.items()}
    n_tests = np.sum([sum_by_row(name) for name in y_pred], axis=0)
    n_errors = np.sum([sum_by_row(name, is_wrong[name]) for name in y_pred], axis=0)
    if not len(rows := np.flatnonzero(n_errors)):
        return
    n_always_wrong = int(np.count_nonzero(n_errors[rows] == n_tests[rows]))
    # Among rows that are wrong equally often, those come first on which the best is furthest off.
    probabilities = _get_probability_of_truth(benchmark.classifiers[best].predictions)
    closeness = sum_by_row(best, -n_wrong_labels[best] if probabilities is None else probabilities)
    closeness = closeness / np.maximum(sum_by_row(best), 1)
    order = np.lexsort((closeness[rows], -n_errors[rows], -n_errors[rows] / n_tests[rows]))
    rows = rows[order[:N_ROWS_LISTED]]

    def name_commonest_error(row: int) -> str:
        errors = (one for n in y_pred for one in y_pred[n][(tested[n] == row) & is_wrong[n]])
        return Counter(_name_label(error, problem) for error in errors).most_common(1)[0][0]

    def format_counts(counts: Floats, totals: Floats) -> list[str]:
        return [f"{counts[row]:,.0f} of {totals[row]:,.0f}" for row in rows]

    columns = [
        Column.of("position", problem.row_numbers[rows], "words"),
        Column.of("actual", (_name_label(problem.y_true[row], problem) for row in rows), "words"),
        Column.of("mostly taken for", map(name_commonest_error, rows.tolist()), "words"),
        Column.of("wrong", format_counts(n_errors, n_tests)),
    ]
    if (ids := benchmark.details.ids) is not None:
        columns[0] = Column.of("id", ids[rows], "words")
    notes = [f"Wrong in every test: {format_count(n_always_wrong, 'row')}."]
    if ids is None:
        notes.append("The rows have no ids, so each is named by its position in the data, from 0.")
    if len(y_pred) > 1:
        by_best = format_counts(sum_by_row(best, is_wrong[best]), sum_by_row(best))
        columns.append(Column.of("by the best", by_best))
        notes.append(
            f"The counts cover every test by {len(y_pred)} classifiers; the best is {best}."
        )
    if probabilities is not None:
        columns.append(Column.of("P(actual)", map(format_number, closeness[rows])))
        notes.append(f"P(actual) is the mean probability that {best} gave the actual class.")
    notes.append("errors.csv in the run's folder lists every error, with the row's own columns.")
    yield Table(columns, notes=[" ".join(notes)])
    if results.options.errors.show_values and (values := benchmark.details.values) is not None:
        own = [
            Column.of(str(name), map(_format_value, column), "words")
            for name, column in values.reindex(rows).items()
        ]
        yield Table([columns[0], *own], "Their own columns").truncate(len(rows), _MAX_OWN_COLUMNS)


def _format_value(value: object) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.10g}" if isinstance(value, float) else truncate_text(str(value), 80)


def _get_probability_of_truth(predictions: Predictions) -> Floats | None:
    """Return the probability that each prediction gave to the actual class, if it gave one."""
    y_true, y_score = predictions.y_true, predictions.y_score
    if y_score is None or not predictions.probabilistic or predictions.partition.problem.multilabel:
        return None
    return np.asarray(y_score[np.arange(len(y_true)), y_true])


def _name_label(label: Array, problem: Problem) -> str:
    if problem.multilabel:
        return ", ".join(problem.classes[i] for i in np.flatnonzero(label)) or "(no label)"
    return problem.classes[int(label)]


MISTAKES = Section(
    name="mistakes",
    title="Rows most often misclassified",
    for_leaderboard=tabulate_mistakes,
    outputs=("html",),
)
