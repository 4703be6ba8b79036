"""The correction for selection, for metrics that are biased on the rows that a resample leaves."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit

from harness.benchmark import ClassifierInfo, ClassifierResult
from harness.inference.design import SamplingDesign
from harness.inference.metric_scores import prepare_scores
from harness.inference.selection import bbc_cv
from harness.metrics.catalogue import resolve
from harness.predictions import Predictions
from tests.builders import partition_of, problem_of

Y = np.arange(300) % 3 // 2
PARTITION = partition_of(problem_of(Y))


def score(name, log_odds):
    p = expit(log_odds)
    predictions = Predictions(
        partition=PARTITION, y_pred=None, y_score=np.column_stack([1 - p, p]), probabilistic=True
    )
    result = ClassifierResult(info=ClassifierInfo(name="m"), predictions=predictions)
    return prepare_scores(result, SamplingDesign(PARTITION, 0))(resolve(name, PARTITION.problem))


def draw_log_odds(random, signal=1.5):
    return signal * (signal * (Y - 0.5) + random.normal(size=len(Y))) + np.log(0.5)


@pytest.mark.parametrize("name", ["precision_at_recall_0.9", "recall_at_fpr_0.1"])
def test_the_best_of_equal_candidates_comes_down_to_their_mean(name):
    random, flattered, left = np.random.default_rng(0), [], []
    for _ in range(12):
        candidates = [score(name, draw_log_odds(random)) for _ in range(6)]
        values = [one.value for one in candidates]
        corrected = bbc_cv(candidates)
        assert corrected <= max(values)
        flattered.append(max(values) - np.mean(values))
        left.append(corrected - np.mean(values))
    assert abs(np.mean(left)) < np.mean(flattered) / 2


def test_a_clear_winner_keeps_its_score():
    random = np.random.default_rng(0)
    best, other = (score("recall_at_fpr_0.1", draw_log_odds(random, s)) for s in (2.5, 0.3))
    assert bbc_cv([best, other]) == approx(best.value)


def test_slopes_on_both_sides_of_the_ideal_do_not_cancel():
    log_odds = draw_log_odds(np.random.default_rng(0))
    log_odds *= score("calibration_slope", log_odds).value
    candidates = [score("calibration_slope", log_odds / slope) for slope in (0.85, 1.2)]
    assert 0.6 < bbc_cv(candidates) <= candidates[0].value == approx(0.85, abs=0.01)
