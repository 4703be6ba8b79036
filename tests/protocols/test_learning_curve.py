import numpy as np
import pytest
from pytest import approx
from sklearn import metrics as sk
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from harness.benchmark import LEARNING_CURVE
from harness.errors import HarnessError
from tests.builders import codes, each_split, evaluate, signal, value

X, y = signal(300)
y = y * (np.arange(300) % 3 > 0)
QUICK = {"protocol": {"name": "kfold", "folds": 3}, "metrics": ["accuracy", "log_loss"]}


def study(model=None, shares=(0.2, 0.5), **options):
    return evaluate(X, y, {"m": model or GaussianNB()}, learning_curve=shares, **QUICK | options)


def list_training_sets(results, share):
    partition = (
        results.benchmarks[0].classifiers["m"].auxiliary[f"{LEARNING_CURVE} {share}"].partition
    )
    return [split.train_rows(300) for split in partition.splits]


@pytest.mark.parametrize("weights", [None, np.random.default_rng(0).lognormal(size=300)])
def test_each_point_is_a_fit_on_a_share_that_is_tested_on_the_same_rows(weights):
    results = study(sample_weight=weights)
    curve = results.learning_curve.set_index(["metric", "train_rows"])
    w, tests = np.ones(300) if weights is None else weights, [t for _, t in each_split(results)]
    for share in (0.2, 0.5):
        p, trains = np.empty(300), list_training_sets(results, share)
        for train, test in zip(trains, tests, strict=True):
            p[test] = GaussianNB().fit(X[train], y[train], w[train]).predict_proba(X[test])[:, 1]
        size = round(np.mean(list(map(len, trains))))
        assert size == approx(200 * share, abs=1)
        assert curve.value["log_loss", size] == approx(sk.log_loss(y, p, sample_weight=w))
        assert curve.value["accuracy", size] == approx(np.average((p > 0.5) == y, weights=w))
    full = value(results, "m")
    assert list(curve.loc["accuracy", 200][["value", "low", "high"]]) == [
        full.value,
        full.low,
        full.high,
    ]


def test_it_changes_nothing_else():
    with_curve, without = study(), study(shares=False)
    assert with_curve.estimates.equals(without.estimates)
    assert without.learning_curve.empty


@pytest.mark.parametrize("protocol", ["kfold", "holdout", {"name": "bootstrap", "repeats": 3}])
def test_training_sets_are_nested_and_stratified(protocol):
    results = study(protocol=protocol)
    sets = zip(
        *(list_training_sets(results, s) for s in (0.2, 0.5)), each_split(results), strict=True
    )
    for small, half, (whole, _) in sets:
        assert set(small) < set(half) < set(whole)
        assert y[np.unique(small)].mean() == approx(y[np.unique(whole)].mean(), abs=0.03)


def test_groups_stay_whole():
    groups = np.arange(300) // 5
    for train in list_training_sets(study(groups=groups), 0.2):
        assert set(np.bincount(groups[train])) == {0, 5}


def test_in_time_order_the_latest_rows_are_kept():
    time = np.random.default_rng(0).permutation(300)
    results = study(time=time, protocol={"name": "forward", "folds": 2})
    for half, (whole, _) in zip(list_training_sets(results, 0.5), each_split(results), strict=True):
        assert sorted(time[half]) == sorted(time[whole])[len(whole) // 2 :]


@pytest.mark.parametrize("rank_by", ["accuracy", "log_loss"])
def test_the_gain_is_positive_where_more_rows_help(rank_by):
    (board,) = study(shares=[0.03], rank_by=rank_by).leaderboards
    small, full = (point for point in board.learning_curve if point.metric == rank_by)
    assert small.gain == approx(abs(full.value - small.value))
    assert small.gain_low < small.gain < small.gain_high
    assert small.gain_low > 0 or rank_by == "accuracy"


def test_a_size_that_cannot_be_fitted_costs_only_its_point():
    results = study(KNeighborsClassifier(50))
    assert sorted(set(results.learning_curve.train_rows)) == approx([100, 200], abs=1)
    assert results.leaderboards[0].ranked == ("m",)
    assert "failed_fits" in codes(results)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"shares": [50]}, "shares of the training rows"),
        ({"shares": [0.9999]}, "no share"),
        ({"protocol": "loo"}, "leave-one-out"),
    ],
)
def test_a_curve_that_cannot_be_drawn_is_refused(options, cause):
    with pytest.raises(HarnessError, match=cause):
        study(**options)
