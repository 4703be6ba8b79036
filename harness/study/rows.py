"""Estimates, comparisons and curves as rows of the results' tables."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from harness.inference.estimates import estimate
from harness.inference.scored import Sample, Scored
from harness.inference.verdicts import Comparison
from harness.metrics import catalogue
from harness.metrics.curves import Curve
from harness.options import Options

Row = dict[str, Any]

THRESHOLDS = 19


def comparison_row(metric: str, comparison: Comparison) -> Row:
    test = comparison.test
    row = {
        "metric": metric,
        "a": comparison.a,
        "b": comparison.b,
        "test": test.name,
        **{
            key: getattr(test, key)
            for key in ("difference", "low", "high", "statistic", "p", "note")
        },
        "df": test.df if math.isfinite(test.df) else math.nan,
        "p_adjusted": comparison.p_adjusted,
        "deciding": comparison.verdict is not None,
        "verdict": comparison.verdict or "",
        "fragile": comparison.fragile,
        "detectable": comparison.detectable,
    }
    if comparison.posterior:
        row |= zip(
            ("p_a_better", "p_within_margin", "p_b_better"), comparison.posterior, strict=True
        )
    return row


def fold_rows(name: str, scored: Scored) -> Iterator[Row]:
    partition = scored.sample.predictions.partition
    if partition.scheme == "loo" and np.isnan(scored.splits).all():
        return
    for split, value in zip(partition.splits, scored.splits.tolist(), strict=True):
        place = {"repeat": split.repeat, "fold": split.fold}
        yield {"classifier": name, **place, "metric": scored.metric.name, "value": value}


def class_rows(name: str, sample: Sample, options: Options) -> Iterator[Row]:
    """Score each class against the rest."""
    problem = sample.predictions.partition.problem
    for index, label in enumerate(problem.classes):
        for metric in catalogue.of_class(index):
            if metric.missing_input(sample.predictions):
                continue
            found = asdict(estimate(Scored(metric, sample), options.level, options.interval))
            del found["method"]
            rows = problem.class_counts[index]
            yield {"classifier": name, "class": label, "metric": metric.name, "rows": rows} | found


def threshold_rows(name: str, sample: Sample) -> Iterator[Row]:
    """Show what each threshold would have done on the test rows, pooled over splits."""
    predictions, problem = sample.predictions, sample.predictions.partition.problem
    if problem.positive is None or predictions.y_score is None:
        return
    grid = np.arange(1, THRESHOLDS + 1) / (THRESHOLDS + 1)
    if not predictions.probabilistic:
        grid = np.quantile(predictions.y_score[:, problem.positive], grid)
    grid = np.unique(grid if predictions.threshold is None else [*grid, predictions.threshold])
    curve = Curve.of(sample.outcome.levels(problem.positive)).at(grid[::-1])
    columns = {key: getattr(curve, key) for key in ("tpr", "fpr", "precision", "f1", "error_rate")}
    if problem.costs is not None:
        columns["cost"] = curve.cost(problem.costs, problem.positive)
    for point in range(len(grid), 0, -1):
        values = {key: column[point] for key, column in columns.items()}
        yield {"classifier": name, "threshold": curve.thresholds[point]} | values
