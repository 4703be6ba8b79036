"""A leaderboard's table, and the table of all its metrics."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from harness.options import Options
from harness.predictions import CONSTRAINED_METRICS
from harness.reporting import cells
from harness.reporting.blocks import Cell, Column, Role, Scale, Table
from harness.reporting.palette import Palette, list_learners
from harness.reporting.plain_words import count_digits
from harness.reporting.section import Section
from harness.reporting.wording import describe_p_values
from harness.results import Leaderboard, Results
from harness.results.guessing import describe_dummy
from harness.text import UNDEFINED, format_count, format_level, format_number, join_words

_PREFERRED = ("f1", "f1_micro", "f1_macro", "roc_auc", "balanced_accuracy", "average_precision")
_PREFERRED_WITH_COSTS = ("recall", "precision", "roc_auc")
_MAX_CHOSEN_METRICS, _MAX_NAMED_METRICS = 3, 8
_UNRANKED = {"failed": "incomplete", "undefined": "undefined"}


def tabulate_leaderboard(leaderboard: Leaderboard, results: Results) -> Iterator[Table]:
    options, rank_by, names = results.options, leaderboard.rank_by, leaderboard.order
    spans = (cells.make_span(leaderboard.estimate(name)) for name in list_learners(leaderboard))
    columns = [
        cells.make_names_column(names),
        Column(
            f"{rank_by} ({format_level(options.level)} CI)",
            [cells.make_rank_by_cell(leaderboard, name) for name in names],
            scale=Scale.around(spans),
        ),
        *_make_valid_column(leaderboard),
        *_make_detail_columns(leaderboard),
        *(_make_column(leaderboard, m, "optional") for m in _choose_metrics(leaderboard, options)),
    ]
    if len(names) > 1 or not leaderboard.ranked:
        standings = [_make_standing_cell(leaderboard, name, options.alpha) for name in names]
        columns.append(Column(f"against {leaderboard.baseline or 'the best'}", standings, "words"))
    figure = None
    if leaderboard.ranked:
        ranked = replace(columns[1], cells=columns[1].cells[: len(leaderboard.ranked)])
        figure = cells.make_table_figure(
            "leaderboard", "Leaderboard", leaderboard.ranked, ranked, Palette.of(results)
        )
    yield Table(columns, notes=list(_explain_columns(leaderboard, options)), figure=figure)


def _list_valid_shares(leaderboard: Leaderboard) -> list[float]:
    """Return each classifier's share of valid answers, or nothing if that was not counted."""
    shares = [leaderboard.benchmark.classifiers[name].valid_share for name in leaderboard.order]
    if all(share is None for share in shares):
        return []
    return [math.nan if share is None else share for share in shares]


def _make_valid_column(leaderboard: Leaderboard) -> list[Column]:
    shares, digits = _list_valid_shares(leaderboard), count_digits(leaderboard)
    return [Column("valid", [Cell(format_number(one, digits)) for one in shares])] if shares else []


def _list_constrained(leaderboard: Leaderboard) -> list[str]:
    """Name the rates that thresholds were constrained on, without which the score means little."""
    rules = (one.predictions.rule for one in leaderboard.benchmark.classifiers.values())
    rates = dict.fromkeys(
        CONSTRAINED_METRICS[str(rule.criterion)][0] for rule in rules if rule.limit is not None
    )
    return [
        rate for rate in rates if rate != leaderboard.rank_by and _has_scores(leaderboard, rate)
    ]


def _make_detail_columns(leaderboard: Leaderboard) -> list[Column]:
    """Make the columns of the training score, corrections, constrained rates and accuracy.

    The training score stands next to the same metric's test score.
    """
    rank_by, trained = leaderboard.rank_by, cells.choose_train_metric(leaderboard)
    columns = [
        _make_column(leaderboard, rank_by, "detail", extra=key)
        for key in cells.list_corrections(leaderboard)
    ]
    columns += (_make_column(leaderboard, m, "detail") for m in _list_constrained(leaderboard))
    if rank_by != "accuracy" and _has_scores(leaderboard, "accuracy"):
        columns.append(_make_column(leaderboard, "accuracy", "detail"))
    if trained:
        train = _make_column(leaderboard, trained, "detail", extra="train")
        columns.insert(0 if trained == rank_by else len(columns), train)
    return columns


def _make_column(
    leaderboard: Leaderboard, metric: str, role: Role, extra: str | None = None
) -> Column:
    """Show each classifier's score on a metric, or else one of its estimate's extras."""
    digits, column = count_digits(leaderboard), []
    for name in leaderboard.order:
        estimate = leaderboard.estimate(name, metric)
        text = format_number(cells.get_extra(estimate, extra) if extra else estimate.value, digits)
        column.append(Cell(text, tone="plain" if name in leaderboard.ranked else "muted"))
    return Column(extra or metric, column, role)


def _has_scores(leaderboard: Leaderboard, metric: str) -> bool:
    return metric in leaderboard.greater_is_better and any(
        not math.isnan(leaderboard.estimate(name, metric).value) for name in leaderboard.order
    )


