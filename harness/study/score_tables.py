"""Plain tables of scores, with a column per classifier: by fold, or by data set."""

import math
from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from harness.arrays import Floats
from harness.errors import HarnessError
from harness.inference.estimates import Estimate
from harness.inference.intervals import t_interval
from harness.inference.pairs import SPLIT_TESTS, SplitPair
from harness.inference.verdicts import gate, judge, pairings
from harness.metrics.catalogue import catalogue, resolve
from harness.metrics.metric import Metric
from harness.metrics.rowwise import ACCURACY
from harness.options import Options
from harness.options.parsing import require
from harness.problem import Problem
from harness.results import Entry, Panel, Results, Source
from harness.results.config import plain
from harness.results.tables import PANEL_TABLES, table
from harness.study import doubts, provenance
from harness.study.choices import check_names
from harness.study.ranking import rank
from harness.study.rows import comparison_row
from harness.study.verdict import verdict


def compare_folds(
    frame: pd.DataFrame, name: str, names: Sequence[str] | None, options: Options
) -> Results:
    """Compare classifiers from a table with one row per split."""
    test = options.compare.test
    require(test in ("auto", *SPLIT_TESTS), "compare.test", test, "a test of fold scores")
    require(
        options.interval in ("auto", "t", "corrected_t"),
        "interval",
        options.interval,
        "t or corrected_t",
    )
    places, scores = _places(frame, name, options)
    scores = _scores(
        scores, name, names, "Keep repeat, fold and a column of numbers per classifier."
    )
    check_names(options, list(scores.columns))
    metric, assumed = _metric(scores, options)
    folds, repeats = places.fold.nunique(), places.repeat.nunique()
    if test.startswith("five_by_two") and (repeats, len(places)) != (5, 10):
        raise HarnessError(
            f"compare.test={test} needs 5 repeats of 2 folds.",
            "Give ten rows, and protocol.folds=2.",
        )
    ratio, layout = _test_to_train(options.protocol.folds or folds, repeats, options)

    columns = {column: values.to_numpy() for column, values in scores.items()}
    pairs = pairings(list(columns), options.compare.baseline)
    family = {(a, b): SplitPair(columns[a], columns[b], ratio) for a, b in pairs}
    estimates = {
        column: _estimate(values, metric, ratio, options) for column, values in columns.items()
    }
    content = {
        "estimates": [
            {"classifier": c, "metric": metric.name} | asdict(e) for c, e in estimates.items()
        ],
        "comparisons": [
            comparison_row(metric.name, one) for one in judge(family, metric.sign, options)
        ],
        "folds": pd.concat(
            places.assign(classifier=c, metric=metric.name, value=v) for c, v in columns.items()
        ),
    }
    panel = Panel(
        dataset=name,
        protocol=layout,
        source=Source(origin=name),
        entries={column: Entry(classifier=column) for column in columns},
        ranked=tuple(sorted(columns, key=lambda column: -metric.sign * estimates[column].value)),
        rank_by=metric.name,
        greater_is_better={metric.name: metric.greater_is_better},
        baseline=options.compare.baseline,
        tables={
            key: table(key, content.get(key, ()), dataset=name, protocol=layout)
            for key in PANEL_TABLES
        },
    )
    notices = (
        f"the rows are taken as {layout}, so a test set is {ratio:.3g} of a training set "
        "(protocol.folds, or protocol.test_size for holdouts)",
        "fold scores alone give intervals that are too narrow, and cannot show a win to be fragile",
    )
    return Results(
        kind="compare",
        options=options,
        config=plain(options),
        panels=(replace(panel, verdict=verdict(panel, options)),),
        cautions=tuple(doubts.about(panel, options)),
        notices=(*frame.attrs.get("notices", ()), *assumed, *notices),
        gate=gate(family, metric.name, metric.sign, options),
        versions=provenance.versions(),
    )


