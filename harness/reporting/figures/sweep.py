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
    train: float = math.nan


def draw_sweep(
    parameter: str,
    metric: str,
    lines: Mapping[str, Sequence[Point]],
    colours: Mapping[str, str],
    levels: Mapping[str, float] | None = None,
) -> "Axes":
    """`levels` are the scores of classifiers without the parameter. Training scores are dotted."""
    swept = np.unique([p.x for line in lines.values() for p in line if math.isfinite(p.x)])
    is_log = swept[0] > 0 and len(swept) > 2 and _evenness(np.log(swept)) > _evenness(swept)
    xlabel = f"{parameter} (log scale)" if is_log else parameter
    axes = canvas.make_chart(f"{metric} by {parameter}", xlabel, metric, colours, canvas.WIDE)
    for name, level in (levels or {}).items():
        axes.axhline(level, color=colours[name], linewidth=1.2)
    for name in reversed(list(lines)):
        points = sorted((p for p in lines[name] if math.isfinite(p.x)), key=lambda p: p.x)
        x, y, low, high, train = np.array([point[1:] for point in points]).T
        marker = "o" if len(x) <= _MAX_MARKERS else ""
        axes.fill_between(x, low, high, color=colours[name], alpha=0.13, linewidth=0)
        axes.plot(x, y, color=colours[name], marker=marker, markersize=4.5)
        axes.plot(x, train, color=colours[name], linestyle=":", linewidth=1.3)
    _set_ticks(axes, swept, is_log)
    return axes


def _set_ticks(axes: "Axes", values: Floats, is_log: bool) -> None:
    """Put ticks at the swept values that have room."""
    positions = np.log(values) if is_log else values
    if is_log:
        axes.set_xscale("log")
        axes.minorticks_off()
    kept = [0]
    for index, position in enumerate(positions):
        if position - positions[kept[-1]] > np.ptp(positions) / 7:
            kept.append(index)
    axes.set_xticks(
        values[kept], [f"{value:.3g}" if value % 1 else f"{value:g}" for value in values[kept]]
    )


def _evenness(values: Floats) -> float:
    steps = np.diff(values)
    return float(steps.min() / steps.max())