def _choose_metrics(leaderboard: Leaderboard, options: Options) -> list[str]:
    """Pick the further metrics to show: those that the user named, or else a few that suit."""
    metrics, n_shown = list(leaderboard.greater_is_better), _MAX_NAMED_METRICS
    if not options.metrics:
        preferred = _PREFERRED_WITH_COSTS if "cost" in metrics else _PREFERRED
        metrics = [m for m in dict.fromkeys([*preferred, *metrics]) if m != "error_rate"]
        n_shown = _MAX_CHOSEN_METRICS
    shown_already = (leaderboard.rank_by, "accuracy", *_list_constrained(leaderboard))
    return [m for m in metrics if m not in shown_already and _has_scores(leaderboard, m)][:n_shown]


def _make_standing_cell(leaderboard: Leaderboard, name: str, alpha: float) -> Cell:
    if reason := leaderboard.unranked_reason(name):
        if reason != "stopped":
            return Cell(_UNRANKED[reason], "(not ranked)", "bad")
        n_splits = len(leaderboard.benchmark.classifiers[name].predictions.partition.splits)
        return Cell("stopped", f"(after {format_count(n_splits, 'split')})", "muted")
    if name == leaderboard.reference:
        return Cell("baseline" if leaderboard.baseline else "best", tone="muted")
    standing = leaderboard.standing(name, str(leaderboard.reference))
    return cells.make_standing_cell(standing, alpha) if standing else Cell(UNDEFINED)


def _explain_columns(leaderboard: Leaderboard, options: Options) -> Iterator[str]:
    rank_by, sentences = leaderboard.rank_by, []
    if not leaderboard.greater_is_better[rank_by] and rank_by not in leaderboard.ideals:
        sentences.append(f"Lower {rank_by} is better.")
    sentences += [f"The ideal {name} is {ideal:g}." for name, ideal in leaderboard.ideals.items()]
    if leaderboard.benchmark.problem.multilabel and _has_scores(leaderboard, "accuracy"):
        sentences.append("accuracy: the share of rows with every label right.")
    if _list_valid_shares(leaderboard):
        sentences.append("valid: the share of rows with a valid answer. The others count as wrong.")
    if metric := cells.choose_train_metric(leaderboard):
        sentences.append(f"train: {metric} on training rows.")
    for name, result in leaderboard.benchmark.classifiers.items():
        if result.info.is_dummy:
            sentences.append(f"{name}: {describe_dummy(result)}.")
    if tests := cells.list_valid_tests(leaderboard):
        n_pairs = cells.count_adjusted_pairs(leaderboard)
        sentences.append(describe_p_values(list(dict.fromkeys(tests)), n_pairs, options))
    if sentences:
        yield " ".join(sentences)
    if corrections := cells.list_corrections(leaderboard):
        yield f"{'; '.join(cells.CORRECTIONS[key] for key in corrections)}."
    # The last column says where a race stopped a classifier.
    stopped = leaderboard.benchmark.stopped
    yield from _collect_notes(leaderboard, [rank_by], stopped)


def _collect_notes(
    leaderboard: Leaderboard, metrics: Sequence[str], left_out: Collection[str] = ()
) -> Iterator[str]:
    """Give each of the estimates' notes once, with the metrics and classifiers that have it."""
    classifiers: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name in (name for name in leaderboard.order if name not in left_out):
        notes = {metric: leaderboard.estimate(name, metric).note for metric in metrics}
        for note in dict.fromkeys(filter(None, notes.values())):
            subject = join_words(metric for metric in metrics if notes[metric] == note)
            classifiers[subject, note].append(name)
    for (subject, note), names in classifiers.items():
        yield f"{subject} of {join_words(names)}: {note}."


def tabulate_every_metric(leaderboard: Leaderboard, results: Results) -> Iterator[Table]:
    """Give each classifier a column if they are few, and else a row."""
    metrics, names = list(leaderboard.greater_is_better), leaderboard.order
    if len(metrics) < 2:
        return
    digits = count_digits(leaderboard)

    def make_cell(name: str, metric: str) -> Cell:
        return cells.make_estimate_cell(name, leaderboard.estimate(name, metric), digits)

    if len(names) <= cells.MAX_CLASSIFIERS_ACROSS:
        first = Column.of("metric", metrics, "words")
        rest = [Column(name, [make_cell(name, metric) for metric in metrics]) for name in names]
    else:
        first = cells.make_names_column(names)
        rest = [Column(metric, [make_cell(name, metric) for name in names]) for metric in metrics]
    yield Table([first, *rest], notes=list(_collect_notes(leaderboard, metrics)))


LEADERBOARD = Section(
    name="leaderboard",
    title="Leaderboard",
    for_leaderboard=tabulate_leaderboard,
    outputs=("terminal", "summary", "html", "tables"),
    repeated_in=("html", "tables"),
)
EVERY_METRIC = Section(
    name="every_metric",
    title="Every metric, with its interval",
    for_leaderboard=tabulate_every_metric,
    outputs=("html",),
    folded=True,
)
