import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix

from harness.data import from_arrays
from harness.options import DatasetOptions, Limits

RANDOM = np.random.default_rng(1)
Y = RANDOM.permutation(np.arange(300) % 2)
NOISE = pd.DataFrame(RANDOM.normal(size=(300, 3)), columns=list("abc"))


def cautions(X, y=Y, **keys):
    dataset = from_arrays(X, y, DatasetOptions(**keys), Limits())
    return {caution.code: caution.message for caution in dataset.cautions}


def test_noise_gets_no_caution_even_when_sorted_or_wide():
    assert not cautions(NOISE.assign(kind=np.arange(300) % 3 == 0), np.sort(Y))
    assert not cautions(np.random.default_rng(0).normal(size=(60, 2000)), Y[:60])


@pytest.mark.parametrize(
    "cells",
    [
        Y + NOISE.a / 10,
        np.array(["left", "stayed"])[Y],
        NOISE.a.where(Y == 1),
        Y ^ (np.arange(300) < 2),
    ],
    ids=["number", "category", "missing", "nearly"],
)
def test_a_feature_that_gives_the_target_away_is_named(cells):
    assert 'from "refund" alone' in cautions(NOISE.assign(refund=cells))["leak"]


def test_a_leak_is_found_in_sparse_data_and_for_a_rare_class():
    assert '"3"' in cautions(csr_matrix(NOISE.assign(d=Y)))["leak"]
    y = np.arange(20_000) % 1000 == 0
    assert '"1"' in cautions(np.column_stack([np.arange(20_000) % 7, y]), y)["leak"]


def test_a_strong_feature_is_no_leak():
    assert not cautions(NOISE.assign(d=3 * Y + NOISE.a))


@pytest.mark.parametrize("form", [pd.DataFrame, csr_matrix])
def test_many_duplicates_get_a_caution(form):
    rows = np.arange(300) % 240
    wide = np.tile(NOISE.to_numpy()[rows], 5)
    assert "60 rows (20%)" in cautions(form(wide), Y[rows])["duplicates"]


def test_copies_within_a_group_or_by_chance_get_none():
    rows = np.arange(300) % 240
    assert not cautions(NOISE.iloc[rows].assign(g=rows), Y[rows], group="g")
    assert not cautions(NOISE > 0)


def test_imbalance_gets_a_caution():
    assert '"True" 10%' in cautions(NOISE, np.arange(300) % 10 == 0)["imbalance"]


@pytest.mark.parametrize("ids", ["s{0}_{1}", "s{0}"])
def test_ids_that_repeat_with_one_label_suggest_groups(ids):
    X = NOISE.assign(subject=[ids.format(at // 6, at % 6) for at in range(300)])
    y = np.arange(300) // 6 % 2
    message = cautions(X, y)["hidden_groups"]
    assert "50 groups" in message
    assert "dataset.group=subject" in message
    assert "dataset.group_pattern" in message
    assert "hidden_groups" not in cautions(X, Y)
    assert "hidden_groups" not in cautions(X, y, group="subject")
