"""`NaiveBayes` as an estimator of its own."""

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

import harness
from tests.builders import signal


def test_unsigned_integers_are_numbers():
    X, y = np.random.default_rng(0).integers(0, 256, (60, 3)), np.arange(60) % 2
    signed, unsigned = (
        harness.NaiveBayes().fit(data, y).predict_proba(data) for data in (X, X.astype("uint8"))
    )
    np.testing.assert_array_equal(unsigned, signed)


def test_it_passes_scikit_learns_checks_but_one():
    results = check_estimator(harness.NaiveBayes(), on_fail=None, on_skip=None)
    assert len(results) > 50
    assert [one["check_name"] for one in results if one["status"] == "failed"] == ["check_fit1d"]


@pytest.mark.parametrize("column", [[0.1, 0.2, 2.1, 2.2], ["a b", "a c", "d e", "d f"]])
def test_one_dimension_is_one_column(column):
    y = [0, 0, 1, 1]
    assert harness.NaiveBayes().fit(column, y).predict(column).tolist() == y


def test_a_frames_columns_are_found_by_name_and_an_arrays_by_position():
    X, y = signal()
    frame = pd.DataFrame(X, columns=[*"abcd"])
    model = harness.NaiveBayes().fit(frame, y)
    right = model.predict_proba(frame)
    np.testing.assert_array_equal(model.predict_proba(frame.assign(e=1).iloc[:, ::-1]), right)
    np.testing.assert_array_equal(model.predict_proba(X), right)
