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
    y_score = random.integers(1, levels, (rows, classes)) / levels
    if kind == "multilabel":
        y_true, y_pred, costs = *random.integers(2, size=(2, rows, classes)), None
    else:
        y_true, y_pred = random.integers(classes, size=(2, rows))
        y_score, costs = (
            y_score / y_score.sum(axis=1, keepdims=True),
            random.random((classes, classes)),
        )
    inputs = MetricInput(y_true=y_true, y_pred=y_pred, y_score=y_score, n_classes=classes)
    return problem_of(y_true, classes, costs=costs), inputs


def oracle(name, problem, inputs):
    y_true, y_pred, y_score, has = inputs.y_true, inputs.y_pred, inputs.y_score, inputs.indicators
    everyone, present = np.arange(inputs.n_classes), np.flatnonzero(has.any(axis=0))
    base, _, average = name.rpartition("_")
    if average not in ("macro", "micro", "weighted", "samples"):
        base, average = name, "macro" if problem.positive is None else "binary"
    labels = {"binary": None, "micro": everyone, "samples": None}.get(average, present)
    if base in ("precision", "recall", "f1", "jaccard"):
        return getattr(sk, f"{base}_score")(
            y_true, y_pred, average=average, labels=labels, zero_division=0
        )
    if base in ("specificity", "fpr"):
        (tn, fp), _ = sk.multilabel_confusion_matrix(
            y_true, y_pred, labels=[1] if labels is None else labels
        ).transpose(1, 2, 0)
        weights = {"micro": tn + fp, "weighted": has.sum(axis=0)[present]}.get(average)
        return np.average(np.nan_to_num((fp if base == "fpr" else tn) / (tn + fp)), weights=weights)
    if base in ("roc_auc", "average_precision"):
        score = getattr(sk, f"{base}_score")
        if average == "binary":
            return score(y_true, y_score[:, 1])
        usable = (
            everyone
            if average == "micro"
            else [k for k in present if base != "roc_auc" or not has[:, k].all()]
        )
        return score(has[:, usable].astype(int), y_score[:, usable], average=average)
    if base in ("log_loss", "brier"):
        loss = sk.log_loss if base == "log_loss" else sk.brier_score_loss
        return (
            loss(y_true.ravel(), y_score.ravel(), labels=[0, 1])
            if problem.multilabel
            else loss(y_true, y_score, labels=everyone)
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
            (partial(sk.confusion_matrix, labels=everyone)(*both) * problem.costs).sum()
            / len(y_true)
        ),
    }
    return (
        by_scores[name](y_true, y_score)
        if name in by_scores
        else by_decisions[name](y_true, y_pred)
    )


@every_kind
@settings(max_examples=12)
@given(seed=seeds)
def test_it_equals_scikit_learn_wherever_defined(kind, seed):
    problem, inputs = draw(kind, seed)
    for name, metric in catalogue(problem).items():
        if not np.isnan(value := float(metric.value(inputs))):
            with warnings.catch_warnings(action="ignore"):
                assert value == approx(oracle(name, problem, inputs), abs=1e-12), name
            assert metric.bounds[0] - 1e-12 <= value <= metric.bounds[1] + 1e-12, name


@every_kind
def test_it_is_defined_on_ordinary_data_and_knows_its_direction(kind):
    problem, inputs = draw(kind, 0, rows=100)
    problem = problem if problem.multilabel else replace(problem, costs=1 - np.eye(KINDS[kind]))
    perfect = replace(inputs, y_pred=inputs.y_true, y_score=inputs.indicators.astype(float))
    for name, metric in catalogue(problem).items():
        assert metric.sign * (metric.value(perfect) - metric.value(inputs)) > 0, name


@every_kind
@settings(max_examples=25)
@given(seed=seeds)
def test_weights_act_as_copies_of_rows_in_any_order(kind, seed):
    problem, inputs = draw(kind, seed)
    random = np.random.default_rng(seed)
    rows = random.integers(len(inputs), size=(3, len(inputs)))
    weights = np.array([np.bincount(line, minlength=len(inputs)) for line in rows], float)
    for name, metric in catalogue(problem).items():
        copies = [metric.value(inputs.take(line)) for line in rows]
        np.testing.assert_allclose(
            metric.value(replace(inputs, draw_counts=weights)), copies, atol=1e-12, err_msg=name
        )


@every_kind
def test_influence_is_what_leaving_a_row_out_shows(kind):
    problem, inputs = draw(kind, 1, rows=300, levels=50)
    rests = [inputs.take(np.delete(np.arange(300), row)) for row in range(300)]
    for name, metric in catalogue(problem).items():
        without = np.array([metric.value(rest) for rest in rests])
        brute, influence = 299 * (without.mean() - without), metric.influence(inputs)
        assert np.corrcoef(brute, influence)[0, 1] > 0.98, name
        assert influence.std() == approx(brute.std(), rel=0.1), name


@pytest.mark.parametrize("alias", ALIASES)
def test_aliases(alias):
    assert resolve(alias, problem_of([0, 1])).name == ALIASES[alias]
