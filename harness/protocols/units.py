"""Random splits of units. A unit is a group or else a record, and never straddles a split."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from sklearn import model_selection

from harness.arrays import Array, Floats, Ints
from harness.errors import HarnessError


@dataclass(frozen=True, eq=False)
class Units:
    """Each record's unit, and the classes or labels that each unit holds."""

    of_record: Ints
    holds: Array
    multilabel: bool
    noun: str

    @classmethod
    def of(cls, truth: Ints, units: Ints, noun: str) -> Self:
        unit = np.unique(units, return_inverse=True)[1]
        records, labels = np.nonzero(truth) if truth.ndim == 2 else (slice(None), truth)
        holds = np.zeros((unit.max() + 1, labels.max(initial=0) + 1), dtype=bool)
        holds[unit[records], labels] = True
        return cls(unit, holds, truth.ndim == 2, noun)

    def __len__(self) -> int:
        return len(self.holds)

    @cached_property
    def strata(self) -> Ints:
        """The rarest class that each unit holds, since that is the one a fold may run out of."""
        rarest_first = np.argsort(self.holds.sum(axis=0), kind="stable")
        return np.asarray(rarest_first[self.holds[:, rarest_first].argmax(axis=1)])

    def records(self, units: Ints) -> Ints:
        """Return the records of these units, in order, as often as their unit is listed."""
        times = np.bincount(units, minlength=len(self))[self.of_record]
        return np.repeat(np.arange(len(times)), times)

    def folds(self, folds: int, repeats: int, stratify: bool, seed: int) -> list[Ints]:
        """Return the test records of each fold, repeat after repeat."""
        if len(self) < folds:
            raise HarnessError(
                f"{folds} folds need at least {folds} {self.noun}, and there are {len(self)}.",
                "Lower protocol.folds, or bring more data.",
            )
        if stratify and (self.multilabel or np.bincount(self.strata).max() < folds):
            dealt = self._deals(np.full(folds, 1 / folds), repeats, seed)
            return [
                self.records(np.flatnonzero(deal == fold))
                for deal in dealt
                for fold in range(folds)
            ]
        kind = (
            model_selection.RepeatedStratifiedKFold if stratify else model_selection.RepeatedKFold
        )
        splitter = kind(n_splits=folds, n_repeats=repeats, random_state=seed)
        # A class smaller than the fold count gets a caution of ours instead.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return [self.records(test) for _, test in splitter.split(self.strata, self.strata)]

    def holdouts(self, share: float, repeats: int, stratify: bool, seed: int) -> list[Ints]:
        """Return the test records of each repeat."""
        size = int(np.ceil(round(share * len(self), 9)))
        if size >= len(self):
            raise HarnessError(
                f"testing on {share:.0%} of {len(self)} {self.noun} leaves none to train on.",
                "Lower protocol.test_size.",
            )
        sizes = np.unique(self.strata, return_counts=True)[1]
        too_few = sizes.min() < 2 or min(size, len(self) - size) < len(sizes)
        if stratify and (self.multilabel or too_few):
            dealt = self._deals(np.array([size, len(self) - size]) / len(self), repeats, seed)
            return [self.records(np.flatnonzero(deal == 0)) for deal in dealt]
        kind = model_selection.StratifiedShuffleSplit if stratify else model_selection.ShuffleSplit
        splitter = kind(n_splits=repeats, test_size=size, random_state=seed)
        return [self.records(test) for _, test in splitter.split(self.strata, self.strata)]

    def bootstraps(self, repeats: int, stratify: bool, seed: int) -> list[Ints]:
        """Return the training records of each repeat. A draw that misses no unit is redrawn."""
        strata = self.strata if stratify else np.zeros(len(self), int)
        pools = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
        if len(pools) == len(self):
            raise HarnessError(
                f"a bootstrap needs more than {len(self)} {self.noun}.", "Bring more data."
            )
        random = np.random.default_rng(seed)
        bags: list[Ints] = []
        while len(bags) < repeats:
            drawn = np.concatenate([random.choice(pool, len(pool)) for pool in pools])
            if len(np.unique(drawn)) < len(self):
                bags.append(self.records(drawn))
        return bags

    def _deals(self, shares: Floats, repeats: int, seed: int) -> Iterator[Ints]:
        random = np.random.default_rng(seed)
        return (deal(self.holds, shares, random) for _ in range(repeats))


def deal(holds: Array, shares: Floats, random: np.random.Generator) -> Ints:
    """Deal units into parts that each get their share of every label.

    This is Sechidis, Tsoumakas and Vlahavas's iterative stratification: the rarest label goes
    first, each unit to the part that most wants that label. No part is left empty.
    """
    part_of = np.full(len(holds), -1)
    room = shares * len(holds)
    wanted = np.outer(holds.sum(axis=0), shares)
    while (waiting := part_of < 0).any():
        left = holds[waiting].sum(axis=0)
        label = int(np.where(left > 0, left, np.inf).argmin())
        turn = waiting & holds[:, label] if left.any() else waiting
        for unit in random.permutation(np.flatnonzero(turn)):
            need = wanted[label] if left.any() else room
            order = np.lexsort((random.random(len(room)), room, need.round(9), room > 1e-9))
            part_of[unit] = part = order[-1]
            room[part] -= 1
            wanted[holds[unit], part] -= 1
    for part in np.setdiff1d(np.arange(len(shares)), part_of):
        part_of[np.argmax(part_of == np.bincount(part_of).argmax())] = part
    return part_of
