"""Which columns of a plain table are classifiers' scores, and of what metric."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from harness.errors import HarnessError
from harness.metrics.catalogue import catalogue, resolve
from harness.metrics.metric import Metric
from harness.metrics.rowwise import ACCURACY
from harness.options import Options
from harness.problem import Problem

_UNBOUNDED = (-math.inf, math.inf)


@dataclass(frozen=True, eq=False)
class ScoreColumns:
    scores: pd.DataFrame
    metric: Metric
    notices: list[str]

    @classmethod
    def of(
        cls, frame: pd.DataFrame, name: str, names: Sequence[str] | None, options: Options
    ) -> Self:
        counters = [column for column in frame if _counts_rows(frame[column])]
        notices = [f'"{column}" counts the rows, so it is no classifier' for column in counters]
        scores = _checked(frame.drop(columns=counters), name, names)
        least, most = scores.min(axis=None), scores.max(axis=None)
        if options.rank_by is None:
            metric = replace(ACCURACY, name="score")
            metric = metric if least >= 0 and most <= 1 else replace(metric, bounds=_UNBOUNDED)
            return cls(scores, metric, [*notices, "higher scores are taken as better (rank_by)"])

        metric = _named(options.rank_by)
        if options.rank_by.startswith("neg_") and most <= 0:
            scores, least, most = -scores, -most, -least
            notices.append(f"the scores are negated, to give {metric.name}")
        low, high = metric.bounds
        if high == 1 and (scores.max() > 1).all() and 100 * low <= least and most <= 100:
            metric = replace(metric, bounds=(100 * low, 100.0))
            notices.append("the scores are taken as percentages, and so is any compare.margin")
        elif least < low or most > high:
            raise HarnessError(
                f"{name} holds {least if least < low else most:g}, which {metric.name} cannot be.",
                "Mend the table, or rank_by; scikit-learn's negated losses are named neg_...",
            )
        return cls(scores, metric, notices)


def key_of(column: object) -> str:
    return str(column).casefold().replace(" ", "").replace("_", "")


def _counts_rows(column: pd.Series) -> bool:
    values = column.sort_values().tolist() if is_numeric_dtype(column) else []
    return len(values) > 2 and values in (list(range(len(values))), list(range(1, len(values) + 1)))


def _checked(frame: pd.DataFrame, name: str, names: Sequence[str] | None) -> pd.DataFrame:
    fix = "Beside repeat and fold, or the data sets' names, keep a column of scores per classifier."
    for column, values in frame.items():
        numbers = is_numeric_dtype(values) and np.isfinite(values.dropna()).all()
        if not numbers or values.count() < 2:
            raise HarnessError(f'"{column}" in {name} does not hold two or more scores.', fix)
    if frame.shape[1] < 2:
        raise HarnessError(f"{name} holds fewer than two classifiers.", fix)
    labels = list(names or map(str, frame.columns))
    if not len(labels) == len(set(labels)) == frame.shape[1]:
        raise HarnessError(f"{name} holds {frame.shape[1]} classifiers.", "Give each its own name.")
    return frame.astype(float).set_axis(labels, axis=1)


def _named(rank_by: str) -> Metric:
    """Find a metric's direction and its widest range, whatever the problem was."""
    names, rows = ("0", "1", "2"), np.arange(3)
    single = Problem(y_true=rows, classes=names, row_numbers=rows, costs=1 - np.eye(3))
    several = catalogue(Problem(y_true=np.eye(3, dtype=int), classes=names, row_numbers=rows))
    metric = resolve(rank_by, single, (m for m in several.values() if m.name != "brier"))
    return (
        replace(metric, bounds=_UNBOUNDED) if metric.name in ("cost", "coverage_error") else metric
    )
