"""The protocols. Each is a recipe: a function that draws splits, and its default settings."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from harness.arrays import Ints
from harness.data.dataset import Dataset
from harness.errors import HarnessError
from harness.partition import Scheme, Split
from harness.protocols.ordered import forward_blocks
from harness.protocols.units import Units


@dataclass(frozen=True)
class Drawn:
    description: str
    scheme: Scheme
    splits: list[Split]


@dataclass(frozen=True)
class Recipe:
    """`draw(dataset, seed, **settings)`. The keys of `settings` are those that it uses."""

    draw: Callable[..., Drawn]
    settings: dict[str, Any] = field(default_factory=dict)


def units_of(dataset: Dataset) -> Units:
    problem = dataset.problem
    return Units.of(problem.y_true, problem.units, "rows" if problem.groups is None else "groups")


def _against_rest(dataset: Dataset, tests: list[Ints], folds: int) -> list[Split]:
    """Make splits that train on all that they do not test."""
    records = len(dataset.problem)
    return [
        Split(repeat=index // folds, fold=index % folds, test=test, train_size=records - len(test))
        for index, test in enumerate(tests)
    ]


def _named(name: str, stratify: bool, repeats: int) -> str:
    return f"{'stratified ' * stratify}{name}{f' x {repeats}' * (repeats > 1)}"


def holdout(
    dataset: Dataset, seed: int, test_size: float, stratify: bool, repeats: int = 1
) -> Drawn:
    tests = units_of(dataset).holdouts(test_size, repeats, stratify, seed)
    name = _named(f"{test_size:.0%} holdout", stratify, repeats)
    return Drawn(name, "resampled" if repeats > 1 else "single", _against_rest(dataset, tests, 1))


def kfold(dataset: Dataset, seed: int, stratify: bool, folds: int = 2, repeats: int = 1) -> Drawn:
    tests = units_of(dataset).folds(folds, repeats, stratify, seed)
    name = _named(f"{folds}-fold", stratify, repeats)
    return Drawn(name, "folds", _against_rest(dataset, tests, folds))


def five_by_two(dataset: Dataset, seed: int, stratify: bool) -> Drawn:
    return kfold(dataset, seed, stratify, folds=2, repeats=5)


def leave_one_out(dataset: Dataset, seed: int) -> Drawn:
    units = dataset.problem.units
    tests = np.split(np.argsort(units, kind="stable"), np.cumsum(np.bincount(units))[:-1])
    name = "leave-one-out" if dataset.problem.groups is None else "leave-one-group-out"
    return Drawn(name, "loo", _against_rest(dataset, tests, len(tests)))


def bootstrap(dataset: Dataset, seed: int, repeats: int, stratify: bool) -> Drawn:
    records, splits = np.arange(len(dataset.problem)), []
    for repeat, bag in enumerate(units_of(dataset).bootstraps(repeats, stratify, seed)):
        test = np.delete(records, bag)
        splits.append(
            Split(repeat=repeat, fold=0, test=test, train=bag, train_size=len(records) - len(test))
        )
    return Drawn(
        _named("bootstrap", stratify, repeats), "resampled" if repeats > 1 else "single", splits
    )


def forward(dataset: Dataset, seed: int, folds: int) -> Drawn:
    time = dataset.problem.row_numbers if dataset.time is None else dataset.time
    splits = [
        Split(repeat=0, fold=fold, test=test, train=train, train_size=len(train))
        for fold, (train, test) in enumerate(forward_blocks(time, dataset.problem.units, folds))
    ]
    return Drawn(f"{folds} blocks in time order", "forward", splits)


def given(dataset: Dataset, seed: int) -> Drawn:
    if dataset.folds is None:
        raise HarnessError(
            "protocol=given needs to be told what to test on.",
            "Set dataset.test_path to a file, or dataset.fold to a column.",
        )
    tests = [
        np.flatnonzero(dataset.folds == fold) for fold in np.unique(dataset.folds) if fold >= 0
    ]
    splits = _against_rest(dataset, tests, len(tests))
    if len(tests) == 1:
        return Drawn("given test set", "single", splits)
    alone = len(tests) == len(dataset.problem)
    return Drawn(f"{len(tests)} given folds", "loo" if alone else "folds", splits)


RECIPES = {
    "holdout": Recipe(holdout, {"test_size": 1 / 3, "stratify": True}),
    "subsampling": Recipe(holdout, {"test_size": 1 / 3, "repeats": 25, "stratify": True}),
    "kfold": Recipe(kfold, {"folds": 10, "stratify": True}),
    "repeated_kfold": Recipe(kfold, {"folds": 5, "repeats": 5, "stratify": True}),
    "five_by_two": Recipe(five_by_two, {"stratify": True}),
    "loo": Recipe(leave_one_out),
    "bootstrap": Recipe(bootstrap, {"repeats": 50, "stratify": False}),
    "forward": Recipe(forward, {"folds": 5}),
    "given": Recipe(given),
}
