import math

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics as sk

from harness import HarnessError, metrics


@pytest.mark.parametrize(
    ("counts", "right"),
    [
        (
            (20, 5, 10, 1000),
            {
                "accuracy": 0.985507,
                "precision": 0.666667,
                "recall": 0.8,
                "specificity": 0.990099,
                "f1": 0.727273,
                "mcc": 0.723050,
            },
        ),
        ((10, 0, 8, 82), {"accuracy": 0.92, "precision": 0.555556, "recall": 1, "f1": 0.714286}),
        ((2, 8, 0, 90), {"accuracy": 0.92, "precision": 1, "recall": 0.2, "f1": 0.333333}),
        (
            (5, 2, 2, 5),
            dict.fromkeys(["accuracy", "precision", "recall", "f1"], 0.714286)
            | dict.fromkeys(["error_rate", "fpr"], 0.285714),
        ),
    ],
)
def test_worked_counts(counts, right):
    found = metrics.from_counts(**dict(zip(["tp", "fn", "fp", "tn"], counts, strict=True)))
    assert {name: found[name] for name in right} == approx(right, abs=1e-6)


def test_worked_four_classes():
    found = metrics.from_confusion([[10, 2, 3, 0], [4, 12, 1, 5], [3, 0, 7, 2], [1, 3, 0, 5]])
    right = {"accuracy": 0.586207, "f1": 0.576583, "kappa": 0.438710, "mcc": 0.442665}
    assert {name: found[name] for name in right} == approx(right, abs=1e-6)


def test_worked_auc_by_ranks_and_by_trapezoid():
    y_score = [7.5, 7.6, 7.7, 6.5, 5.5, 2.5, 1.5, *range(1, 8)]
    y_true = [1] * 7 + [0] * 7
    curve = metrics.curve(y_true, y_score)
    assert metrics.roc_auc(y_true, y_score) == approx(35 / 49)
    assert np.trapezoid(curve.tpr, curve.fpr) == approx(35 / 49)


def test_constant_scores():
    y_true, y_score = [1] + [0] * 99, [0.3] * 100
    assert metrics.roc_auc(y_true, y_score) == 0.5
    assert metrics.average_precision(y_true, y_score) == approx(0.01)


def test_zero_over_zero_is_undefined():
    found = metrics.from_counts(tp=0, fn=5, fp=0, tn=95)
    assert math.isnan(found["precision"])
    assert math.isnan(found["mcc"])
    assert found["f1"] == 0


def test_cost_of_a_matrix():
    found = metrics.from_confusion([[20, 5], [10, 65]], positive=0, costs=[[0, 5], [1, 0]])
    assert found["cost"] == approx(0.35)


def test_curves_match_scikit_learn():
    random = np.random.default_rng(0)
    y_true, y_score = random.integers(2, size=200), random.integers(20, size=200) / 20
    curve = metrics.curve(y_true, y_score)
    fpr, tpr, thresholds = sk.roc_curve(y_true, y_score, drop_intermediate=False)
    np.testing.assert_allclose([curve.fpr, curve.tpr, curve.thresholds], [fpr, tpr, thresholds])
    np.testing.assert_allclose(
        curve.precision[:0:-1], sk.precision_recall_curve(y_true, y_score)[0][:-1]
    )
    assert curve.at(np.array([0.33])).f1[1] == approx(sk.f1_score(y_true, y_score >= 0.33))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: metrics.from_confusion([[1, 2], [3, 4]]), "positive cannot be None"),
        (lambda: metrics.from_confusion([[1, 2, 3], [3, 4, 5]]), "no confusion matrix"),
        (lambda: metrics.from_counts(tp=-1, fn=0, fp=0, tn=5), "no confusion matrix"),
        (lambda: metrics.roc_auc(["a", "b"], [0.1, 0.2]), "no label is 1"),
        (lambda: metrics.roc_auc([0, 1], [0.1]), "do not match"),
    ],
)
def test_bad_input_is_refused(call, cause):
    with pytest.raises(HarnessError, match=cause):
        call()
