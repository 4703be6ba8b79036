"""A metric with its confidence band, against a numeric parameter."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from harness.arrays import Floats
from harness.reporting.figures import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_MARKERS = 100


class Point(NamedTuple):
    """A classifier's estimate at one value of the parameter. `x` is NaN if that is no number."""

    classifier: str
    x: float
    value: float
    low: float
    high: float


def draw_sweep(
    parameter: str, metric: str, lines: Mapping[str, Sequence[Point]], colours: Mapping[str, str]
) -> "Axes":
    axes = canvas.make_chart(f"{metric} by {parameter}", parameter, metric, colours, canvas.WIDE)
    swept = set()
    for name in reversed(list(lines)):
        points = sorted((p for p in lines[name] if math.isfinite(p.x)), key=lambda p: p.x)
        x, y, low, high = np.array([(p.x, p.value, p.low, p.high) for p in points]).T
        marker = "o" if len(x) <= _MAX_MARKERS else ""
        axes.fill_between(x, low, high, color=colours[name], alpha=0.13, linewidth=0)
        axes.plot(x, y, color=colours[name], marker=marker, markersize=4.5)
        swept.update(x.tolist())
    _set_ticks(axes, np.array(sorted(swept)))
    return axes


def _set_ticks(axes: "Axes", values: Floats) -> None:
    """Put ticks at the swept values that have room, on the scale that spaces them more evenly."""
    positions = values
    if values[0] > 0 and len(values) > 2 and _evenness(np.log(values)) > _evenness(values):
        positions = np.log(values)
        axes.set_xscale("log")
        axes.minorticks_off()
    kept = [0]
    for index, position in enumerate(positions):
        if position - positions[kept[-1]] > np.ptp(positions) / 12:
            kept.append(index)
    axes.set_xticks(values[kept], [f"{value:g}" for value in values[kept]])


def _evenness(values: Floats) -> float:
    steps = np.diff(values)
    return float(steps.min() / steps.max())
