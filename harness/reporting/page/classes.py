"""Confusion matrices, and figures by class."""

import math
from collections.abc import Iterator

import numpy as np

from harness.arrays import Ints
from harness.reporting.blocks import Cell, Column, Role, Scale, Table
from harness.reporting.leaderboard import estimate_cell
from harness.reporting.page.parts import ROOMY_UP_TO, Gallery, Grid, Part, Section, Tile
from harness.reporting.palette import Palette
from harness.results import Panel
from harness.results.saving import confusion
from harness.text import format_level, format_number, format_percent

ALL_MATRICES_UP_TO, MATRIX_UP_TO = 6, 60
"""With more classes than these, only the best classifier has a matrix, and then none has."""
WORST_LISTED = 10
SHADES = 8


def confusions(panel: Panel, palette: Palette) -> Iterator[Part]:
    names = [n for n in palette.featured(panel) if panel.predictions[n].y_pred is not None]
    if not names or panel.partition is None:
        return
    problem, best = panel.partition.problem, names[0]
    classes, splits = problem.classes, len(panel.partition.splits)
    summed = f"Counts are summed over {splits:,} splits." * (splits > 1)
    if len(panel.partition.repeat_slices) > 1:
        summed += " A row counts each time that it was tested."
    if problem.multilabel:
        counts = np.array(confusion(panel.predictions[best])).reshape(-1, 4)
        titles = {"found": 3, "missed": 2, "wrongly given": 1, "rightly not given": 0}
        columns = [Column.of(t, (f"{n:,}" for n in counts[:, at])) for t, at in titles.items()]
        yield Table([Column.of("label", classes, "words"), *columns], best, [summed] * (splits > 1))
        return
    shown = names if len(classes) <= ALL_MATRICES_UP_TO else [best]
    matrices = {name: np.array(confusion(panel.predictions[name])) for name in shown}
    if len(classes) <= MATRIX_UP_TO:
        grids = [Grid(Cell(name, of=name), classes, _tiles(m)) for name, m in matrices.items()]
        key = (
            "Actual classes run down and predicted ones across, shaded by their share of the line."
        )
        yield Gallery(grids, [f"{key} {summed}"])
    if len(classes) > ROOMY_UP_TO:
        yield from _commonest(matrices[best], classes, best)


def _tiles(matrix: Ints) -> list[list[Tile]]:
    def tile(count: int, total: int, right: bool) -> Tile:
        if not count:
            return Tile()
        depth = max(1, round(SHADES * math.sqrt(count / total)))
        shade = f"{'right' if right else 'wrong'}{depth}"
        if len(matrix) > ROOMY_UP_TO:
            return Tile("", shade, f"{count:,}")
        return Tile(f"{count:,}", shade, format_percent(count / total))

    return [
        [tile(count, sum(line), actual == said) for said, count in enumerate(line)]
        for actual, line in enumerate(matrix.tolist())
    ]


def _commonest(matrix: Ints, classes: tuple[str, ...], name: str) -> Iterator[Table]:
    wrong = matrix - np.diag(np.diagonal(matrix))
    cells = np.argsort(-wrong, axis=None, kind="stable")[: min(WORST_LISTED, (wrong > 0).sum())]
    if len(cells):
        actual, said = np.unravel_index(cells, wrong.shape)
        counts = wrong[actual, said]
        columns = [
            Column.of("actual", (classes[index] for index in actual), "words"),
            Column.of("predicted", (classes[index] for index in said), "words"),
            Column.of("times", (f"{count:,}" for count in counts)),
            Column.of("of the class", map(format_percent, counts / matrix.sum(axis=1)[actual])),
        ]
        yield Table(columns, f"What {name} confuses most")


def by_class(panel: Panel, palette: Palette, level: float) -> Iterator[Part]:
    """Score the best classifier on each class, then set the others beside it."""
    table, names = panel.tables["classes"], palette.featured(panel)
    if not names or (own := table[table.classifier == names[0]]).empty:
        return
    kind = "label" if panel.partition and panel.partition.problem.multilabel else "class"
    metrics = [m for m in ("precision", "recall", "f1", "roc_auc") if m in set(own.metric)]
    drawn = "f1" if "f1" in metrics else metrics[-1]
    rows = own[own.metric == drawn]
    many = len(rows) > ROOMY_UP_TO
    order = np.argsort(rows.value.to_numpy(), kind="stable") if many else np.arange(len(rows))

    labels = Column.of(kind, rows["class"].iloc[order], "words")
    columns = [labels, Column.of("rows", (f"{count:,}" for count in rows.rows.iloc[order]))]
    for metric in metrics:
        cells = [estimate_cell(row) for row in own[own.metric == metric].iloc[order].itertuples()]
        scale = Scale.around(cell.span for cell in cells if cell.span) if metric == drawn else None
        role: Role = "optional" if metric == "roc_auc" != drawn else "figure"
        columns.append(Column(metric, cells, role, scale))
    note = f"Each {kind} against the rest, with {format_level(level)} intervals."
    whole = Table(columns, f"{names[0]} by {kind}{', weakest first' * many}", [note])
    yield whole.cut(WORST_LISTED, len(columns)) if many else whole
    if many:
        yield Section(f"Every {kind}", [whole], folded=True)

    scores = {n: table.value[(table.classifier == n) & (table.metric == drawn)] for n in names}
    columns = [
        Column.of(name, map(format_number, values.iloc[order]))
        for name, values in scores.items()
        if len(values)
    ]
    if len(columns) > 1:
        title = f"{drawn} by {kind}, for {len(columns)} classifiers"
        yield Section(title, [Table([labels, *columns])], folded=True)
