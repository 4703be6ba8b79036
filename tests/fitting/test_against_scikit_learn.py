import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    KFold,
    RepeatedStratifiedKFold,
    cross_val_predict,
    cross_validate,
)
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.naive_bayes import CategoricalNB, GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import harness
from tests.builders import evaluate, signal, value
from tests.command import start_workers_quickly
from tests.learners import Moody

CV = RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=1)


def assert_same_folds(results, pipeline, X, y, scorers, cv=CV):
    theirs = cross_validate(pipeline, X, y, cv=cv, scoring=scorers, error_score="raise")
    for ours, scorer in scorers.items():
        sign = -1 if scorer.startswith("neg_") else 1
        np.testing.assert_allclose(
            results.folds.query("metric == @ours").value,
            sign * theirs[f"test_{ours}"],
            atol=1e-9,
            err_msg=ours,
        )


@pytest.fixture
def mixed():
    random = np.random.default_rng(0)
    numbers, y = signal(200, 3)
    X = pd.DataFrame(numbers, columns=["a", "b", "c"])
    X["colour"] = np.array(["red", "green", "blue"], object)[(y + random.integers(2, size=200))]
    return X.mask(random.random(X.shape) < 0.1), y


def test_mixed_columns_with_missing_values(mixed):
    preprocess = {"scale": "standard", "category_gaps": "most_frequent"}
    results = evaluate(
        *mixed,
        {"m": {"estimator": LogisticRegression(), "preprocess": preprocess}},
        protocol=CV,
        positive=1,
    )
    columns = ColumnTransformer(
        [
            (
                "n",
                make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
                ["a", "b", "c"],
            ),
            (
                "c",
                make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder()),
                ["colour"],
            ),
        ]
    )
    scorers = {
        name: name
        for name in (
            "accuracy",
            "balanced_accuracy",
            "precision",
            "recall",
            "f1",
            "roc_auc",
            "average_precision",
        )
    }
    scorers |= {"mcc": "matthews_corrcoef", "log_loss": "neg_log_loss", "brier": "neg_brier_score"}
    own = make_pipeline(columns, LogisticRegression())
    assert_same_folds(results, own, *mixed, scorers)
    assert_same_folds(evaluate(*mixed, {"m": own}, protocol=CV), own, *mixed, scorers)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (LogisticRegression(class_weight={3: 9, 1: 1, 2: 1}),) * 2,
        (DecisionTreeClassifier(max_features=1, random_state=5),) * 2,
        ({"estimator": SVC(), "multiclass": "ovr"}, OneVsRestClassifier(SVC())),
        (
            {"estimator": LogisticRegression(), "multiclass": "ovo"},
            OneVsOneClassifier(LogisticRegression()),
        ),
    ],
)
def test_labels_seeds_and_wrappers_are_the_users(ours, theirs):
    X, y = signal(classes=3)
    results = evaluate(X, y + 1, {"m": ours}, protocol=CV)
    assert_same_folds(results, theirs, X, y + 1, {"accuracy": "accuracy", "f1": "f1_macro"})


def test_a_pipelines_own_imputer_sees_the_missing_values(mixed):
    X, y = mixed[0].drop(columns="colour"), mixed[1]
    own = make_pipeline(KNNImputer(), LogisticRegression())
    assert_same_folds(
        evaluate(X, y, {"m": own}, protocol=CV), own, X, y, {"log_loss": "neg_log_loss"}
    )


@pytest.mark.parametrize("estimator", [LogisticRegression(), KNeighborsClassifier()])
def test_several_labels(estimator):
    X, _ = signal(90)
    y = (X[:, :3] + np.random.default_rng(1).normal(size=(90, 3)) > 0.5).astype(int)
    results = evaluate(X, y, {"m": estimator}, protocol=KFold(3))
    scorers = {"accuracy": "accuracy", "f1_micro": "f1_micro", "roc_auc": "roc_auc"}
    assert_same_folds(results, OneVsRestClassifier(estimator), X, y, scorers, KFold(3))
    assert results.estimates.low.notna().all()


def test_labels_come_from_predict():
    X, y = signal()
    picky = FixedThresholdClassifier(LogisticRegression(), threshold=0.8)
    results = evaluate(X, y, {"m": picky}, protocol=CV)
    assert_same_folds(results, picky, X, y, {"recall": "recall"})
    assert results.benchmarks[0].classifiers["m"].predictions.threshold is None


