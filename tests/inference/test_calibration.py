"""A quick, seeded slice of the simulation. It fails if a correction is taken out."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

from calibration import rates
from calibration.cases import LEARNERS, Case
from calibration.fitting import fit_draw
from calibration.judging import judge_draw

CASE = Case("1-NN", "balanced", 60, 1.0)


class NearestNeighbour(ClassifierMixin, BaseEstimator):
    """scikit-learn's would spend most of these 6000 small fits on checking its input."""

    def fit(self, X, y):
        self.X_, self.y_, self.classes_ = X, y, np.arange(2)
        return self

    def predict(self, X):
        return self.y_[((self.X_**2).sum(axis=1) - 2 * X @ self.X_.T).argmin(axis=1)]

    def predict_proba(self, X):
        return np.eye(2)[self.predict(X)]


@pytest.fixture(scope="module")
def rate():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(LEARNERS, CASE.learner, NearestNeighbour())
        draws = [fit_draw(CASE, index) for index in range(120)]
    rows = [row for index, draw in enumerate(draws) for row in judge_draw(CASE, index, draw)]
    found = rates.by_case(rates.with_hits(pd.DataFrame(rows)))
    return found.set_index(["question", "method", "metric"]).rate.sort_index()


def test_intervals_cover_where_the_plain_ones_do_not(rate):
    assert rate["interval", "auto"].min() >= 91
    assert rate["interval", "t"].max() < 80


def test_false_wins_are_rare_where_the_plain_test_makes_many(rate):
    assert rate["null", "auto"].max() <= 8
    assert rate["null", "auto, fragile too"].max() <= 13
    assert rate["null", "paired_t"].min() > 25
