"""Scoring against the frozen results of statsmodels, fairlearn and dcurves."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import harness
from harness.inference.interval_formulas import ratio_interval, wilson
from harness.metrics.catalogue import resolve
from harness.metrics.inputs import MetricInput
from tests.builders import problem_of
from tests.metrics.other_tools.figures import RATIOS, make_rows

FIGURES = json.loads((Path(__file__).parent / "other_tools/figures.json").read_text())
ROWS = make_rows()


@pytest.mark.parametrize(("column", "prevalence", "expected"), FIGURES["values"])
def test_values(column, prevalence, expected):
    results = harness.score(
        ROWS,
        truth="truth",
        prediction="prediction",
        score="p",
        positive=1,
        sample_weight=column,
        prevalence=prevalence,
        metrics=list(expected),
        rank_by="recall",
    )
    table = results.estimates
    assert dict(zip(table.metric, table.value, strict=True)) == approx(expected, abs=1e-8)
    assert ((table.low < table.value) & (table.value < table.high)).all()


@pytest.mark.parametrize(("column", "expected"), FIGURES["standard_errors"])
def test_influence_gives_the_sandwich_error_of_a_logistic_regression(column, expected):
    problem = problem_of(ROWS.truth, sample_weight=column and ROWS[column].to_numpy(float))
    inputs = MetricInput.of_rows(problem, np.arange(400), None, np.c_[1 - ROWS.p, ROWS.p])
    errors = {name: resolve(name, problem).influence(inputs).std() / 20 for name in expected}
    assert errors == approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("counts", "expected"), list(zip(RATIOS, FIGURES["ratio_intervals"], strict=True))
)
def test_the_interval_of_a_ratio(counts, expected):
    hits, trials, other_hits, other_trials = counts
    above, below = hits / trials, other_hits / other_trials
    found = ratio_interval(above, wilson(above, trials), below, wilson(below, other_trials))
    assert found == approx(expected)
