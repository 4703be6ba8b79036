"""The pairs of a panel on its ranking metric, each with the higher-ranked classifier first."""

from collections.abc import Iterator
from itertools import combinations

from harness.options import Options
from harness.reporting import wording
from harness.reporting.blocks import Cell, Column, Scale, Span, Table
from harness.reporting.leaderboard import deciding, learners, stand_cell
from harness.results import Panel, Standing

ALL_PAIRS_UP_TO = 15
"""With more pairs than this, only those of the best are listed."""


def compared(panel: Panel) -> dict[tuple[str, str], Standing]:
    """Return how the first of each listed pair stands against the second."""
    if panel.baseline:
        pairs = [(name, panel.baseline) for name in panel.ranked if name != panel.baseline]
    elif len(pairs := list(combinations(panel.ranked, 2))) > ALL_PAIRS_UP_TO:
        pairs = pairs[: len(panel.ranked) - 1]
    return {pair: standing for pair in pairs if (standing := panel.standing(*pair))}


def pair_columns(pairs: list[tuple[str, str]]) -> list[Column]:
    return [
        Column(title, [Cell(pair[side], of=pair[side]) for pair in pairs], "words")
        for side, title in enumerate("ab")
    ]


def difference_cell(standing: Standing) -> Cell:
    digits = wording.digits_for((standing.high - standing.low) / 2)
    return Cell(
        wording.number(standing.difference, digits, signed=True),
        wording.bounds(standing.low, standing.high, digits, signed=True),
        span=Span(standing.difference, standing.low, standing.high),
    )


def differences(panel: Panel, options: Options) -> Iterator[Table]:
    if not (pairs := compared(panel)):
        return
    fitting = set(learners(panel))
    cells = {pair: difference_cell(standing) for pair, standing in pairs.items()}
    near = [cell for pair, cell in cells.items() if fitting.issuperset(pair)] or cells.values()
    scale = Scale.around([Span(0.0), *(cell.span for cell in near if cell.span)])
    stands = [
        stand_cell(one.stand, one.p_adjusted, options.alpha, fragile=one.fragile)
        for one in pairs.values()
    ]
    title = f"a - b ({wording.level(options.level)} CI)"
    notes = [
        f"Differences in {panel.rank_by}. The intervals are not adjusted for the number of pairs, "
        "so one can exclude 0 where the adjusted p decides nothing."
        if options.compare.adjust == "holm" and len(pairs) > 1
        else f"Differences in {panel.rank_by}.",
        *dict.fromkeys(f"No test: {s.note}." for s in pairs.values() if s.stand == "unavailable"),
    ]
    if not panel.baseline and len(panel.ranked) > 2 and len(pairs) == len(panel.ranked) - 1:
        notes.append("Only the pairs of the best are listed; comparisons.csv has all.")
    yield Table(
        [
            *pair_columns(list(pairs)),
            Column(title, list(cells.values()), scale=scale),
            Column("a is", stands, "words"),
        ],
        notes=notes,
    )


def posteriors(panel: Panel, options: Options) -> Iterator[Table]:
    """Show the Bayesian test's probabilities, where it ran."""
    table = deciding(panel)
    if "p_a_better" not in table:
        return
    chances = {}
    for row in table.dropna(subset="p_a_better").itertuples():
        chances[row.a, row.b] = (row.p_a_better, row.p_within_margin, row.p_b_better)
        chances[row.b, row.a] = chances[row.a, row.b][::-1]
    if not (pairs := [pair for pair in compared(panel) if pair in chances]):
        return
    margin = options.compare.margin
    titles = {0: "P(a better)", 1: f"P(within {margin})", 2: "P(b better)"}
    columns = [
        Column.of(title, (wording.number(chances[pair][index]) for pair in pairs))
        for index, title in titles.items()
        if margin or index != 1
    ]
    yield Table([*pair_columns(pairs), *columns], f"Bayesian correlated t-test of {panel.rank_by}")
