"""The rule that stops a classifier in a race."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.inference.race import find_beaten, list_checkpoints, replay
from harness.metrics.catalogue import catalogue
from tests.builders import partition_of, problem_of

PROBLEM = problem_of(np.arange(40) % 2)
NOISE = np.array([1, -1, 1, -1, 0, 0])  # Its mean is 0, and its variance 0.8.


def trail(*leads):
    """Return the scores of a leader, of its equal, and of classifiers that trail them by these."""
    return -np.array([np.zeros(len(leads[0])), np.zeros(len(leads[0])), *leads])


@pytest.mark.parametrize(("n_splits", "bound"), [(12, 0.645497), (24, 0.790569)])
def test_the_bound_is_that_of_a_sample_from_the_studys_own_splits(n_splits, bound):
    """It is 2.5 sqrt(0.8 (1 - 6 / J) / 6)."""
    scores = trail(NOISE + bound - 1e-5, NOISE + bound + 1e-5)
    assert find_beaten(scores, n_splits).tolist() == [False, False, False, True]


def test_a_few_equal_differences_do_not_stop_a_classifier_where_others_vary():
    def stop(n_done):
        noisy = np.resize([1, -1, 0.3], n_done)
        return find_beaten(trail(np.full(n_done, 0.05), noisy, noisy, noisy), 25)[2]

    assert [stop(n_done) for n_done in (3, 4, 5)] == [False, False, True]


def test_the_best_two_and_those_without_enough_scores_go_on():
    scores = np.array([[9, 9, 9, 9], [5, 5, 5, 5], [1, 1, 1, 1], [1, 1, np.nan, np.nan]])
    scores = np.vstack([scores, np.full(4, np.nan)])
    assert find_beaten(scores, 25).tolist() == [False, False, True, False, False]


@given(st.integers(0, 10_000))
def test_the_order_and_the_scale_of_the_scores_change_nothing(seed):
    random = np.random.default_rng(seed)
    scores = random.normal(size=(6, 12)) + random.normal(size=(6, 1))
    order, n_run = random.permutation(6), replay(scores, range(3, 12))
    assert replay(100 * scores[order] + random.normal(size=12), range(3, 12)).tolist() == (
        n_run[order].tolist()
    )
    assert np.count_nonzero(n_run == 12) >= 2
    assert replay(scores, range(3, 12), kept=[0])[0] == 12


def test_a_race_rarely_loses_the_winner_and_saves_most_fits():
    random, lost, shares = np.random.default_rng(0), [], []
    for _ in range(100):
        scores = random.normal(0, 0.01, (24, 1)) + random.normal(0, 0.01, (24, 25))
        n_run, means = replay(scores, range(3, 25)), scores.mean(axis=1)
        lost.append(means.max() - means[n_run == 25].max())
        shares.append(n_run.mean() / 25)
    assert np.mean(lost) < 0.0003
    assert np.mean(shares) < 0.4


@pytest.mark.parametrize(
    ("layout", "metric", "expected"),
    [
        ({"folds": 3, "repeats": 2}, "accuracy", [3, 4, 5]),
        ({"folds": 2, "repeats": 4}, "log_loss", [4, 6]),
        ({"folds": 10}, "log_loss", []),
        ({"folds": 3}, "accuracy", []),
        ({"folds": 10, "scheme": "forward"}, "accuracy", []),
        ({"folds": 40, "scheme": "loo"}, "accuracy", []),
    ],
)
def test_when_classifiers_are_judged(layout, metric, expected):
    assert list_checkpoints(partition_of(PROBLEM, **layout), catalogue(PROBLEM)[metric]) == expected
