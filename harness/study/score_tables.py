"""Plain tables of scores, with a column per classifier: by fold, or by data set."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from harness.arrays import Floats
from harness.errors import HarnessError
from harness.inference.estimates import Estimate
from harness.inference.intervals import t_interval
from harness.inference.pairs import SPLIT_TESTS, SplitPair
from harness.inference.verdicts import gate, judge, pairings
from harness.metrics.metric import Metric
from harness.options import Options
from harness.options.parsing import require
from harness.results import Entry, Panel, Results, Source
from harness.results.config import plain
from harness.results.tables import PANEL_TABLES, table
from harness.study import doubts, provenance
from harness.study.choices import check_margin, check_names
from harness.study.ranking import rank
from harness.study.rows import comparison_row
from harness.study.score_columns import ScoreColumns, key_of
from harness.study.verdict import verdict

_NAMES_DATA_SETS = ("dataset", "name", "id", "task")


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
    read = ScoreColumns.of(scores, name, names, options)
    scores, metric, assumed = read.scores, read.metric, read.notices
    check_names(options, list(scores.columns))
    check_margin(options, metric)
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
    if not is_numeric_dtype(frame[first]) or key_of(first) in _NAMES_DATA_SETS:
        frame = frame.set_index(first)
    read = ScoreColumns.of(frame, name, names, options)
    scores, metric, assumed = read.scores, read.metric, read.notices
    check_margin(options, metric)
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


def _places(frame: pd.DataFrame, name: str, options: Options) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split off `repeat` and `fold`, numbered from 0 and in order."""
    given = {key_of(column): column for column in frame if key_of(column) in ("repeat", "fold")}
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
