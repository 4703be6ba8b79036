from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import model_selection as ms

from harness import HarnessError, protocols
from harness.data import Dataset
from harness.options import Limits, Options, ProtocolOptions
from harness.protocols.catalogue import PROTOCOLS
from tests.builders import problem_of


def dataset_of(y_true, groups=None, **more):
    y_true = np.asarray(y_true)
    classes = y_true.shape[1] if y_true.ndim == 2 else y_true.max() + 1
    problem = problem_of(
        y_true, classes, groups=None if groups is None else np.asarray(groups).astype(str)
    )
    return Dataset(
        name="",
        features=np.zeros((len(y_true), 1)),
        problem=problem,
        labels=np.arange(classes),
        roles={},
        fingerprint="",
        origin="",
        reader=None,
        **more,
    )


def draw(dataset, name, seed=0, **keys):
    return protocols.draw_partition(
        dataset, Options(seed=seed, protocol=ProtocolOptions(name=name, **keys))
    )


@pytest.mark.parametrize("name", PROTOCOLS)
@settings(max_examples=15)
@given(
    seed=st.integers(0, 999),
    kind=st.sampled_from(["rows", "groups", "labels"]),
    stratify=st.booleans(),
)
def test_invariants(name, seed, kind, stratify):
    random = np.random.default_rng(seed)
    rows = int(random.integers(40, 90))
    y_true = (
        random.integers(2, size=(rows, 3))
        if kind == "labels"
        else random.choice(3, rows, p=[0.7, 0.27, 0.03])
    )
    groups = np.sort(random.integers(25, size=rows)) if kind == "groups" else None
    dataset = dataset_of(y_true, groups)
    units = dataset.problem.units
    partition = draw(replace(dataset, folds=units % 3), name, seed, stratify=stratify, repeats=3)
    for split in partition.splits:
        train = split.train_rows(rows)
        assert len(split.test) == len(set(split.test)) > 0
        assert not set(units[train]) & set(units[split.test])
        assert split.train_size == len(set(train))
        assert name == "forward" or set(train) | set(split.test) == set(range(rows))
    if partition.scheme in ("folds", "loo"):
        for span in partition.repeat_slices:
            assert sorted(partition.test_rows[span]) == list(range(rows))
    if name in ("kfold", "repeated_kfold", "five_by_two") and stratify and kind == "rows":
        counts = [np.bincount(y_true[split.test], minlength=3) for split in partition.splits]
        assert np.ptp(counts, axis=0).max() <= 1
    if name == "holdout" and stratify and kind == "rows":
        assert (
            np.abs(
                np.bincount(y_true[partition.test_rows], minlength=3)
                - np.bincount(y_true, minlength=3) / 3
            ).max()
            < 2
        )


def test_the_splits_are_scikit_learns():
    y_true = np.arange(60) % 3
    theirs = ms.RepeatedStratifiedKFold(n_splits=5, n_repeats=5, random_state=7).split(
        y_true, y_true
    )
    ours = draw(dataset_of(y_true), "repeated_kfold", 7).splits
    assert [split.test.tolist() for split in ours] == [test.tolist() for _, test in theirs]


@pytest.mark.parametrize(
    ("name", "groups", "description"),
    [
        ("kfold", None, "stratified 10-fold"),
        ("bootstrap", None, "bootstrap x 50"),
        ("repeated_kfold", np.arange(40) // 2, "stratified 5-fold x 5 by group"),
        ("loo", np.arange(40) // 2, "leave-one-group-out"),
    ],
)
def test_a_partition_is_described_in_words(name, groups, description):
    assert draw(dataset_of(np.arange(40) % 2, groups), name).description == description


def test_a_bootstrap_draws_n_rows_of_which_632_are_distinct():
    splits = draw(dataset_of(np.arange(100) % 2), "bootstrap", repeats=300).splits
    assert {len(split.train) for split in splits} == {100}
    assert np.mean([split.train_size for split in splits]) == pytest.approx(63.4, abs=0.6)


def test_several_labels_are_each_spread_evenly():
    y_true = (np.random.default_rng(0).random((300, 5)) < [0.5, 0.3, 0.1, 0.05, 0.04]).astype(int)
    counts = [y_true[split.test].sum(axis=0) for split in draw(dataset_of(y_true), "kfold").splits]
    assert np.ptp(counts, axis=0).max() <= 2


def test_forward_never_trains_on_the_present_or_the_future():
    time = np.random.default_rng(0).integers(20, size=100)
    for split in draw(dataset_of(np.arange(100) % 2, time=time), "forward").splits:
        assert time[split.train].max() < time[split.test].min()


def test_the_fingerprint_follows_truth_groups_and_splits_alone():
    dataset = dataset_of(np.arange(30) % 2)
    same = draw(replace(dataset, features=np.ones((30, 9))), "kfold").fingerprint
    assert draw(dataset, "kfold").fingerprint == same
    assert draw(dataset, "kfold", seed=1).fingerprint != same
    others = [
        dataset,
        dataset_of(1 - np.arange(30) % 2),
        dataset_of(np.arange(30) % 2, np.arange(30) // 2),
    ]
    assert (
        len({draw(replace(one, folds=np.arange(30) // 10), "given").fingerprint for one in others})
        == 3
    )


@pytest.mark.parametrize(
    ("splitter", "scheme", "repeats"),
    [
        (ms.KFold(4), "folds", 1),
        (ms.RepeatedKFold(n_splits=4, n_repeats=3, random_state=0), "folds", 3),
        (ms.ShuffleSplit(20, test_size=0.1, random_state=0), "resampled", 20),
        (ms.ShuffleSplit(1, random_state=0), "single", 1),
        (ms.LeaveOneOut(), "loo", 1),
        (ms.TimeSeriesSplit(3), "forward", 1),
    ],
)
def test_any_splitter_is_a_protocol(splitter, scheme, repeats):
    partition = protocols.draw_partition(dataset_of(np.arange(40) % 2), Options(), splitter)
    assert (partition.scheme, len(partition.repeat_slices)) == (scheme, repeats)


def test_what_would_leak_or_cannot_be_drawn_is_refused():
    grouped = dataset_of(np.arange(12) % 2, np.arange(12) // 4)
    with pytest.raises(HarnessError, match="5 folds need at least 5 groups"):
        draw(grouped, "repeated_kfold")
    with pytest.raises(HarnessError, match='group "0" is both trained and tested'):
        draw(replace(grouped, folds=np.arange(12) % 2), "given")
    with pytest.raises(HarnessError, match="dataset.test_path"):
        draw(grouped, "given")
    with pytest.raises(HarnessError, match="limits.fits"):
        protocols.draw_partition(grouped, Options(limits=Limits(fits=10)))


def test_an_idle_key_gets_a_notice():
    dataset, options = dataset_of(np.arange(12) % 2), ProtocolOptions(name="holdout", folds=5)
    assert protocols.protocol_notices(dataset, draw(dataset, "holdout"), options) == [
        "protocol=holdout does not use protocol.folds"
    ]


def test_inner_splits_keep_copies_and_groups_on_one_side():
    dataset = dataset_of(np.arange(60) % 2, np.arange(60) // 3)
    train = draw(dataset, "bootstrap").splits[0].train
    for learn, held_out in protocols.inner_splits(dataset, train, 3, 0, False):
        assert not set(learn // 3) & set(held_out // 3)
        assert sorted([*learn, *held_out]) == sorted(train)
