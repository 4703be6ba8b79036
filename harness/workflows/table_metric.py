"""The metric of a table of scores: its name, direction and range, checked against the scores."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.cautions import Caution
from harness.data.score_tables import Measure, ScoreTable, find_measure
from harness.data.score_tables.measures import split_words
from harness.errors import HarnessError
from harness.metrics.catalogue import TWO_CLASSES, catalogue, is_custom, resolve
from harness.metrics.families import find_family
from harness.metrics.metric import Metric
from harness.metrics.rowwise import ACCURACY
from harness.notices import RoutineNotice
from harness.problem import Problem

_UNBOUNDED = (-math.inf, math.inf)
_TOPICS = ("risk", "cost")
"""Words that name a file's subject and not its metric, as in credit_risk.csv."""


def settle_metric(table: ScoreTable, name: str, rank_by: str | None) -> tuple[ScoreTable, Metric]:
    """Return the metric that the table holds, and the table with any negation undone."""
    measure, notices = table.measure, list(table.notices)
    scores = pd.concat(sheet.scores for sheet in table.sheets)
    least, most = scores.min(axis=None), scores.max(axis=None)
    if rank_by and rank_by.casefold() == measure.label.casefold():
        rank_by = None
    metric = _find_metric(rank_by) if rank_by else _find_named_metric(measure)
    if metric is None:
        is_loss = measure.is_loss and not (measure.is_negated and most <= 0)
        if is_loss and least < 0 and most <= 0:
            raise HarnessError(
                f'"{measure.label}" in {name} is named as a loss, and is never above 0.',
                f"If it is negated, as in scikit-learn, call it neg_{measure.label}.",
            )
        metric = replace(
            ACCURACY,
            name="score" if measure.is_generic else measure.label,
            greater_is_better=not is_loss,
            bounds=ACCURACY.bounds if least >= 0 and most <= 1 else _UNBOUNDED,
        )
        brief = f"{'lower' if is_loss else 'higher'} scores are taken as better (rank_by)"
        notices.append(RoutineNotice(f"In {name}, {brief}.", brief))
        doubts = (*_doubt_direction(scores, measure, name), *_doubt_scales(scores, name))
        cautions = (*table.cautions, *doubts)
        return replace(table, notices=tuple(notices), cautions=cautions), metric

    if measure.is_loss and not measure.metric and metric.greater_is_better:
        raise HarnessError(
            f'{name} holds "{measure.label}", a loss, and not {metric.name}.', "Remove rank_by."
        )
    if (measure.is_negated or str(rank_by).startswith("neg_")) and most <= 0:
        sheets = tuple(replace(sheet, scores=-sheet.scores) for sheet in table.sheets)
        table, scores, least, most = replace(table, sheets=sheets), -scores, -most, -least
        notices.append(RoutineNotice(f"The scores are negated, to give {metric.name}."))
    low, high = metric.bounds
    # A heading may say "%" over cells that were written as 85% and so are read as 0.85.
    is_percent = (measure.is_percent and most > 1) or (scores.max() > 1).all()
    if high == 1 and is_percent and 100 * low <= least and most <= 100:
        metric = replace(metric, bounds=(100 * low, 100.0))
        sentence = "The scores are taken as percentages, and so is any compare.margin."
        notices.append(RoutineNotice(sentence, "scores and any margin in percent"))
        table = replace(table, cautions=(*table.cautions, *_doubt_scales(scores, name)))
    elif least < low or most > high:
        raise HarnessError(
            f"{name} holds {least if least < low else most:g}, which {metric.name} cannot be.",
            "Mend the table, or rank_by; scikit-learn's negated losses are named neg_...",
        )
    return replace(table, notices=tuple(notices)), metric


def _doubt_direction(scores: pd.DataFrame, measure: Measure, name: str) -> list[Caution]:
    """Warn if higher scores are taken as better, and a name gives reason to doubt it."""
    of_file = " ".join(word for word in split_words(name) if word not in _TOPICS)
    if not (measure.is_score or measure.is_negated):
        message = (
            f'"{measure.label}" in {name} is no known metric, and higher is taken as better. '
            f"If lower is, rename it to {measure.label}_loss."
        )
        return [Caution("score_table", message)]
    if not measure.is_generic or scores.max(axis=None) <= 0:
        return []
    if find_measure(of_file).is_loss:
        hint = name
    elif all(find_measure(str(classifier)).is_loss for classifier in scores):
        hint = f'"{scores.columns[0]}"'
    else:
        return []
    message = (
        f"Higher scores are taken as better, though the name {hint} suggests a loss. "
        "Set rank_by to the metric, as in rank_by=error_rate."
    )
    return [Caution("score_table", message)]


def _doubt_scales(scores: pd.DataFrame, name: str) -> list[Caution]:
    """Warn if one classifier's scores look like shares, and another's do not."""
    small, large = scores.columns[scores.abs().max() <= 1], scores.columns[scores.median() > 1]
    if small.empty or large.empty:
        return []
    message = (
        f'In {name}, "{small[0]}" is never above 1 and "{large[0]}" mostly is, so they may '
        "not be the same kind of score. Keep only scores, and give them all on one scale."
    )
    return [Caution("score_table", message)]


def _find_named_metric(measure: Measure) -> Metric | None:
    """Find the metric that the table itself names, if harness has it."""
    for name in (measure.label, measure.metric):
        if name and not is_custom(name):  # A label with a dot would be taken for an import path.
            try:
                return _find_metric(name)
            except HarnessError:
                continue
    return None


def _find_metric(rank_by: str) -> Metric:
    """Find a metric's direction and its widest range. The problem that it came from is unknown."""
    classes, rows = ("0", "1", "2"), np.arange(3)
    multiclass = Problem(y_true=rows, classes=classes, row_numbers=rows, costs=1 - np.eye(3))
    multilabel = Problem(y_true=np.eye(3, dtype=int), classes=classes, row_numbers=rows)
    # The Brier score has its widest range with several classes, so that one must be found.
    of_labels = (metric for metric in catalogue(multilabel).values() if metric.name != "brier")
    binary = Problem(y_true=rows % 2, classes=classes[:2], row_numbers=rows, positive=1)
    needs_two_classes = rank_by in TWO_CLASSES or find_family(rank_by)
    metric = resolve(rank_by, binary if needs_two_classes else multiclass, of_labels)
    if metric.name in ("cost", "coverage_error"):
        return replace(metric, bounds=_UNBOUNDED)
    return metric