def compare_datasets(
    frame: pd.DataFrame, name: str, names: Sequence[str] | None, options: Options
) -> Results:
    """Compare classifiers from a table with one row per data set."""
    require(
        options.compare.test == "auto",
        "compare.test",
        options.compare.test,
        "auto: data sets take Wilcoxon's",
    )
    notices = tuple(frame.attrs.get("notices", ()))
    first = frame.columns[0]
    if not pd.api.types.is_numeric_dtype(frame[first]) or _key(first) in (
        "dataset",
        "name",
        "id",
        "task",
    ):
        frame = frame.set_index(first)
    scores = _scores(
        frame,
        name,
        names,
        "Keep the data sets' names first, then a column of numbers per classifier.",
    )
    scores.index = [str(label) for label in scores.index]
    if scores.index.has_duplicates:
        twice = scores.index[scores.index.duplicated()][0]
        raise HarnessError(
            f'{name} lists "{twice}" twice.', "Give each data set one row: its mean score."
        )
    if len(gaps := np.argwhere(scores.isna())):
        dataset, classifier = scores.index[gaps[0, 0]], scores.columns[gaps[0, 1]]
        raise HarnessError(
            f'{name} has no score of "{classifier}" on "{dataset}".',
            "Fill it in, or remove that row or column.",
        )
    metric, assumed = _metric(scores, options)
    ranked = rank(scores, "given", metric.name, metric.sign, options)
    return Results(
        kind="compare",
        options=options,
        config=plain(options),
        panels=(),
        rankings=(ranked.ranking,),
        cautions=tuple(ranked.cautions),
        notices=(*notices, *assumed),
        gate=ranked.gate,
        versions=provenance.versions(),
    )


def _key(column: object) -> str:
    return str(column).casefold().replace(" ", "").replace("_", "")


def _places(frame: pd.DataFrame, name: str, options: Options) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split off `repeat` and `fold`, numbered from 0 and in order."""
    given = {_key(column): column for column in frame if _key(column) in ("repeat", "fold")}
    size, count = options.protocol.folds or len(frame), np.arange(len(frame))
    places = pd.DataFrame(
        {key: pd.factorize(frame[column], sort=True)[0] for key, column in given.items()},
        index=count,
    )
    if "repeat" not in places:
        places["repeat"] = places.groupby("fold").cumcount() if "fold" in places else count // size
    if "fold" not in places:
        places["fold"] = places.groupby("repeat").cumcount()
    if places.duplicated().any() or (places < 0).any(axis=None):
        raise HarnessError(
            f"{name} repeats or lacks a repeat and fold.", "Give each split one row."
        )
    order = np.lexsort((places.fold, places.repeat))
    return places.iloc[order], frame.drop(columns=list(given.values())).iloc[order]


def _scores(frame: pd.DataFrame, name: str, names: Sequence[str] | None, fix: str) -> pd.DataFrame:
    for column, values in frame.items():
        if (
            not pd.api.types.is_numeric_dtype(values)
            or not np.isfinite(values.dropna()).all()
            or values.count() < 2
        ):
            raise HarnessError(
                f'the column "{column}" of {name} does not hold two or more scores.', fix
            )
    if frame.shape[1] < 2:
        raise HarnessError(f"{name} holds fewer than two classifiers.", fix)
    labels = list(names or map(str, frame.columns))
    if not len(labels) == len(set(labels)) == frame.shape[1]:
        raise HarnessError(
            f"{name} holds {frame.shape[1]} classifiers.", "Give each a different name."
        )
    return frame.astype(float).set_axis(labels, axis=1)


def _metric(scores: pd.DataFrame, options: Options) -> tuple[Metric, list[str]]:
    """Find the metric that `rank_by` names, for its direction and range."""
    metric, assumed = (
        replace(ACCURACY, name="score"),
        ["higher scores are taken as better (rank_by names the metric)"],
    )
    if options.rank_by is not None:
        names, rows = ("0", "1"), np.arange(2)
        single = Problem(truth=rows, classes=names, rows=rows, positive=1, costs=1 - np.eye(2))
        several = catalogue(Problem(truth=np.eye(2, dtype=int), classes=names, rows=rows))
        metric, assumed = resolve(options.rank_by, single, several.values()), []
    low, high = metric.bounds
    if metric.name == "cost" or scores.min(axis=None) < low or scores.max(axis=None) > high:
        metric = replace(metric, bounds=(-math.inf, math.inf))
    return metric, assumed


def _test_to_train(folds: int, repeats: int, options: Options) -> tuple[float, str]:
    if share := options.protocol.test_size:
        return share / (1 - share), f"repeated {share:.0%} holdout"
    if folds < 2:
        raise HarnessError("each repeat has one split, of unknown size.", "Set protocol.test_size.")
    return 1 / (folds - 1), f"{folds}-fold" + f" x {repeats}" * (repeats > 1)


def _estimate(scores: Floats, metric: Metric, ratio: float, options: Options) -> Estimate:
    defined = scores[~np.isnan(scores)]
    method = "t" if options.interval == "t" else "corrected_t"
    interval = t_interval(defined, level=options.level, test_to_train=0 if method == "t" else ratio)
    if interval.low == interval.high:
        return Estimate(float(defined.mean()), note="no interval: every split has the same score")
    low, high = np.clip(interval, *metric.bounds).tolist()
    left_out = len(scores) - len(defined)
    return Estimate(
        float(defined.mean()),
        low,
        high,
        method,
        f"{left_out} empty splits are left out" * bool(left_out),
    )
