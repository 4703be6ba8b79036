"""Several leaderboards at once: side by side, and ranked over data sets."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from harness.options import Options
from harness.reporting import leaderboard
from harness.reporting.blocks import Cell, Column, Scale, Span, Table
from harness.reporting.pairs import ALL_PAIRS_UP_TO, ONLY_THE_BEST, pair_table
from harness.results import Panel, Ranking, Results
from harness.text import format_level, format_number, format_p_value, join_words

_COLUMNS_THAT_READ_WELL = 6
_MARKS = {"inconclusive": "~", "equivalent": "=", "identical": "="}
_KEY = {
    "*": "* the best",
    "~": "~ not shown to differ from {}",
    "=": "= identical or equivalent to {}",
    "?": "? differs from {} by a fragile test, or has no valid test",
    "!": "! incomplete or undefined, and not ranked",
}


def labels(panels: Sequence[Panel]) -> list[str]:
    """Name panels by what sets them apart."""
    keys = [key for key in ("dataset", "protocol") if len({getattr(p, key) for p in panels}) > 1]
    return [", ".join(getattr(panel, key) for key in keys or ["dataset"]) for panel in panels]


def everyone(results: Results) -> list[str]:
    """List all classifiers: by mean rank, or else by their best place on any leaderboard."""
    ranked = (name for ranking in results.rankings for name in ranking.ranks.classifier)
    places = zip_longest(*(panel.order for panel in results.panels))
    return list(dict.fromkeys([*ranked, *(n for place in places for n in place if n is not None)]))


def side_by_side(results: Results) -> Table:
    """Tabulate each classifier's score on each panel. Over data sets, intervals would crowd it."""
    panels, bounded = results.panels, not results.rankings
    names = everyone(results)
    metrics = list(dict.fromkeys(panel.rank_by for panel in panels))
    lines: dict[str, list[Cell]] = {}
    for panel, label in zip(panels, labels(panels), strict=True):
        label += f": {panel.rank_by}" * (len(metrics) > 1)
        lines[label] = [_score(panel, name, bounded) for name in names]
        for key in leaderboard.corrections(panel):
            lines[f"{label}: {key}"] = [_corrected(panel, name, key) for name in names]

    if len(names) <= max(len(lines), _COLUMNS_THAT_READ_WELL):
        first = Column.of("", lines, "words")
        rest = dict(zip(names, map(list, zip(*lines.values(), strict=True)), strict=True))
    else:
        first, rest = leaderboard.names_column(names), lines
    interval = f" ({format_level(results.options.level)} CI)" * bounded
    return Table(
        [first, *(Column(title, cells, "words") for title, cells in rest.items())],
        title=f"{join_words(metrics)}{interval}",
        notes=list(_key(panels)),
    )


def _mark(panel: Panel, name: str) -> str:
    if name not in panel.ranked:
        return "!"
    best = "*" * (name == panel.ranked[0] and len(panel.entries) > 1)
    standing = panel.standing(name, str(panel.reference))
    if standing is None:
        return best
    doubtful = standing.fragile or standing.stand == "unavailable"
    return best + ("?" if doubtful else _MARKS.get(standing.stand, ""))


def _score(panel: Panel, name: str, bounded: bool) -> Cell:
    if name not in panel.entries:
        return Cell("")
    cell = leaderboard.ranking_cell(panel, name, leaderboard.digits_of(panel))
    return Cell(cell.text + _mark(panel, name), cell.aside * bounded, cell.tone)


def _corrected(panel: Panel, name: str, key: str) -> Cell:
    if name not in panel.entries:
        return Cell("")
    value = getattr(panel.estimate(name, panel.rank_by), key)
    return Cell(format_number(value, leaderboard.digits_of(panel)))


def _key(panels: Sequence[Panel]) -> Iterator[str]:
    used = "".join(_mark(panel, name) for panel in panels for name in panel.entries)
    reference = " or ".join(dict.fromkeys(panel.baseline or "the best" for panel in panels))
    if marks := [words.format(reference) for mark, words in _KEY.items() if mark in used]:
        yield f"{'; '.join(marks)}. Tests compare classifiers on shared splits only."
    if lower := dict.fromkeys(p.rank_by for p in panels if not p.greater_is_better[p.rank_by]):
        yield f"Lower is better for {join_words(lower)}."
    positives: dict[str, dict[str, None]] = defaultdict(dict)
    for panel in panels:
        if panel.source.positive is not None:
            positives[panel.source.positive][panel.dataset] = None
    if positives and len({panel.dataset for panel in panels}) > 1:
        named = (f'"{label}" in {join_words(where)}' for label, where in positives.items())
        yield f"Positive class: {'; '.join(named)}."


