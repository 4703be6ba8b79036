"""No interval excludes its own estimate without a note, and metrics cannot weight rows."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score

import harness
from harness import HarnessError
from harness.inference import mcnemar
from harness.inference.estimates import EXCLUSION_NOTE, estimate
from harness.inference.intervals import INTERVAL_METHODS
from tests.builders import evaluate, partition_of, problem_of, scored, signal, value

WEIGHTS = np.arange(120.0)


@pytest.mark.parametrize(
    "metric",
    [
        {"function": accuracy_score, "arguments": {"sample_weight": WEIGHTS}},
        {"function": accuracy_score, "arguments": {"sample_weight": WEIGHTS.tolist()}},
        {"function": lambda y, p, w: sum(map(max, y, w)), "arguments": {"w": pd.Series(WEIGHTS)}},
        partial(accuracy_score, sample_weight=WEIGHTS),
        lambda y_true, y_pred: np.average(y_true == y_pred, weights=WEIGHTS),
    ],
    ids=["array", "list", "another name", "partial", "closure"],
)
def test_a_metric_with_a_value_for_each_row_is_refused(metric):
    with pytest.raises(HarnessError, match="cannot hold values by row. Set dataset.sample_weight"):
        evaluate(*signal(), ["logistic"], metrics=["accuracy", metric])


def test_other_arguments_with_a_length_are_allowed():
    arguments = {"labels": [0, 1], "average": "macro", "sample_weight": None}
    own = {"function": f1_score, "name": "own", "arguments": arguments}
    results = evaluate(
        *signal(), ["logistic"], metrics=["f1_macro", own], protocol="holdout", rank_by="f1_macro"
    )
    assert value(results, "logistic", "own").value == pytest.approx(
        value(results, "logistic", "f1_macro").value
    )


@pytest.mark.parametrize("method", INTERVAL_METHODS)
def test_the_note_is_there_exactly_where_the_estimate_is_outside(method):
    """Few rows, rare classes and a low level bring out the intervals that miss."""
    random, n_outside = np.random.default_rng(0), 0
    for folds in (1, 3, 6, 6):
        y_true = np.r_[0, 1, 2, random.choice(3, 21, p=[0.7, 0.2, 0.1])]
        y_score = random.dirichlet(np.ones(3), 24) + 0.3 * np.eye(3)[y_true]
        layout = {"scheme": "seeds"} if method == "seeds" else {"folds": folds}
        partition = partition_of(problem_of(y_true, 3), **layout)
        for metric in ("accuracy", "f1", "mcc", "precision", "roc_auc", "log_loss"):
            scores = scored(metric, partition, y_score.argmax(axis=1), y_score / 1.3)
            for level in (0.02, 0.95):
                found = estimate(scores, level, method)
                is_outside = found.value < found.low - 1e-9 or found.value > found.high + 1e-9
                assert (EXCLUSION_NOTE in found.note) == is_outside, (metric, found)
                n_outside += is_outside
    assert n_outside or method not in ("t", "corrected_t", "bootstrap")


def test_an_estimate_outside_the_declared_range_is_remarked_in_the_terminal():
    percent = {
        "function": lambda y, p: 100 * np.mean(y == p),
        "name": "percent",
        "low": 0,
        "high": 1,
    }
    results = evaluate(
        *signal(), ["logistic"], metrics=[percent], rank_by="percent", protocol="holdout"
    )
    assert "outside the metric's declared range" in " ".join(str(results).split())


def test_the_report_remarks_on_differences_and_classes(tmp_path, monkeypatch):
    y = np.arange(30) % 2
    predictions = pd.DataFrame({"truth": y, "right": y, "wrong": 1 - y})

    def miss_the_difference(*counts, **options):
        return replace(mcnemar(*counts, **options), high=0.99)

    monkeypatch.setattr("harness.inference.paired_formulas.mcnemar", miss_the_difference)
    results = harness.score(
        predictions, truth="truth", prediction=["right", "wrong"], level=0.5, out=tmp_path / "pair"
    )
    row = results.comparisons.query("metric == 'accuracy'").iloc[0]
    assert row.high < row.difference
    assert EXCLUSION_NOTE in row.note
    assert (
        f"For right against wrong, {EXCLUSION_NOTE}" in (tmp_path / "pair/report.html").read_text()
    )

    predictions = pd.DataFrame({"truth": y, "fold": np.minimum(np.arange(30) // 2, 3)})
    predictions["prediction"] = np.where(predictions.fold.isin([1, 3]), y, 1 - y)
    results = harness.score(predictions, interval="t", level=0.5, out=tmp_path / "classes")
    assert results.classes.note.str.contains(EXCLUSION_NOTE).any()
    assert "classes.csv says why" in (tmp_path / "classes/report.html").read_text()
