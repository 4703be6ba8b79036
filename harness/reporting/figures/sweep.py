"""The ranking metric against each numeric parameter that was swept."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from matplotlib.axes import Axes

from harness.arrays import Floats
from harness.options import Options
from harness.reporting.blocks import Span
from harness.reporting.figures import canvas
from harness.reporting.leaderboard import learners, span_of
from harness.reporting.page.parts import Gallery, Picture
from harness.reporting.palette import COLOURS, GREY, Palette
from harness.results import Panel
from harness.text import format_level

PARAMETERS_AT_MOST = 4
POINTS_AT_MOST = 100
_SETTING = re.compile(r"(?<=\()(\w+)=([^,()]+)\)$")


@dataclass(frozen=True)
class Point:
    classifier: str
    x: float
    span: Span


Lines = dict[str, list[Point]]
"""The points of each line, the best line first."""


def within(panel: Panel) -> dict[str, Lines]:
    """Find, by parameter, the entries of a panel that differ in it alone."""
    found: dict[str, Lines] = defaultdict(lambda: defaultdict(list))
    for name in panel.ranked:
        entry, span = panel.entries[name], span_of(panel.estimate(name, panel.rank_by))
        for key, text in entry.settings.items():
            others = ", ".join(f"{k}={v}" for k, v in entry.settings.items() if k != key)
            line = f"{entry.classifier} ({others})" if others else entry.classifier
            found[key][line].append(Point(name, _number(text), span))
    return _drawable(found)


def between(panels: Sequence[Panel]) -> dict[str, Lines]:
    """Find the panels whose labels differ in one number, as in "synthetic (rows=100)"."""
    found: dict[str, Lines] = defaultdict(lambda: defaultdict(list))
    places = set()
    for panel in panels:
        settings = [_SETTING.search(label) for label in (panel.dataset, panel.protocol)]
        places.add((*(_SETTING.sub("", x) for x in (panel.dataset, panel.protocol)), panel.rank_by))
        if len(swept := [setting for setting in settings if setting]) != 1:
            return {}
        key, text = swept[0].groups()
        for name in (name for name in learners(panel) if name in panel.ranked):
            span = span_of(panel.estimate(name, panel.rank_by))
            found[key][name].append(Point(name, _number(text), span))
    found.pop("seed", None)
    return _drawable(found) if len(places) == 1 else {}


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _drawable(found: Mapping[str, Lines]) -> dict[str, Lines]:
    kept = {
        key: {
            line: points
            for line, points in lines.items()
            if len({point.x for point in points if math.isfinite(point.x)}) > 1
        }
        for key, lines in found.items()
    }
    return {key: lines for key, lines in kept.items() if lines}


def sweeps(
    found: dict[str, Lines], metric: str, palette: Palette, options: Options
) -> Iterator[Gallery]:
    chosen = list(islice(found.items(), PARAMETERS_AT_MOST))
    if not chosen:
        return
    pictures = [
        Picture(f"sweep_{index}", _draw(key, lines, metric, palette), f"{metric} by {key}", True)
        for index, (key, lines) in enumerate(chosen, 1)
    ]
    notes = [f"Bands are {format_level(options.level)} confidence intervals."]
    every = [points for _, lines in chosen for points in lines.values()]
    if any(not math.isfinite(point.x) for points in every for point in points):
        notes.append("Values that are no numbers are on the leaderboard only.")
    if any(len(lines) > len(COLOURS) for _, lines in chosen):
        notes.append(
            f"Only the {len(COLOURS)} lines that reach highest on the leaderboard are drawn."
        )
    yield Gallery(pictures, [" ".join(notes)])


def _draw(key: str, lines: Lines, metric: str, palette: Palette) -> str:
    """A line has the colour of its best entry. If that has none, it takes one that is free."""
    lines = dict(islice(lines.items(), len(COLOURS)))
    legend = {line: palette(points[0].classifier) for line, points in lines.items()}
    free = (colour for colour in COLOURS if colour not in legend.values())
    legend = {line: next(free) if colour == GREY else colour for line, colour in legend.items()}
    axes = canvas.chart(f"{metric} by {key}", key, metric, legend, canvas.WIDE)
    values = set()
    for line, points in reversed(lines.items()):
        ordered = sorted((p for p in points if math.isfinite(p.x)), key=lambda point: point.x)
        x, y, low, high = np.array([(p.x, *vars(p.span).values()) for p in ordered]).T
        marker = "o" * (len(x) <= POINTS_AT_MOST)
        axes.fill_between(x, low, high, color=legend[line], alpha=0.13, linewidth=0)
        axes.plot(x, y, color=legend[line], marker=marker, markersize=4.5)
        values.update(x.tolist())
    _mark_values(axes, np.array(sorted(values)))
    return canvas.svg(axes)


def _mark_values(axes: Axes, values: Floats) -> None:
    """Put ticks at the swept values that have room, on the scale that spaces them more evenly."""
    places = values
    if values[0] > 0 and len(values) > 2 and _evenness(np.log(values)) > _evenness(values):
        places = np.log(values)
        axes.set_xscale("log")
        axes.minorticks_off()
    kept = [0]
    for index, place in enumerate(places):
        if place - places[kept[-1]] > np.ptp(places) / 12:
            kept.append(index)
    axes.set_xticks(values[kept], [f"{value:g}" for value in values[kept]])


def _evenness(values: Floats) -> float:
    gaps = np.diff(values)
    return float(gaps.min() / gaps.max())
