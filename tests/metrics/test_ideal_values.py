"""Metrics whose best value is neither the highest nor the lowest, and a user's under weights."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit, logit
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import harness
from harness.errors import HarnessError
from harness.inference.design import SamplingDesign
from harness.inference.metric_scores import Pair
from harness.inference.paired_tests import run_test
from tests.builders import deciding, evaluate, partition_of, problem_of, scored, signal, value
from tests.metrics.oracles import reweigh


def make_rows(n_rows=1500, seed=0, **slopes):
    """Each classifier's log odds are the true ones divided by its calibration slope."""
    random = np.random.default_rng(seed)
    log_odds = random.normal(-0.5, 1.5, n_rows)
    rows = {name: expit(log_odds / slope) for name, slope in slopes.items()}
    truth = (random.random(n_rows) < expit(log_odds)).astype(int)
    return pd.DataFrame(rows | {"truth": truth, "weight": random.lognormal(0, 0.5, n_rows)})


def score(rows, **options):
    names = [name for name in rows if name not in ("truth", "weight")]
    return harness.score(rows, truth="truth", score=names, positive=1, **options)


def find_winner(pair):
    return {"a_better": pair.a, "b_better": pair.b}.get(pair.verdict)


def observed_over_expected(y_true, y_proba, sample_weight=None):
    return np.average(y_true, weights=sample_weight) / np.average(y_proba, weights=sample_weight)


def test_the_nearest_to_the_ideal_wins_from_either_side():
    rows = make_rows(bold=0.5, right=1, timid=2)
    results = score(rows, metrics=["calibration_slope"], rank_by="calibration_slope")
    assert results.leaderboards[0].ranked == ("right", "bold", "timid")
    distances = {n: abs(value(results, n, "calibration_slope").value - 1) for n in rows.columns[:3]}
    assert len(results.comparisons) == 3
    for pair in results.comparisons.itertuples():
        assert pair.difference == approx(distances[pair.a] - distances[pair.b])
        assert pair.low < pair.difference < pair.high
        if "right" in (pair.a, pair.b):
            assert find_winner(pair) == "right"


def compare_slopes(seed, side="two-sided", **slopes):
    rows = make_rows(500, seed, **slopes)
    partition = partition_of(problem_of(rows.truth))
    design = SamplingDesign(partition, 0)
    a, b = (
        scored("calibration_slope", partition, None, np.c_[1 - rows[n], rows[n]], design)
        for n in slopes
    )
    return run_test(Pair(a, b), "auto", 0.95, side)


def test_two_that_miss_the_ideal_equally_on_opposite_sides_are_rarely_told_apart():
    tests = [compare_slopes(seed, a=0.8, b=1.2) for seed in range(200)]
    assert 0.01 < np.mean([test.p < 0.05 for test in tests]) < 0.09
    assert [test.p < 0.05 for test in tests] == [not test.low <= 0 <= test.high for test in tests]


def test_the_interval_covers_the_difference_of_the_distances():
    tests = [compare_slopes(seed, a=0.7, b=1.1) for seed in range(200)]
    assert 0.9 <= np.mean([test.low <= 0.3 - 0.1 <= test.high for test in tests]) < 0.99


def test_a_one_sided_test_asks_which_is_nearer():
    both, less, greater = (
        compare_slopes(0, side, a=1, b=1.6).p for side in ("two-sided", "less", "greater")
    )
    assert (less, greater) == approx((both / 2, 1 - both / 2))


@pytest.mark.parametrize("prevalence", [None, 0.1])
def test_a_users_metric_with_an_ideal_gets_the_weights(prevalence):
    rows = make_rows(600, low=1, high=1)
    rows["high"] = expit(logit(rows.high) + 1)
    mine = {"function": observed_over_expected, "name": "ratio", "ideal": 1}
    results = score(
        rows, metrics=[mine], rank_by="ratio", sample_weight="weight", prevalence=prevalence
    )
    weights = reweigh(rows.truth, rows.weight, prevalence)
    expected = {n: observed_over_expected(rows.truth, rows[n], weights) for n in ("low", "high")}
    assert {name: value(results, name, "ratio").value for name in expected} == approx(expected)
    assert find_winner(deciding(results, "ratio")) == "low"


def test_a_users_metric_has_the_interval_of_the_built_in_one_under_weights():
    mine = {"function": sk.brier_score_loss, "name": "mine", "needs": "probabilities"}
    options = {"sample_weight": "weight", "prevalence": 0.1, "rank_by": "brier"}
    results = score(make_rows(600, model=1), metrics=["brier", mine], **options)
    own, built_in = (value(results, "model", name) for name in ("mine", "brier"))
    assert own.value == approx(built_in.value)
    assert own.high - own.low == approx(built_in.high - built_in.low, rel=0.15)


def test_a_users_metric_that_cannot_take_weights_is_refused():
    def hits(y_true, y_pred, **ignored):
        return np.mean(y_true == y_pred)

    with pytest.raises(HarnessError, match='"hits" takes no sample_weight'):
        score(make_rows(50, model=1), metrics=[hits], sample_weight="weight")


def test_a_users_metric_need_not_work_on_perfect_probabilities():
    def slope(y_true, y_proba):
        x = logit(y_proba)[:, None]
        return LogisticRegression(C=np.inf, solver="newton-cholesky").fit(x, y_true).coef_[0, 0]

    metrics = [{"function": slope, "ideal": 1}, "calibration_slope"]
    results = score(make_rows(200, model=0.7), metrics=metrics, rank_by="slope")
    assert value(results, "model", "slope").value == approx(
        value(results, "model", "calibration_slope").value, abs=1e-3
    )


@pytest.mark.parametrize(
    ("protocol", "test"),
    [
        ({"name": "repeated_kfold", "folds": 3, "repeats": 2}, "auto"),
        ({"name": "bootstrap", "repeats": 5}, "auto"),
        ("forward", "auto"),
        ("holdout", "bootstrap"),
        ("kfold", "corrected_t"),
        ("five_by_two", "corrected_t"),
    ],
)
def test_a_study_ranks_and_tests_by_the_distance(protocol, test):
    X, y = signal(600)
    results = evaluate(
        np.tile(X, 4),  # Naive Bayes counts each copy of a feature as new evidence.
        y,
        {"bayes": GaussianNB(), "logistic": LogisticRegression()},
        protocol=protocol,
        metrics=["calibration_slope"],
        rank_by="calibration_slope",
        compare={"test": test},
    )
    slopes = {n: value(results, n, "calibration_slope").value for n in ("bayes", "logistic")}
    pair = deciding(results, "calibration_slope")
    assert slopes == approx({"bayes": 0.25, "logistic": 1}, abs=0.2)
    assert pair.difference == approx(abs(slopes[pair.a] - 1) - abs(slopes[pair.b] - 1), abs=0.1)
    assert results.leaderboards[0].ranked[0] == "logistic"
    assert find_winner(pair) == "logistic"


def test_a_metric_that_only_describes_cannot_rank():
    with pytest.raises(HarnessError, match="selection_rate"):
        evaluate(*signal(), ["logistic"], rank_by="selection_rate")
