"""Sampling weights, a prevalence and costs by row, against fits that are made by hand."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics as sk
from sklearn.base import clone
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from harness.fitting.naive_bayes import NaiveBayes
from tests.builders import each_split, evaluate, predictions_of, signal, value
from tests.metrics.oracles import reweigh

X, y = signal(150)
WEIGHTS = np.random.default_rng(1).lognormal(3 + y, 0.8)
QUICK = {"protocol": {"name": "kfold", "folds": 2}, "metrics": ["accuracy"], "train_scores": False}


def study(model, weights=WEIGHTS, data=(X, y), **options):
    return evaluate(*data, {"m": model}, sample_weight=weights, **QUICK | options)


def fit_by_hand(results, model, argument="sample_weight", data=(X, y), method="predict_proba"):
    """Return the scores of the test rows. Each training set's weights have a mean of 1."""
    scores = []
    for train, test in each_split(results):
        weights = {argument: WEIGHTS[train] / WEIGHTS[train].mean()} if argument else {}
        fitted = clone(model).fit(data[0][train], data[1][train], **weights)
        scores.append(getattr(fitted, method)(data[0][test]))
    return np.concatenate(scores)


def is_said_to_lack_weights(results):
    return any("m cannot be given sample weights" in notice for notice in results.notices)


SCALED = make_pipeline(StandardScaler(), LogisticRegression(C=0.05))
BOTH = [("a", LogisticRegression()), ("b", GaussianNB())]


@pytest.mark.parametrize(
    ("model", "argument"),
    [
        (LogisticRegression(C=0.05), "sample_weight"),
        (RandomForestClassifier(5, min_samples_leaf=3, random_state=0), "sample_weight"),
        (HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=5), "sample_weight"),
        (VotingClassifier(BOTH, voting="soft"), "sample_weight"),
        (GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}, cv=2), "sample_weight"),
        (SCALED, "logisticregression__sample_weight"),
        (make_pipeline(SCALED), "pipeline__logisticregression__sample_weight"),
        (KNeighborsClassifier(), None),
        (make_pipeline(StandardScaler(), KNeighborsClassifier()), None),
        (VotingClassifier([*BOTH, ("c", KNeighborsClassifier())], voting="soft"), None),
    ],
    ids=lambda given: type(given).__name__,
)
def test_an_estimator_gets_the_weights_or_the_run_says_that_it_cannot(model, argument):
    results = study(model)
    found = predictions_of(results)
    assert found.y_score == approx(fit_by_hand(results, model, argument), abs=1e-6)
    assert is_said_to_lack_weights(results) == (argument is None)
    weights = WEIGHTS[found.partition.test_rows]
    expected = sk.accuracy_score(found.y_true, found.y_pred, sample_weight=weights)
    assert value(results, "m").value == approx(expected)


def test_presets():
    results = evaluate(X, y, ["majority", "logistic", "svm", "knn"], sample_weight=WEIGHTS, **QUICK)
    scores = {name: predictions_of(results, name).y_score for name in ("logistic", "svm")}
    logistic = make_pipeline(StandardScaler(), LogisticRegression())
    expected = fit_by_hand(results, logistic, "logisticregression__sample_weight")
    assert scores["logistic"] == approx(expected, abs=1e-6)
    svm = make_pipeline(StandardScaler(), SVC())
    expected = fit_by_hand(results, svm, "svc__sample_weight", method="decision_function")
    assert scores["svm"][:, 1] == approx(expected, abs=1e-3)
    assert value(results, "majority").value == approx(np.average(y, weights=WEIGHTS))
    assert [one.split()[0] for one in results.notices if "sample weights" in one] == ["knn"]


@pytest.mark.parametrize(
    ("module", "name", "arguments"),
    [
        ("lightgbm", "LGBMClassifier", {"min_child_samples": 5, "verbose": -1}),
        ("xgboost", "XGBClassifier", {}),
        ("catboost", "CatBoostClassifier", {"verbose": False, "allow_writing_files": False}),
    ],
)
def test_boosters(module, name, arguments):
    model = getattr(pytest.importorskip(module), name)(n_estimators=4, random_state=0, **arguments)
    results = study(model)
    assert predictions_of(results).y_score == approx(fit_by_hand(results, model), abs=1e-5)
    assert predictions_of(results).y_score != approx(fit_by_hand(results, model, None), abs=1e-2)


