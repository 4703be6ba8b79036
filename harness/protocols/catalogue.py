"""The protocols by name. Each is a function that draws splits, with its default settings."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.model_selection import TimeSeriesSplit

from harness.arrays import Array, Ints
from harness.data.dataset import Dataset
from harness.errors import HarnessError
from harness.partition import Scheme, Split
from harness.protocols.units import SamplingUnits


@dataclass(frozen=True)
class DrawnSplits:
    """A protocol's splits, before they are checked and made into a Partition."""

    description: str
    scheme: Scheme
    splits: list[Split]


@dataclass(frozen=True)
class ProtocolDefinition:
    """How a protocol draws its splits.

    Attributes:
        draw: Called as `draw(dataset, seed, **settings)`.
        defaults: The `protocol.*` keys that it uses, with their default values.
    """

    draw: Callable[..., DrawnSplits]
    defaults: dict[str, Any] = field(default_factory=dict)


def _find_units(dataset: Dataset) -> SamplingUnits:
    return SamplingUnits.of_problem(dataset.problem)


def _train_on_rest(dataset: Dataset, tests: list[Ints], n_folds: int) -> list[Split]:
    """Make a split of each test set, which trains on all other rows."""
    n_rows = len(dataset.problem)
    return [
        Split(
            repeat=index // n_folds, fold=index % n_folds, test=test, train_size=n_rows - len(test)
        )
        for index, test in enumerate(tests)
    ]


def _describe(name: str, stratify: bool, repeats: int) -> str:
    if stratify:
        name = f"stratified {name}"
    return f"{name} x {repeats}" if repeats > 1 else name


def draw_holdout(
    dataset: Dataset, seed: int, test_size: float, stratify: bool, repeats: int = 1
) -> DrawnSplits:
    tests = _find_units(dataset).draw_holdouts(test_size, repeats, stratify, seed)
    name = _describe(f"{test_size:.0%} holdout", stratify, repeats)
    return DrawnSplits(
        name, "resampled" if repeats > 1 else "single", _train_on_rest(dataset, tests, 1)
    )


def draw_kfold(
    dataset: Dataset, seed: int, stratify: bool, folds: int, repeats: int = 1
) -> DrawnSplits:
    tests = _find_units(dataset).draw_folds(folds, repeats, stratify, seed)
    name = _describe(f"{folds}-fold", stratify, repeats)
    return DrawnSplits(name, "folds", _train_on_rest(dataset, tests, folds))


def draw_five_by_two(dataset: Dataset, seed: int, stratify: bool) -> DrawnSplits:
    return draw_kfold(dataset, seed, stratify, folds=2, repeats=5)


def draw_leave_one_out(dataset: Dataset, seed: int) -> DrawnSplits:
    units = dataset.problem.units
    tests = np.split(np.argsort(units, kind="stable"), np.cumsum(np.bincount(units))[:-1])
    name = "leave-one-out" if dataset.problem.groups is None else "leave-one-group-out"
    return DrawnSplits(name, "loo", _train_on_rest(dataset, tests, len(tests)))


def draw_bootstrap(dataset: Dataset, seed: int, repeats: int, stratify: bool) -> DrawnSplits:
    """Train on rows drawn with replacement, and test on those that were not drawn."""
    rows, splits = np.arange(len(dataset.problem)), []
    for repeat, train in enumerate(_find_units(dataset).draw_bootstraps(repeats, stratify, seed)):
        test = np.delete(rows, train)
        splits.append(
            Split(repeat=repeat, fold=0, test=test, train=train, train_size=len(rows) - len(test))
        )
    return DrawnSplits(
        _describe("bootstrap", stratify, repeats), "resampled" if repeats > 1 else "single", splits
    )


def draw_forward(dataset: Dataset, seed: int, folds: int) -> DrawnSplits:
    blocks = split_forward(get_time(dataset), dataset.problem.units, folds)
    splits = [
        Split(repeat=0, fold=fold, test=test, train=train, train_size=len(train))
        for fold, (train, test) in enumerate(blocks)
    ]
    return DrawnSplits(f"{folds} blocks in time order", "forward", splits)


def get_time(dataset: Dataset) -> Array:
    """Return the numbers that put the rows in time order. By default that is the file's order."""
    return dataset.problem.row_numbers if dataset.time is None else dataset.time


def split_forward(time: Array, units: Ints, n_blocks: int) -> list[tuple[Ints, Ints]]:
    """Return the training and test rows for each block of time, training on all earlier rows.

    Rows with the same time stay together, and a group that is tested leaves the training set.
    """
    moments, moment = np.unique(time, return_inverse=True)
    if len(moments) <= n_blocks:
        raise HarnessError(
            f"{n_blocks} blocks in time order need more than the {len(moments)} "
            "distinct times here.",
            "Lower protocol.folds, or choose a finer dataset.time.",
        )
    splits = []
    for _, block in TimeSeriesSplit(n_blocks).split(moments):
        test = np.flatnonzero((block[0] <= moment) & (moment <= block[-1]))
        train = np.flatnonzero((moment < block[0]) & ~np.isin(units, units[test]))
        if not len(train):
            raise HarnessError(
                "every earlier group recurs in a tested block, so none is left to train on.",
                "Drop dataset.group to predict the future of known groups, or use protocol=kfold.",
            )
        splits.append((train, test))
    return splits


def draw_given(dataset: Dataset, seed: int) -> DrawnSplits:
    """Take the splits from `dataset.fold` or `dataset.test_path`."""
    if dataset.folds is None:
        raise HarnessError(
            "protocol=given needs to be told what to test on.",
            "Set dataset.test_path to a file, or dataset.fold to a column.",
        )
    tests = [
        np.flatnonzero(dataset.folds == fold) for fold in np.unique(dataset.folds) if fold >= 0
    ]
    splits = _train_on_rest(dataset, tests, len(tests))
    if len(tests) == 1:
        return DrawnSplits("given test set", "single", splits)
    one_row_each = len(tests) == len(dataset.problem)
    return DrawnSplits(f"{len(tests)} given folds", "loo" if one_row_each else "folds", splits)


PROTOCOLS = {
    "holdout": ProtocolDefinition(draw_holdout, {"test_size": 1 / 3, "stratify": True}),
    "subsampling": ProtocolDefinition(
        draw_holdout, {"test_size": 1 / 3, "repeats": 25, "stratify": True}
    ),
    "kfold": ProtocolDefinition(draw_kfold, {"folds": 10, "stratify": True}),
    "repeated_kfold": ProtocolDefinition(draw_kfold, {"folds": 5, "repeats": 5, "stratify": True}),
    "five_by_two": ProtocolDefinition(draw_five_by_two, {"stratify": True}),
    "loo": ProtocolDefinition(draw_leave_one_out),
    "bootstrap": ProtocolDefinition(draw_bootstrap, {"repeats": 50, "stratify": False}),
    "forward": ProtocolDefinition(draw_forward, {"folds": 5}),
    "given": ProtocolDefinition(draw_given),
}
