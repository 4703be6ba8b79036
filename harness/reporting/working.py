"""The arithmetic behind the t-tests and Wilson intervals, to be followed by hand."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from harness.inference.distributions import critical_t, reach
from harness.inference.verdicts import side_of
from harness.metrics.catalogue import catalogue
from harness.metrics.inputs import MetricInput
from harness.options import Options
from harness.reporting.blocks import Block, Column, Table, Text
from harness.results import Panel
from harness.text import format_number

DIGITS = 6


def working(panel: Panel, options: Options) -> Iterator[Block]:
    yield from _wilson(panel, options)
    folds, table = panel.tables["folds"], panel.tables["comparisons"]
    scores = folds[folds.metric == panel.rank_by].pivot(
        index=["repeat", "fold"], columns="classifier", values="value"
    )
    tests = table[(table.metric == panel.rank_by) & table.test.isin(["paired_t", "corrected_t"])]
    for (a, b), rows in tests.dropna(subset="difference").groupby(["a", "b"], sort=False):
        both = scores.reindex(columns=[a, b]).dropna()
        if len(both) < 2:
            continue
        d = both[a] - both[b]
        yield _by_split(both, d, f"t-test of {panel.rank_by}: {a} against {b}")
        yield Text(f"J = {len(d)}, mean = {_exact(d.mean())}, sd = {_exact(d.std())}", label="d")
        for row in rows.itertuples():
            yield Text(_t_test(row, d, panel, options), label=row.test)


def _exact(value: float) -> str:
    return format_number(value, DIGITS)


def _by_split(both: pd.DataFrame, d: pd.Series, title: str) -> Table:
    levels = [key for key in ("repeat", "fold") if both.index.unique(key).size > 1]
    places = [Column.of(key, both.index.get_level_values(key), "words") for key in levels]
    figures = [Column.of(name, map(_exact, both[name])) for name in both]
    return Table([*places, *figures, Column.of("difference d", map(_exact, d))], title)


def _t_test(row: Any, d: pd.Series, panel: Panel, options: Options) -> str:
    if math.isnan(row.statistic):
        return f"{row.note}."
    formula = "mean / (sd / sqrt(J))"
    if row.test == "corrected_t":
        # A table of scores has no partition to ask, but the interval holds the ratio that was used.
        error = (row.high - row.low) / 2 / reach(options.level, row.df)
        formula = f"mean / (sd * sqrt(1/J + {error**2 / d.var() - 1 / len(d):.6g}))"
    side = side_of(options.compare.alternative, 1 if panel.greater_is_better[row.metric] else -1)
    critical = critical_t(row.df, alpha=options.alpha, sides=options.compare.sides)
    needed = {
        "two-sided": f"|t| > {_exact(critical)} (two-sided",
        "greater": f"t > {_exact(critical)} (one-sided",
        "less": f"t < {_exact(-critical)} (one-sided",
    }[side]
    adjusted = f", Holm-adjusted {row.p_adjusted:.6g}" * (row.p_adjusted != row.p)
    return (
        f"t = {formula} = {_exact(row.statistic)}, df = {row.df:g}. "
        f"Critical value: {needed}, alpha = {options.alpha:g}). p = {row.p:.6g}{adjusted}."
        + " This test does not decide."
        * (not row.deciding)
    )


def _wilson(panel: Panel, options: Options) -> Iterator[Table]:
    rows = [panel.estimate(name, panel.rank_by) for name in panel.order]
    rows = [row for row in rows if row.method == "wilson"]
    if not rows or panel.partition is None:
        return
    metric = catalogue(panel.partition.problem).get(panel.rank_by)
    if metric is None or metric.n_trials is None:
        return
    trials = []
    for row in rows:
        given = panel.predictions[row.classifier]
        tested = given.partition.test_rows
        # A record that is tested in several repeats is still one trial.
        records = np.count_nonzero(np.bincount(tested))
        trials.append(metric.n_trials(MetricInput.of(given)) * records / len(tested))
    notes = ["Bounds: (2Np + z^2 +- z sqrt(z^2 + 4Np - 4Np^2)) / (2(N + z^2))."]
    shares = [row.value for row in rows]
    if metric.scale == "f1":
        shares = [share / (2 - share) for share in shares]
        notes.append("For F1, p is TP / (TP + FP + FN), and each bound b becomes 2b / (1 + b).")
    columns = [
        Column.of("classifier", (row.classifier for row in rows), "words"),
        Column.of("p", map(_exact, shares)),
        Column.of("N", (f"{round(count, 3):.12g}" for count in trials)),
        Column.of("z", [_exact(reach(options.level))] * len(rows)),
        Column.of("low", (_exact(row.low) for row in rows)),
        Column.of("high", (_exact(row.high) for row in rows)),
    ]
    yield Table(columns, f"Wilson interval of {panel.rank_by}", notes)
