import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from sklearn.metrics import matthews_corrcoef

from harness import inference
from harness.inference.design import SamplingDesign
from harness.inference.estimates import estimate
from harness.inference.metric_scores import Pair
from harness.inference.paired_tests import run_test
from harness.inference.selection import bbc_cv
from harness.metrics.catalogue import defaults
from tests.builders import partition_of, problem_of, scored

LAYOUTS = [(1, 1, "single"), (1, 4, "folds"), (3, 4, "folds"), (1, 4, "forward")]


def guesses(truth, skill, random):
    return np.where(random.random(len(truth)) < skill, truth, random.integers(2, size=len(truth)))


@settings(max_examples=60)
@given(
    seed=st.integers(0, 999),
    layout=st.sampled_from(LAYOUTS),
    skill=st.sampled_from([-1, 0, 0.8, 1]),
    grouped=st.booleans(),
    method=st.sampled_from(["auto", "auto", "wilson", "t", "corrected_t", "bootstrap"]),
)
def test_an_interval_stays_in_range_and_has_width(seed, layout, skill, grouped, method):
    random = np.random.default_rng(seed)
    truth, groups = random.permutation(24) % 2, (np.arange(24) // 2).astype(str)
    problem = problem_of(
        truth, groups=groups if grouped else None, costs=np.array([[0, 1], [5, 0.0]])
    )
    partition = partition_of(problem, *layout)
    tested = truth[partition.test_rows]
    said = 1 - tested if skill < 0 else guesses(tested, skill, random)
    for metric in defaults(problem):
        found = estimate(scored(metric.name, partition, said, np.eye(2)[said]), 0.95, method)
        if math.isnan(found.value):
            assert found.note.startswith("undefined")
            continue
        assert metric.bounds[0] <= found.low < found.high <= metric.bounds[1], metric.name
        assert method != "auto" or found.low - 1e-12 <= found.value <= found.high + 1e-12


def test_the_bootstrap_agrees_with_scipy():
    random = np.random.default_rng(0)
    truth = random.integers(2, size=200)
    said = guesses(truth, 0.6, random)
    found = estimate(scored("mcc", partition_of(problem_of(truth)), said), 0.9)
    right = stats.bootstrap(
        (truth, said),
        lambda a, b: np.corrcoef(a, b)[0, 1],
        paired=True,
        method="percentile",
        confidence_level=0.9,
        n_resamples=3000,
        rng=random,
    )
    assert (found.value, found.method) == (approx(matthews_corrcoef(truth, said)), "bootstrap")
    assert (found.low, found.high) == approx(right.confidence_interval, abs=0.012)


def test_copies_within_a_group_add_no_certainty():
    random = np.random.default_rng(0)
    truth = random.integers(2, size=40)
    said = guesses(truth, 0.6, random)

    def interval(copies):
        problem = problem_of(truth.repeat(copies), groups=np.arange(40).repeat(copies).astype(str))
        found = estimate(
            scored("accuracy", partition_of(problem, folds=5), said.repeat(copies)), 0.95
        )
        return found.low, found.high

    by_hand = inference.wilson(np.mean(truth == said), 40 / 2.5, df=39)
    assert interval(10) == approx(by_hand)
    assert interval(1) == approx(by_hand)


def test_time_order_takes_the_larger_of_drift_and_record_variance():
    right = np.repeat([1, 1, 1, 0, 1, 0, 0, 0], 25)
    found = scored(
        "accuracy", partition_of(problem_of([1] * 200), folds=4, scheme="forward"), right
    )
    variance = 1.5 * np.var([1, 0.5, 0.5, 0], ddof=1) / 4
    assert found.variance() == approx(variance)
    interval = estimate(found, 0.95)
    assert (interval.low, interval.high) == approx(inference.wilson(0.5, 0.25 / variance, df=3))


def test_an_undefined_fold_is_left_out_and_counted():
    partition = partition_of(problem_of([0, 1, 0, 1, 0, 0]), folds=3)
    p = np.array([0.1, 0.9, 0.8, 0.7, 0.5, 0.5])
    found = estimate(scored("roc_auc", partition, y_score=np.column_stack([1 - p, p])), 0.95)
    assert found.value == 0.5
    assert "1 of 3" in found.note


def test_a_class_never_predicted_is_noted_in_macro_precision():
    found = estimate(
        scored("precision", partition_of(problem_of([0, 1, 2], 3)), np.array([0, 1, 1])), 0.95
    )
    assert found.value == approx(0.5)
    assert "never predicted" in found.note


@pytest.mark.parametrize("skill", [0.0, 0.9])
def test_selection_is_corrected_only_where_it_flatters(skill):
    corrected, best = [], []
    for random in map(np.random.default_rng, range(8)):
        truth = random.integers(2, size=100)
        partition = partition_of(problem_of(truth), folds=5)
        entries = [
            scored("accuracy", partition, guesses(truth, s, random)) for s in [0] * 39 + [skill]
        ]
        corrected.append(bbc_cv(entries))
        best.append(max(entry.value for entry in entries))
    assert np.mean(corrected) == approx(0.5 + skill / 2, abs=0.025)
    assert np.mean(best) == approx(0.95 if skill else 0.61, abs=0.025)


def binormal(truth, signal, random):
    """Return the decisions and probabilities of a model whose class means are `signal` apart."""
    p = stats.logistic.cdf(signal * (random.normal(size=len(truth)) + signal * (truth - 0.5)))
    return (p > 0.5).astype(int), np.column_stack([1 - p, p])


def test_a_high_auc_on_few_positives_is_covered():
    random, truth = np.random.default_rng(0), np.repeat([1, 0], [12, 100])
    partition, true_auc = partition_of(problem_of(truth)), stats.norm.cdf(2.5 / np.sqrt(2))
    covered = {"auto": 0, "delong": 0}
    for _ in range(200):
        scores = scored("roc_auc", partition, *binormal(truth, 2.5, random))
        for method in covered:
            found = estimate(scores, 0.95, method)
            covered[method] += found.low <= true_auc <= found.high
    assert covered["auto"] >= 186
    assert covered["delong"] < 176


@pytest.mark.parametrize(("metric", "usual"), [("roc_auc", "delong"), ("mcc", "bootstrap")])
def test_only_few_hits_or_misses_change_the_method_on_one_test_set(metric, usual):
    def method(n_positives, signal):
        truth = np.repeat([1, 0], [n_positives, 100])
        predictions = binormal(truth, signal, np.random.default_rng(0))
        return estimate(scored(metric, partition_of(problem_of(truth)), *predictions), 0.95).method

    assert (method(100, 1), method(8, 1), method(100, 5)) == (usual, "record", "record")


def test_three_more_hits_among_five_positives_are_no_win():
    """The exact sign test gives p = 0.25 for three rows against none."""
    truth = np.repeat([1, 0], [5, 95])
    partition = partition_of(problem_of(truth))
    design = SamplingDesign(partition, 0)
    for metric in ("recall", "f1", "balanced_accuracy"):
        a, b = (scored(metric, partition, 1 * (np.arange(100) < n), design=design) for n in (4, 1))
        assert run_test(Pair(a, b), "auto", 0.95, "two-sided").p > 0.05, metric
