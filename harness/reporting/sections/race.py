"""What a race saved and how it went, or what one would save in a large sweep."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from harness.arrays import Floats
from harness.inference.race import list_checkpoints, replay
from harness.metrics.catalogue import find_built_in
from harness.metrics.counts import ratio
from harness.reporting.blocks import Block, Gallery, Picture, Text
from harness.reporting.figures.race import draw_race
from harness.reporting.palette import Palette, list_learners
from harness.reporting.section import Section
from harness.results import Leaderboard, Results

MIN_FITS_FOR_ADVICE = 200
MAX_SHARE_FOR_ADVICE = 2 / 3


def state_race(leaderboard: Leaderboard, results: Results) -> Iterator[Text]:
    benchmark = leaderboard.benchmark
    if stopped := benchmark.stopped:
        made = (one.predictions.partition.splits for one in benchmark.classifiers.values())
        n_entries = len(benchmark.classifiers)
        text = (
            f"{len(stopped):,} of {n_entries:,} stopped early, so {sum(map(len, made)):,} of "
            f"{n_entries * len(benchmark.partition.splits):,} fits were needed. Their scores cover "
            "only their own splits, and they are not shown to be worse. Without race=true, the "
            "other fits are made too."
        )
        yield Text(text, label="Race")
    elif results.kind == "sweep" and not results.options.race:
        yield from _advise_race(leaderboard)


def _advise_race(leaderboard: Leaderboard) -> Iterator[Text]:
    """Replay the race on the scores of a sweep that ran without one."""
    partition, rank_by, names = (
        leaderboard.benchmark.partition,
        leaderboard.rank_by,
        leaderboard.ranked,
    )
    metric = find_built_in([rank_by], partition.problem)[rank_by]
    n_fits = len(names) * len(partition.splits)
    if n_fits < MIN_FITS_FOR_ADVICE or not metric:
        return
    if not (checkpoints := list_checkpoints(partition, metric)):
        return
    scores = metric.signed(np.array([leaderboard.split_scores[name, rank_by] for name in names]))
    kept = [at for at, name in enumerate(names) if name == leaderboard.baseline]
    n_run = replay(scores, checkpoints, kept)
    if n_run.sum() <= MAX_SHARE_FOR_ADVICE * n_fits:
        outcome = "and found the same winner"
        if n_run[0] < len(partition.splits):
            outcome = "but would have stopped this winner"
        text = f"race=true would have made {n_run.sum():,} of these {n_fits:,} fits, {outcome}."
        yield Text(text, label="Race")


def _trace_gap(leaderboard: Leaderboard, name: str) -> Floats:
    """Return the mean difference from the winner over the first split, the first two, and so on."""
    own, best = (
        leaderboard.split_scores[one, leaderboard.rank_by] for one in (name, leaderboard.ranked[0])
    )
    gaps = own - best[: len(own)]
    return ratio(np.nancumsum(gaps), np.cumsum(~np.isnan(gaps)))


def show_race(leaderboard: Leaderboard, results: Results) -> Iterator[Block]:
    yield from state_race(leaderboard, results)
    benchmark = leaderboard.benchmark
    if not (benchmark.stopped and leaderboard.ranked):
        return
    entered = {*leaderboard.ranked, *benchmark.stopped}
    gaps = {n: _trace_gap(leaderboard, n) for n in list_learners(leaderboard) if n in entered}
    palette = Palette.of(results)
    colours = palette.get_colours(n for n in leaderboard.ranked if n in palette.colours)
    draw = partial(draw_race, leaderboard.rank_by, gaps, colours, len(benchmark.partition.splits))
    key = (
        "Each line is a classifier's mean over its splits so far, and a cross marks where it was "
        "stopped. Those that were far behind may lie outside the figure."
    )
    yield Gallery([Picture("race", draw, "The race", wide=True)], [key])


RACE_LINE = Section(
    name="race_line",
    title="Race",
    for_leaderboard=state_race,
    outputs=("terminal", "summary", "mlflow"),
    repeated_in=(),
)
RACE = Section(name="race", title="Race", for_leaderboard=show_race, outputs=("html",))
