"""The pairs of a leaderboard's classifiers, compared on the ranking metric."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from harness.inference.estimates import EXCLUSION_NOTE
from harness.inference.verdicts import Standing
from harness.reporting import cells
from harness.reporting.blocks import Block, Cell, Column, Gallery, Grid, Scale, Span, Table, Tile
from harness.reporting.palette import Palette, list_learners
from harness.reporting.section import Section
from harness.results import Leaderboard, Results
from harness.text import format_level, format_number, shorten_names

MAX_GRID_SIZE = 60
_TILES = {
    "better": Tile("+", "right6"),
    "worse": Tile("\N{MINUS SIGN}", "wrong5"),
    "identical": Tile("="),
    "equivalent": Tile("="),
    "unavailable": Tile("?"),
}
_FRAGILE_TILES = {"better": Tile("+", "right2"), "worse": Tile("\N{MINUS SIGN}", "wrong2")}


def _list_standings(leaderboard: Leaderboard) -> dict[tuple[str, str], Standing]:
    """Return how a stands against b, which is the baseline or else the lower-ranked of the two."""
    ranked, baseline = leaderboard.ranked, leaderboard.baseline
    if baseline:
        pairs = [(name, baseline) for name in ranked if name != baseline]
    elif _has_too_many_pairs(leaderboard):
        pairs = [(ranked[0], name) for name in ranked[1:]]
    else:
        pairs = list(combinations(ranked, 2))
    return {pair: standing for pair in pairs if (standing := leaderboard.standing(*pair))}


def show_differences(leaderboard: Leaderboard, results: Results) -> Iterator[Block]:
    yield from _tabulate_differences(leaderboard, results)
    yield from _make_verdict_grid(leaderboard)


def _tabulate_differences(leaderboard: Leaderboard, results: Results) -> Iterator[Table]:
    options = results.options
    if not (standings := _list_standings(leaderboard)):
        return
    differences = {
        pair: cells.make_lead_cell(leaderboard, standing) for pair, standing in standings.items()
    }
    learners = set(list_learners(leaderboard))
    on_scale = [cell for pair, cell in differences.items() if learners.issuperset(pair)]
    spans = [cell.span for cell in on_scale or differences.values() if cell.span]
    relations = [cells.make_standing_cell(one, options.alpha) for one in standings.values()]
    columns = [
        Column(
            f"lead of a ({format_level(options.level)} CI)",
            list(differences.values()),
            scale=Scale.around([Span(0.0), *spans]),
        ),
        Column("a is", relations, "words"),
    ]
    notes = cells.explain_lead(leaderboard)
    if options.compare.adjust == "holm" and len(standings) > 1:
        notes.append(
            "The p-values are adjusted for the number of pairs and the intervals are not, so an "
            "interval can exclude 0 where the test decides nothing."
        )
    if options.compare.alternative != "two-sided":
        notes.append("The tests are one-sided and the intervals two-sided, so they can disagree.")
    elif not math.isclose(options.alpha, 1 - options.level):
        notes.append(
            f"The tests are at alpha = {options.alpha:g} and the intervals at "
            f"{format_level(options.level)}, so they can disagree."
        )
    notes += dict.fromkeys(
        f"No test: {one.note}." for one in standings.values() if one.relation == "unavailable"
    )
    notes += [
        f"For {a} against {b}, {EXCLUSION_NOTE}."
        for (a, b), standing in standings.items()
        if EXCLUSION_NOTE in standing.note
    ]
    if _has_too_many_pairs(leaderboard):
        notes.append(cells.ONLY_THE_BEST)
    title = f"Differences in {leaderboard.rank_by}"
    # Shortening a whole label would cut out its middle, and with it the word "over".
    short = dict(zip(leaderboard.ranked, shorten_names(leaderboard.ranked, 34), strict=True))
    labels = (f"{short[a]} over {short[b]}" for a, b in standings)
    leads = replace(columns[0], title=f"lead ({format_level(options.level)} CI)")
    figure = cells.make_table_figure("differences", title, labels, leads, Palette.of(results))
    yield replace(cells.make_pair_table(list(standings), columns, title, notes), figure=figure)


def _has_too_many_pairs(leaderboard: Leaderboard) -> bool:
    return not leaderboard.baseline and math.comb(len(leaderboard.ranked), 2) > cells.MAX_PAIRS


def _make_verdict_grid(leaderboard: Leaderboard) -> Iterator[Gallery]:
    """Show all pairs at a glance where they are too many to list."""
    if not _has_too_many_pairs(leaderboard):
        return

    def make_tile(name: str, other: str) -> Tile:
        if (standing := leaderboard.standing(name, other)) is None:
            return Tile(shade="self")
        return (_FRAGILE_TILES if standing.fragile else _TILES).get(standing.relation, Tile())

    names = leaderboard.ranked[:MAX_GRID_SIZE]
    tiles = [[make_tile(name, other) for other in names] for name in names]
    if all(tile in (Tile(), Tile(shade="self")) for row in tiles for tile in row):
        return
    key = (
        "The row's classifier is better (+) or worse (\N{MINUS SIGN}) than the column's, pale if "
        "fragile; identical or equivalent (=); or without a valid test (?). Blank: can't tell."
    )
    yield Gallery(
        [Grid("all_pairs", Cell("All pairs"), names, tiles, "classifier", "against")], [key]
    )


def tabulate_posteriors(leaderboard: Leaderboard, results: Results) -> Iterator[Table]:
    """Show the Bayesian test's probabilities, where it ran."""
    standings = _list_standings(leaderboard)
    posteriors = {pair: one.posterior for pair, one in standings.items() if one.posterior}
    if not posteriors:
        return
    a_better, within, b_better = zip(*posteriors.values(), strict=True)
    columns = [Column.of("P(a better)", map(format_number, a_better))]
    if margin := results.options.compare.margin:
        columns.append(Column.of(f"P(within {margin})", map(format_number, within)))
    columns.append(Column.of("P(b better)", map(format_number, b_better)))
    title = f"Bayesian correlated t-test of {leaderboard.rank_by}"
    yield cells.make_pair_table(list(posteriors), columns, title, [])


DIFFERENCES = Section(
    name="differences",
    title="Pairwise differences",
    for_leaderboard=show_differences,
    outputs=("html",),
)
POSTERIORS = Section(
    name="posteriors",
    title="Pairwise differences",
    for_leaderboard=tabulate_posteriors,
    outputs=("terminal", "summary", "html"),
    repeated_in=("html",),
)
