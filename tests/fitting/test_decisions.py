import json

import numpy as np
import pytest
from pytest import approx
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from harness import HarnessError
from tests.builders import codes, evaluate, signal, value

COSTS = {"fn": 5, "fp": 1}
LOGISTIC = {"m": LogisticRegression()}


def test_costs_decide_and_rank():
    results = evaluate(
        *signal(300), LOGISTIC | {"constant": DummyClassifier()}, costs=COSTS, protocol="kfold"
    )
    rows = results.predictions.query("classifier == 'm'")
    assert ((rows.score_1 > 1 / 6) == (rows.prediction == "1")).all()
    paid = 5 * ((rows.truth == "1") & (rows.prediction == "0")) + (
        (rows.truth == "0") & (rows.prediction == "1")
    )
    assert value(results, "m", "cost").value == approx(paid.mean())
    assert value(results, "constant", "cost").value == 0.5
    assert results.leaderboards[0].rank_by == "cost"
    at_turn = results.thresholds.query("classifier == 'm' and abs(threshold - 1 / 6) < 1e-9")
    assert at_turn.cost.item() == approx(paid.mean())


def test_costs_of_several_classes():
    costs = [{"actual": 2, "predicted": other, "cost": 50} for other in (0, 1)]
    cheap, plain = (
        evaluate(*signal(classes=3), LOGISTIC, costs=costs, threshold=t, protocol="kfold")
        for t in ("auto", "model")
    )
    assert value(cheap, "m", "cost").value < 0.5 * value(plain, "m", "cost").value


def test_a_classifier_without_probabilities_needs_a_tuned_threshold():
    auto, tuned = (
        evaluate(*signal(400), {"m": SVC()}, costs=COSTS, threshold=t, protocol="kfold")
        for t in ("auto", "cost")
    )
    assert "costs_ignored" in codes(auto) - codes(tuned)
    assert value(tuned, "m", "cost").value < 0.8 * value(auto, "m", "cost").value
    assert tuned.fits.threshold.nunique() == 10


@pytest.mark.parametrize(
    ("threshold", "right"),
    [("cost", 1 / 6), ("accuracy", 0.5), ("youden", 0.5), ("f1", 0.39), (0.3, 0.3)],
)
def test_a_tuned_threshold_finds_the_theoretical_one(threshold, right):
    results = evaluate(
        *signal(6000),
        LOGISTIC,
        costs=COSTS,
        threshold=threshold,
        protocol={"name": "kfold", "folds": 3},
    )
    assert results.fits.threshold.mean() == approx(right, abs=0.08)
    rows = results.predictions.merge(results.fits, on="fold")
    assert ((rows.score_1 >= rows.threshold) == (rows.prediction == "1")).all()


def test_a_random_search_draws_from_its_range():
    tune = {
        "space": {"C": {"low": 1e-3, "high": 1, "log": True}},
        "trials": 8,
        "metric": "log_loss",
    }
    results = evaluate(
        *signal(strength=3),
        {"m": {"estimator": LogisticRegression(), "tune": tune}},
        protocol="kfold",
    )
    chosen = np.array([json.loads(text)["C"] for text in results.fits.chosen])
    assert len(set(chosen)) == 10
    assert 0.1 < np.median(chosen) <= chosen.max() <= 1


@pytest.mark.parametrize(
    ("classes", "threshold", "cause"),
    [(3, 0.3, "two classes"), (3, "f1", "two classes"), (2, "cost", "needs costs")],
)
def test_a_threshold_that_cannot_apply_is_refused(classes, threshold, cause):
    with pytest.raises(HarnessError, match=cause):
        evaluate(*signal(classes=classes), LOGISTIC, threshold=threshold)
