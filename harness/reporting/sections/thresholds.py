"""The thresholds in use, and what other thresholds would have done."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from harness.benchmark import Benchmark
from harness.predictions import Predictions
from harness.reporting.blocks import Block, Cell, Column, Gallery, Picture, Table
from harness.reporting.figures.curves import LossCurve, draw_losses
from harness.reporting.palette import Palette
from harness.reporting.plain_words import has_varying_threshold
from harness.reporting.section import Section
from harness.reporting.wording import describe_undrawn
from harness.results import Leaderboard, Results
from harness.results.guessing import find_cheapest_constant
from harness.text import format_number, format_rows, format_threshold, join_words

_STEPS = (0.1, 0.3, 0.5, 0.7, 0.9)
_RATES = ("recall", "fpr", "precision")
_RARE_PER_1000 = 100
"""With fewer positives than this, the thresholds that are shown are picked by their recall."""


def describe_thresholds(leaderboard: Leaderboard) -> str:
    """Say at which thresholds the classifiers decide. Empty unless costs or one were set."""
    if not _has_costs_or_threshold(leaderboard.benchmark):
        return ""
    classifiers = leaderboard.benchmark.classifiers
    thresholds = {
        name: threshold
        for name in leaderboard.order
        if (threshold := classifiers[name].predictions.threshold) is not None
    }
    if not thresholds:
        return ""
    texts = {name: format_threshold(threshold) for name, threshold in thresholds.items()}
    if len(texts) == len(classifiers) and len(set(texts.values())) == 1:
        listed = next(iter(texts.values()))
    else:
        listed = join_words((f"{text} for {name}" for name, text in texts.items()), most=10)
    if any(has_varying_threshold(classifiers[name]) for name in thresholds):
        listed += " (medians over the splits)"
    positive = leaderboard.benchmark.dataset.positive
    answer = "a label is given" if positive is None else f'the answer is "{positive}"'
    are_probabilities = all(classifiers[name].predictions.probabilistic for name in thresholds)
    return (
        f"{answer} where its {'probability' if are_probabilities else 'score'} is at least {listed}"
    )


def _has_costs_or_threshold(benchmark: Benchmark) -> bool:
    rules = (result.predictions.rule for result in benchmark.classifiers.values())
    return benchmark.problem.costs is not None or any(rule.overrides_predict for rule in rules)


def tabulate_thresholds(leaderboard: Leaderboard, results: Results) -> Iterator[Table]:
    """Show the best classifier at a few thresholds, if the user set costs or a threshold."""
    benchmark = leaderboard.benchmark
    if not leaderboard.ranked or not _has_costs_or_threshold(benchmark):
        return
    best = leaderboard.ranked[0]
    if (table := leaderboard.threshold_tables.get(best)) is None:
        return
    result = benchmark.classifiers[best]
    in_use = table.threshold == result.predictions.threshold
    if table.tp_per_1000[0] + table.fn_per_1000[0] < _RARE_PER_1000:
        shown = in_use.copy()
        shown[[np.abs(table.tpr - recall).argmin() for recall in _STEPS]] = True
    elif result.predictions.probabilistic:
        shown = in_use | np.isin(table.threshold, _STEPS)
    else:
        shown = in_use | (np.arange(len(in_use)) % 4 == 1)
    mark = "(median)" if has_varying_threshold(result) else "(in use)"
    texts = map(format_threshold, table.threshold[shown])
    thresholds = [
        Cell(text, mark, "strong") if is_used else Cell(text)
        for text, is_used in zip(texts, in_use[shown], strict=True)
    ]
    rates = {"recall": table.tpr, "fpr": table.fpr, "precision": table.precision}
    if benchmark.problem.costs is None:
        rates["error_rate"] = table.error_rate
    else:
        rates["cost"] = table.cost
    columns = [
        Column.of(
            title, map(format_number, values[shown]), "detail" if title in _RATES else "number"
        )
        for title, values in rates.items()
    ]
    counts = {
        "caught": table.tp_per_1000,
        "missed": table.fn_per_1000,
        "false alarms": table.fp_per_1000,
    }
    notes = ["On all test rows together. A threshold picked from here would look too good."]
    if not np.isnan(table.tp_per_1000).all():
        columns += [Column.of(title, map(format_rows, n[shown])) for title, n in counts.items()]
        notes.insert(0, "The counts are per 1,000 rows.")
    yield Table(
        [Column("threshold", thresholds, "words"), *columns],
        title=f"{best} by threshold",
        notes=[" ".join(notes)],
    )


def plot_losses(leaderboard: Leaderboard, results: Results) -> Iterator[Gallery]:
    """Plot the cost or the error rate against the threshold.

    Classifiers with probabilities share one figure. Other scores have no common scale, so a second
    figure shows only the best classifier that gives such scores.
    """
    palette = Palette.of(results)
    scored = palette.select_scored(leaderboard)
    scored = {name: one for name, one in scored.items() if name in leaderboard.threshold_tables}
    if not scored:
        return
    probabilities = {name: one for name, one in scored.items() if one.probabilistic}
    best_other = dict([(name, one) for name, one in scored.items() if not one.probabilistic][:1])
    kinds = [
        ("threshold", "threshold on the probability", probabilities),
        ("threshold_of_scores", "threshold on the score", best_other),
    ]
    pictures = [
        _make_picture(stem, xlabel, drawn, leaderboard, palette)
        for stem, xlabel, drawn in kinds
        if drawn
    ]
    notes = ["On all test rows together, so a threshold picked from here would look too good."]
    if any(one.threshold is not None for one in scored.values()):
        notes.append("A dot marks the threshold in use (its median, if tuned in each split).")
    if constant := find_cheapest_constant(leaderboard.benchmark):
        notes.append(f'The dashed line is the cost of always answering "{constant[0]}".')
    notes += describe_undrawn(leaderboard, probabilities | best_other)
    yield Gallery(pictures, [" ".join(notes)])


def _make_picture(
    stem: str,
    xlabel: str,
    drawn: Mapping[str, Predictions],
    leaderboard: Leaderboard,
    palette: Palette,
) -> Picture:
    constant, curves = find_cheapest_constant(leaderboard.benchmark), {}
    for name, predictions in drawn.items():
        table = leaderboard.threshold_tables[name]
        losses = table.cost if constant else table.error_rate
        curves[name] = LossCurve(table.threshold, losses, predictions.threshold)
    title = "Cost by threshold" if constant else "Error rate by threshold"
    draw = partial(
        draw_losses,
        curves,
        palette.get_colours(curves),
        title=title,
        xlabel=xlabel,
        ylabel="mean cost per row" if constant else "error rate",
        constant_loss=constant[1] if constant else None,
    )
    return Picture(stem, draw, title, wide=True)


def show_thresholds_in_use(leaderboard: Leaderboard, results: Results) -> Iterator[Block]:
    if _has_costs_or_threshold(leaderboard.benchmark):
        yield from tabulate_thresholds(leaderboard, results)
        yield from plot_losses(leaderboard, results)


def show_other_thresholds(leaderboard: Leaderboard, results: Results) -> Iterator[Block]:
    if not _has_costs_or_threshold(leaderboard.benchmark):
        yield from plot_losses(leaderboard, results)


THRESHOLD_TABLE = Section(
    name="threshold_table",
    title="Thresholds",
    for_leaderboard=tabulate_thresholds,
    outputs=("terminal", "summary"),
    repeated_in=(),
)
THRESHOLDS_IN_USE = Section(
    name="thresholds_in_use",
    title="Thresholds",
    for_leaderboard=show_thresholds_in_use,
    outputs=("html",),
)
OTHER_THRESHOLDS = Section(
    name="other_thresholds",
    title="Thresholds",
    for_leaderboard=show_other_thresholds,
    outputs=("html",),
)
