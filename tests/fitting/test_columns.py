"""`columns` and `drop`: a classifier must behave as if the data had only its own features."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import harness
from harness.errors import HarnessError
from tests.builders import deciding, evaluate, predictions_of, signal

X, y = signal(200, strength=1.5)
FRAME = pd.DataFrame(X, columns=list("abcd")).assign(colour=np.where(X[:, 0] > 1, "red", "blue"))
ENCODING = make_pipeline(
    make_column_transformer((OneHotEncoder(), ["colour"]), remainder="passthrough"),
    LogisticRegression(),
)
MONOTONIC = DecisionTreeClassifier(monotonic_cst=[1, -1], max_depth=3, random_state=0)
FIRST_COLUMN = make_pipeline(make_column_transformer(("passthrough", [0])), LogisticRegression())
QUICK = {"protocol": {"name": "kfold", "folds": 2}, "metrics": ["accuracy"], "final_model": "all"}


@pytest.mark.parametrize(
    ("whole", "part", "model", "keys"),
    [
        (FRAME, FRAME[["b", "colour"]], "logistic", {"columns": ["colour", "b"]}),
        (FRAME, FRAME[["b", "c", "d"]], "naive_bayes", {"drop": ["a", "colour"]}),
        (FRAME, FRAME[["c"]], "logistic", {"columns": ["b", "c"], "drop": ["b"]}),
        (FRAME, FRAME[["b", "colour"]], ENCODING, {"columns": ["b", "colour"]}),
        (FRAME, FRAME[["b", "a"]], MONOTONIC, {"columns": ["b", "a"]}),
        (FRAME[["a", "b"]], FRAME[["b", "a"]], FIRST_COLUMN, {"columns": ["b", "a"]}),
        (X, X[:, [3, 1]], FIRST_COLUMN, {"columns": [3, 1]}),
        (X[:, :2], X[:, [1, 0]], FIRST_COLUMN, {"columns": [1, 0]}),
        (sparse.csr_array(X), sparse.csr_array(X[:, [1, 0]]), MONOTONIC, {"columns": [1, 0]}),
        (X, X[:, [1, 3]], LogisticRegression(), {"columns": [1, 3]}),
        (X, X[:, 1:], make_pipeline(LogisticRegression()), {"drop": [0]}),
        (sparse.csr_array(X), sparse.csr_array(X[:, 1:]), LogisticRegression(), {"drop": [0]}),
    ],
)
def test_it_sees_only_its_own_features(whole, part, model, keys):
    model = {"estimator": model, "calibrate": "sigmoid" if model is ENCODING else None}
    on_all = "logistic" if model["estimator"] is MONOTONIC else model
    results = evaluate(whole, y, {"all": on_all, "m": model | keys}, **QUICK)
    alone = evaluate(part, y, {"m": model}, **QUICK)
    assert predictions_of(results).y_score == approx(predictions_of(alone).y_score)
    assert predictions_of(results).y_score != approx(predictions_of(results, "all").y_score)
    expected = alone.models["m"].predict(part)
    pd.testing.assert_frame_equal(results.models["m"].predict(whole), expected)
    if isinstance(part, pd.DataFrame):
        pd.testing.assert_frame_equal(results.models["m"].predict(part), expected)


def test_the_worth_of_a_feature_is_one_paired_comparison():
    classifiers = {"with": "logistic", "without": {"estimator": "logistic", "drop": ["b"]}}
    results = evaluate(FRAME[["b", "c"]], y, classifiers, protocol="kfold", metrics=["accuracy"])
    pair = deciding(results)
    assert (pair.a, pair.verdict) == ("with", "a_better")
    assert pair.low < 0.773 - 0.5 < pair.high  # The best accuracy is the normal's CDF at 0.75.


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"columns": ["color"]}, 'Did you mean "colour"'),
        ({"drop": ["d"]}, "no feature"),
        ({"columns": ["a"], "drop": ["a"]}, "without a feature"),
        ({"columns": []}, "without a feature"),
    ],
)
def test_a_column_that_it_cannot_have_is_refused(keys, cause):
    with pytest.raises(HarnessError, match=cause):
        evaluate(FRAME, y, {"m": {"estimator": "logistic"} | keys}, dataset={"drop": ["d"]})


def test_a_feature_gets_no_credit_for_another_threshold():
    def run(threshold, **keys):
        model = {"estimator": "logistic"} | keys
        return evaluate(FRAME, y, {"m": model}, protocol="holdout", threshold=threshold)

    without = run(0.7, drop=["d"])
    assert "What features add" in str(harness.compare(run(0.7), without))
    assert "What features add" not in str(harness.compare(run(0.2), without))
