"""Invariants that hold for every metric in the catalogue, with scikit-learn as the oracle."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from harness.errors import HarnessError
from harness.metrics.catalogue import ALIASES, catalogue, resolve
from harness.metrics.families import FAMILIES, find_family
from harness.metrics.inputs import MetricInput
from tests.builders import problem_of
from tests.metrics.oracles import oracle

KINDS = {"binary": 2, "multiclass": 4, "multilabel": 3}
every_kind = pytest.mark.parametrize("kind", KINDS)
WEIGHTINGS = ["none", "weights", "prevalence", "weights, prevalence"]
every_weighting = pytest.mark.parametrize(
    ("kind", "weighting"),
    [(kind, one) for kind in KINDS for one in WEIGHTINGS[: 4 if kind == "binary" else 2]],
)
MEMBERS = [family.example for family in FAMILIES]
MEMBERS += ["recall_at_fpr_0.5", "precision_at_top_1", "partial_auc_1", "fbeta_0.5"]
seeds = st.integers(0, 2**32 - 1)


def draw(kind, seed, rows=None, levels=6, weighting="none", strength=0):
    """Few distinct scores make ties, and few rows make empty classes."""
    random, classes = np.random.default_rng(seed), KINDS[kind]
    rows = rows or int(random.integers(2, 40))
    y_score = random.integers(1, levels, (rows, classes)) / levels
    if kind == "multilabel":
        y_true, y_pred, costs = *random.integers(2, size=(2, rows, classes)), None
    else:
        y_true, y_pred = random.integers(classes, size=(2, rows))
        y_score = y_score * (1 + strength * np.eye(classes)[y_true])
        y_score, costs = y_score / y_score.sum(axis=1, keepdims=True), random.random((classes,) * 2)
    problem = problem_of(
        y_true,
        classes,
        costs=costs,
        sample_weight=random.lognormal(1, 0.6, rows) if "weights" in weighting else None,
        prevalence=0.15 if "prevalence" in weighting else None,
    )
    return problem, MetricInput.of_rows(problem, np.arange(rows), y_pred, y_score)


def list_metrics(problem):
    members = MEMBERS if problem.positive is not None else ["fbeta_2"]
    return (catalogue(problem) | {name: resolve(name, problem) for name in members}).items()


def test_every_family_has_members_here():
    assert {find_family(name) for name in MEMBERS} == set(FAMILIES)


@every_weighting
@settings(max_examples=5)
@given(seed=seeds)
def test_it_equals_scikit_learn_wherever_defined(kind, weighting, seed):
    problem, inputs = draw(kind, seed, weighting=weighting)
    for name, metric in list_metrics(problem):
        if not np.isnan(value := float(metric.value(inputs))):
            error = 1e-6 if name.startswith("calibration") else 1e-12
            with warnings.catch_warnings(action="ignore"):
                assert value == approx(oracle(name, problem, inputs), abs=error), name
            assert metric.bounds[0] - 1e-12 <= value <= metric.bounds[1] + 1e-12, name


@every_weighting
def test_it_is_defined_on_ordinary_data_and_knows_its_direction(kind, weighting):
    problem, inputs = draw(kind, 0, rows=200, weighting=weighting)
    problem = problem if problem.multilabel else replace(problem, costs=1 - np.eye(KINDS[kind]))
    y_pred, y_score = inputs.y_true.copy(), 0.02 + 0.96 * inputs.indicators
    y_pred[:6], y_score[:6] = inputs.y_pred[:6], 1 - y_score[:6]
    good = replace(inputs, y_pred=y_pred, y_score=y_score)
    for name, metric in list_metrics(problem):
        assert np.isfinite(metric.value(inputs) + metric.value(good)), name
        if not metric.is_descriptive and metric.ideal is None and name != "precision_at_top_1":
            assert metric.signed(metric.value(good)) > metric.signed(metric.value(inputs)), name


@every_weighting
@settings(max_examples=6)
@given(seed=seeds)
def test_resamples_act_as_copies_of_rows_in_any_order(kind, weighting, seed):
    problem, inputs = draw(kind, seed, weighting=weighting)
    random = np.random.default_rng(seed)
    rows = random.integers(len(inputs), size=(3, len(inputs)))
    counts = np.array([np.bincount(line, minlength=len(inputs)) for line in rows], float)
    for name, metric in list_metrics(problem):
        copies = [metric.value(inputs.take(line)) for line in rows]
        np.testing.assert_allclose(
            metric.value(replace(inputs, draw_counts=counts)), copies, atol=1e-9, err_msg=name
        )


@every_kind
def test_constant_weights_are_none_and_their_scale_changes_nothing(kind):
    problem, inputs = draw(kind, 2, rows=80, levels=50, weighting="weights")
    pairs = [(inputs.sample_weight, inputs.sample_weight * 1e7), (None, np.full(80, 0.3))]
    for name, metric in list_metrics(problem):
        for pair in pairs:
            a, b = (replace(inputs, sample_weight=weights) for weights in pair)
            assert metric.value(a) == approx(metric.value(b)), name
            assert metric.influence(a) == approx(metric.influence(b), abs=1e-9), name
            assert not metric.n_trials or metric.n_trials(a) == approx(metric.n_trials(b)), name


@every_kind
def test_a_row_without_weight_does_not_count(kind):
    problem, inputs = draw(kind, 3, rows=80, levels=50, weighting="weights")
    is_kept = np.arange(80) % 4 > 0
    weighted = replace(inputs, sample_weight=inputs.sample_weight * is_kept)
    for name, metric in list_metrics(problem):
        assert metric.value(weighted) == approx(metric.value(inputs.take(is_kept))), name
        influence = metric.influence(weighted)
        assert np.isfinite(influence).all(), name
        assert not influence[~is_kept].any(), name


def test_it_knows_whether_it_ignores_the_prevalence():
    problem, inputs = draw("binary", 4, rows=200, levels=10**6, weighting="weights", strength=1)
    rare = replace(inputs, target_shares=np.array([0.9, 0.1]))
    for name, metric in list_metrics(problem):
        is_same = metric.value(rare) == approx(metric.value(inputs), abs=1e-9)
        assert metric.ignores_prevalence == is_same, name


@every_kind
def test_influence_is_what_leaving_a_row_out_shows(kind):
    problem, inputs = draw(kind, 1, rows=300, levels=50)
    rests = [inputs.take(np.delete(np.arange(300), row)) for row in range(300)]
    for name, metric in catalogue(problem).items():
        without = np.array([metric.value(rest) for rest in rests])
        brute, influence = 299 * (without.mean() - without), metric.influence(inputs)
        assert np.corrcoef(brute, influence)[0, 1] > 0.98, name
        assert influence.std() == approx(brute.std(), rel=0.1), name


@every_weighting
def test_influence_is_the_derivative_by_the_weight_of_a_row(kind, weighting):
    """Operating points are step functions, and the next test has them."""
    problem, inputs = draw(kind, 1, rows=400, levels=1000, weighting=weighting, strength=0.5)
    nudged = replace(inputs, draw_counts=1 + 1e-6 * np.eye(400))
    for name, metric in list_metrics(problem):
        if "_at_" not in name:
            derivative = 400 * (metric.value(nudged) - metric.value(inputs)) / 1e-6
            error = np.linalg.norm(metric.influence(inputs) - derivative)
            is_exact = metric.per_row or name.startswith("calibration")
            assert error < (1e-3 if is_exact else 0.05) * np.linalg.norm(derivative), name


@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_the_influence_on_an_operating_point_gives_its_standard_error(weighting):
    samples = [draw("binary", seed, 1000, 10**6, weighting, strength=1) for seed in range(150)]
    for name in (family.example for family in FAMILIES if "_at_" in family.example):
        metric = resolve(name, samples[0][0])
        spread = np.std([metric.value(inputs) for _, inputs in samples], ddof=1)
        errors = [metric.influence(inputs).std() / 1000**0.5 for _, inputs in samples[:30]]
        assert np.mean(errors) == approx(spread, rel=0.2), name


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_rows_of_one_class_raise_no_error(label, weighting):
    problem, inputs = draw("binary", 5, rows=30, weighting=weighting)
    inputs = inputs.take(inputs.y_true == label)
    for name, metric in list_metrics(problem):
        value = metric.value(inputs)
        assert metric.influence(inputs).shape == (len(inputs),), name
        assert np.isnan(value) or "prevalence" not in weighting, name


def test_the_first_class_can_be_the_positive_one():
    problem, inputs = draw("binary", 6, rows=100, levels=50, weighting="weights, prevalence")
    costs = problem.costs[::-1, ::-1]
    other = replace(problem, y_true=1 - problem.y_true, positive=0, costs=costs)
    mirrored = MetricInput.of_rows(other, inputs.rows, 1 - inputs.y_pred, inputs.y_score[:, ::-1])
    for (name, metric), (_, same) in zip(list_metrics(problem), list_metrics(other), strict=True):
        assert same.value(mirrored) == approx(metric.value(inputs)), name
        assert same.influence(mirrored) == approx(metric.influence(inputs), abs=1e-9), name


@pytest.mark.parametrize(
    ("name", "classes", "cause"),
    [
        ("recall_at_fpr_5", 2, "cannot end in 5"),
        ("net_benefit_1", 2, "cannot end in 1"),
        ("fbeta_-2", 2, "cannot end in -2"),
        ("recall_at_fpr", 2, "recall_at_fpr_0.05"),
        ("partial_auc_0.1", 3, "two classes"),
        ("calibration_slope", 3, "two classes"),
    ],
)
def test_a_name_that_cannot_be_meant_is_refused(name, classes, cause):
    with pytest.raises(HarnessError, match=cause):
        resolve(name, problem_of([0, 1], classes))


@pytest.mark.parametrize("alias", ALIASES)
def test_aliases(alias):
    assert resolve(alias, problem_of([0, 1])).name == ALIASES[alias]
