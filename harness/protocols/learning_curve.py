"""Partitions that test the same rows as a study's, and train on a share of each training set."""

from dataclasses import replace

import numpy as np

from harness.arrays import Array, Floats
from harness.benchmark import LEARNING_CURVE
from harness.data.dataset import Dataset
from harness.errors import HarnessError
from harness.options import Options
from harness.partition import Partition, Split
from harness.protocols.catalogue import get_time
from harness.protocols.units import SamplingUnits

DEFAULT_SHARES = (0.1, 0.25, 0.5, 0.75)
MIN_DEFAULT_ROWS = 20
"""A default share is left out if it gives fewer rows than this, unless it is a half or more."""


def draw_learning_curve(
    dataset: Dataset, partition: Partition, options: Options
) -> dict[str, Partition]:
    """Return a partition for each share in `learning_curve`, by its name among the auxiliary ones.

    Each training set holds the smaller ones. It keeps the classes' shares and whole groups, or in
    time order the latest rows. A share that gives as many rows as a larger one is left out.
    """
    if not (shares := options.learning_curve):
        return {}
    if partition.scheme == "loo" and partition.problem.groups is None:
        raise HarnessError(
            "learning_curve needs a test of differences, which leave-one-out lacks.",
            "Use protocol=repeated_kfold.",
        )
    if shares is True:
        n_rows = min(split.train_size for split in partition.splits)
        shares = tuple(s for s in DEFAULT_SHARES if s >= 0.5 or s * n_rows >= MIN_DEFAULT_ROWS)
    entries = [_order_rows(dataset, partition, split, options.seed) for split in partition.splits]
    smaller, n_above = {}, partition.mean_train_size
    for share in sorted(set(shares), reverse=True):
        shrunk = partition.with_splits(
            _shrink(split, entry < share, len(partition.problem))
            for split, entry in zip(partition.splits, entries, strict=True)
        )
        if shrunk.mean_train_size < n_above:
            name, n_above = f"{LEARNING_CURVE} {share:g}", shrunk.mean_train_size
            smaller[name] = replace(shrunk, design_ratio=partition.test_to_train)
    if not smaller:
        raise HarnessError(
            "no share in learning_curve makes the training sets smaller.",
            "Give smaller shares. Each training set keeps a row, or a group, of every class.",
        )
    return dict(reversed(smaller.items()))


def _order_rows(dataset: Dataset, partition: Partition, split: Split, seed: int) -> Floats:
    """Return for each training row the share above which it is trained on."""
    problem, train = partition.problem, split.train_rows(len(partition.problem))
    if partition.scheme == "forward":
        age = np.argsort(np.argsort(get_time(dataset)[train], kind="stable")[::-1])
        return np.asarray(age / len(train))
    units = SamplingUnits.of(problem.y_true[train], problem.units[train], "rows")
    random, entry = np.random.default_rng([seed, split.repeat, split.fold]), np.zeros(len(units))
    for stratum in np.unique(units.strata):
        members = random.permutation(np.flatnonzero(units.strata == stratum))
        entry[members[1:]] = (np.arange(1, len(members)) + 0.5) / len(members)
    return entry[units.unit_of_row]


def _shrink(split: Split, is_kept: Array, n_rows: int) -> Split:
    train = split.train_rows(n_rows)[is_kept]
    return replace(split, train=train, train_size=len(np.unique(train)))
