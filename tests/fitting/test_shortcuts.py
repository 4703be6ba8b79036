"""Work that a fit leaves out changes none of its predictions."""

import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils import all_estimators

import harness
from harness.fitting.estimators import PREDICT_MOST_PROBABLE
from tests.builders import each_split, evaluate, predictions_of, signal


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", PREDICT_MOST_PROBABLE)
def test_labels_are_those_of_predict_with_ties_too(name, classes):
    estimator = dict(all_estimators("classifier"))[name]()
    quick = {"random_state": 0, "n_estimators": 4, "n_neighbors": 4, "max_iter": 20}
    estimator.set_params(**{key: quick[key] for key in quick.keys() & estimator.get_params()})
    X, y = signal(60, classes=classes, strength=0.5)
    X, labels = X.round(), np.array(["z", "b", "m"])[y]
    keys = {"estimator": estimator, "preprocess": "none"}
    results = evaluate(X, labels, {"m": keys}, protocol={"name": "kfold", "folds": 3})
    expected = [estimator.fit(X[a], labels[a]).predict(X[b]) for a, b in each_split(results)]
    found = np.array(results.benchmarks[0].problem.classes)[predictions_of(results).y_pred]
    assert found.tolist() == np.concatenate(expected).tolist()


def test_a_subclass_of_the_same_name_keeps_its_own_predict():
    def predict(self, X):
        return np.ones(len(X), int)

    own = type("LogisticRegression", (LogisticRegression,), {"predict": predict})
    assert predictions_of(evaluate(*signal(), {"m": own()}, protocol="holdout")).y_pred.all()


def test_a_final_model_of_complete_data_still_fills_missing_values():
    X, y = signal()
    keys = {"estimator": LogisticRegression(), "preprocess": {"impute": "median", "scale": "none"}}
    results = evaluate(X, y, {"m": keys}, protocol="holdout", final_model="best")
    new = np.array([[np.nan, 1.0, 0.0, np.nan]])
    expected = make_pipeline(SimpleImputer(strategy="median"), LogisticRegression()).fit(X, y)
    assert harness.predict(results, new).score_1[0] == pytest.approx(
        expected.predict_proba(new)[0, 1]
    )
