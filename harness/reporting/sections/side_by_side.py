"""Several leaderboards in one table."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness.reporting import cells
from harness.reporting.blocks import Cell, Column, Table
from harness.reporting.palette import list_classifiers
from harness.reporting.plain_words import count_digits
from harness.reporting.section import Section
from harness.reporting.wording import label_leaderboards
from harness.results import Leaderboard, Results
from harness.text import format_level, format_number, join_words

_MEANINGS = {
    "*": "the best",
    "~": "not shown to differ from {reference}",
    "=": "identical or equivalent to {reference}",
    "?": "differs from {reference} by a fragile test, or has no valid test",
    "!": "incomplete or undefined, and not ranked",
    "^": "stopped, and not ranked",
}


def tabulate_side_by_side(results: Results) -> Iterator[Table]:
    """Show each classifier's score on each leaderboard.

    Over several data sets, the intervals are left out because they would crowd the table.
    """
    leaderboards, with_intervals = results.leaderboards, not results.rankings
    if len(leaderboards) < 2:
        return
    names = list_classifiers(results)
    metrics = list(dict.fromkeys(leaderboard.rank_by for leaderboard in leaderboards))
    scores: dict[str, list[Cell]] = {}
    for leaderboard, label in zip(leaderboards, label_leaderboards(leaderboards), strict=True):
        if len(metrics) > 1:
            label += f": {leaderboard.rank_by}"
        scores[label] = [_make_score_cell(leaderboard, name, with_intervals) for name in names]
        for key in cells.list_corrections(leaderboard):
            scores[f"{label}: {key}"] = [_make_extra_cell(leaderboard, name, key) for name in names]

    if len(names) <= max(len(scores), cells.MAX_CLASSIFIERS_ACROSS):
        first = Column.of("", scores, "words")
        by_classifier = zip(names, zip(*scores.values(), strict=True), strict=True)
        rest = [Column(name, column, "words") for name, column in by_classifier]
    else:
        first = cells.make_names_column(names)
        rest = [Column(label, column, "words") for label, column in scores.items()]
    title = join_words(metrics)
    if with_intervals:
        title += f" ({format_level(results.options.level)} CI)"
    yield Table([first, *rest], title, list(_explain_table(leaderboards)))


def _make_score_cell(leaderboard: Leaderboard, name: str, with_interval: bool) -> Cell:
    if name not in leaderboard.benchmark.classifiers:
        return Cell("")
    cell = cells.make_rank_by_cell(leaderboard, name)
    marks = "".join(_choose_marks(leaderboard, name))
    return Cell(cell.text + marks, cell.aside if with_interval else "", cell.tone)


def _make_extra_cell(leaderboard: Leaderboard, name: str, key: str) -> Cell:
    if name not in leaderboard.benchmark.classifiers:
        return Cell("")
    value = cells.get_extra(leaderboard.estimate(name), key)
    return Cell(format_number(value, count_digits(leaderboard)))


def _choose_marks(leaderboard: Leaderboard, name: str) -> Iterator[str]:
    if reason := leaderboard.unranked_reason(name):
        yield "^" if reason == "stopped" else "!"
        return
    if name == leaderboard.ranked[0] and len(leaderboard.order) > 1:
        yield "*"
    if (standing := leaderboard.standing(name, str(leaderboard.reference))) is None:
        return
    if standing.fragile or standing.relation == "unavailable":
        yield "?"
    elif standing.relation == "inconclusive":
        yield "~"
    elif standing.relation in ("equivalent", "identical"):
        yield "="


def _explain_table(leaderboards: Sequence[Leaderboard]) -> Iterator[str]:
    used = {mark for one in leaderboards for name in one.order for mark in _choose_marks(one, name)}
    if used:
        reference = " or ".join(dict.fromkeys(one.baseline or "the best" for one in leaderboards))
        key = "; ".join(f"{mark} {words}" for mark, words in _MEANINGS.items() if mark in used)
        yield f"{key.format(reference=reference)}. Tests compare classifiers on shared splits only."
    ideals = {
        one.rank_by: one.ideals[one.rank_by] for one in leaderboards if one.rank_by in one.ideals
    }
    yield from (f"The ideal {metric} is {ideal:g}." for metric, ideal in ideals.items())
    lower = (one.rank_by for one in leaderboards if not one.greater_is_better[one.rank_by])
    if losses := [metric for metric in lower if metric not in ideals]:
        yield f"Lower is better for {join_words(dict.fromkeys(losses))}."
    datasets: dict[str, list[str]] = defaultdict(list)
    for one in leaderboards:
        if (positive := one.benchmark.dataset.positive) is not None:
            datasets[positive].append(one.dataset)
    if datasets and len({one.dataset for one in leaderboards}) > 1:
        listed = (
            f'"{label}" in {join_words(dict.fromkeys(datasets[label]))}' for label in datasets
        )
        yield f"Positive class: {'; '.join(listed)}."


SIDE_BY_SIDE = Section(
    name="side_by_side",
    title="Side by side",
    for_results=tabulate_side_by_side,
    outputs=("terminal", "summary", "html", "tables"),
)
