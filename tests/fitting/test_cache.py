import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from tests.builders import evaluate, signal

LOGISTIC = {"m": LogisticRegression()}
TUNED = {"m": {"estimator": LogisticRegression(), "tune": {"space": {"C": [0.1, 1]}}}}


@pytest.fixture
def study(tmp_path):
    def run(classifiers=LOGISTIC, data=None, **options):
        options = {"protocol": {"name": "kfold", "folds": 3}, "cache": tmp_path} | options
        return evaluate(*(data or signal()), classifiers, **options)

    return run


def computed(results):
    return results.fit_counts["computed"]


def test_a_rerun_fits_nothing_and_says_the_same(study):
    first, second = study(TUNED, threshold="f1"), study(TUNED, threshold="f1")
    assert (computed(first), second.fit_counts) == (3, {"computed": 0, "reused": 3, "failed": 0})
    for name in ("estimates", "predictions", "fits"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)


@pytest.mark.parametrize(
    "change",
    [
        {"metrics": ["f1_macro"]},
        {"level": 0.99},
        {"compare": {"test": "paired_t"}},
        {"costs": {"fn": 5}},
        {"threshold": 0.2},
        {"positive": 0},
        {"prevalence": 0.1},
        {"slices": [0]},
        {"classifiers": {"renamed": LogisticRegression()}},
    ],
)
def test_what_follows_fitting_refits_nothing(study, change):
    study()
    assert computed(study(**change)) == 0


def test_a_new_classifier_fits_only_itself(study):
    study()
    assert study(LOGISTIC | {"nb": GaussianNB()}).fit_counts == {
        "computed": 3,
        "reused": 3,
        "failed": 0,
    }


@pytest.mark.parametrize(
    "change",
    [
        {"classifiers": {"m": LogisticRegression(C=1.0001)}},
        {
            "classifiers": {
                "m": {"estimator": LogisticRegression(), "preprocess": {"scale": "minmax"}}
            }
        },
        {"classifiers": {"m": {"estimator": LogisticRegression(), "multiclass": "ovr"}}},
        {"classifiers": TUNED},
        {"seed": 1},
        {"threshold": "f1"},
        {"dataset": {"drop": [0]}},
    ],
)
def test_what_could_change_predictions_refits(study, change):
    study()
    assert computed(study(**change)) == 3


def test_one_changed_cell_refits(study):
    X, y = signal()
    study(data=(X, y))
    X[77, 2] = np.nextafter(X[77, 2], 9)
    assert computed(study(data=(X, y))) == 3


def test_columns_that_differ_only_in_type_refit_an_estimator_that_may_get_them_as_they_are(study):
    X, y = signal()
    study(data=(X.round().astype(int), y))
    assert computed(study(data=(X.round().astype(int).astype(float), y))) == 3


def test_another_library_version_refits(study, monkeypatch):
    study()
    monkeypatch.setattr(sklearn, "__version__", "9.9")
    assert computed(study()) == 3


def test_costs_refit_only_what_is_tuned_on_them(study):
    study(TUNED | {"nb": GaussianNB()}, costs={"fn": 5})
    assert computed(study(TUNED | {"nb": GaussianNB()}, costs={"fn": 6})) == 3
    assert (
        computed(study(TUNED, rank_by="f1"))
        == computed(study(TUNED, rank_by="f1", positive=0))
        == 3
    )


FRAME = pd.DataFrame(signal()[0], columns=list("abcd")).assign(
    fee=np.linspace(0.1, 9, 120), loan=np.linspace(9, 0.1, 120) ** 2
)
WEIGHTS = np.random.default_rng(0).lognormal(size=(2, 120))
BY_WEIGHT = {"space": {"class_weight": [{1: 2.0**power} for power in range(-4, 5, 2)]}, "folds": 2}
ON_F1 = {"tune": BY_WEIGHT | {"metric": "f1"}}


@pytest.mark.parametrize(
    "steps",
    [
        [
            ({}, {}, True),
            ({}, {"sample_weight": WEIGHTS[0]}, True),
            ({}, {"sample_weight": WEIGHTS[1]}, True),
            ({"weighted": False}, {"sample_weight": WEIGHTS[1]}, True),
            ({}, {"sample_weight": WEIGHTS[1], "prevalence": 0.1, "costs": {"fn": "fee"}}, False),
        ],
        [
            ({"columns": ["a", "b"]}, {}, True),
            ({"columns": ["a", "c"]}, {}, True),
            ({"drop": ["b", "d", "fee", "loan"]}, {}, False),
            ({"columns": ["a", "c"], "calibrate": "sigmoid"}, {}, True),
            ({"columns": ["a", "c"], "calibrate": "isotonic"}, {}, True),
        ],
        [
            ({}, {"threshold": {"fpr": 0.1}}, True),
            ({}, {"threshold": {"fpr": 0.3}}, False),
            ({}, {"threshold": {"top": 0.3}, "prevalence": 0.1}, False),
            ({}, {"threshold": "cost", "costs": {"fn": "fee"}}, False),
        ],
        [
            (ON_F1, {}, True),
            (ON_F1, {"prevalence": 0.05}, True),
            (ON_F1, {"threshold": {"fpr": 0.1}}, True),
            (ON_F1, {"threshold": {"fpr": 0.4}}, True),
            (ON_F1, {"costs": {"fn": "fee"}}, True),
            (ON_F1, {"costs": {"fn": "loan"}}, True),
            (ON_F1, {"costs": {"fp": "loan"}}, True),
        ],
        [
            ({"tune": BY_WEIGHT}, {"rank_by": "specificity"}, True),
            ({"tune": BY_WEIGHT}, {"rank_by": "specificity", "prevalence": 0.05}, False),
        ],
    ],
    ids=["weights", "columns and calibrate", "constraints", "tuning", "tuning within a class"],
)
def test_each_change_refits_only_if_it_must_and_gives_what_no_cache_gives(study, steps):
    common = {"data": (FRAME, signal()[1]), "protocol": "holdout", "metrics": ["accuracy"]}
    for keys, options, must_refit in steps:
        model = {"m": {"estimator": LogisticRegression()} | keys}
        cached, fresh = (study(model, **common, **options, **c) for c in ({}, {"cache": False}))
        assert computed(cached) == must_refit, (keys, options)
        pd.testing.assert_frame_equal(cached.predictions, fresh.predictions, check_exact=True)


def test_a_learning_curve_adds_only_its_own_fits(study):
    study()
    assert computed(study(learning_curve=[0.5])) == 3
    assert computed(study(learning_curve=[0.3, 0.5])) == 3


def test_a_frozen_estimators_state_counts(study):
    first, second = (
        FrozenEstimator(LogisticRegression().fit(*signal(seed=seed))) for seed in (1, 2)
    )
    assert computed(study({"m": first})) == computed(study({"m": second})) == 3


def test_a_lambda_is_never_stored(study):
    model = {"m": make_pipeline(FunctionTransformer(lambda X: X), LogisticRegression())}
    study(model)
    again = study(model)
    assert computed(again) == 3
    assert any("not stored" in notice for notice in again.notices)


@pytest.mark.parametrize(
    "damage",
    [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:900] + bytes([b[900] ^ 1]) + b[901:]],
)
def test_a_damaged_entry_is_refitted(study, tmp_path, damage):
    first = study()
    entry = next(tmp_path.glob("*/*.fit"))
    entry.write_bytes(damage(entry.read_bytes()))
    second = study()
    assert computed(second) == 1
    assert second.predictions.equals(first.predictions)
    assert computed(study()) == 0
