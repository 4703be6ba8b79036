"""The scores that the rows of a class get, mirrored by those of the other rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection

from harness.arrays import Floats
from harness.options import Options
from harness.reporting.figures import canvas
from harness.reporting.figures.curves import left_out, scorers
from harness.reporting.figures.points import SCORE_BINS, Histogram
from harness.reporting.page.parts import Gallery, Picture
from harness.reporting.palette import Palette
from harness.results import Panel

CLASSES_AT_MOST = 12
_OTHERS = "#c3cad1"
_ROW, _REACH = 56, 0.45


@dataclass(frozen=True)
class _Row:
    name: str
    colour: str
    histogram: Histogram
    threshold: float | None


def distributions(panel: Panel, palette: Palette, options: Options) -> Iterator[Gallery]:
    """Two classes get a row per classifier; more get a row per class, for the best classifier."""
    if not (given := scorers(panel, palette)) or panel.partition is None:
        return
    problem = panel.partition.problem
    if (positive := problem.positive) is not None:
        rows = [
            _Row(name, palette(name), Histogram.of(one, positive), one.threshold)
            for name, one in given.items()
        ]
        title = f'Scores for "{problem.classes[positive]}"'
        above, below = (f'"{problem.classes[label]}"' for label in (positive, 1 - positive))
        notes = [f"Rows that are {above} stand above each line, and {below} below."]
        notes += left_out(panel, given)
    else:
        name, best = next(iter(given.items()))
        cut = options.threshold if isinstance(options.threshold, float) else None
        labels = np.sort(np.argsort(-problem.class_counts, kind="stable")[:CLASSES_AT_MOST])
        rows = [_Row(problem.classes[i], palette(name), Histogram.of(best, i), cut) for i in labels]
        kind = "label" if problem.multilabel else "class"
        title = f"Scores of {name} for each {kind}"
        notes = [f"Rows of the {kind} stand above its line, and all others below."]
        if len(labels) < len(problem.classes):
            notes.append(f"The {len(labels)} commonest of {len(problem.classes)} are drawn.")
    notes.insert(1, "Heights go by the square root of the share of rows, so that the tails show.")
    if any(row.threshold is not None for row in rows):
        notes.insert(1, "The upright line is the threshold.")
    picture = Picture("score_distributions", _draw(title, rows), title, wide=True)
    yield Gallery([picture], [" ".join(notes)])


def _draw(title: str, rows: list[_Row]) -> str:
    """All rows share one Axes, which is much faster than one each."""
    names = canvas.fitting([row.name for row in rows], 190)
    left, height = canvas.width_of(names) + 52, _ROW * len(rows) + 30
    axes = canvas.sheet(canvas.WIDE, height, (left, 26, 46, 4))
    axes.set(xlim=(-0.005, 1.005), ylim=(0.5 - len(rows), 0.5))
    axes.set_axis_off()
    canvas.headed(axes, title)
    shapes, colours, cuts = [], [], []
    for index, (row, name) in enumerate(zip(rows, names, strict=True)):
        found, middle = row.histogram, height - 26 - _ROW * (index + 0.5)
        tallest = max(found.own.max(), found.others.max())
        for shares, sign in ((found.own, 1), (found.others, -1)):
            shapes.append(_outline(sign * _REACH * np.sqrt(shares / tallest)) - (0, index))
        colours += [row.colour, _OTHERS]
        canvas.write(axes, 2, middle, name)
        canvas.write(axes, left - 2, middle, f"{found.low:.3g}", ha="right", color=canvas.FAINT)
        canvas.write(axes, canvas.WIDE - 44, middle, f"{found.high:.3g}", color=canvas.FAINT)
        if row.threshold is not None:
            x = (row.threshold - found.low) / (found.high - found.low)
            cuts.append([(x, -index - 0.4), (x, -index + 0.4)])
    lines = [[(0, -index), (1, -index)] for index in range(len(rows))]
    axes.add_collection(LineCollection(lines, colors=canvas.RULE, linewidths=0.8, zorder=0))
    axes.add_collection(PolyCollection(shapes, facecolors=colours, linewidths=0))
    axes.add_collection(LineCollection(cuts, colors=canvas.INK, linewidths=1.2))
    return canvas.svg(axes)


def _outline(heights: Floats) -> Floats:
    edges = np.linspace(0, 1, SCORE_BINS + 1)
    return np.column_stack([np.repeat(edges, 2), np.pad(np.repeat(heights, 2), 1)])
