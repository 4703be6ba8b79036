"""The scores of each subgroup, and their gaps to the other rows."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

from harness.reporting import cells
from harness.reporting.blocks import Block, Cell, Column, Gallery, Group, Picture, Span, Table
from harness.reporting.figures.intervals import IntervalRow, draw_intervals
from harness.reporting.palette import Palette
from harness.reporting.section import Section
from harness.results import Leaderboard, Results
from harness.results.leaderboard import SubgroupEstimate
from harness.text import format_interval, format_level, format_number, format_p_value, name_column

FEW_ROWS = 30
"""A subgroup with fewer tested rows than this is marked as small."""

_BESIDE = ("recall", "fpr", "selection_rate", "roc_auc")
"""The metrics that a review of fairness asks for first, which stand beside the ranking metric."""


def _select(leaderboard: Leaderboard, classifier: str, metric: str) -> list[SubgroupEstimate]:
    wanted = classifier, metric
    return [one for one in leaderboard.subgroups if (one.classifier, one.metric) == wanted]


def _list_featured(leaderboard: Leaderboard) -> list[str]:
    """Name the leader and the gate's classifier, which the caution about subgroups is for."""
    names = dict.fromkeys([*leaderboard.ranked[:1], *filter(None, [leaderboard.gated])])
    return [name for name in names if _select(leaderboard, name, leaderboard.rank_by)]


def _label(one: SubgroupEstimate) -> str:
    return f"{name_column(one.column)}: {one.subgroup}"


def _make_finding_cell(leaderboard: Leaderboard, one: SubgroupEstimate) -> Cell:
    if math.isnan(one.p_adjusted):
        return Cell("no test", tone="muted")
    p = f"({format_p_value(one.p_adjusted, leaderboard.alpha)})"
    if one.p_adjusted >= leaderboard.alpha:
        return Cell("can't tell", p)
    if one.metric == "selection_rate":
        return Cell("higher" if one.gap > 0 else "lower", p, "doubt")
    return Cell("worse", p, "bad") if leaderboard.is_shown_worse(one) else Cell("better", p, "good")


def _make_table(
    leaderboard: Leaderboard, classifier: str, metric: str, level: float, beside: Sequence[str] = ()
) -> Table:
    found = _select(leaderboard, classifier, metric)
    sizes = [Cell(f"{one.rows:,}", "(few)" if one.rows < FEW_ROWS else "") for one in found]
    scores = [Cell(format_number(one.value), format_interval(one.low, one.high)) for one in found]
    gaps = [cells.make_difference_cell(one.gap, one.gap_low, one.gap_high) for one in found]
    columns = [
        Column.of("subgroup", map(_label, found), "words"),
        Column("rows", sizes),
        Column(f"{metric} ({format_level(level)} CI)", scores),
        Column("gap to the other rows", gaps, "detail"),
        Column("it is", [_make_finding_cell(leaderboard, one) for one in found], "words"),
    ]
    for other in beside:
        values = (format_number(one.value) for one in _select(leaderboard, classifier, other))
        columns.insert(-2, Column.of(other, values, "optional"))
    return Table(columns, f"{metric} of {classifier} by subgroup")


def tabulate_subgroups(leaderboard: Leaderboard, results: Results) -> Iterator[Table]:
    rank_by, reported = leaderboard.rank_by, leaderboard.greater_is_better
    beside = [metric for metric in _BESIDE if metric in reported and metric != rank_by]
    for name in _list_featured(leaderboard):
        table = _make_table(leaderboard, name, rank_by, results.options.level, beside)
        notes = [
            f"p is Holm-adjusted over {len(table.rows)} subgroups, and the intervals are not. "
            '"Can\'t tell" does not show that a subgroup does as well.'
        ]
        if any(one.rows < FEW_ROWS for one in leaderboard.subgroups):
            notes.append(f"(few): under {FEW_ROWS} tested rows, so the score says little.")
        yield Table(table.columns, table.title, [" ".join(notes)])


def show_subgroups(leaderboard: Leaderboard, results: Results) -> Iterator[Block]:
    """Show the featured classifiers, and fold away the leader's other metrics."""
    if not (featured := _list_featured(leaderboard)):
        return
    best, rank_by, level = featured[0], leaderboard.rank_by, results.options.level
    title, colour = f"{rank_by} of {best} by subgroup", Palette.of(results).get_colour(best)
    rows = [
        IntervalRow(
            _label(one), Span(one.value, one.low, one.high), colour, leaderboard.is_shown_worse(one)
        )
        for one in _select(leaderboard, best, rank_by)
    ]
    draw = partial(draw_intervals, title, rank_by, rows, leaderboard.estimate(best).value)
    key = (
        f"Each line is a {format_level(level)} interval, and the dashed one the score on all "
        "rows. A square marks a subgroup that is shown to do worse than the others."
    )
    yield Gallery([Picture("subgroups", draw, title, wide=True)], [key])
    yield from tabulate_subgroups(leaderboard, results)
    others = [metric for metric in leaderboard.greater_is_better if metric != rank_by]
    if tables := [_make_table(leaderboard, best, metric, level) for metric in others]:
        yield Group(f"The other metrics of {best} (slices.csv has every classifier)", tables, True)


SUBGROUP_TABLE = Section(
    name="subgroup_table",
    title="Subgroups",
    for_leaderboard=tabulate_subgroups,
    outputs=("terminal", "summary", "mlflow"),
    repeated_in=(),
)
SUBGROUPS = Section(
    name="subgroups", title="Subgroups", for_leaderboard=show_subgroups, outputs=("html",)
)
