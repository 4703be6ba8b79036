"""Invariants that hold for every metric in the catalogue, with scikit-learn as the oracle."""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from sklearn import metrics as sk

from harness.metrics.catalogue import ALIASES, catalogue, resolve
from harness.metrics.inputs import MetricInput
from tests.builders import problem_of

KINDS = {"binary": 2, "multiclass": 4, "multilabel": 3}
every_kind = pytest.mark.parametrize("kind", KINDS)
seeds = st.integers(0, 2**32 - 1)


def draw(kind, seed, rows=None, levels=6):
    """Few distinct scores make ties, and few rows make empty classes."""
    random, classes = np.random.default_rng(seed), KINDS[kind]
    rows = rows or int(random.integers(2, 40))
    scores = random.integers(1, levels, (rows, classes)) / levels
    if kind == "multilabel":
        truth, decisions, costs = *random.integers(2, size=(2, rows, classes)), None
    else:
        truth, decisions = random.integers(classes, size=(2, rows))
        scores, costs = (
            scores / scores.sum(axis=1, keepdims=True),
            random.random((classes, classes)),
        )
    outcome = MetricInput(y_true=truth, y_pred=decisions, y_score=scores, n_classes=classes)
    return problem_of(truth, classes, costs=costs), outcome


def oracle(name, problem, outcome):
    y, said, p, has = outcome.y_true, outcome.y_pred, outcome.y_score, outcome.indicators
    everyone, present = np.arange(outcome.n_classes), np.flatnonzero(has.any(axis=0))
    base, _, average = name.rpartition("_")
    if average not in ("macro", "micro", "weighted", "samples"):
        base, average = name, "macro" if problem.positive is None else "binary"
    labels = {"binary": None, "micro": everyone, "samples": None}.get(average, present)
    if base in ("precision", "recall", "f1", "jaccard"):
        return getattr(sk, f"{base}_score")(
            y, said, average=average, labels=labels, zero_division=0
        )
    if base in ("specificity", "fpr"):
        (tn, fp), _ = sk.multilabel_confusion_matrix(
            y, said, labels=[1] if labels is None else labels
        ).transpose(1, 2, 0)
        weights = {"micro": tn + fp, "weighted": has.sum(axis=0)[present]}.get(average)
        return np.average(np.nan_to_num((fp if base == "fpr" else tn) / (tn + fp)), weights=weights)
    if base in ("roc_auc", "average_precision"):
        score = getattr(sk, f"{base}_score")
        if average == "binary":
            return score(y, p[:, 1])
        usable = (
            everyone
            if average == "micro"
            else [k for k in present if base != "roc_auc" or not has[:, k].all()]
        )
        return score(has[:, usable].astype(int), p[:, usable], average=average)
    if base in ("log_loss", "brier"):
        loss = sk.log_loss if base == "log_loss" else sk.brier_score_loss
        return (
            loss(y.ravel(), p.ravel(), labels=[0, 1])
            if problem.multilabel
            else loss(y, p, labels=everyone)
        )
    by_scores = {
        "label_ranking_average_precision": sk.label_ranking_average_precision_score,
        "label_ranking_loss": sk.label_ranking_loss,
        "coverage_error": sk.coverage_error,
    }
    by_decisions = {
        "accuracy": sk.accuracy_score,
        "error_rate": sk.zero_one_loss,
        "balanced_accuracy": sk.balanced_accuracy_score,
        "mcc": sk.matthews_corrcoef,
        "kappa": sk.cohen_kappa_score,
        "hamming_loss": sk.hamming_loss,
        "cost": lambda *both: (
            (partial(sk.confusion_matrix, labels=everyone)(*both) * problem.costs).sum() / len(y)
        ),
    }
    return by_scores[name](y, p) if name in by_scores else by_decisions[name](y, said)


@every_kind
@settings(max_examples=25)
@given(seed=seeds)
def test_it_equals_scikit_learn_wherever_defined(kind, seed):
    problem, outcome = draw(kind, seed)
    for name, metric in catalogue(problem).items():
        if not np.isnan(value := float(metric.value(outcome))):
            with warnings.catch_warnings(action="ignore"):
                assert value == approx(oracle(name, problem, outcome), abs=1e-12), name
            assert metric.bounds[0] - 1e-12 <= value <= metric.bounds[1] + 1e-12, name


@every_kind
def test_it_is_defined_on_ordinary_data_and_knows_its_direction(kind):
    problem, outcome = draw(kind, 0, rows=100)
    problem = problem if problem.multilabel else replace(problem, costs=1 - np.eye(KINDS[kind]))
    perfect = replace(outcome, y_pred=outcome.y_true, y_score=outcome.indicators.astype(float))
    for name, metric in catalogue(problem).items():
        assert metric.sign * (metric.value(perfect) - metric.value(outcome)) > 0, name


@every_kind
@settings(max_examples=25)
@given(seed=seeds)
def test_weights_act_as_copies_of_rows_in_any_order(kind, seed):
    problem, outcome = draw(kind, seed)
    random = np.random.default_rng(seed)
    rows = random.integers(len(outcome), size=(3, len(outcome)))
    weights = np.array([np.bincount(line, minlength=len(outcome)) for line in rows], float)
    for name, metric in catalogue(problem).items():
        copies = [metric.value(outcome.take(line)) for line in rows]
        np.testing.assert_allclose(
            metric.value(replace(outcome, weights=weights)), copies, atol=1e-12, err_msg=name
        )


@every_kind
def test_influence_is_what_leaving_a_row_out_shows(kind):
    problem, outcome = draw(kind, 1, rows=300, levels=50)
    rests = [outcome.take(np.delete(np.arange(300), row)) for row in range(300)]
    for name, metric in catalogue(problem).items():
        without = np.array([metric.value(rest) for rest in rests])
        brute, influence = 299 * (without.mean() - without), metric.influence(outcome)
        assert np.corrcoef(brute, influence)[0, 1] > 0.98, name
        assert influence.std() == approx(brute.std(), rel=0.1), name


@pytest.mark.parametrize("alias", ALIASES)
def test_aliases(alias):
    assert resolve(alias, problem_of([0, 1])).name == ALIASES[alias]
