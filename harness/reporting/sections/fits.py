"""The score on each split, the score on training rows, and the time that fits took."""

import math
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from harness.arrays import Floats
from harness.benchmark import FitRecord
from harness.reporting import cells
from harness.reporting.blocks import Block, Cell, Column, Gallery, Picture, Scale, Span, Table
from harness.reporting.figures.spread import MAX_DOTS, draw_spread
from harness.reporting.palette import Palette, list_learners
from harness.reporting.plain_words import count_digits
from harness.reporting.section import Section
from harness.reporting.wording import describe_undrawn, name_split
from harness.results import Leaderboard, Results
from harness.text import format_number

MAX_DRAWN = 30


def show_splits_and_fits(leaderboard: Leaderboard, results: Results) -> Iterator[Block]:
    if leaderboard.benchmark.partition.scheme != "seeds":
        yield from _plot_split_scores(leaderboard, Palette.of(results))
    yield from _tabulate_fits(leaderboard)


def show_runs(leaderboard: Leaderboard, results: Results) -> Iterator[Block]:
    if leaderboard.benchmark.partition.scheme == "seeds":
        yield from _tabulate_runs(leaderboard)
        yield from _plot_split_scores(leaderboard, Palette.of(results))


def _tabulate_runs(leaderboard: Leaderboard) -> Iterator[Table]:
    """Show how the ranking metric varies over each classifier's training runs."""
    if not (names := leaderboard.ranked):
        return
    by_run = [leaderboard.split_scores[name, leaderboard.rank_by] for name in names]
    scores, digits = [x[~np.isnan(x)] for x in by_run], count_digits(leaderboard)
    figures = {
        "mean": [x.mean() for x in scores],
        "sd": [x.std(ddof=1) if len(x) > 1 else math.nan for x in scores],
        "lowest": [x.min() for x in scores],
        "highest": [x.max() for x in scores],
    }
    counts = (
        f"{len(defined)} of {len(every)}" if len(defined) < len(every) else str(len(every))
        for defined, every in zip(scores, by_run, strict=True)
    )
    columns = [cells.make_names_column(names), Column.of("runs", counts)]
    for title, values in figures.items():
        columns.append(Column.of(title, (format_number(value, digits) for value in values)))
    yield Table(columns, f"{leaderboard.rank_by} over training runs")


def _plot_split_scores(leaderboard: Leaderboard, palette: Palette) -> Iterator[Gallery]:
    partition = leaderboard.benchmark.partition
    if len(partition.test_rows) == len(partition.splits):
        return  # Each split tests one row, so its score says only right or wrong.
    scores: dict[str, Floats] = {}
    for name in list_learners(leaderboard):
        values = leaderboard.split_scores.get((name, leaderboard.rank_by), np.empty(0))
        if len(defined := values[~np.isnan(values)]) > 1 and len(scores) < MAX_DRAWN:
            scores[name] = defined
    if not scores:
        return
    split = name_split(partition)
    title = f"{leaderboard.rank_by} on each {split}"
    estimates = {name: leaderboard.estimate(name).value for name in scores}
    draw = partial(
        draw_spread, title, leaderboard.rank_by, scores, estimates, palette.get_colours(scores)
    )
    is_thinned = any(len(values) > MAX_DOTS for values in scores.values())
    dots = f"Dots are {MAX_DOTS} quantiles of the {split}s" if is_thinned else f"A dot is a {split}"
    notes = [
        f"{dots}, and the bar is the estimate. This spread is no confidence interval.",
        *describe_undrawn(leaderboard, scores),
    ]
    yield Gallery([Picture("fold_spread", draw, title, wide=True)], [" ".join(notes)])


def _tabulate_fits(leaderboard: Leaderboard) -> Iterator[Table]:
    fits = {name: leaderboard.benchmark.classifiers[name].fits for name in leaderboard.order}
    if not any(fits.values()):
        return
    title, columns, notes = "Fit time", [cells.make_names_column(fits)], []
    if metric := cells.choose_train_metric(leaderboard):
        train = {n: cells.get_extra(leaderboard.estimate(n, metric), "train") for n in fits}
        test = {name: leaderboard.estimate(name, metric).value for name in fits}
        title = "Train against test, and fit time"
        columns += [
            Column.of(f"train {metric}", map(format_number, train.values())),
            Column.of("test", map(format_number, test.values())),
            _make_bars("gap", {name: train[name] - test[name] for name in fits}, format_number),
        ]
        notes.append(
            "A wide gap shows a classifier that fits its training rows more than the task."
        )
    seconds = {name: find_median_seconds(own) for name, own in fits.items()}
    columns.append(_make_bars("seconds", seconds, lambda s: format_number(s, 3 if s < 1 else 2)))
    notes.append("Seconds are those of the median fit and its tuning, not of predicting.")
    yield Table(columns, title, [" ".join(notes)])


def find_median_seconds(fits: Sequence[FitRecord]) -> float:
    """Return how long the median fit took, or NaN if there was none."""
    return statistics.median(fit.seconds for fit in fits) if fits else math.nan


def _make_bars(title: str, values: Mapping[str, float], to_text: Callable[[float], str]) -> Column:
    """Make a column whose values are drawn as bars that start at 0."""
    spans = {name: Span(x, min(x, 0), max(x, 0)) for name, x in values.items()}
    column = [Cell(to_text(x), classifier=name, span=spans[name]) for name, x in values.items()]
    return Column(title, column, scale=Scale.around(spans.values()))


RUNS = Section(name="runs", title="Training runs", for_leaderboard=show_runs, repeated_in=("html",))
SPLITS_AND_FITS = Section(
    name="splits_and_fits",
    title="Splits and fits",
    for_leaderboard=show_splits_and_fits,
    outputs=("html",),
)
