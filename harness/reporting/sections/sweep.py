"""The ranking metric against each numeric parameter that was swept."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

from harness.reporting.blocks import Gallery, Picture
from harness.reporting.figures.sweep import Point, draw_sweep
from harness.reporting.palette import COLOURS, Palette, list_learners
from harness.reporting.section import Section
from harness.results import Leaderboard, Results
from harness.results.guessing import list_ranked_learners
from harness.text import format_level

MAX_PARAMETERS = 4
MAX_LEVELS = 3

Lines = dict[str, list[Point]]
"""The points of each line by its label, the best line first."""


def plot_within(leaderboard: Leaderboard, results: Results) -> Iterator[Gallery]:
    """Plot the swept arguments of classifiers, whose settings share a leaderboard."""
    classifiers = leaderboard.benchmark.classifiers
    unswept = [
        name for name in list_ranked_learners(leaderboard) if not classifiers[name].info.settings
    ]
    levels = {name: leaderboard.estimate(name).value for name in unswept[:MAX_LEVELS]}
    return _plot(find_lines_within(leaderboard), levels, leaderboard.rank_by, results)


def plot_between(results: Results) -> Iterator[Gallery]:
    """Plot a swept key of the data or the protocol, each value of which has its own leaderboard."""
    if len(results.leaderboards) > 1:
        lines = find_lines_between(results.leaderboards)
        yield from _plot(lines, {}, results.leaderboards[0].rank_by, results)


def find_lines_within(leaderboard: Leaderboard) -> dict[str, Lines]:
    """For each parameter, join the classifiers that differ in it alone."""
    lines: dict[str, Lines] = defaultdict(lambda: defaultdict(list))
    for name in leaderboard.ranked:
        info = leaderboard.benchmark.classifiers[name].info
        for parameter, value in info.settings.items():
            others = ", ".join(f"{k}={v}" for k, v in info.settings.items() if k != parameter)
            label = f"{info.name} ({others})" if others else info.name
            lines[parameter][label].append(_make_point(leaderboard, name, value))
    return _select_drawable(lines)


def find_lines_between(leaderboards: Sequence[Leaderboard]) -> dict[str, Lines]:
    """Join each classifier's scores on leaderboards that differ in one setting and nothing else."""
    lines: dict[str, Lines] = defaultdict(lambda: defaultdict(list))
    studies = set()
    for leaderboard in leaderboards:
        point = leaderboard.benchmark.sweep_point
        if point is None or len(point.settings) != 1:
            return {}
        studies.add((point.dataset, point.protocol, leaderboard.rank_by))
        ((parameter, value),) = point.settings.items()
        for name in list_learners(leaderboard):
            if name in leaderboard.ranked:
                lines[parameter][name].append(_make_point(leaderboard, name, value))
    # Seeds are numbers, but their order means nothing.
    lines.pop("seed", None)
    return _select_drawable(lines) if len(studies) == 1 else {}


def _make_point(leaderboard: Leaderboard, classifier: str, value: str) -> Point:
    try:
        x = float(value)
    except ValueError:
        x = math.nan
    estimate = leaderboard.estimate(classifier)
    train = estimate.extras.get("train", math.nan)
    return Point(classifier, x, estimate.value, estimate.low, estimate.high, train)


def _select_drawable(by_parameter: Mapping[str, Lines]) -> dict[str, Lines]:
    """Keep the lines that have points at two or more numbers."""
    kept: dict[str, Lines] = defaultdict(dict)
    for parameter, lines in by_parameter.items():
        for label, points in lines.items():
            if len({point.x for point in points if math.isfinite(point.x)}) > 1:
                kept[parameter][label] = points
    return dict(kept)


def _plot(
    by_parameter: Mapping[str, Lines], levels: Mapping[str, float], metric: str, results: Results
) -> Iterator[Gallery]:
    if not (shown := dict(islice(by_parameter.items(), MAX_PARAMETERS))):
        return
    palette, pictures, n_lines = Palette.of(results), [], len(COLOURS) - len(levels)
    for number, (parameter, lines) in enumerate(shown.items(), 1):
        drawn = dict(islice(lines.items(), n_lines))
        classifiers = {label: points[0].classifier for label, points in drawn.items()}
        colours = _choose_colours(classifiers | {name: name for name in levels}, palette)
        draw = partial(draw_sweep, parameter, metric, drawn, colours, levels)
        pictures.append(Picture(f"sweep_{number}", draw, f"{metric} by {parameter}", wide=True))
    notes = [f"Bands are {format_level(results.options.level)} confidence intervals."]
    points = [point for lines in shown.values() for line in lines.values() for point in line]
    if any(math.isfinite(point.train) for point in points):
        notes.append("A dotted line is the score on training rows.")
    if levels:
        notes.append("A level line is a classifier that was not swept.")
    if not all(math.isfinite(point.x) for point in points):
        notes.append("Values that are no numbers are on the leaderboard only.")
    if any(len(lines) > n_lines for lines in shown.values()):
        notes.append(f"Only the {n_lines} lines that reach highest on the leaderboard are drawn.")
    yield Gallery(pictures, [" ".join(notes)])


def _choose_colours(classifiers: Mapping[str, str], palette: Palette) -> dict[str, str]:
    """A line has the colour of its best classifier. If that has none, it takes a free one."""
    own = {label: palette.colours.get(name) for label, name in classifiers.items()}
    free = (colour for colour in COLOURS if colour not in own.values())
    return {label: colour or next(free) for label, colour in own.items()}


SWEEP = Section(
    name="sweep",
    title="Sweep",
    for_results=plot_between,
    for_leaderboard=plot_within,
    outputs=("html",),
)
