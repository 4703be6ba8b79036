"""Plain tables of scores, with one column per classifier and one row per fold or data set."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from harness.analysis.benchmarks import analyse_benchmarks
from harness.analysis.metric_choice import MetricChoice
from harness.analysis.ranks import decide_ranking_gate, find_ranking_cautions, rank_over_datasets
from harness.analysis.requirements import require_known_methods, require_margin_in_range
from harness.benchmark import Benchmark
from harness.errors import HarnessError
from harness.metrics.catalogue import catalogue, resolve
from harness.metrics.metric import Metric
from harness.metrics.rowwise import ACCURACY
from harness.options import Options
from harness.options.parsing import require
from harness.plain import plain
from harness.problem import Problem
from harness.provenance import collect_versions
from harness.results import Results

_DATASET_COLUMNS = ("dataset", "name", "id", "task")
_UNBOUNDED = (-math.inf, math.inf)


def compare_folds(
    frame: pd.DataFrame, name: str, names: Sequence[str] | None, options: Options
) -> Results:
    """Compare classifiers from a table with one row per split. `name` is the table's own."""
    splits, columns = _separate_splits(frame, name, options)
    scores, metric, assumed = _read_scores(columns, name, names, options)
    n_folds = options.protocol.folds or splits.fold.nunique()
    ratio, protocol = _describe_splits(n_folds, splits.repeat.nunique(), options)
    benchmark = Benchmark.from_fold_scores(
        {classifier: values.to_numpy() for classifier, values in scores.items()},
        zip(splits.repeat.tolist(), splits.fold.tolist(), strict=True),
        metric=metric.name,
        dataset=name,
        protocol=protocol,
        test_to_train=ratio,
    )
    results = analyse_benchmarks("compare", [benchmark], options, MetricChoice((metric,), metric))
    notices = (
        *frame.attrs.get("notices", ()),
        *assumed,
        f"the rows are taken as {protocol}, so a test set is {ratio:.3g} of a training set "
        "(protocol.folds, or protocol.test_size for holdouts)",
        "fold scores alone give intervals that are too narrow, and cannot show a win to be fragile",
    )
    return replace(results, notices=notices, seconds=0.0)


def compare_datasets(
    frame: pd.DataFrame, name: str, names: Sequence[str] | None, options: Options
) -> Results:
    """Compare classifiers from a table with one row per data set. `name` is the table's own."""
    require_known_methods(options)
    test = options.compare.test
    require(test == "auto", "compare.test", test, "auto: data sets take Wilcoxon's")
    notices, first = tuple(frame.attrs.get("notices", ())), frame.columns[0]
    if not is_numeric_dtype(frame[first]) or _normalise(first) in _DATASET_COLUMNS:
        frame = frame.set_index(first)
    scores, metric, assumed = _read_scores(frame, name, names, options)
    require_margin_in_range(options, metric)
    datasets = pd.Index([str(label) for label in scores.index])
    if datasets.has_duplicates:
        raise HarnessError(
            f'{name} lists "{datasets[datasets.duplicated()][0]}" twice.',
            "Give each data set one row: its mean score.",
        )
    if len(missing := np.argwhere(scores.isna())):
        row, column = missing[0]
        raise HarnessError(
            f'{name} has no score of "{scores.columns[column]}" on "{datasets[row]}".',
            "Fill it in, or remove that row or column.",
        )
    ranking = rank_over_datasets(
        scores.to_dict("list"),
        datasets.tolist(),
        protocol=None,
        metric=metric.name,
        greater_is_better=metric.greater_is_better,
        options=options,
    )
    return Results(
        kind="compare",
        options=options,
        config=plain(options),
        leaderboards=(),
        rankings=(ranking,),
        cautions=tuple(find_ranking_cautions(ranking, options)),
        notices=(*notices, *assumed),
        gate=decide_ranking_gate(ranking, options),
        versions=collect_versions(),
    )


