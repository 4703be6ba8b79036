"""Whether more rows would help: the score against the size of the training sets."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from harness.reporting.blocks import Block, Cell, Column, Gallery, Picture, Table, Text
from harness.reporting.figures.sweep import Point, draw_sweep
from harness.reporting.palette import Palette
from harness.reporting.section import Section
from harness.reporting.wording import describe_undrawn
from harness.results import Leaderboard, Results
from harness.results.leaderboard import LearningPoint
from harness.text import digits_for, format_interval, format_level, format_number


def _list_curves(leaderboard: Leaderboard) -> dict[str, list[LearningPoint]]:
    """Return each classifier's points on the ranking metric, in the order of the ranks."""
    curves = defaultdict(list)
    for point in leaderboard.learning_curve:
        if point.metric == leaderboard.rank_by:
            curves[point.classifier].append(point)
    return {name: curves[name] for name in leaderboard.ranked if name in curves}


def state_gain(leaderboard: Leaderboard, results: Results) -> Iterator[Text]:
    """Say what the leader gained from the last doubling of its rows, or the nearest to one."""
    if not (curves := _list_curves(leaderboard)):
        return
    name, (*smaller, full) = next(iter(curves.items()))
    if not (tested := [point for point in smaller if not math.isnan(point.gain)]):
        return
    half = min(tested, key=lambda point: abs(math.log(2 * point.train_rows / full.train_rows)))
    digits = digits_for(half.gain_high - half.gain_low)
    before, after = (format_number(point.value, digits) for point in (half, full))
    gain, low, high = (
        format_number(x, digits, signed=True) for x in (half.gain, half.gain_low, half.gain_high)
    )
    text = (
        f"From {half.train_rows:,} to {full.train_rows:,} training rows, the {half.metric} of "
        f"{name} goes from {before} to {after}, a gain of {gain}"
    )
    if not math.isnan(half.gain_low):
        text += f" ({format_level(results.options.level)} CI {low} to {high})"
    outlook = "That could be chance, so it is not shown that more rows would help."
    if half.gain_low > 0:
        outlook = "It is still learning, so more rows should help, though usually by less."
    elif half.gain_high < 0:
        outlook = "It does worse with more rows, as when older rows differ from newer ones."
    yield Text(f"{text}. {outlook}", label="More data")


def show_learning_curves(leaderboard: Leaderboard, results: Results) -> Iterator[Block]:
    palette, curves = Palette.of(results), _list_curves(leaderboard)
    drawn = [name for name in palette.select_predictions(leaderboard) if name in curves]
    if not drawn:
        return
    yield from state_gain(leaderboard, results)
    lines = {
        name: [Point(name, one.train_rows, one.value, one.low, one.high) for one in curves[name]]
        for name in drawn
    }
    rank_by, level = leaderboard.rank_by, format_level(results.options.level)
    draw = partial(draw_sweep, "training rows", rank_by, lines, palette.get_colours(lines))
    key = f"Every size is tested on the same rows. The bands are {level} intervals."
    picture = Picture("learning_curve", draw, f"{rank_by} by training rows", wide=True)
    yield Gallery([picture], [" ".join([key, *describe_undrawn(leaderboard, lines)])])
    sizes = sorted({point.train_rows for name in drawn for point in curves[name]})
    columns = [Column.of("training rows", (f"{size:,}" for size in sizes), "words")]
    for name in drawn:
        found = {
            one.train_rows: Cell(format_number(one.value), format_interval(one.low, one.high))
            for one in curves[name]
        }
        columns.append(Column(name, [found.get(size, Cell("failed")) for size in sizes]))
    yield Table(columns, f"{rank_by} by training rows")


MORE_DATA = Section(
    name="more_data",
    title="Learning curve",
    for_leaderboard=state_gain,
    outputs=("terminal", "summary", "mlflow"),
    repeated_in=(),
)
LEARNING_CURVE = Section(
    name="learning_curve",
    title="Learning curve",
    for_leaderboard=show_learning_curves,
    outputs=("html",),
)
