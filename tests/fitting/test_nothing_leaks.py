"""On pure noise every honest estimate is chance. Each test shows what the leak would read."""

import json

import numpy as np
import pytest
from pytest import approx
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from tests.builders import evaluate, noise, signal, value
from tests.learners import Moody

THREE = {"name": "kfold", "folds": 3}
ONLY_ACCURACY = {"metrics": ["accuracy"], "train_scores": False}


def test_feature_selection():
    honest, leaky = [], []
    for X, y in (noise(60, 2000, seed) for seed in range(3)):
        model = make_pipeline(SelectKBest(k=20), LogisticRegression())
        honest.append(
            value(evaluate(X, y, {"m": model}, protocol=THREE, **ONLY_ACCURACY), "m").value
        )
        leaky.append(
            cross_val_score(LogisticRegression(), SelectKBest(k=20).fit_transform(X, y), y).mean()
        )
    assert np.mean(honest) == approx(0.5, abs=0.1)
    assert np.mean(leaky) > 0.8


@pytest.mark.parametrize("threshold", ["auto", "accuracy"])
def test_a_test_row_changes_nothing_that_is_learned(threshold):
    """Imputing, scaling, tuning and the threshold: none may move when one test row does."""
    X, y = signal()
    X[::5, 0] = np.nan
    model = {
        "estimator": LogisticRegression(),
        "preprocess": {"impute": "mean", "scale": "standard"},
        "tune": {"space": {"C": [0.01, 1]}},
    }
    options = {"folds": np.arange(120) // 60, "protocol": "given", "threshold": threshold}
    before = evaluate(X, y, {"m": model}, **options)
    X[1], y[1] = 1e6, 1 - y[1]
    after = evaluate(X, y, {"m": model}, **options)
    rest = "fold == 0 and row != 1"
    assert before.predictions.query(rest).equals(after.predictions.query(rest))
    assert before.fits.iloc[:1][["threshold", "chosen"]].equals(
        after.fits.iloc[:1][["threshold", "chosen"]]
    )
    assert not before.predictions.query("fold == 1").equals(after.predictions.query("fold == 1"))


def test_tuning_among_many_candidates():
    model = {"estimator": Moody(), "tune": {"space": {"random_state": list(range(20))}}}
    scores = [
        value(
            evaluate(
                *noise(80, seed=s),
                {"m": model},
                protocol=THREE,
                threshold="youden",
                **ONLY_ACCURACY,
            ),
            "m",
        ).value
        for s in range(6)
    ]
    assert np.mean(scores) == approx(0.5, abs=0.05)


@pytest.mark.parametrize("protocol", ["kfold", "holdout", "bootstrap", "forward", "loo"])
def test_groups(protocol):
    X, y = noise(150)
    groups = np.arange(150).repeat(3)
    X, y = X[groups] + np.random.default_rng(1).normal(0, 0.01, (450, 5)), y[groups]
    model = {"m": KNeighborsClassifier(1)}
    assert (
        value(evaluate(X, y, model, groups=groups, protocol=protocol, **ONLY_ACCURACY), "m").value
        < 0.62
    )
    assert value(evaluate(X, y, model, protocol="kfold", **ONLY_ACCURACY), "m").value > 0.95


def test_copies_in_a_bootstrap_do_not_make_tuning_favour_the_memoriser():
    model = {"estimator": KNeighborsClassifier(), "tune": {"space": {"n_neighbors": [1, 25]}}}
    results = evaluate(*signal(300), {"m": model}, protocol={"name": "bootstrap", "repeats": 12})
    assert np.mean([json.loads(text)["n_neighbors"] == 25 for text in results.fits.chosen]) > 0.8


def test_the_four_bootstrap_estimates_of_a_memoriser():
    results = evaluate(
        *noise(1000), {"m": KNeighborsClassifier(1)}, protocol={"name": "bootstrap", "repeats": 10}
    )
    row = value(results, "m")
    assert (row.value, row.b632, row.b632_efron, row.b632plus) == approx(
        (0.5, 0.62, 0.68, 0.52), abs=0.04
    )
    assert row.b632_efron == approx(0.632 * row.value + 0.368)
    assert row.train == 1
    assert value(results, "m", "error_rate").b632plus == approx(1 - row.b632plus)