def test_without_probabilities_auc_stands_and_log_loss_is_undefined():
    X, y = signal()
    results = evaluate(X, y, {"m": SVC()}, protocol=CV)
    assert_same_folds(results, SVC(), X, y, {"roc_auc": "roc_auc"})
    assert np.isnan(value(results, "m", "log_loss").value)
    assert "no probabilities" in value(results, "m", "log_loss").note


def test_a_class_missing_from_training_gets_a_zero_in_its_own_column():
    X, y = signal(60)
    y = np.array(["a", "c"])[y]
    y[0] = "b"
    results = evaluate(X, y, {"m": LogisticRegression()}, protocol=KFold(3))
    with pytest.warns(RuntimeWarning):
        right = cross_val_predict(LogisticRegression(), X, y, cv=KFold(3), method="predict_proba")
    np.testing.assert_allclose(results.predictions[["score_a", "score_b", "score_c"]], right)
    assert "small_class" in {caution.code for caution in results.cautions}


@pytest.mark.parametrize("kind", ["numbers", "categories", "words", "counts"])
def test_naive_bayes_is_each_of_its_parts(kind):
    X, y = signal()
    codes = np.clip(X.round(), -1, 1).astype(int) + 1
    texts = [
        " ".join(f"w{i}{c}" for i, c in enumerate(row)) + f" filler n{n % 40} and more"
        for n, row in enumerate(codes)
    ]
    ours, theirs, model = {
        "numbers": (pd.DataFrame(X), X, GaussianNB(var_smoothing=0)),
        "categories": (pd.DataFrame(codes).astype("category"), codes, CategoricalNB()),
        "words": (
            pd.DataFrame({"text": texts}),
            texts,
            make_pipeline(CountVectorizer(), MultinomialNB()),
        ),
        "counts": (sparse.csr_array(codes), codes, MultinomialNB()),
    }[kind]
    found = harness.NaiveBayes(var_smoothing=0).fit(ours, y).predict_proba(ours)
    np.testing.assert_allclose(found, model.fit(theirs, y).predict_proba(theirs))


def test_sparse_data_stays_sparse_where_the_classifier_allows():
    class OnlySparse(LogisticRegression):
        def fit(self, X, y):
            assert sparse.issparse(X)
            return super().fit(X, y)

    X, y = signal()
    classifiers = {
        "sparse": {"estimator": OnlySparse(), "preprocess": {"scale": "standard"}},
        "dense": GaussianNB(),
    }
    results = evaluate(sparse.csr_array(X * (X > 0)), y, classifiers, protocol="holdout")
    assert results.complete


def test_dates_and_text_become_features():
    random = np.random.default_rng(0)
    day, word = random.integers(700, size=300), random.integers(2, size=300)
    X = pd.DataFrame(
        {
            "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, unit="D"),
            "note": [f"the customer was {['calm', 'angry'][w]}" for w in word],
        }
    )
    results = evaluate(
        X,
        (day % 7 >= 4) | (word == 1),
        {"m": DecisionTreeClassifier()},
        protocol="holdout",
        dataset={"text": "note"},
    )
    assert value(results, "m").value > 0.95


def test_other_libraries_work_with_text_labels():
    imblearn = pytest.importorskip("imblearn")
    lightgbm, xgboost = pytest.importorskip("lightgbm"), pytest.importorskip("xgboost")
    X, y = signal(240, classes=3, strength=4)
    classifiers = {
        "smote": imblearn.pipeline.make_pipeline(
            imblearn.over_sampling.SMOTE(), LogisticRegression()
        ),
        "lightgbm": lightgbm.LGBMClassifier(n_estimators=10, verbose=-1),
        "xgboost": xgboost.XGBClassifier(n_estimators=10),
    }
    results = evaluate(X, np.array(["x", ">50K", "a b"])[y], classifiers, protocol="holdout")
    assert results.estimates.query("metric == 'accuracy'").value.tolist() == approx(
        [1, 1, 1], abs=0.06
    )


def test_no_number_depends_on_the_workers_or_on_other_classifiers(monkeypatch):
    X, y = signal()
    forest = {"forest": RandomForestClassifier(5)}
    runs = [harness.evaluate(X, y, forest, executor={"workers": 1})]
    start_workers_quickly(monkeypatch)
    runs += [
        harness.evaluate(X, y, {"vandal": Moody("vandal"), **forest}, executor={"workers": 3}),
        evaluate(X, y, forest),
    ]
    for run in runs[1:]:
        theirs = run.predictions.query("classifier == 'forest'").reset_index(drop=True)
        pd.testing.assert_frame_equal(runs[0].predictions, theirs, check_exact=True)
    assert not evaluate(X, y, forest, seed=1).predictions.equals(runs[0].predictions)
