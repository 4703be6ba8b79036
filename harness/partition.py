"""Train/test splits, which are drawn once and shared by every classifier."""

import hashlib
import json
import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

from harness.arrays import Ints
from harness.problem import Problem

Scheme = Literal["single", "folds", "loo", "resampled", "forward", "seeds"]
"""How splits relate to each other, which decides how they are pooled and tested.

single: there is one test set.
folds: each repeat tests every row once.
loo: each fold holds one row or group.
resampled: test sets are drawn independently, so they overlap.
forward: the test sets are blocks in time order.
seeds: each split is one training run, as a repeat of its own, and all test the same rows. Each
    classifier has as many of the splits as it has runs, and they are not paired with another's.
"""

IMPORTED = "imported"
"""The protocol of splits that were inferred from predictions made elsewhere."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Split:
    """The rows that one model is trained and tested on, as positions in the problem.

    Attributes:
        test: In increasing order.
        train: A row that a bootstrap drew twice is listed twice. None means every other row.
        train_size: The number of distinct training rows, or 0 where it is unknown.
        train_shares: For a saved split, whose training rows may not be at hand, the result that
            `measure_train_shares` had.
    """

    repeat: int
    fold: int
    test: Ints
    train: Ints | None = None
    train_size: int
    train_shares: tuple[float, float] | None = None

    @property
    def key(self) -> tuple[int, int]:
        """The repeat and fold, which identify the split within its partition."""
        return self.repeat, self.fold

    def train_rows(self, n_rows: int) -> Ints:
        """Return the positions of the training rows, in a problem of `n_rows` rows."""
        return np.delete(np.arange(n_rows), self.test) if self.train is None else self.train

    def measure_train_shares(self, problem: Problem) -> tuple[float, float]:
        """Return the second class's share of the training rows, by their count and by their weight.

        Training rows that are unknown are taken to be like all rows.
        """
        if self.train_shares is not None:
            return self.train_shares
        rows = self.train_rows(len(problem)) if self.train_size else np.arange(0)
        rows = rows if len(rows) else np.arange(len(problem))
        by_count, by_weight = problem.count_classes(rows), problem.weigh_classes(rows)
        by_weight = by_weight if by_weight.any() else by_count
        return float(by_count[1] / by_count.sum()), float(by_weight[1] / by_weight.sum())


@dataclass(frozen=True, eq=False, kw_only=True)
class Partition:
    """A protocol's splits of one problem, ordered by repeat and fold.

    Attributes:
        protocol: The protocol's name in the config, such as "repeated_kfold".
        description: The same for people, such as "stratified 5-fold x 5".
        design_ratio: The value of `test_to_train` where these splits alone do not give it, as
            in a part of a larger partition.
    """

    problem: Problem
    protocol: str
    description: str
    scheme: Scheme
    splits: tuple[Split, ...]
    design_ratio: float | None = None

    @cached_property
    def test_rows(self) -> Ints:
        """The test rows of all splits, concatenated. Predictions are in the same order."""
        return np.concatenate([np.empty(0, int), *(split.test for split in self.splits)])

    @cached_property
    def distinct_test_rows(self) -> Ints:
        """The rows that are tested at least once, in increasing order."""
        return np.flatnonzero(np.bincount(self.test_rows))

    @cached_property
    def distinct_train_rows(self) -> Ints:
        """The rows that some model is trained on, or all rows if that is unknown."""
        is_trained = np.zeros(len(self.problem), bool)
        for split in self.splits:
            if split.train_size and not is_trained.all():
                is_trained[split.train_rows(len(self.problem))] = True
        return np.flatnonzero(is_trained if is_trained.any() else ~is_trained)

    @cached_property
    def split_slices(self) -> tuple[slice, ...]:
        """Where each split lies in `test_rows`."""
        ends = np.cumsum([len(split.test) for split in self.splits], dtype=int).tolist()
        return tuple(map(slice, [0, *ends], ends))

    @cached_property
    def repeat_slices(self) -> tuple[slice, ...]:
        """Where each repeat lies in `test_rows`."""
        repeats: dict[int, slice] = {}
        for split, rows in zip(self.splits, self.split_slices, strict=True):
            repeats[split.repeat] = slice(repeats.get(split.repeat, rows).start, rows.stop)
        return tuple(repeats.values())

    @property
    def has_one_test_set(self) -> bool:
        """Whether every split tests the same rows."""
        return all(np.array_equal(split.test, self.splits[0].test) for split in self.splits[1:])

    @property
    def mean_train_size(self) -> int:
        """The number of distinct rows in a training set, averaged over the splits and rounded."""
        return round(float(np.mean([split.train_size for split in self.splits])))

    @cached_property
    def test_to_train(self) -> float:
        """The size of a test set over that of a training set, or NaN where that is unknown."""
        if self.design_ratio is not None:
            return self.design_ratio
        n_train = sum(split.train_size for split in self.splits)
        return len(self.test_rows) / n_train if n_train else math.nan

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the rows that each split tests, with their labels and groups.

        Features and training rows are left out, so that other feature sets and predictions
        made elsewhere can be paired with a study's.
        """
        problem, rows = self.problem, self.test_rows
        y_true, labels = problem.y_true[rows], list(problem.classes)
        if not problem.multilabel:
            y_true, seen = pd.factorize(y_true)
            labels = [labels[code] for code in seen]
        digest = hashlib.sha256(json.dumps(labels).encode())
        ends = np.array([split.stop for split in self.split_slices])
        for part in (ends, problem.row_numbers[rows], y_true, pd.factorize(problem.units[rows])[0]):
            digest.update(np.ascontiguousarray(part, dtype="<i8").tobytes())
        return digest.hexdigest()[:32]

    def with_splits(self, splits: Iterable[Split]) -> Self:
        """Return a partition of the same problem that has these splits instead."""
        return replace(self, splits=tuple(splits))

    def for_runs(self, counts: Collection[int]) -> Self:
        """Repeat the first split, for classifiers that have these numbers of training runs."""
        splits = tuple(replace(self.splits[0], repeat=run, fold=0) for run in range(max(counts)))
        return replace(self, scheme="seeds", description=describe_run_counts(counts), splits=splits)


def describe_run_counts(counts: Collection[int]) -> str:
    """Describe one test set on which the classifiers have these numbers of training runs.

    >>> describe_run_counts([5, 3])
    'one test set, 3 to 5 training runs'
    """
    fewest, most = min(counts, default=1), max(counts, default=1)
    if most == 1:
        return "one test set"
    return f"one test set, {most if fewest == most else f'{fewest} to {most}'} training runs"


def resubstitution(problem: Problem) -> Partition:
    """Return the partition whose only split trains and tests on every row."""
    rows = np.arange(len(problem))
    return Partition(
        problem=problem,
        protocol="resubstitution",
        description="all rows",
        scheme="single",
        splits=(Split(repeat=-1, fold=-1, test=rows, train=rows, train_size=len(rows)),),
    )
