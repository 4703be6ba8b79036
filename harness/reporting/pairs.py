"""The pairs of a panel on its ranking metric, each with the higher-ranked classifier first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from harness.options import Options
from harness.reporting.blocks import Cell, Column, Scale, Span, Table
from harness.reporting.leaderboard import deciding, learners, names_column, stand_cell
from harness.results import Panel, Standing
from harness.text import digits_for, format_interval, format_level, format_number

ALL_PAIRS_UP_TO = 15
"""With more pairs than this, only those of the best are listed."""
ONLY_THE_BEST = "Only the pairs of the best are listed; comparisons.csv has all."


def compared(panel: Panel) -> dict[tuple[str, str], Standing]:
    """Return how the first of each listed pair stands against the second."""
    if panel.baseline:
        pairs = [(name, panel.baseline) for name in panel.ranked if name != panel.baseline]
    elif len(pairs := list(combinations(panel.ranked, 2))) > ALL_PAIRS_UP_TO:
        pairs = pairs[: len(panel.ranked) - 1]
    return {pair: standing for pair in pairs if (standing := panel.standing(*pair))}


def pair_table(
    pairs: list[tuple[str, str]], columns: list[Column], title: str = "", notes: Sequence[str] = ()
) -> Table:
    """Put the names of a and b before the columns. One that is in every pair stands above them."""
    sides = {side: [pair[index] for pair in pairs] for index, side in enumerate("ab")}
    for side, names in list(sides.items()):
        if len(names) > 2 and len(set(names)) == 1:
            title = ", where ".join(filter(None, [title, f"{side} is {sides.pop(side)[0]}"]))
    named = [replace(names_column(names), title=side) for side, names in sides.items()]
    return Table([*named, *columns], title, notes)


def difference_cell(difference: float, low: float, high: float) -> Cell:
    digits = digits_for((high - low) / 2)
    return Cell(
        format_number(difference, digits, signed=True),
        format_interval(low, high, digits, signed=True),
        span=Span(difference, low, high),
    )


def differences(panel: Panel, options: Options) -> Iterator[Table]:
    if not (pairs := compared(panel)):
        return
    learning = set(learners(panel))
    cells = {
        pair: difference_cell(one.difference, one.low, one.high) for pair, one in pairs.items()
    }
    near = [cell for pair, cell in cells.items() if learning.issuperset(pair)] or cells.values()
    scale = Scale.around([Span(0.0), *(cell.span for cell in near if cell.span)])
    stands = [
        stand_cell(one.stand, one.p_adjusted, options.alpha, fragile=one.fragile)
        for one in pairs.values()
    ]
    columns = [
        Column(f"a - b ({format_level(options.level)} CI)", list(cells.values()), scale=scale),
        Column("a is", stands, "words"),
    ]
    notes = [] if panel.greater_is_better[panel.rank_by] else ["Below 0, a is ahead."]
    if options.compare.adjust == "holm" and len(pairs) > 1:
        notes.append(
            "The p-values are adjusted for the number of pairs and the intervals are not, so an "
            "interval can exclude 0 where the test decides nothing."
        )
    notes += dict.fromkeys(
        f"No test: {s.note}." for s in pairs.values() if s.stand == "unavailable"
    )
    if not panel.baseline and len(panel.ranked) > 2 and len(pairs) == len(panel.ranked) - 1:
        notes.append(ONLY_THE_BEST)
    yield pair_table(list(pairs), columns, f"Differences in {panel.rank_by}", notes)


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
        Column.of(title, (format_number(chances[pair][index]) for pair in pairs))
        for index, title in titles.items()
        if margin or index != 1
    ]
    yield pair_table(pairs, columns, f"Bayesian correlated t-test of {panel.rank_by}")
