"""Thresholds that are chosen to meet a constraint, and the table of other thresholds."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit
from sklearn import metrics as sk
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import harness
from harness.errors import HarnessError
from tests.builders import codes, each_split, evaluate, noise, predictions_of, signal, value
from tests.command import run
from tests.metrics.oracles import reweigh

X, y = signal(300)
WEIGHTS = np.random.default_rng(1).lognormal(0, 0.8, 300)
TWO = {"name": "kfold", "folds": 2}


class SecondColumn(ClassifierMixin, BaseEstimator):
    """Its score is a feature, so its cross-validated scores are known without the inner folds."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return np.asarray(X)[:, 1]

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0).astype(int)]


class OnlyLabels(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return self.classes_[(np.asarray(X)[:, 1] > 0.5).astype(int)]


def find_best(rate, limit, truth, scores, weights):
    """Return the recall and FPR of the best threshold on scikit-learn's ROC curve."""
    fpr, tpr, _ = sk.roc_curve(truth, scores, sample_weight=weights, drop_intermediate=False)
    share = np.average(truth, weights=weights)
    flagged = share * tpr + (1 - share) * fpr
    is_met, order = {
        "fpr": (fpr <= limit + 1e-12, (-fpr, tpr)),
        "recall": (tpr >= limit - 1e-12, (tpr, -fpr)),
        "precision": (share * tpr >= limit * flagged - 1e-12, (-fpr, tpr)),
        "top": (flagged <= limit + 1e-12, (flagged,)),
    }[rate]
    best = np.lexsort((*order, is_met))[-1]
    return tpr[best], fpr[best]


@pytest.mark.parametrize(("weights", "prevalence"), [(None, None), (WEIGHTS, None), (WEIGHTS, 0.3)])
@pytest.mark.parametrize(
    ("rate", "limit", "rank_by"),
    [
        ("fpr", 0.1, "recall"),
        ("recall", 0.9, "specificity"),
        ("precision", 0.6, "recall"),
        ("top", 0.2, "precision"),
    ],
)
def test_it_is_the_best_on_the_training_rows(rate, limit, rank_by, weights, prevalence):
    results = evaluate(
        X,
        y,
        {"m": SecondColumn()},
        protocol=TWO,
        threshold={rate: limit},
        sample_weight=weights,
        prevalence=prevalence,
        metrics=["accuracy"],
        final_model="best",
    )
    model, scores = results.models["m"], X[:, 1]
    trained = [*(train for train, _ in each_split(results)), np.arange(300)]
    for rows, threshold in zip(trained, [*results.fits.threshold, model.threshold], strict=True):
        own = reweigh(y[rows], None if weights is None else weights[rows], prevalence)
        flagged = scores[rows] >= threshold
        cells = sk.confusion_matrix(y[rows], flagged, sample_weight=own, normalize="true")
        assert cells[::-1, 1] == approx(find_best(rate, limit, y[rows], scores[rows], own))
    tested = zip(each_split(results), results.fits.threshold, strict=True)
    expected = np.concatenate([scores[test] >= threshold for (_, test), threshold in tested])
    assert np.array_equal(predictions_of(results).y_pred, expected)
    assert np.array_equal(model.predict(X).prediction, scores >= model.threshold)
    assert results.leaderboards[0].rank_by == rank_by
    limited = value(results, "m", rate.replace("top", "selection_rate"))
    assert limited.low < limit < limited.high


def test_the_first_class_can_be_the_positive_one():
    options = {"protocol": TWO, "threshold": {"fpr": 0.1}, "metrics": ["recall"]}
    first = evaluate(X, y, ["logistic"], positive=0, **options)
    flagged = predictions_of(first, "logistic").y_pred == 0
    assert flagged[predictions_of(first, "logistic").y_true == 1].mean() == approx(0.1, abs=0.04)
    assert value(first, "logistic", "recall").value > 0.4


def test_a_memoriser_gets_its_threshold_from_rows_that_it_has_not_seen():
    """It separates its training rows perfectly, so there a threshold of 0.5 would seem to do."""
    model = {"m": KNeighborsClassifier(30, weights="distance")}
    results = evaluate(*signal(800), model, protocol=TWO, threshold={"fpr": 0.05}, metrics=["fpr"])
    assert value(results, "m", "fpr").value == approx(0.05, abs=0.03)


@pytest.mark.parametrize("threshold", [{"fpr": 0.01}, {"precision": 0.95}, {"top": 0.05}])
def test_a_constraint_that_no_threshold_meets_raises_a_caution(threshold, tmp_path):
    results = evaluate(
        *noise(200),
        {"m": DecisionTreeClassifier()},
        protocol=TWO,
        threshold=threshold,
        rank_by="recall",
        final_model="best",
        out=tmp_path / "run",
    )
    messages = [one.message for one in results.cautions if one.code == "unmet_constraint"]
    assert len(messages) == 2
    assert "m (in 2 of 2 fits)" in messages[0]
    assert "final model of m predicts no row positive" in messages[1]
    assert not predictions_of(results).y_pred.any()
    assert not results.models["m"].predict(noise(200)[0]).prediction.any()
    assert list(harness.load(tmp_path / "run").fits.threshold) == [np.inf] * 2


def test_a_constraint_that_fails_on_the_test_rows_raises_a_caution():
    drifted, folds = X.copy(), np.where(np.arange(300) < 150, -1, 0)
    drifted[150:, 1] += 1
    options = {"folds": folds, "protocol": "given", "threshold": {"fpr": 0.1}}
    assert "unmet_constraint" in codes(evaluate(drifted, y, {"m": SecondColumn()}, **options))
    assert "unmet_constraint" not in codes(evaluate(X, y, {"m": SecondColumn()}, **options))


def test_a_classifier_without_scores_cannot_be_constrained():
    options = {"protocol": TWO, "threshold": {"fpr": 0.1}, "metrics": ["recall"]}
    with pytest.raises(HarnessError, match="needs scores"):
        evaluate(X, y, {"m": OnlyLabels()}, **options)
    results = evaluate(X, y, {"m": OnlyLabels(), "n": LogisticRegression()}, **options)
    assert any("No constraint was put on the decisions of m" in c.message for c in results.cautions)


@pytest.mark.parametrize(
    ("threshold", "classes", "cause"),
    [
        ({"fpr": 5}, 2, "a share from 0 to 1"),
        ({"fnr": 0.1}, 2, "one of fpr, recall, precision, top"),
        ({"fpr": 0.1, "recall": 0.9}, 2, "one of fpr"),
        ({"fpr": 0.1}, 3, "two classes"),
    ],
)
def test_a_constraint_that_cannot_be_meant_is_refused(threshold, classes, cause):
    with pytest.raises(HarnessError, match=cause):
        evaluate(*signal(classes=classes), ["logistic"], threshold=threshold)


def test_the_saved_model_decides_by_its_threshold(tmp_path):
    pd.DataFrame(X, columns=list("abcd")).assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    keys = ["classifiers=[logistic]", "protocol=holdout", "final_model=best", "dataset.target=y"]
    ran = run(tmp_path, "dataset=file", "dataset.path=rows.csv", "threshold={fpr: 0.05}", *keys)
    run(tmp_path, "predict", str(ran.folder), "rows.csv", "--out", "scored.csv")
    scored = pd.read_csv(tmp_path / "scored.csv")
    assert scored.prediction[y == 0].mean() == approx(0.05, abs=0.025)
    assert scored.score_1[scored.prediction == 0].max() > 0.65


@pytest.mark.parametrize("prevalence", [None, 0.002])
def test_the_threshold_table_is_fine_enough_where_positives_are_rare(prevalence):
    random = np.random.default_rng(0)
    truth = (np.arange(6000) % 60 == 0).astype(int)
    rows = pd.DataFrame({"y": truth, "p": expit(random.normal(size=6000) + 2 * truth - 7)})
    table = harness.score(
        rows, truth="y", score="p", positive=1, metrics=["roc_auc"], prevalence=prevalence
    ).thresholds
    assert np.diff([0, *sorted(table.tpr), 1]).max() <= 0.07
    weights = reweigh(truth, None, prevalence)
    for row in table.itertuples():
        cells = sk.confusion_matrix(truth, rows.p >= row.threshold, sample_weight=weights)
        found = [row.tn_per_1000, row.fp_per_1000, row.fn_per_1000, row.tp_per_1000]
        assert found == approx(1000 * cells.ravel() / weights.sum())
