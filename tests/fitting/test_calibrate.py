"""`calibrate`, against scikit-learn's `CalibratedClassifierCV` on the same inner folds."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import logit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.multiclass import OutputCodeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from harness.errors import HarnessError
from harness.fitting import training
from tests.builders import each_split, evaluate, noise, predictions_of, signal, value
from tests.fitting.test_constraints import SecondColumn

QUICK = {"protocol": "holdout", "metrics": ["brier"], "rank_by": "brier", "train_scores": False}


class BayesOnLogOdds(GaussianNB):
    """scikit-learn calibrates `decision_function` where there is one."""

    def decision_function(self, X):
        return logit(self.predict_proba(X)[:, 1])


@pytest.fixture
def inner_folds(monkeypatch):
    """The inner folds of each fit, as they are drawn."""
    drawn, draw = [], training.inner_splits

    def record(*arguments):
        drawn.append(draw(*arguments))
        return drawn[-1]

    monkeypatch.setattr(training, "inner_splits", record)
    return drawn


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    ("model", "method", "classes"),
    [
        (RidgeClassifier(), "sigmoid", 2),
        (RidgeClassifier(), "isotonic", 2),
        (RidgeClassifier(), "sigmoid", 3),
        (GaussianNB(), "isotonic", 2),
        (GaussianNB(), "isotonic", 3),
        (BayesOnLogOdds(), "sigmoid", 2),
    ],
)
def test_it_equals_scikit_learn(model, method, classes, is_weighted, inner_folds):
    X, y = signal(240, classes=classes)
    weights = np.random.default_rng(0).lognormal(y / 2, 0.5) if is_weighted else None
    if is_weighted and isinstance(model, RidgeClassifier):
        model = RidgeClassifier(alpha=1e-9)  # Without a penalty, the weights' scale cannot matter.
    calibrated = {"m": {"estimator": model, "calibrate": method}}
    results = evaluate(X, y, calibrated, sample_weight=weights, **QUICK)
    ((train, test),), (folds,) = each_split(results), inner_folds
    cv = [tuple(np.searchsorted(train, rows) for rows in fold) for fold in folds]
    theirs = CalibratedClassifierCV(model, method=method, cv=cv, ensemble=False)
    theirs.fit(X[train], y[train], weights[train] / weights[train].mean() if is_weighted else None)
    assert predictions_of(results).y_score == approx(theirs.predict_proba(X[test]), abs=1e-4)
    assert np.array_equal(predictions_of(results).y_pred, theirs.predict(X[test]))


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_groups_stay_together(method):
    """Across folds, copies of a row would make a memoriser look sure and right."""
    groups = np.arange(150).repeat(4)
    X, y = (part[groups] for part in noise(150))
    model = {"m": {"estimator": KNeighborsClassifier(1), "calibrate": method}}
    results = evaluate(X, y, model, groups=groups, **QUICK)
    assert value(results, "m", "brier").value == approx(0.25, abs=0.03)


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_in_time_order_it_is_fitted_on_rows_that_were_predicted_from_their_past(
    method, inner_folds
):
    (X, y), time = signal(240), np.random.default_rng(0).permutation(240)
    model = {"m": {"estimator": RidgeClassifier(), "calibrate": method}}
    results = evaluate(
        X, y, model, time=time, **QUICK | {"protocol": {"name": "forward", "folds": 2}}
    )
    expected = []
    for (train, test), folds in zip(each_split(results), inner_folds, strict=True):
        assert all(time[past].max() < time[block].min() for past, block in folds)
        assert all(np.isin(np.r_[fold], train).all() for fold in folds)

        def score(past, block):
            scores = RidgeClassifier().fit(X[past], y[past]).decision_function(X[block])
            return np.c_[scores, scores]

        scores = np.concatenate([score(*fold) for fold in folds])
        theirs = CalibratedClassifierCV(FrozenEstimator(SecondColumn().fit(X, y)), method=method)
        theirs.fit(scores, np.concatenate([y[block] for _, block in folds]))
        expected.append(theirs.predict_proba(score(train, test)))
    assert predictions_of(results).y_score == approx(np.concatenate(expected), abs=1e-4)


def test_it_mends_overconfidence_and_stays_with_the_final_model():
    X, y = signal(900)
    X = np.tile(X, 4)  # Naive Bayes counts each copy of a feature as new evidence.
    classifiers = {"raw": GaussianNB(), "m": {"estimator": GaussianNB(), "calibrate": "sigmoid"}}
    options = QUICK | {"metrics": ["calibration_slope"], "final_model": "best"}
    results = evaluate(X, y, classifiers, **options)
    slopes = {name: value(results, name, "calibration_slope").value for name in classifiers}
    assert slopes == approx({"raw": 0.25, "m": 1}, rel=0.25)
    log_odds = logit(results.models["m"].predict(X)[["score_1"]])
    assert LogisticRegression().fit(log_odds, y).coef_[0, 0] == approx(1, abs=0.1)


def test_calibrated_scores_decide_by_cost():
    model = {"m": {"estimator": RidgeClassifier(), "calibrate": "sigmoid"}}
    found = predictions_of(evaluate(*signal(), model, costs={"fn": 4, "fp": 1}, **QUICK))
    assert np.array_equal(found.y_pred, found.y_score[:, 1] > 0.2)


def test_what_cannot_be_calibrated_is_refused():
    with pytest.raises(HarnessError, match="no scores to calibrate"):
        evaluate(
            *signal(),
            {"m": {"estimator": OutputCodeClassifier(GaussianNB()), "calibrate": "sigmoid"}},
        )
    with pytest.raises(HarnessError, match="sigmoid"):
        evaluate(*signal(), {"m": {"estimator": GaussianNB(), "calibrate": "platt"}})