def baseline_of(ranking: Ranking, options: Options) -> str | None:
    return options.compare.baseline if options.compare.baseline in ranking.scores else None


def mean_ranks(ranking: Ranking, options: Options) -> Table:
    ranks, tests = ranking.ranks, _both_ways(ranking)
    names, baseline = list(ranks.classifier), baseline_of(ranking, options)
    reference = baseline or names[0]
    cells = [
        Cell(
            f"{mean:.2f}", tone="strong" if name == names[0] else "plain", of=name, span=Span(mean)
        )
        for name, mean in zip(names, ranks.mean_rank, strict=True)
    ]
    stands = [
        Cell("baseline" if baseline else "best", tone="muted")
        if name == reference
        else _stand(tests[name, reference], options)
        for name in names
    ]
    test = ranking.friedman
    friedman = f"Friedman: chi2 = {test.chi2:.3f}, {format_p_value(test.p, options.alpha)}"
    if not math.isnan(test.f):
        friedman += f"; Iman-Davenport: F = {test.f:.3f}, {format_p_value(test.f_p, options.alpha)}"
    return Table(
        [
            leaderboard.names_column(names),
            Column("mean rank", cells, scale=Scale(1, len(names))),
            Column.of("win/tie/loss", map(_tally, ranks.itertuples())),
            Column(f"against {baseline or 'the best'}", stands, "words"),
        ],
        title=f"Ranks by {ranking.metric} over {len(ranking.scores)} data sets{_under(ranking)}",
        notes=[
            "Rank 1 is the best. Wins, ties and losses count every rival on every data set. "
            + leaderboard.about_p(["Wilcoxon"], len(ranking.comparisons), options),
            f"{friedman}.",
        ],
    )


def wilcoxon_pairs(ranking: Ranking, options: Options) -> Table:
    tests, place = _both_ways(ranking), {n: i for i, n in enumerate(ranking.ranks.classifier)}
    pairs = [(a, b) for a in place for b in place if place[a] < place[b] and (a, b) in tests]
    notes = []
    if len(pairs) > ALL_PAIRS_UP_TO and not baseline_of(ranking, options):
        pairs = pairs[: len(place) - 1]
        notes.append(ONLY_THE_BEST)
    rows = [tests[pair] for pair in pairs]
    columns = [
        Column.of("win/tie/loss", map(_tally, rows)),
        Column.of("median a - b", (format_number(row.difference, signed=True) for row in rows)),
        Column("a is", [_stand(row, options) for row in rows], "words"),
    ]
    return pair_table(
        pairs, columns, f"Wilcoxon's signed-rank test of each pair{_under(ranking)}", notes
    )


def given_scores(ranking: Ranking) -> Table:
    """Show a table of scores by data set, with the best of each row in bold."""
    scores = ranking.scores
    best = scores.max(axis=1) if ranking.greater_is_better else scores.min(axis=1)
    columns = [Column.of("data set", scores.index, "words")]
    for name in ranking.ranks.classifier:
        cells = [Cell(format_number(value)) for value in scores[name]]
        marked = zip(cells, scores[name] == best, strict=True)
        columns.append(Column(name, [replace(c, tone="strong") if top else c for c, top in marked]))
    return Table(columns)


def _under(ranking: Ranking) -> str:
    return "" if ranking.protocol == "given" else f" ({ranking.protocol})"


def _both_ways(ranking: Ranking) -> dict[tuple[str, str], Any]:
    """Index each pair's test from the side of either classifier."""
    turned = {"a_better": "b_better", "b_better": "a_better"}
    tests = {}
    for row in ranking.comparisons.itertuples():
        tests[row.a, row.b] = row
        tests[row.b, row.a] = row._replace(
            difference=-row.difference,
            wins=row.losses,
            losses=row.wins,
            verdict=turned.get(row.verdict, row.verdict),
        )
    return tests


def _stand(row: Any, options: Options) -> Cell:
    stand = {"a_better": "better", "b_better": "worse"}.get(row.verdict, row.verdict)
    return leaderboard.stand_cell(stand, row.p_adjusted, options.alpha)


def _tally(row: Any) -> str:
    return f"{row.wins:.0f}/{row.ties:.0f}/{row.losses:.0f}"