def _separate_splits(
    frame: pd.DataFrame, name: str, options: Options
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return `repeat` and `fold`, numbered from 0, and the other columns, both in that order."""
    given = {_normalise(c): c for c in frame if _normalise(c) in ("repeat", "fold")}
    positions = np.arange(len(frame))
    codes = {key: pd.factorize(frame[column], sort=True)[0] for key, column in given.items()}
    splits = pd.DataFrame(codes, index=positions)
    if "repeat" not in splits and "fold" in splits:
        splits["repeat"] = splits.groupby("fold").cumcount()
    elif "repeat" not in splits:
        splits["repeat"] = positions // (options.protocol.folds or len(frame))
    if "fold" not in splits:
        splits["fold"] = splits.groupby("repeat").cumcount()
    if splits.duplicated().any() or (splits < 0).any(axis=None):
        raise HarnessError(
            f"{name} repeats or lacks a repeat and fold.", "Give each split one row."
        )
    order = np.lexsort((splits.fold, splits.repeat))
    return splits.iloc[order], frame.drop(columns=list(given.values())).iloc[order]


def _describe_splits(n_folds: int, n_repeats: int, options: Options) -> tuple[float, str]:
    """Return the size of a test set over that of a training set, and the protocol in words."""
    if share := options.protocol.test_size:
        return share / (1 - share), f"repeated {share:.0%} holdout"
    if n_folds < 2:
        raise HarnessError("each repeat has one split, of unknown size.", "Set protocol.test_size.")
    protocol = f"{n_folds}-fold x {n_repeats}" if n_repeats > 1 else f"{n_folds}-fold"
    return 1 / (n_folds - 1), protocol


def _read_scores(
    frame: pd.DataFrame, name: str, names: Sequence[str] | None, options: Options
) -> tuple[pd.DataFrame, Metric, list[str]]:
    """Return the classifiers' columns, the metric that they hold, and what was assumed."""
    counters = [column for column in frame if _counts_rows(frame[column])]
    notices = [f'"{column}" counts the rows, so it is no classifier' for column in counters]
    scores = _require_scores(frame.drop(columns=counters), name, names)
    least, most = scores.min(axis=None), scores.max(axis=None)
    if options.rank_by is None:
        bounds = ACCURACY.bounds if least >= 0 and most <= 1 else _UNBOUNDED
        metric = replace(ACCURACY, name="score", bounds=bounds)
        return scores, metric, [*notices, "higher scores are taken as better (rank_by)"]

    metric = _find_metric(options.rank_by)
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
    return scores, metric, notices


def _normalise(column: object) -> str:
    return str(column).casefold().replace(" ", "").replace("_", "")


def _counts_rows(column: pd.Series) -> bool:
    values = column.sort_values().tolist() if is_numeric_dtype(column) else []
    return len(values) > 2 and values in (list(range(len(values))), list(range(1, len(values) + 1)))


def _require_scores(frame: pd.DataFrame, name: str, names: Sequence[str] | None) -> pd.DataFrame:
    fix = "Beside repeat and fold, or the data sets' names, keep a column of scores per classifier."
    for column, values in frame.items():
        is_finite = is_numeric_dtype(values) and np.isfinite(values.dropna()).all()
        if not is_finite or values.count() < 2:
            raise HarnessError(f'"{column}" in {name} does not hold two or more scores.', fix)
    if frame.shape[1] < 2:
        raise HarnessError(f"{name} holds fewer than two classifiers.", fix)
    labels = list(names or map(str, frame.columns))
    if not len(labels) == len(set(labels)) == frame.shape[1]:
        raise HarnessError(f"{name} holds {frame.shape[1]} classifiers.", "Give each its own name.")
    return frame.astype(float).set_axis(labels, axis=1)


def _find_metric(rank_by: str) -> Metric:
    """Find a metric's direction and its widest range. The problem that it came from is unknown."""
    classes, rows = ("0", "1", "2"), np.arange(3)
    multiclass = Problem(y_true=rows, classes=classes, row_numbers=rows, costs=1 - np.eye(3))
    multilabel = Problem(y_true=np.eye(3, dtype=int), classes=classes, row_numbers=rows)
    # The Brier score has its widest range with several classes, so that one must be found.
    of_labels = (metric for metric in catalogue(multilabel).values() if metric.name != "brier")
    metric = resolve(rank_by, multiclass, of_labels)
    if metric.name in ("cost", "coverage_error"):
        return replace(metric, bounds=_UNBOUNDED)
    return metric
