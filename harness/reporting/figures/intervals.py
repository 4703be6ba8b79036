"""Estimates with their intervals, one below the other."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from harness.reporting.blocks import Span
from harness.reporting.figures import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROW_HEIGHT = 20
_WARNING_COLOUR = "#cf222e"


class IntervalRow(NamedTuple):
    """An estimate under its label. One that `stands_out` gets another marker and colour."""

    label: str
    span: Span
    colour: str
    stands_out: bool = False


def draw_intervals(
    title: str, xlabel: str, rows: Sequence[IntervalRow], reference: float | None
) -> "Axes":
    """`reference` is drawn as a dashed line. An interval without an upper end is cut off."""
    labels = canvas.wrap([row.label for row in rows])
    axes = canvas.make_rows(title, xlabel, labels, _ROW_HEIGHT)
    axes.grid(True, axis="x")
    if reference is not None:
        axes.axvline(reference, **canvas.DASHED)
    finite = [x for row in rows for x in vars(row.span).values() if math.isfinite(x)]
    for index, (_, span, colour, stands_out) in enumerate(rows):
        high = max(finite, default=0) if span.high == math.inf else span.high
        axes.plot(
            [span.low, span.value, high],
            [-index] * 3,
            color=_WARNING_COLOUR if stands_out else colour,
            marker="s" if stands_out else "o",
            markersize=6,
            markevery=[1],
        )
    return axes
