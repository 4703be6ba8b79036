"""Floors, ceilings and cautions as conditions of the gate."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import binomtest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import harness
from harness import HarnessError
from tests.builders import evaluate, signal
from tests.command import INLINE, run
from tests.learners import Moody

TWO = {"lr": LogisticRegression(), "guess": DummyClassifier()}
FOLDS = {"name": "kfold", "folds": 3}


def gate_of(**compare):
    """Gate a model that finds 90 of 100 positives, with 10 false alarms in 200 negatives."""
    y_pred = np.repeat([1, 0, 1, 0], [90, 10, 10, 190])
    frame = pd.DataFrame({"truth": np.repeat([1, 0], [100, 200]), "prediction": y_pred})
    return harness.score({"m": frame}, metrics=["accuracy"], compare=compare).gate


def wilson(hits, trials, level=0.9):
    return binomtest(hits, trials).proportion_ci(level, method="wilson")


def test_a_limit_is_held_against_the_one_sided_bound():
    floor, ceiling = gate_of(at_least={"recall": 0.8}, at_most={"fpr": 0.1}).conditions
    assert (floor.value, floor.bound) == approx((0.9, wilson(90, 100).low))
    assert (ceiling.value, ceiling.bound) == approx((0.05, wilson(10, 200).high))
    (strict,) = gate_of(at_least={"sensitivity": 0.8}, alpha=0.01).conditions
    assert (strict.metric, strict.bound) == ("recall", approx(wilson(90, 100, 0.98).low))


@pytest.mark.parametrize(
    ("floor", "passed", "words"),
    [
        (0.83, True, "which is shown to be at least 0.83"),
        (0.85, False, "but is not shown to be at least 0.85"),
        (0.95, False, "and must be at least 0.95"),
    ],
)
def test_an_estimate_above_the_floor_is_not_enough(floor, passed, words):
    gate = gate_of(at_least={"recall": floor})
    assert gate.passed is passed
    assert words in gate.reason


def test_every_condition_must_hold_and_the_reason_names_those_that_do_not():
    gate = gate_of(at_least={"recall": 0.8}, at_most={"fpr": 0.06}, fail_on=["leak"])
    assert [one.passed for one in gate.conditions] == [True, False, True]
    assert not gate.passed
    assert gate.reason.startswith("fpr is 0.05")
    assert "recall" not in gate.reason


def test_a_classifier_exactly_at_the_floor_passes_about_once_in_twenty():
    random, truth = np.random.default_rng(0), np.arange(200) % 2
    options = {"metrics": ["accuracy"], "compare": {"at_least": {"accuracy": 0.8}}}
    passed = []
    for _ in range(150):
        y_pred = np.where(random.random(200) < 0.8, truth, 1 - truth)
        frame = pd.DataFrame({"truth": truth, "prediction": y_pred})
        passed.append(harness.score(frame, **options).gate.passed)
    assert 0.01 <= np.mean(passed) <= 0.09


def test_the_leader_is_gated_unless_another_is_named():
    limits = {"at_least": {"accuracy": 0.55}}
    leader, named = (
        evaluate(*signal(300), TWO, protocol=FOLDS, compare=limits | more).gate
        for more in ({}, {"gate": "guess"})
    )
    assert (leader.candidate, leader.passed) == ("lr", True)
    assert (named.candidate, named.passed) == ("guess", False)


def test_a_baseline_and_a_floor_are_both_needed():
    compare = {"gate": "lr", "baseline": "guess", "at_least": {"accuracy": 0.95}}
    gate = evaluate(*signal(300), TWO, protocol=FOLDS, compare=compare).gate
    outcomes = [(one.kind, one.passed) for one in gate.conditions]
    assert (outcomes, gate.passed) == ([("baseline", True), ("at_least", False)], False)


def test_a_caution_fails_the_gate_only_if_it_is_listed():
    X, y = signal(200)
    X = np.column_stack([X, y + X[:, 3] / 100])
    for code, passed in (("leak", False), ("imbalance", True)):
        assert (
            evaluate(X, y, TWO, protocol=FOLDS, compare={"fail_on": [code]}).gate.passed is passed
        )


@pytest.mark.parametrize(
    ("classifier", "metric", "words"),
    [
        (LinearSVC(), "log_loss", "it has no value"),
        (Moody(mood="raise"), "error_rate", "lacks predictions"),
    ],
)
def test_a_limit_that_cannot_be_checked_is_not_met(classifier, metric, words):
    compare = {"gate": "m", "at_most": {metric: 1}}
    gate = evaluate(*signal(), {"m": classifier, **TWO}, protocol=FOLDS, compare=compare).gate
    assert not gate.passed
    assert words in gate.reason


def test_a_floor_must_hold_in_the_final_test_too():
    X, y = signal(400, strength=2)
    y[300:] = 1 - y[300:]  # The latest rows follow another rule.
    options = {"final_test": {"size": 0.25}, "compare": {"at_least": {"accuracy": 0.7}}}
    gate = evaluate(X, y, TWO, protocol="forward", **options).gate
    outcomes = [(one.in_final_test, one.passed) for one in gate.conditions]
    assert (outcomes, gate.passed) == ([(False, True), (True, False)], False)
    assert gate.reason.startswith("in the final test, accuracy is 0.")


def test_finished_runs_can_be_gated_and_pass_on_no_gate_of_their_own():
    results = evaluate(*signal(300), TWO, protocol=FOLDS, compare={"at_least": {"recall": 0.99}})
    assert harness.compare(results).gate is None
    again = harness.compare(results, compare={"at_least": {"recall": 0.99}}).gate
    assert again.conditions == results.gate.conditions


@pytest.mark.parametrize(
    ("compare", "words"),
    [
        ({"at_least": {"recal": 0.9}}, 'Did you mean "recall"'),
        ({"at_least": {"recall": 90}}, "from 0 to 1"),
        ({"at_least": {"recall": 0.9}, "at_most": {"recall": 0.8}}, "more than compare.at_least"),
        ({"fail_on": ["leek"]}, 'Did you mean "leak"'),
    ],
)
def test_a_condition_that_cannot_be_meant_is_refused_before_any_fit(compare, words):
    with pytest.raises(HarnessError, match=words):
        evaluate(*signal(), {"m": Moody(mood="raise")}, compare=compare)


def test_the_command_exits_with_3_and_saves_each_conditions_figures(tmp_path):
    keys = ["classifiers=[tree]", "protocol=holdout", "compare.fail_on=[leak]", INLINE]
    keys += ["compare.at_least={recall: 0.5}", "compare.at_most.fpr=0.001"]
    ran = run(tmp_path, *keys, status=3)
    floor, ceiling, caution = ran.index["gate"]["conditions"]
    (recall,) = ran.table("estimates").query("metric == 'recall'").value
    assert (floor["kind"], floor["limit"], floor["value"]) == ("at_least", 0.5, approx(recall))
    assert (ceiling["passed"], caution["passed"]) == (False, True)
    assert harness.load(ran.folder).gate.conditions[0].bound == floor["bound"]
