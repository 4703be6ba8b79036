"""Confusion matrices, and scores by class."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from harness.arrays import Ints
from harness.errors import listing
from harness.inference.estimates import EXCLUSION_NOTE, Estimate
from harness.metrics.counts import count_confusions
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
from harness.reporting.cells import make_estimate_cell, make_span
from harness.reporting.palette import Palette
from harness.reporting.section import Section
from harness.results import Leaderboard, Results
from harness.text import format_level, format_number, format_percent

MAX_CLASSES_FOR_ALL_MATRICES = 6
"""With more classes than this, only the best classifier has a matrix."""
MAX_CLASSES_FOR_A_MATRIX = 60
N_WORST_LISTED = 10
N_SHADES = 8
_METRICS = ("precision", "recall", "f1", "roc_auc")


def show_classes(leaderboard: Leaderboard, results: Results) -> Iterator[Block]:
    if selected := Palette.of(results).select_predictions(leaderboard):
        yield from _show_confusions({n: p for n, p in selected.items() if p.y_pred is not None})
        yield from _tabulate_class_scores(leaderboard, list(selected), results.options.level)


def _show_confusions(predictions: Mapping[str, Predictions]) -> Iterator[Block]:
    if not predictions:
        return
    best = next(iter(predictions))
    partition = predictions[best].partition
    classes, summed = partition.problem.classes, ""
    if partition.scheme == "seeds":
        summed = "Counts are summed over each classifier's training runs."
    elif len(partition.splits) > 1:
        summed = f"Counts are summed over {len(partition.splits):,} splits."
    if len(partition.repeat_slices) > 1:
        summed += " A row counts each time that it was tested."
    if partition.problem.is_weighted:
        summed += " These counts are not weighted, unlike the scores."
    if partition.problem.multilabel:
        tn, fp, fn, tp = np.array(count_confusions(predictions[best])).reshape(-1, 4).T
        counts = {"found": tp, "missed": fn, "wrongly given": fp, "rightly not given": tn}
        columns = [Column.of(title, (f"{n:,}" for n in counts[title])) for title in counts]
        notes = [summed] if summed else []
        yield Table([Column.of("label", classes, "words"), *columns], best, notes)
        return
    names = list(predictions) if len(classes) <= MAX_CLASSES_FOR_ALL_MATRICES else [best]
    matrices = {name: np.array(count_confusions(predictions[name])) for name in names}
    if len(classes) <= MAX_CLASSES_FOR_A_MATRIX:
        grids = [Grid(Cell(n, classifier=n), classes, _make_tiles(m)) for n, m in matrices.items()]
        key = (
            "Actual classes run down and predicted ones across, shaded by their share of the line."
        )
        yield Gallery(grids, [f"{key} {summed}"])
    if len(classes) > MAX_ROOMY_GRID:
        yield from _tabulate_commonest_errors(matrices[best], classes, best)


def _make_tiles(matrix: Ints) -> list[list[Tile]]:
    def make_tile(count: int, total: int, is_right: bool) -> Tile:
        if not count:
            return Tile()
        depth = max(1, round(N_SHADES * math.sqrt(count / total)))
        shade = f"right{depth}" if is_right else f"wrong{depth}"
        if len(matrix) > MAX_ROOMY_GRID:
            return Tile("", shade, f"{count:,}")
        return Tile(f"{count:,}", shade, format_percent(count / total))

    return [
        [make_tile(count, sum(row), actual == predicted) for predicted, count in enumerate(row)]
        for actual, row in enumerate(matrix.tolist())
    ]


def _tabulate_commonest_errors(matrix: Ints, classes: Sequence[str], name: str) -> Iterator[Table]:
    errors = matrix - np.diag(np.diagonal(matrix))
    if not (n_listed := min(N_WORST_LISTED, np.count_nonzero(errors))):
        return
    commonest = np.argsort(-errors, axis=None, kind="stable")[:n_listed]
    actual, predicted = np.unravel_index(commonest, errors.shape)
    counts = errors[actual, predicted]
    columns = [
        Column.of("actual", (classes[index] for index in actual), "words"),
        Column.of("predicted", (classes[index] for index in predicted), "words"),
        Column.of("times", (f"{count:,}" for count in counts)),
        Column.of("of the class", map(format_percent, counts / matrix.sum(axis=1)[actual])),
    ]
    yield Table(columns, f"What {name} confuses most")


def _tabulate_class_scores(
    leaderboard: Leaderboard, names: Sequence[str], level: float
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
            columns.append(Column(metric, column, scale=scale))
        else:
            role: Role = "optional" if metric == "roc_auc" else "number"
            columns.append(Column(metric, column, role))
    notes = [f"Each {kind} against the rest, with {format_level(level)} intervals."]
    if excluded := [
        f"{metric} of {label}"
        for metric in metrics
        for label in labels
        if EXCLUSION_NOTE in by_class[best, metric][label].note
    ]:
        notes.append(f"For {listing(excluded)}, {EXCLUSION_NOTE}; classes.csv says why.")
    if is_long:
        table = Table(columns, f"{best} by {kind}, weakest first", notes)
        yield table.truncate(N_WORST_LISTED, len(columns))
        yield Group(f"Every {kind}", [table], folded=True)
    else:
        yield Table(columns, f"{best} by {kind}", notes)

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