def test_early_stopping_weighs_the_rows_that_it_holds_out():
    xgboost = pytest.importorskip("xgboost")
    model = xgboost.XGBClassifier(n_estimators=40, early_stopping_rounds=2, random_state=0)
    results = study(model, protocol={"name": "forward", "folds": 2})
    expected = []
    for train, test in each_split(results):
        weights, cut = WEIGHTS / WEIGHTS[train].mean(), len(train) - len(train) // 6
        first, last = train[:cut], train[cut:]
        held_out = {"eval_set": [(X[last], y[last])], "sample_weight_eval_set": [weights[last]]}
        model.fit(X[first], y[first], sample_weight=weights[first], verbose=False, **held_out)
        expected.append(model.predict_proba(X[test]))
    assert predictions_of(results).y_score == approx(np.concatenate(expected), abs=1e-5)


def test_naive_bayes_counts_a_row_as_often_as_its_weight_says():
    copies = np.random.default_rng(0).integers(4, size=150)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": pd.cut(X[:, 2], 3).astype(str)})
    rows = np.arange(150).repeat(copies)
    weighted = NaiveBayes().fit(frame, y, sample_weight=copies)
    copied = NaiveBayes().fit(frame.iloc[rows], y[rows])
    assert weighted.predict_proba(frame) == approx(copied.predict_proba(frame))
    results = study({"estimator": NaiveBayes(var_smoothing=1e-9), "preprocess": "none"})
    assert predictions_of(results).y_score == approx(fit_by_hand(results, GaussianNB()), abs=1e-6)


def test_one_against_the_rest():
    data, model = signal(150, classes=3), LogisticRegression(C=0.05)
    results = study({"estimator": model, "multiclass": "ovr"}, data=data)
    by_class = [fit_by_hand(results, model, data=(data[0], data[1] == k))[:, 1] for k in range(3)]
    assert approx(by_class / sum(by_class), abs=1e-6) == predictions_of(results).y_score.T
    assert is_said_to_lack_weights(study({"estimator": model, "multiclass": "ovo"}, data=data))


def test_weighted_false_weighs_the_scores_only():
    results = study({"estimator": LogisticRegression(), "weighted": False})
    found = predictions_of(results)
    assert found.y_score == approx(fit_by_hand(results, LogisticRegression(), None))
    weights = WEIGHTS[found.partition.test_rows]
    assert value(results, "m").value == approx(np.average(found.y_true == found.y_pred, 0, weights))
    assert not is_said_to_lack_weights(results)


@pytest.mark.parametrize("pair", [(None, np.full(150, 7.3)), (WEIGHTS, WEIGHTS / 3e5)])
def test_constant_weights_are_none_and_their_scale_changes_nothing(pair):
    classifiers = {
        "a": {"estimator": SCALED, "tune": {"space": {"logisticregression__C": [0.01, 1]}}},
        "b": {"estimator": RandomForestClassifier(3), "calibrate": "sigmoid"},
    }
    options = QUICK | {"threshold": {"fpr": 0.2}, "metrics": ["f1", "roc_auc", "brier"]}
    first, second = (evaluate(X, y, classifiers, sample_weight=one, **options) for one in pair)
    for name in ("estimates", "comparisons", "thresholds"):
        pd.testing.assert_frame_equal(first.table(name), second.table(name), check_exact=True)
    assert np.array_equal(*(predictions_of(one, "b").y_score for one in (first, second)))


