"""A panel's leaderboard, as cells."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from harness.options import Options
from harness.reporting.blocks import Cell, Column, Role, Scale, Span, Table, Tone
from harness.results import Panel
from harness.text import (
    UNDEFINED,
    digits_for,
    format_interval,
    format_level,
    format_number,
    format_p_value,
    join_words,
)

CORRECTED = {
    "b632": "b632 mixes the out-of-bag score with the same model's score on all rows",
    "b632_efron": "b632_efron mixes it with the training score of one model of all rows",
    "b632plus": "b632plus also allows for overfitting",
    "bbc_cv": "bbc_cv is the best score, corrected for having been picked as the best",
}
"""Further estimates of the ranking metric, which have no interval and decide nothing."""

STANDS: dict[str, tuple[str, Tone]] = {
    "better": ("better", "good"),
    "worse": ("worse", "bad"),
    "equivalent": ("equivalent", "plain"),
    "identical": ("identical", "plain"),
    "inconclusive": ("can't tell", "doubt"),
    "unavailable": ("no valid test", "muted"),
}

_TELLING = ("f1", "f1_micro", "f1_macro", "roc_auc", "balanced_accuracy", "average_precision")
_TELLING_WITH_COSTS = ("recall", "precision", "roc_auc")
_FURTHER, _FURTHER_IF_NAMED = 3, 8


def leaderboard(panel: Panel, options: Options) -> Table:
    digits = digits_of(panel)
    cells = [ranking_cell(panel, name, digits) for name in panel.order]
    scale = Scale.around(span_of(panel.estimate(name, panel.rank_by)) for name in learners(panel))
    trained = list(_beside_training(panel, digits))
    corrected = [_figures(panel, k, panel.rank_by, k, "detail", digits) for k in corrections(panel)]
    columns = [
        names_column(panel.order),
        Column(f"{panel.rank_by} ({format_level(options.level)} CI)", cells, scale=scale),
        *(trained + corrected if panel.rank_by == "accuracy" else corrected + trained),
        *(_figures(panel, m, m, "value", "optional", digits) for m in _further(panel, options)),
    ]
    if len(panel.entries) > 1 or not panel.ranked:
        standings = [_standing(panel, name, options) for name in panel.order]
        columns.append(Column(f"against {panel.baseline or 'the best'}", standings, "words"))
    return Table(columns, notes=list(_notes(panel, options)))


def learners(panel: Panel) -> list[str]:
    """Leave out dummies, whose far-off scores would squeeze all others into a corner."""
    names = [name for name in panel.order if panel.entries[name].learns]
    return names or list(panel.order)


def digits_of(panel: Panel) -> int:
    best = panel.estimate(panel.order[0], panel.rank_by)
    return digits_for(best.high - best.low)


def corrections(panel: Panel) -> list[str]:
    return [key for key in CORRECTED if _filled(panel, panel.rank_by, key)]


def names_column(names: Iterable[str]) -> Column:
    return Column("classifier", [Cell(name, of=name) for name in names], "words")


def span_of(row: Any) -> Span:
    return Span(row.value, row.low, row.high)


def estimate_cell(row: Any, digits: int = 3) -> Cell:
    """Show a row that has a `value`, `low` and `high`."""
    interval = format_interval(row.low, row.high, digits)
    return Cell(format_number(row.value, digits), interval, of=row.classifier, span=span_of(row))


def ranking_cell(panel: Panel, name: str, digits: int) -> Cell:
    tone: Tone = "strong" if name in panel.ranked[:1] else _tone(panel, name)
    return replace(estimate_cell(panel.estimate(name, panel.rank_by), digits), tone=tone)


def stand_cell(stand: str, p: float, alpha: float, *, fragile: bool = False) -> Cell:
    words, tone = STANDS[stand]
    tested = stand in ("better", "worse", "inconclusive")
    aside = f"({format_p_value(p, alpha)})" if tested else ""
    return Cell(f"{words}, fragile", aside, "doubt") if fragile else Cell(words, aside, tone)


def deciding(panel: Panel) -> Any:
    """Return the rows of comparisons that decide on the ranking metric."""
    table = panel.tables["comparisons"]
    return table[table.deciding & (table.metric == panel.rank_by)]


def about_p(tests: list[str], pairs: int, options: Options) -> str:
    """Say where the p-values come from."""
    compare = options.compare
    sided = "two-sided" if compare.alternative == "two-sided" else "one-sided"
    adjusted = (
        f", Holm-adjusted over {pairs:,} pairs" if compare.adjust == "holm" else ", unadjusted"
    )
    return f"p: {join_words(tests)}, {sided}{adjusted * (pairs > 1)}."


def _tone(panel: Panel, name: str) -> Tone:
    return "plain" if name in panel.ranked else "muted"


def _filled(panel: Panel, metric: str, key: str) -> bool:
    return metric in panel.greater_is_better and any(
        not math.isnan(getattr(panel.estimate(name, metric), key, math.nan)) for name in panel.order
    )


def _figures(panel: Panel, title: str, metric: str, key: str, role: Role, digits: int) -> Column:
    values = {name: getattr(panel.estimate(name, metric), key) for name in panel.order}
    cells = [Cell(format_number(x, digits), tone=_tone(panel, name)) for name, x in values.items()]
    return Column(title, cells, role)


def trained_metric(panel: Panel) -> str | None:
    """Name the metric whose score on training rows is shown."""
    return next((m for m in ("accuracy", panel.rank_by) if _filled(panel, m, "train")), None)


def _beside_training(panel: Panel, digits: int) -> Iterator[Column]:
    if panel.rank_by != "accuracy" and _filled(panel, "accuracy", "value"):
        yield _figures(panel, "accuracy", "accuracy", "value", "detail", digits)
    if metric := trained_metric(panel):
        yield _figures(panel, "train", metric, "train", "detail", digits)


def _further(panel: Panel, options: Options) -> list[str]:
    """Pick a few metrics, unless the user did."""
    costed = "cost" in panel.greater_is_better
    telling = () if options.metrics else _TELLING_WITH_COSTS if costed else _TELLING
    metrics = [
        metric
        for metric in dict.fromkeys([*telling, *panel.greater_is_better])
        if metric not in (panel.rank_by, "accuracy")
        and (options.metrics or metric != "error_rate")
        and _filled(panel, metric, "value")
    ]
    return metrics[: _FURTHER_IF_NAMED if options.metrics else _FURTHER]


def why_unranked(panel: Panel, name: str) -> str:
    incomplete = panel.estimate(name, panel.rank_by).note.startswith("incomplete")
    return "incomplete" if incomplete else "undefined"


def _standing(panel: Panel, name: str, options: Options) -> Cell:
    if name not in panel.ranked:
        return Cell(why_unranked(panel, name), "(not ranked)", "bad")
    if name == panel.reference:
        return Cell("baseline" if panel.baseline else "best", tone="muted")
    standing = panel.standing(name, str(panel.reference))
    if standing is None:
        return Cell(UNDEFINED)
    return stand_cell(standing.stand, standing.p_adjusted, options.alpha, fragile=standing.fragile)


def _notes(panel: Panel, options: Options) -> Iterator[str]:
    key = [] if panel.greater_is_better[panel.rank_by] else [f"Lower {panel.rank_by} is better."]
    if (
        panel.partition
        and panel.partition.problem.multilabel
        and _filled(panel, "accuracy", "value")
    ):
        key.append("accuracy: the share of rows with every label right.")
    if metric := trained_metric(panel):
        key.append(f"train: {metric} on training rows.")
    tested = deciding(panel).dropna(subset="p")
    if len(tested):
        key.append(about_p(list(tested.test.unique()), len(tested), options))
    if key:
        yield " ".join(key)
    if explained := [CORRECTED[key] for key in corrections(panel)]:
        yield f"{'; '.join(explained)}."
    yield from remarks(panel, panel.rank_by)


def remarks(panel: Panel, *metrics: str) -> Iterator[str]:
    """Give each note of the estimates once, with all that it concerns."""
    concerned: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name in panel.order:
        notes = {metric: panel.estimate(name, metric).note for metric in metrics}
        for note in dict.fromkeys(filter(None, notes.values())):
            subject = join_words(metric for metric in metrics if notes[metric] == note)
            concerned[subject, note].append(name)
    for (subject, note), names in concerned.items():
        yield f"{subject} of {join_words(names)}: {note}."
