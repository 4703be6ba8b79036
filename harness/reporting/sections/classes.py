"""Confusion matrices, and scores by class."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from harness.arrays import Floats
from harness.errors import listing
from harness.inference.estimates import EXCLUSION_NOTE, Estimate
from harness.metrics.counts import confusion_matrix
from harness.metrics.inputs import MetricInput
from harness.partition import Partition
from harness.predictions import Predictions
from harness.reporting.blocks import (
    MAX_ROOMY_GRID,
    Block,
    Cell,
    Column,
    Gallery,
    Grid,
    Group,
    Role,
    Scale,
    Table,
    Tile,
)
from harness.reporting.cells import make_estimate_cell, make_span, make_table_figure
from harness.reporting.palette import Palette
from harness.reporting.section import Section
from harness.results import Leaderboard, Results
from harness.text import format_count, format_level, format_number, format_percent, format_rows

MAX_CLASSES_FOR_ALL_MATRICES = 6
"""With more classes than this, only the best classifier has a matrix."""
MAX_CLASSES_FOR_A_MATRIX = 60
N_WORST_LISTED = 10
N_SHADES = 8
_METRICS = ("precision", "recall", "f1", "roc_auc")


def show_classes(leaderboard: Leaderboard, results: Results) -> Iterator[Block]:
    palette = Palette.of(results)
    if selected := palette.select_predictions(leaderboard):
        yield from _show_confusions({n: p for n, p in selected.items() if p.y_pred is not None})
        yield from _tabulate_class_scores(
            leaderboard, list(selected), results.options.level, palette
        )


def _count_once(predictions: Predictions) -> Floats:
    """Return the confusion matrix of one pass over the tested rows, or of 1,000 weighted rows.

    With several labels it has the cells tp, fn, fp and tn of each.
    """
    inputs, partition = MetricInput.of(predictions), predictions.partition
    problem, n_classes = partition.problem, inputs.n_classes
    n_rows = 1000 if problem.is_weighted else len(partition.distinct_test_rows)
    if problem.multilabel:
        own = inputs.counts
        return np.asarray(np.column_stack([own.tp, own.fn, own.fp, own.tn]) * n_rows / len(inputs))
    matrix = confusion_matrix(inputs.y_true, inputs.require_y_pred(), n_classes, inputs.weights)
    if problem.is_weighted:
        return np.asarray(matrix * n_rows / len(inputs))
    # Rows may have been tested unequally often, and each class must add up to its own rows.
    n_by_class = problem.count_classes(partition.distinct_test_rows)
    return np.asarray(matrix * (n_by_class / np.maximum(matrix.sum(axis=1), 1))[:, None])


def _explain_counts(partition: Partition) -> str:
    if partition.problem.is_weighted:
        return "The counts are per 1,000 rows, weighted as the scores are."
    rows = f"the {format_count(len(partition.distinct_test_rows), 'tested row')}"
    if len(partition.test_rows) == len(partition.distinct_test_rows):
        return f"The counts are of {rows}."
    return f"The counts are those of one pass over {rows}, on average."


def _show_confusions(predictions: Mapping[str, Predictions]) -> Iterator[Block]:
    if not predictions:
        return
    best = next(iter(predictions))
    partition = predictions[best].partition
    classes, note = partition.problem.classes, _explain_counts(partition)
    if partition.problem.multilabel:
        titles = ("found", "missed", "wrongly given", "rightly not given")
        counts = zip(titles, _count_once(predictions[best]).T, strict=True)
        columns = [Column.of(title, map(format_rows, own)) for title, own in counts]
        yield Table([Column.of("label", classes, "words"), *columns], best, [note])
        return
    names = list(predictions) if len(classes) <= MAX_CLASSES_FOR_ALL_MATRICES else [best]
    matrices = {name: _count_once(predictions[name]) for name in names}
    if len(classes) <= MAX_CLASSES_FOR_A_MATRIX:
        grids = [
            Grid(
                name=f"confusion_{place}",
                title=Cell(name, classifier=name),
                labels=classes,
                tiles=_make_tiles(matrix),
                down="actual",
                across="predicted",
            )
            for place, (name, matrix) in enumerate(matrices.items(), 1)
        ]
        yield Gallery(grids, [f"{note} Each cell is shaded by its share of the actual class."])
    if len(classes) > MAX_ROOMY_GRID:
        table = _tabulate_commonest_errors(matrices[best], classes, best)
        yield from (replace(one, notes=[note]) for one in table)


def _make_tiles(matrix: Floats) -> list[list[Tile]]:
    def make_tile(count: float, total: float, is_right: bool) -> Tile:
        if not count:
            return Tile("" if len(matrix) > MAX_ROOMY_GRID else "0")
        depth = max(1, round(N_SHADES * math.sqrt(count / total)))
        shade = f"right{depth}" if is_right else f"wrong{depth}"
        if len(matrix) > MAX_ROOMY_GRID:
            return Tile("", shade, format_rows(count))
        return Tile(format_rows(count), shade, format_percent(count / total))

    return [
        [make_tile(count, sum(row), actual == predicted) for predicted, count in enumerate(row)]
        for actual, row in enumerate(matrix.tolist())
    ]


def _tabulate_commonest_errors(
    matrix: Floats, classes: Sequence[str], name: str
) -> Iterator[Table]:
    errors = matrix - np.diag(np.diagonal(matrix))
    if not (n_listed := min(N_WORST_LISTED, np.count_nonzero(errors))):
        return
    commonest = np.argsort(-errors, axis=None, kind="stable")[:n_listed]
    actual, predicted = np.unravel_index(commonest, errors.shape)
    counts = errors[actual, predicted]
    columns = [
        Column.of("actual", (classes[index] for index in actual), "words"),
        Column.of("predicted", (classes[index] for index in predicted), "words"),
        Column.of("rows", map(format_rows, counts)),
        Column.of("of the class", map(format_percent, counts / matrix.sum(axis=1)[actual])),
    ]
    yield Table(columns, f"What {name} confuses most")


def _tabulate_class_scores(
    leaderboard: Leaderboard, names: Sequence[str], level: float, palette: Palette
) -> Iterator[Block]:
    """Score the best classifier on each class, then set the others beside it."""
    by_class: dict[tuple[str, str], dict[str, Estimate]] = {}
    for (name, metric, subset), estimate in leaderboard.estimates.items():
        if subset is not None and subset.kind == "class":
            by_class.setdefault((name, metric), {})[subset.value] = estimate
    best = names[0]
    if not (metrics := [metric for metric in _METRICS if (best, metric) in by_class]):
        return
    main_metric = "f1" if "f1" in metrics else metrics[-1]
    main = by_class[best, main_metric]
    kind = "label" if leaderboard.benchmark.problem.multilabel else "class"
    labels, is_long = list(main), len(main) > MAX_ROOMY_GRID
    if is_long:
        weakest_first = np.argsort([main[label].value for label in labels], kind="stable")
        labels = [labels[index] for index in weakest_first]

    first = Column.of(kind, labels, "words")
    columns = [first, Column.of("rows", (f"{main[label].n_rows:,}" for label in labels))]
    for metric in metrics:
        column = [make_estimate_cell(best, by_class[best, metric][label]) for label in labels]
        if metric == main_metric:
            scale = Scale.around(map(make_span, main.values()))
            columns.append(drawn := Column(metric, column, scale=scale))
        else:
            role: Role = "optional" if metric == "roc_auc" else "detail"
            columns.append(Column(metric, column, role))
    notes = [f"Each {kind} against the rest, with {format_level(level)} intervals."]
    if excluded := [
        f"{metric} of {label}"
        for metric in metrics
        for label in labels
        if EXCLUSION_NOTE in by_class[best, metric][label].note
    ]:
        notes.append(f"For {listing(excluded)}, {EXCLUSION_NOTE}; classes.csv says why.")
    title = f"{best} by {kind}{', weakest first' if is_long else ''}"
    table = Table(
        columns, title, notes, make_table_figure("classes", title, labels, drawn, palette)
    )
    if is_long:
        yield table.truncate(N_WORST_LISTED, len(columns))
        yield Group(f"Every {kind}", [replace(table, figure=None)], folded=True)
    else:
        yield table

    columns = [
        Column.of(name, (format_number(estimates[label].value) for label in labels))
        for name in names
        if (estimates := by_class.get((name, main_metric)))
    ]
    if len(columns) > 1:
        title = f"{main_metric} by {kind}, for {len(columns)} classifiers"
        yield Group(title, [Table([first, *columns])], folded=True)


CLASSES = Section(
    name="classes", title="Confusion and classes", for_leaderboard=show_classes, outputs=("html",)
)
