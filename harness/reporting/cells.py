"""Cells, columns and tables that several sections share, and the look-ups behind them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from harness.inference.estimates import Estimate
from harness.inference.verdicts import Relation, Standing
from harness.reporting.blocks import Cell, Column, Picture, Span, Table, Tone
from harness.reporting.figures.intervals import IntervalRow, draw_intervals
from harness.reporting.palette import Palette
from harness.reporting.plain_words import count_digits
from harness.reporting.wording import RELATIONS
from harness.results import Leaderboard
from harness.results.undecided import orient_lead
from harness.text import digits_for, format_interval, format_number, format_p_value

CORRECTIONS = {
    "b632": "b632 mixes the out-of-bag score with the same model's score on all rows",
    "b632_efron": "b632_efron mixes it with the training score of one model of all rows",
    "b632plus": "b632plus also allows for overfitting",
    "optimism_corrected": "optimism_corrected is the apparent score, less Harrell's "
    "estimate of its optimism",
    "conservative_z": "conservative_z is that method's own estimate, from repeated holdouts",
    "nested_cv": "nested_cv is that method's own estimate, for a model of all rows",
    "bbc_cv": "bbc_cv is the best score, corrected for having been picked as the best",
}
"""Further estimates of the ranking metric, by their key in `Estimate.extras`."""

MAX_CLASSIFIERS_ACROSS = 6
"""Up to this many classifiers can each have a column of a table, instead of a row."""
MAX_DRAWN_ROWS = 40
MAX_PAIRS = 15
"""With more pairs than this, only those of the best classifier are listed."""
ONLY_THE_BEST = "Only the pairs of the best are listed; comparisons.csv has all."

_TONES: dict[Relation, Tone] = {
    "better": "good",
    "worse": "bad",
    "inconclusive": "doubt",
    "unavailable": "muted",
}


def get_extra(estimate: Estimate, key: str) -> float:
    return estimate.extras.get(key, math.nan)


def has_extra(leaderboard: Leaderboard, metric: str, key: str) -> bool:
    """Say whether any classifier's estimate of the metric has this extra."""
    return metric in leaderboard.greater_is_better and any(
        key in leaderboard.estimate(name, metric).extras for name in leaderboard.order
    )


def list_corrections(leaderboard: Leaderboard) -> list[str]:
    return [key for key in CORRECTIONS if has_extra(leaderboard, leaderboard.rank_by, key)]


def choose_train_metric(leaderboard: Leaderboard) -> str | None:
    """Name the metric whose score on training rows is shown."""
    metrics = (leaderboard.rank_by, "accuracy")
    return next((metric for metric in metrics if has_extra(leaderboard, metric, "train")), None)


def list_valid_tests(leaderboard: Leaderboard) -> list[str]:
    """Name the deciding test of each pair that has a p-value on the ranking metric."""
    tests = leaderboard.deciding.test
    return list(tests.name[~np.isnan(tests.p)])


def count_adjusted_pairs(leaderboard: Leaderboard) -> int:
    """Count the pairs that Holm's method adjusts over, with those that a race left untested."""
    entered = {*leaderboard.ranked, *(stopped := set(leaderboard.benchmark.stopped))}
    untested = (pair for pair in leaderboard.pairs if entered >= {*pair} and stopped & {*pair})
    return len(list_valid_tests(leaderboard)) + sum(1 for _ in untested)


def make_span(estimate: Estimate) -> Span:
    return Span(estimate.value, estimate.low, estimate.high)


def make_estimate_cell(classifier: str, estimate: Estimate, digits: int = 3) -> Cell:
    return Cell(
        format_number(estimate.value, digits),
        format_interval(estimate.low, estimate.high, digits),
        classifier=classifier,
        span=make_span(estimate),
    )


def make_rank_by_cell(leaderboard: Leaderboard, classifier: str) -> Cell:
    """Show the ranking metric: in bold for the best, and muted for one that is not ranked."""
    cell = make_estimate_cell(
        classifier, leaderboard.estimate(classifier), count_digits(leaderboard)
    )
    if classifier not in leaderboard.ranked:
        return replace(cell, tone="muted")
    return replace(cell, tone="strong") if classifier == leaderboard.ranked[0] else cell


def make_difference_cell(difference: float, low: float, high: float) -> Cell:
    digits = digits_for((high - low) / 2)
    return Cell(
        format_number(difference, digits, signed=True),
        format_interval(low, high, digits, signed=True),
        span=Span(difference, low, high),
    )


def make_lead_cell(leaderboard: Leaderboard, standing: Standing) -> Cell:
    """Show a difference in the ranking metric such that above 0 is ahead, whatever the metric."""
    return make_difference_cell(*orient_lead(leaderboard, standing))


def explain_lead(leaderboard: Leaderboard) -> list[str]:
    """Say what a lead is, unless more is better."""
    rank_by = leaderboard.rank_by
    if (ideal := leaderboard.ideals.get(rank_by)) is not None:
        return [f"A lead is how much nearer to {ideal:g} the {rank_by} is."]
    if leaderboard.greater_is_better[rank_by]:
        return []
    return [f"A lead is how much lower the {rank_by} is."]


def make_table_figure(
    name: str, title: str, labels: Iterable[str], column: Column, palette: Palette
) -> Picture:
    """Make the figure that draws a column's intervals, to be saved beside the report."""
    rows = [
        IntervalRow(label, cell.span, palette.get_colour(cell.classifier or ""))
        for label, cell in zip(labels, column.cells, strict=True)
        if cell.span and not math.isnan(cell.span.value)
    ][:MAX_DRAWN_ROWS]
    has_zero = column.scale is not None and column.scale.low <= 0 <= column.scale.high
    draw = partial(draw_intervals, title, column.title, rows, 0.0 if has_zero else None)
    return Picture(name, draw, title, wide=True)


def make_standing_cell(standing: Standing, alpha: float) -> Cell:
    words, _ = RELATIONS[standing.relation]
    rests_on_p = standing.relation in ("better", "worse", "inconclusive")
    aside = f"({format_p_value(standing.p_adjusted, alpha)})" if rests_on_p else ""
    if standing.fragile:
        return Cell(f"{words}, fragile", aside, "doubt")
    return Cell(words, aside, _TONES.get(standing.relation, "plain"))


def make_names_column(names: Iterable[str], title: str = "classifier") -> Column:
    return Column(title, [Cell(name, classifier=name) for name in names], "words")


def make_pair_table(
    pairs: Sequence[tuple[str, str]], columns: Sequence[Column], title: str, notes: Sequence[str]
) -> Table:
    """Put the names of a and b before the columns. A name that every pair has goes in the title."""
    name_columns = []
    for side, names in {"a": [a for a, _ in pairs], "b": [b for _, b in pairs]}.items():
        if len(names) > 2 and len(set(names)) == 1:
            title += f", where {side} is {names[0]}"
        else:
            name_columns.append(make_names_column(names, side))
    return Table([*name_columns, *columns], title, notes)
