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

from tests.builders import each_split, evaluate, noise, predictions_of, signal, value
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


WEIGHTS = np.random.default_rng(0).lognormal(size=120)


@pytest.mark.parametrize(
    ("calibrate", "options"),
    [
        (None, {"threshold": {"fpr": 0.2}}),
        (None, {"threshold": {"top": 0.3}, "prevalence": 0.1}),
        ("isotonic", {"threshold": {"recall": 0.8}}),
        ("sigmoid", {"costs": {"fn": 9}, "prevalence": 0.1}),
    ],
)
def test_the_labels_and_weights_of_test_rows_change_none_of_their_predictions(calibrate, options):
    (X, y), is_test = signal(), np.arange(120) >= 60
    model = {"m": {"estimator": LogisticRegression(), "calibrate": calibrate}}
    options = options | {"folds": is_test - 1, "protocol": "given", "metrics": ["accuracy"]}
    changed = np.where(is_test, np.arange(120) % 6 == 0, y), np.where(is_test, 50, WEIGHTS)
    before, after = (
        predictions_of(evaluate(X, labels, model, sample_weight=weights, **options))
        for labels, weights in ((y, WEIGHTS), changed)
    )
    assert before.y_score == approx(after.y_score, abs=1e-8)
    assert before.threshold == approx(after.threshold)
    assert np.array_equal(before.y_pred, after.y_pred)


def test_a_threshold_under_a_constraint():
    """On noise, recall is the false positive rate. Small test sets offer lucky thresholds."""
    options = {"protocol": {"name": "kfold", "folds": 10}, "threshold": {"fpr": 0.3}}
    gains = []
    for seed in range(6):
        results = evaluate(*noise(100, seed=seed), {"m": Moody()}, **options, **ONLY_ACCURACY)
        gains.append(value(results, "m", "recall").value - value(results, "m", "fpr").value)
    assert np.mean(gains) == approx(0, abs=0.1)


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_calibration(method):
    """No probabilities can have a Brier score below 0.25, and a memoriser's own have 0.5."""
    model = {"m": {"estimator": KNeighborsClassifier(1), "calibrate": method}}
    results = evaluate(*noise(300), model, protocol=THREE, metrics=["brier"])
    assert 0.247 < value(results, "m", "brier").value < 0.26


def test_the_winner_among_many_is_at_chance_in_the_final_test():
    classifiers = {
        f"m{k}": {"estimator": KNeighborsClassifier(1), "columns": [k]} for k in range(8)
    }
    options = {"protocol": "holdout", "final_test": {"size": 0.75}, **ONLY_ACCURACY}
    studies = [evaluate(*noise(200, 8, seed), classifiers, **options) for seed in range(4)]
    assert np.mean([one.estimates.value.max() for one in studies]) > 0.6
    assert np.mean([one.final_test.value.item() for one in studies]) == approx(0.5, abs=0.05)


def test_the_rows_of_the_final_test_change_neither_the_study_nor_its_model():
    X, y = signal(150)
    X[::5, 0] = np.nan
    model = {"estimator": "logistic", "tune": {"space": {"C": [0.01, 1]}}, "calibrate": "sigmoid"}
    options = {"protocol": {"name": "forward", "folds": 2}, "final_test": {"size": 0.2}}
    options |= {"threshold": {"fpr": 0.2}, "prevalence": 0.1, "final_model": "best"}
    before = evaluate(X, y, {"m": model}, **options, **ONLY_ACCURACY)
    ((kept, aside),) = each_split(before.confirmation)
    X[aside], y[aside] = 100 * X[aside], 1 - y[aside]
    after = evaluate(X, y, {"m": model}, **options, **ONLY_ACCURACY)
    assert before.estimates.equals(after.estimates)
    assert before.models["m"].threshold == after.models["m"].threshold
    assert before.models["m"].predict(X[kept]).equals(after.models["m"].predict(X[kept]))
    assert not before.final_test.equals(after.final_test)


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
