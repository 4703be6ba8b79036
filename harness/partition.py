"""The splits of a study: drawn once, and shared by every classifier."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

from harness.arrays import Ints
from harness.problem import Problem

Scheme = Literal["single", "folds", "loo", "resampled", "forward"]
"""How splits relate to each other, which decides how they are pooled and tested.

single: one test set. folds: each repeat tests a record once. loo: one unit per fold.
resampled: test sets are drawn independently and overlap. forward: blocks in time order.
"""


@dataclass(frozen=True, eq=False, kw_only=True)
class Split:
    """The records that one fit learns from and is tested on, as positions in the problem.

    Attributes:
        test: In increasing order.
        train: A bootstrap's record stands once per draw. None means every other record.
        train_size: The number of distinct training records; 0 where it is unknown.
    """

    repeat: int
    fold: int
    test: Ints
    train: Ints | None = None
    train_size: int

    def training(self, records: int) -> Ints:
        """Return the training positions, in a problem of so many records."""
        return np.delete(np.arange(records), self.test) if self.train is None else self.train


@dataclass(frozen=True, eq=False, kw_only=True)
class Partition:
    """A protocol's splits of one problem, ordered by repeat and fold.

    Attributes:
        protocol: The protocol's name in the config, such as "repeated_kfold".
        description: The same for people, such as "stratified 5-fold x 5".
    """

    problem: Problem
    protocol: str
    description: str
    scheme: Scheme
    splits: tuple[Split, ...]

    @cached_property
    def tested(self) -> Ints:
        """The test records of all splits, end to end. Predictions are laid out likewise."""
        return np.concatenate([np.empty(0, int), *(split.test for split in self.splits)])

    @cached_property
    def spans(self) -> tuple[slice, ...]:
        """Where each split lies in `tested`."""
        ends = np.cumsum([len(split.test) for split in self.splits], dtype=int).tolist()
        return tuple(map(slice, [0, *ends], ends))

    @cached_property
    def repeat_spans(self) -> tuple[slice, ...]:
        """Where each repeat lies in `tested`."""
        repeats: dict[int, slice] = {}
        for split, span in zip(self.splits, self.spans, strict=True):
            repeats[split.repeat] = slice(repeats.get(split.repeat, span).start, span.stop)
        return tuple(repeats.values())

    @cached_property
    def test_to_train(self) -> float:
        """The size of a test set over that of a training set; NaN where that is unknown."""
        trained = sum(split.train_size for split in self.splits)
        return len(self.tested) / trained if trained else float("nan")

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the rows that each split tests, with their truth and groups.

        Features and training rows are left out, so that other feature sets and predictions
        made elsewhere can be paired with a study's.
        """
        problem, tested = self.problem, self.tested
        truth, labels = problem.truth[tested], list(problem.classes)
        if not problem.multilabel:
            truth, seen = pd.factorize(truth)
            labels = [labels[code] for code in seen]
        digest = hashlib.sha256(json.dumps(labels).encode())
        ends = np.array([span.stop for span in self.spans])
        for part in (ends, problem.rows[tested], truth, pd.factorize(problem.units[tested])[0]):
            digest.update(np.ascontiguousarray(part, dtype="<i8").tobytes())
        return digest.hexdigest()[:32]

    def keeping(self, splits: Iterable[Split]) -> Self:
        return replace(self, splits=tuple(splits))
