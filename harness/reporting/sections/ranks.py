"""Classifiers ranked over several data sets."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import combinations

from harness.inference.verdicts import Tally
from harness.options import Options
from harness.reporting import cells
from harness.reporting.blocks import Block, Cell, Column, Gallery, Picture, Scale, Span, Table, Tone
from harness.reporting.figures.ranks import Places, draw_critical_difference
from harness.reporting.palette import Palette
from harness.reporting.section import Section
from harness.reporting.wording import describe_p_values
from harness.results import Ranking, Results
from harness.text import format_number, format_p_value

MAX_DRAWN = 60
MAX_DOTTED_LINES = 12


def show_ranks(results: Results) -> Iterator[Block]:
    for number, ranking in enumerate(results.rankings, 1):
        suffix = f"_{number}" if len(results.rankings) > 1 else ""
        yield _tabulate_mean_ranks(ranking, results.options)
        yield _plot_ranks(ranking, f"critical_difference{suffix}", results)
        yield _tabulate_wilcoxon(ranking, results.options)


def tabulate_mean_ranks(results: Results) -> list[Table]:
    return [_tabulate_mean_ranks(ranking, results.options) for ranking in results.rankings]


def tabulate_wilcoxon(results: Results) -> list[Table]:
    return [_tabulate_wilcoxon(ranking, results.options) for ranking in results.rankings]


def _tabulate_mean_ranks(ranking: Ranking, options: Options) -> Table:
    names, baseline = ranking.ranked, ranking.baseline
    ranks, relations = [], []
    for name, rank in ranking.mean_ranks.items():
        tone: Tone = "strong" if name == names[0] else "plain"
        ranks.append(Cell(f"{rank:.2f}", tone=tone, classifier=name, span=Span(rank)))
        if standing := ranking.standing(name, baseline or names[0]):
            relations.append(cells.make_standing_cell(standing, options.alpha))
        else:
            relations.append(Cell("baseline" if baseline else "best", tone="muted"))
    test = ranking.friedman
    friedman = f"Friedman: chi2 = {test.chi2:.3f}, {format_p_value(test.p, options.alpha)}"
    if not math.isnan(test.f):
        friedman += f"; Iman-Davenport: F = {test.f:.3f}, {format_p_value(test.f_p, options.alpha)}"
    columns = [
        cells.make_names_column(names),
        Column("mean rank", ranks, scale=Scale(1, len(names))),
        Column.of("win/tie/loss", (_format_tally(ranking.tallies[name]) for name in names)),
        Column(f"against {baseline or 'the best'}", relations, "words"),
    ]
    notes = [
        "Rank 1 is the best. Wins, ties and losses count every rival on every data set. "
        + describe_p_values(["Wilcoxon"], len(ranking.comparisons), options),
        f"{friedman}.",
    ]
    title = f"Ranks by {ranking.metric} over {len(ranking.datasets)} data sets"
    return Table(columns, _add_protocol(title, ranking), notes)


def _tabulate_wilcoxon(ranking: Ranking, options: Options) -> Table:
    pairs, notes = list(combinations(ranking.ranked, 2)), []
    if len(pairs) > cells.MAX_PAIRS and not ranking.baseline:
        pairs = [pair for pair in pairs if ranking.ranked[0] in pair]
        notes.append(cells.ONLY_THE_BEST)
    by_pair = {pair: standing for pair in pairs if (standing := ranking.standing(*pair))}
    standings = by_pair.values()
    leads = (one.difference if ranking.greater_is_better else -one.difference for one in standings)
    columns = [
        Column.of("win/tie/loss", (_format_tally(one.tally) for one in standings)),
        Column.of("median lead of a", (format_number(lead, signed=True) for lead in leads)),
        Column("a is", [cells.make_standing_cell(s, options.alpha) for s in standings], "words"),
    ]
    title = _add_protocol("Wilcoxon's signed-rank test of each pair", ranking)
    return cells.make_pair_table(list(by_pair), columns, title, notes)


def _add_protocol(title: str, ranking: Ranking) -> str:
    return title if ranking.from_table else f"{title} ({ranking.protocol})"


def _format_tally(tally: Tally | None) -> str:
    return f"{tally.wins}/{tally.ties}/{tally.losses}" if tally else ""


def tabulate_given_scores(results: Results) -> Iterator[Table]:
    """Show a table of scores that the user gave, with the best on each data set in bold."""
    for ranking in results.rankings:
        if not ranking.from_table:
            continue
        pick_best = max if ranking.greater_is_better else min
        best = [pick_best(row) for row in zip(*ranking.scores.values(), strict=True)]
        columns = [Column.of("data set", ranking.datasets, "words")]
        for name in ranking.ranked:
            column = [
                Cell(format_number(score), tone="strong" if score == top else "plain")
                for score, top in zip(ranking.scores[name], best, strict=True)
            ]
            columns.append(Column(name, column))
        yield Table(columns)


def find_bars(ranking: Ranking) -> list[Places]:
    """Return the longest runs of places in which no test tells two classifiers apart.

    Against a baseline the other pairs were not tested, so only a run that holds it counts.
    """
    names, baseline = ranking.ranked, ranking.baseline
    decided = {frozenset(pair) for pair, one in ranking.comparisons.items() if one.winner}
    runs: list[Places] = []
    last = 0
    for first in range(len(names)):
        last = max(last, first)
        while last + 1 < len(names) and not any(
            frozenset((name, names[last + 1])) in decided for name in names[first : last + 1]
        ):
            last += 1
        if last > first and (not runs or last > runs[-1][1]):
            runs.append((first, last))
    return [(a, b) for a, b in runs if baseline is None or baseline in names[a : b + 1]]


def find_pairs_without_bar(ranking: Ranking, bars: list[Places]) -> list[Places]:
    """Return the pairs that were tested and not told apart, but share no bar.

    Wilcoxon's test does not go by mean rank, so a far-off rival may be undecided where a near one
    is beaten. Without these pairs the diagram would claim too much.
    """
    place = {name: index for index, name in enumerate(ranking.ranked)}
    pairs = [(place[a], place[b]) for (a, b), one in ranking.comparisons.items() if not one.winner]
    ordered = sorted((min(pair), max(pair)) for pair in pairs)
    return [(a, b) for a, b in ordered if not any(i <= a and b <= j for i, j in bars)]


def _plot_ranks(ranking: Ranking, stem: str, results: Results) -> Gallery:
    options, names = results.options, ranking.ranked[:MAX_DRAWN]
    last = len(names) - 1
    bars = find_bars(ranking)
    without_bar = find_pairs_without_bar(ranking, bars)
    dotted = [(a, b) for a, b in without_bar if b <= last][:MAX_DOTTED_LINES]
    title = f"Mean rank by {ranking.metric}"
    draw = partial(
        draw_critical_difference,
        title,
        {name: ranking.mean_ranks[name] for name in names},
        Palette.of(results).get_colours(names),
        n_classifiers=len(ranking.ranked),
        bars=[(a, min(b, last)) for a, b in bars if a < last],
        dotted=dotted,
    )
    test = "Wilcoxon's test"
    if options.compare.adjust == "holm":
        test += " with Holm's correction"
    apart = f"from {ranking.baseline}" if ranking.baseline else "apart"
    notes = [f"A bar joins classifiers that {test} does not tell {apart} at {options.alpha:g}."]
    if dotted:
        notes.append("So does a dotted line, but for its two ends only.")
    if n_more := len(without_bar) - len(dotted):
        notes.append(
            f"{n_more} more pairs that share no bar are undecided too: see comparisons.csv."
        )
    if len(names) < len(ranking.ranked):
        notes.append(f"The {len(names)} best are drawn.")
    return Gallery([Picture(stem, draw, title, wide=True)], [" ".join(notes)])


RANKS_WITH_DIAGRAM = Section(
    name="ranks_with_diagram", title="Ranks", for_results=show_ranks, outputs=("html",)
)
GIVEN_SCORES = Section(
    name="given_scores", title="Scores", for_results=tabulate_given_scores, outputs=("html",)
)
MEAN_RANKS = Section(
    name="mean_ranks",
    title="Ranks",
    for_results=tabulate_mean_ranks,
    outputs=("terminal", "summary", "tables"),
)
WILCOXON_PAIRS = Section(
    name="wilcoxon_pairs",
    title="Ranks",
    for_results=tabulate_wilcoxon,
    outputs=("terminal", "summary"),
)