@pytest.mark.parametrize(
    ("weights", "prevalence", "weighted"),
    [(WEIGHTS, None, True), (WEIGHTS, None, False), (None, 0.05, True), (WEIGHTS, 0.05, True)],
)
def test_tuning_fits_and_scores_with_the_weights(weights, prevalence, weighted):
    """Forward splits are blocks of consecutive rows, so the inner folds are known."""
    grid = [0.03, 0.1, 0.2, 0.3, 0.5, 1, 2, 3, 5, 10, 30]
    tune = {"space": {"class_weight": [{1: one} for one in grid]}, "folds": 2, "metric": "brier"}
    model = {"estimator": LogisticRegression(), "tune": tune, "weighted": weighted}
    folds = {"name": "forward", "folds": 2}
    results = study(model, weights, prevalence=prevalence, protocol=folds)
    all_weights = np.ones(150) if weights is None else weights

    def score(factor, train, test):
        fitted = LogisticRegression(class_weight={1: factor})
        scaled = all_weights[train] / all_weights[train].mean()
        fitted.fit(X[train], y[train], sample_weight=scaled if weighted else None)
        scoring = reweigh(y[test], all_weights[test], prevalence)
        return sk.brier_score_loss(y[test], fitted.predict_proba(X[test]), sample_weight=scoring)

    for (train, _), chosen in zip(each_split(results), results.fits.chosen, strict=True):
        a, b, c = np.array_split(train, 3)
        best = min(grid, key=lambda one: score(one, a, b) + score(one, np.r_[a, b], c))
        assert json.loads(chosen) == {"class_weight": repr({1: best})}


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_a_prevalence_changes_no_fit_and_moves_decisions_by_cost(weights):
    options = {"costs": {"fn": 10, "fp": 1}, "metrics": ["cost"]}
    plain, rare = (study(GaussianNB(), weights, prevalence=p, **options) for p in (None, 0.05))
    found, expected = predictions_of(rare), []
    assert np.array_equal(found.y_score, predictions_of(plain).y_score)
    for train, test in each_split(rare):
        own = None if weights is None else weights[train]
        shifted = GaussianNB(priors=[0.95, 0.05]).fit(X[train], y[train], sample_weight=own)
        expected += list(shifted.predict_proba(X[test])[:, 1] > 1 / 11)
    assert found.y_pred.tolist() == expected
    rows = found.partition.test_rows
    scoring = reweigh(y[rows], None if weights is None else weights[rows], 0.05)
    (_, fp), (fn, _) = sk.confusion_matrix(y[rows], expected, sample_weight=scoring)
    assert value(rare, "m", "cost").value == approx(fp + 10 * fn)


@pytest.mark.parametrize("prevalence", [None, 0.2])
def test_costs_by_row_decide_and_are_counted(prevalence):
    amount = np.random.default_rng(2).lognormal(1, 1, 150)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "amount": amount})
    options = {"costs": {"fn": "amount", "fp": 2}, "metrics": ["cost"], "final_model": "best"}
    results = study(GaussianNB(), data=(frame, y), prevalence=prevalence, **options)
    model = GaussianNB(priors=prevalence and [1 - prevalence, prevalence])

    def decide(p, amounts):
        return (p[:, 1] * amounts > p[:, 0] * 2).astype(int)

    found = predictions_of(results)
    rows, truth = found.partition.test_rows, found.y_true
    expected = decide(fit_by_hand(results, model, data=(frame.to_numpy(), y)), amount[rows])
    assert np.array_equal(found.y_pred, expected)
    scoring = reweigh(truth, WEIGHTS[rows], prevalence)

    def cost(flagged):
        return np.average(np.where(truth, amount[rows], 2) * (flagged != truth), weights=scoring)

    assert value(results, "m", "cost").value == approx(cost(expected))
    table = results.thresholds
    assert list(table.cost) == approx([cost(found.y_score[:, 1] >= t) for t in table.threshold])
    new = frame.assign(amount=amount[::-1])
    p = model.fit(frame, y, sample_weight=WEIGHTS).predict_proba(new)
    assert np.array_equal(results.models["m"].predict(new).prediction, decide(p, new.amount))


def test_a_column_of_weights_is_no_feature():
    frame = pd.DataFrame(X, columns=list("abcd")).assign(w=WEIGHTS)
    tree = DecisionTreeClassifier(max_depth=2, random_state=0)
    for preprocess in ("auto", "none"):
        results = study({"estimator": tree, "preprocess": preprocess}, "w", (frame, y))
        assert predictions_of(results).y_score == approx(fit_by_hand(results, tree))
