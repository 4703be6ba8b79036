"""The candidates of a search are jobs of their own."""

from collections import Counter

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from tests.builders import evaluate, signal
from tests.command import start_workers_quickly
from tests.learners import Moody


@pytest.fixture
def fitted(monkeypatch):
    """How often each value of tol has been fitted."""
    counts, fit = Counter(), LogisticRegression.fit

    def count_and_fit(self, X, y):
        counts[self.tol] += 1
        return fit(self, X, y)

    monkeypatch.setattr(LogisticRegression, "fit", count_and_fit)
    return counts


def study(tolerances, **options):
    model = {"estimator": LogisticRegression(), "tune": {"space": {"tol": tolerances}}}
    options = {"protocol": "holdout", "metrics": ["log_loss"], "rank_by": "log_loss"} | options
    return evaluate(*signal(300, strength=2), {"m": model}, **options)


def test_a_wider_grid_fits_only_its_new_candidates(fitted, tmp_path):
    study([100.0, 1e-4], cache=tmp_path)
    assert fitted == {100.0: 3, 1e-4: 3 + 1}
    fitted.clear()
    wider = study([100.0, 50.0, 1e-4], cache=tmp_path)
    assert (fitted, wider.fit_counts["computed"]) == ({50.0: 3}, 1)
    fitted.clear()
    narrower = study([50.0, 100.0], cache=tmp_path)
    assert fitted == {50.0: 1}  # Only the model of the new winner is missing.
    assert study([100.0, 50.0, 1e-4], cache=tmp_path).fit_counts["reused"] == 1
    for cached, grid in ((wider, [100.0, 50.0, 1e-4]), (narrower, [50.0, 100.0])):
        pd.testing.assert_frame_equal(cached.predictions, study(grid).predictions)
        assert cached.fits.chosen.equals(study(grid).fits.chosen)


def test_a_final_model_finds_its_candidates_in_the_cache(fitted, tmp_path):
    for _ in range(2):
        fitted.clear()
        study([100.0, 1e-4], cache=tmp_path, final_model="best")
    assert fitted == {1e-4: 1}


def test_one_tuned_fit_is_shared_among_the_workers(tmp_path, monkeypatch):
    start_workers_quickly(monkeypatch)
    tune = {"space": {"seconds": [0.0, 0.001, 0.002, 0.003]}}
    model = {"estimator": Moody(diary=str(tmp_path / "fit")), "tune": tune}
    results = evaluate(*signal(), {"m": model}, protocol="holdout", executor={"workers": 2})
    processes = [path.name.split("-")[1] for path in tmp_path.glob("fit-*")]
    assert (len(processes), len(set(processes))) == (4 * 3 + 1, 2)
    assert results.fit_counts == {"computed": 1, "reused": 0, "failed": 0}


def test_a_candidates_failure_and_warnings_are_those_of_the_fit():
    def tune(*moods):
        model = {"estimator": Moody(), "tune": {"space": {"mood": list(moods)}}}
        return evaluate(*signal(), {"m": model}, protocol="holdout")

    assert [failure.cause for failure in tune("calm", "raise").failures] == [
        "RuntimeError: not today"
    ]
    assert "m warned in 1 of 1 fits" in str(tune("calm", "warn").cautions)
