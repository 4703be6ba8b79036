"""Estimates with their intervals, one below the other."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from harness.reporting.blocks import Span
from harness.reporting.figures import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROW_HEIGHT = 20
_LABEL_WIDTH = 260
_WARNING_COLOUR = "#cf222e"


class IntervalRow(NamedTuple):
    """An estimate under its label. One that `stands_out` gets another marker and colour."""

    label: str
    span: Span
    stands_out: bool


def draw_intervals(title: str, rows: Sequence[IntervalRow], overall: float, colour: str) -> "Axes":
    """`overall` is drawn as a dashed line. An interval without an upper end is cut off."""
    labels = canvas.shorten([row.label for row in rows], _LABEL_WIDTH)
    axes = canvas.make_rows(title, labels, _ROW_HEIGHT)
    axes.grid(True, axis="x")
    axes.axvline(overall, **canvas.DASHED)
    finite = [x for row in rows for x in vars(row.span).values() if math.isfinite(x)]
    for index, (_, span, stands_out) in enumerate(rows):
        ink = _WARNING_COLOUR if stands_out else colour
        high = max(finite) if span.high == math.inf else span.high
        axes.plot([span.low, high], [-index, -index], color=ink)
        axes.plot(span.value, -index, color=ink, marker="s" if stands_out else "o", markersize=6)
    return axes
