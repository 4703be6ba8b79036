"""The tables of a panel for which only the report has room."""

import math
from collections.abc import Iterator

import numpy as np

from harness.options import Options
from harness.reporting import leaderboard, pairs
from harness.reporting.blocks import Cell, Column, Scale, Span, Table
from harness.reporting.page.parts import Facts, Gallery, Grid, Tile
from harness.results import Panel, Ranking, Results
from harness.text import UNDEFINED, format_number

GRID_UP_TO = 60
_TILES = {
    "better": Tile("+", "right6"),
    "worse": Tile("\N{MINUS SIGN}", "wrong5"),
    "identical": Tile("="),
    "equivalent": Tile("="),
    "unavailable": Tile("?"),
}
_FRAGILE = {"better": Tile("+", "right2"), "worse": Tile("\N{MINUS SIGN}", "wrong2")}


def headline(panel: Panel, options: Options) -> Iterator[Facts]:
    """Say what won, by how much, and whether to believe it."""
    if not panel.ranked:
        return
    best, digits = panel.ranked[0], leaderboard.digits_of(panel)
    row = panel.estimate(best, panel.rank_by)
    facts = {f"{panel.rank_by} of {best}": leaderboard.estimate_cell(row, digits)}
    if "bbc_cv" in leaderboard.corrections(panel):
        facts["corrected for selection"] = Cell(format_number(row.bbc_cv, digits), "bbc_cv")
    rival = next((n for n in (panel.baseline, *panel.ranked) if n not in (None, best)), None)
    if rival is not None and (found := panel.standing(best, rival)):
        lead = (found.difference, found.low, found.high)
        if not panel.greater_is_better[panel.rank_by]:
            lead = (-found.difference, -found.high, -found.low)
        if not math.isnan(found.difference):
            facts[f"its lead over {rival}"] = pairs.difference_cell(*lead)
        facts["by the paired test"] = leaderboard.stand_cell(
            found.stand, found.p_adjusted, options.alpha, fragile=found.fragile
        )
    yield Facts(facts)


def ranks_headline(ranking: Ranking, options: Options) -> Facts:
    best, tests = ranking.ranks.iloc[0], ranking.comparisons
    rivals = tests[(tests.a == best.classifier) | (tests.b == best.classifier)]
    beaten = np.where(rivals.a == best.classifier, "a_better", "b_better") == rivals.verdict
    places = Cell(f"{best.mean_rank:.2f}", f"among {len(ranking.ranks)}")
    wins = Cell(f"{beaten.sum()} of {len(rivals)}", f"by Wilcoxon's test at {options.alpha:g}")
    return Facts({f"mean rank of {best.classifier}": places, "tested rivals that it beats": wins})


def every_metric(panel: Panel) -> Table:
    """Put the longer list down the page."""
    metrics, digits = list(panel.greater_is_better), leaderboard.digits_of(panel)

    def cell(name: str, metric: str) -> Cell:
        return leaderboard.estimate_cell(panel.estimate(name, metric), digits)

    if len(panel.order) <= 6:
        first = Column.of("metric", metrics, "words")
        rest = [Column(name, [cell(name, m) for m in metrics]) for name in panel.order]
    else:
        first = leaderboard.names_column(panel.order)
        rest = [Column(m, [cell(name, m) for name in panel.order]) for m in metrics]
    return Table([first, *rest], notes=list(leaderboard.remarks(panel, *metrics)))


def verdict_grid(panel: Panel) -> Iterator[Gallery]:
    """Show all pairs at a glance where they are too many to list."""
    names = panel.ranked[:GRID_UP_TO]
    if panel.baseline or math.comb(len(names), 2) <= pairs.ALL_PAIRS_UP_TO:
        return

    def tile(name: str, other: str) -> Tile:
        if (found := panel.standing(name, other)) is None:
            return Tile(shade="self")
        return (_FRAGILE if found.fragile else _TILES).get(found.stand, Tile())

    tiles = [[tile(name, other) for other in names] for name in names]
    if not any(tile.text for line in tiles for tile in line):
        return
    key = (
        "The line's classifier is better (+) or worse (\N{MINUS SIGN}) than the column's, pale if "
        "fragile; identical or equivalent (=); or without a valid test (?). Blank: can't tell."
    )
    yield Gallery([Grid(Cell("All pairs"), names, tiles)], [key])


def training(panel: Panel) -> Iterator[Table]:
    """Set the score on training rows against that on test rows, with the time that fits took."""
    fits, metric = panel.tables["fits"], leaderboard.trained_metric(panel)
    if fits.empty:
        return
    columns, notes = [leaderboard.names_column(panel.order)], []
    if metric:
        rows = [panel.estimate(name, metric) for name in panel.order]
        gaps = {row.classifier: row.train - row.value for row in rows}
        columns += [
            Column.of(f"train {metric}", (format_number(row.train) for row in rows)),
            Column.of("test", (format_number(row.value) for row in rows)),
            _bars("gap", gaps, [format_number(gap) for gap in gaps.values()]),
        ]
        notes.append(
            "A wide gap shows a classifier that fits its training rows more than the task."
        )
    seconds = fits.groupby("classifier").seconds.median().reindex(panel.order).to_dict()
    texts = [UNDEFINED if math.isnan(s) else f"{s:.{2 + (s < 1)}f}" for s in seconds.values()]
    columns.append(_bars("seconds", seconds, texts))
    notes.append("Seconds are those of the median fit and its tuning, not of predicting.")
    yield Table(
        columns, "Train against test, and fit time" if metric else "Fit time", [" ".join(notes)]
    )


def _bars(title: str, values: dict[str, float], texts: list[str]) -> Column:
    spans = {name: Span(x, min(x, 0), max(x, 0)) for name, x in values.items()}
    cells = [Cell(t, of=n, span=s) for t, (n, s) in zip(texts, spans.items(), strict=True)]
    return Column(title, cells, scale=Scale.around(spans.values()))


def arguments(results: Results) -> Iterator[Table]:
    """List every argument. Those that all the entries of a classifier share stand once."""
    variants: dict[tuple[str, str], list[dict[str, str]]] = {}
    for panel in results.panels:
        for entry in panel.entries.values():
            if entry.params:
                variants.setdefault((entry.classifier, entry.estimator), []).append(entry.params)
    texts = [
        ", ".join(
            f"{key}={' | '.join(dict.fromkeys(one[key] for one in params if key in one))}"
            for key in dict.fromkeys(key for one in params for key in one)
        )
        for params in variants.values()
    ]
    if texts:
        names = [Cell(name, estimator) for name, estimator in variants]
        yield Table([Column("classifier", names, "words"), Column.of("arguments", texts, "words")])


def jobs(results: Results) -> Iterator[Table]:
    if found := results.jobs:
        overrides = (" ".join(f"{k}={v}" for k, v in job.overrides.items()) for job in found)
        ends = [Cell("failed", job.error, "bad") if job.error else Cell("done") for job in found]
        columns = [
            Column.of("job", (job.folder for job in found), "words"),
            Column.of("overrides", overrides, "words"),
            Column("result", ends, "words"),
        ]
        yield Table(columns)
