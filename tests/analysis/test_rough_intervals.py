"""The caution `rough_interval` names the classifiers and the metrics that are in doubt."""

import re

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from tests.builders import evaluate, noise, signal

STUMP = {"stump": DecisionTreeClassifier(max_depth=1), "lr": LogisticRegression()}


def messages(results):
    return [caution.message for caution in results.cautions if caution.code == "rough_interval"]


def test_it_names_only_the_affected_metrics_of_the_run():
    (message,) = messages(evaluate(*signal(), STUMP, metrics=["accuracy", "roc_auc", "f1"]))
    assert message == (
        "For stump, the probabilities take only a few values, so the intervals and tests of f1 may "
        "be too sure. Those of accuracy hold up better."
    )


def test_each_sign_names_its_own_classifiers_and_metrics():
    classifiers = {"stump": STUMP["stump"], "penalised": LogisticRegression(C=0.001)}
    results = evaluate(*signal(strength=2), classifiers, metrics=["f1", "brier"], rank_by="f1")
    (message,) = messages(results)
    assert re.match(r"For stump, [^.]* of f1 and brier may", message)
    assert re.search(r"For penalised, [^.]* of f1 may", message)


def test_folds_of_a_few_rows_do_not_make_probabilities_coarse():
    results = evaluate(*signal(14, strength=5), {"lr": STUMP["lr"]}, metrics=["brier"])
    assert not messages(results)


def test_it_is_not_raised_where_no_metric_of_the_run_is_affected():
    assert not messages(evaluate(*signal(), STUMP, metrics=["accuracy", "roc_auc"]))
    penalised = {"lr": LogisticRegression(C=0.01)}
    assert not messages(evaluate(*noise(300), penalised, metrics=["accuracy", "log_loss"]))


def test_the_ranking_metric_comes_first_and_is_not_called_safe():
    results = evaluate(*signal(), STUMP, metrics=["accuracy", "recall", "f1"], rank_by="f1")
    (message,) = messages(results)
    assert "of f1 and recall may be" in message
    assert "hold up" not in message


def test_one_test_set_is_about_the_models_at_hand():
    assert not messages(evaluate(*signal(), STUMP, protocol="holdout"))


@pytest.mark.parametrize("n_rare", [0, 1])
def test_fits_that_swing_put_accuracy_in_doubt(n_rare):
    """A column that is constant in one class makes naive Bayes all but rule the other out."""
    X, y = signal(200)
    rare = np.zeros(len(y))
    rare[np.flatnonzero(y == 0)[:6]] = 1
    rare[np.flatnonzero(y == 1)[: n_rare or 6]] = 1
    found = messages(
        evaluate(np.column_stack([X, rare]), y, {"nb": GaussianNB()}, metrics=["accuracy"])
    )
    assert ["For nb, many decisions change at once" in message for message in found] == [
        True
    ] * n_rare


def test_mistakes_that_are_made_with_certainty_raise_it_unless_they_come_from_pure_leaves():
    X, y = signal(200)
    rare_flags = np.random.default_rng(0).random((200, 30)) < 0.01
    classifiers = {"bayes": GaussianNB(), "tree": DecisionTreeClassifier()}
    results = evaluate(np.c_[X, rare_flags], y, classifiers, protocol="kfold", metrics=["accuracy"])
    (message,) = messages(results)
    assert message.startswith("For bayes, many mistakes are made with almost complete certainty")
    assert not messages(evaluate(X, y, classifiers, protocol="kfold", metrics=["accuracy"]))


@pytest.mark.parametrize(("prevalence", "is_raised"), [(0.02, True), (0.3, False)])
def test_average_precision_at_a_low_prevalence_needs_many_negatives(prevalence, is_raised):
    options = {"protocol": "holdout", "metrics": ["average_precision", "roc_auc"]}
    results = evaluate(*signal(600), {"lr": STUMP["lr"]}, prevalence=prevalence, **options)
    assert any("tests of average_precision may" in one for one in messages(results)) == is_raised
