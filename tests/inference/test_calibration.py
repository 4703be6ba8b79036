"""A quick, seeded slice of the simulation. It fails if a correction is taken out."""

import pandas as pd
import pytest

from calibration import rates
from calibration.cases import Case
from calibration.fitting import fit_draw
from calibration.judging import judge_draw

CASE = Case("tree", "balanced", 60, 1.0)


@pytest.fixture(scope="module")
def rate():
    rows = [row for draw in range(120) for row in judge_draw(CASE, draw, fit_draw(CASE, draw))]
    found = rates.by_case(rates.with_hits(pd.DataFrame(rows)))
    return found.set_index(["question", "method", "metric"]).rate.sort_index()


def test_intervals_cover_where_the_plain_ones_do_not(rate):
    assert rate["interval", "auto"].min() >= 91
    assert rate["interval", "t"].max() < 80


def test_false_wins_are_rare_where_the_plain_test_makes_many(rate):
    assert rate["null", "auto"].max() <= 8
    assert rate["null", "auto, fragile too"].max() <= 13
    assert rate["null", "paired_t"].min() > 25
