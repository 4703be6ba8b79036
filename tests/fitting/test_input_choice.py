"""Which columns an estimator gets. The rows are sorted by class, so their ID gives it away."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import harness
from tests.builders import codes, evaluate

CV = KFold(2, shuffle=True, random_state=0)
TREE = DecisionTreeClassifier(max_depth=2, random_state=0)
y = np.repeat([0, 1], 60)
FEATURES = pd.DataFrame(
    np.random.default_rng(0).normal(size=(120, 3)) + 0.5 * y[:, None], columns=["a", "b", "c"]
)
X = FEATURES.assign(id=np.arange(120))[["id", "a", "b", "c"]]


def study(X, model, **options):
    options = {"protocol": CV, "metrics": ["accuracy"], "train_scores": False} | options
    return evaluate(X, y, {"m": model}, **options)


def assert_scores_as(results, model, X):
    assert not results.failures, results.failures[0]
    assert results.folds.value.tolist() == pytest.approx(cross_val_score(model, X, y, cv=CV))


def boosted(**arguments):
    return HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=5, **arguments)


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ({"monotonic_cst": {"a": -1}}, {"monotonic_cst": [-1, 0, 0]}),
        ({"monotonic_cst": [0, -1, 0, 0]}, {"monotonic_cst": [-1, 0, 0]}),
        ({"monotonic_cst": [-1, 0, 0]}, {"monotonic_cst": [-1, 0, 0]}),
        ({"interaction_cst": [[0, 1], [2, 3]]}, {"interaction_cst": [[0], [1, 2]]}),
    ],
    ids=["names", "a value for each column", "a value for each feature", "positions"],
)
def test_an_argument_that_refers_to_columns_does_not_bring_in_the_id(given, meant):
    results = study(X, boosted(**given), final_model="best")
    assert_scores_as(results, boosted(**meant), FEATURES)
    assert "id_column" not in codes(results)
    theirs = boosted(**meant).fit(FEATURES, y).predict_proba(FEATURES)
    for new in (X, FEATURES):
        np.testing.assert_allclose(results.models["m"].predict(new).filter(like="score_"), theirs)


def test_an_id_that_an_argument_names_is_kept():
    model = boosted(monotonic_cst={"id": 1})
    assert_scores_as(study(X, model), model, X)


def add_product(frame):
    return frame.assign(product=frame.a * frame.b)


@pytest.mark.parametrize(
    ("step", "cause"),
    [(PCA(4), "n_components=4"), (FunctionTransformer(add_product), "preprocess=none")],
)
def test_a_second_attempt_never_brings_in_the_id(step, cause):
    failures = study(X, make_pipeline(step, TREE)).failures
    assert [cause in failure.cause for failure in failures] == [True, True]


def test_a_second_attempt_gets_no_target_group_or_dropped_column():
    model = make_pipeline(FunctionTransformer(add_product), TREE)
    table = X.assign(label=y, team=np.arange(120), part=0)
    table.loc[next(CV.split(X))[0], "part"] = 1
    results = evaluate(
        table,
        "label",
        {"m": model},
        groups="team",
        folds="part",
        protocol="given",
        dataset={"drop": "id"},
        metrics=["accuracy"],
        train_scores=False,
    )
    assert_scores_as(results, model, FEATURES)


def test_an_error_of_scikit_learns_own_estimators_is_not_repeated(monkeypatch):
    calls = []

    def fail(self, X, y):
        calls.append(X)
        raise ValueError("it diverged")

    monkeypatch.setattr(DecisionTreeClassifier, "fit", fail)
    assert len(study(FEATURES, make_pipeline(StandardScaler(), TREE)).failures) == len(calls) == 2


@pytest.mark.parametrize(
    ("selector", "remainder", "is_doubted"),
    [
        (["a"], "passthrough", True),
        (make_column_selector(dtype_include="number"), "drop", True),
        ([0, 1], "drop", True),
        (["a", "b"], "drop", False),
        (["id"], "passthrough", False),
    ],
)
def test_a_column_transformer_that_may_pass_on_the_id_gets_a_caution(
    selector, remainder, is_doubted
):
    columns = make_column_transformer((StandardScaler(), selector), remainder=remainder)
    model = make_pipeline(columns, TREE)
    results = study(X, model)
    assert_scores_as(results, model, X)
    assert ("id_column" in codes(results)) == is_doubted


def test_the_caution_about_an_id_is_saved_and_its_advice_helps(tmp_path):
    model = {"estimator": TREE, "preprocess": "none"}
    study(X, model, out=tmp_path)
    assert "id_column" in codes(harness.load(tmp_path))
    for key in ("drop", "numeric"):
        assert "id_column" not in codes(study(X, model, dataset={key: "id"}))


MIXED = FEATURES.assign(town=np.tile(["p", "q", "r"], 40))
ONE_HOT = pd.get_dummies(MIXED).to_numpy(float)


@pytest.mark.parametrize(
    ("given", "fitted_on"),
    [(X, FEATURES), (X, FEATURES.to_numpy()), (X, X.to_numpy()), (MIXED, ONE_HOT)],
    ids=["named features", "features", "all columns", "encoded columns"],
)
def test_a_frozen_model_gets_the_columns_that_it_was_fitted_on(given, fitted_on):
    model = FrozenEstimator(clone(TREE).fit(fitted_on, y))
    results = study(given, model)
    assert_scores_as(results, model, fitted_on)
    assert "id_column" not in codes(results)


class TakesArrays(DecisionTreeClassifier):
    def __init__(self, categorical_features=None):
        super().__init__(max_depth=2, random_state=0)
        self.categorical_features = categorical_features

    def fit(self, X, y):
        return super().fit(X[:, :], y)


@pytest.mark.parametrize(
    ("given", "positions", "matrix"), [(FEATURES, [2], FEATURES), (MIXED, [], ONE_HOT)]
)
def test_positions_that_the_matrix_keeps_leave_it_a_matrix(given, positions, matrix):
    assert_scores_as(study(given, TakesArrays(positions)), TREE, matrix)


def test_positions_among_encoded_categories_get_a_notice():
    model = boosted(interaction_cst=[[0], [1, 2]])
    for given, is_noticed in [(MIXED, True), (FEATURES, False)]:
        notices = study(given, model).notices
        assert any("by position" in notice for notice in notices) == is_noticed
