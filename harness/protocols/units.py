"""Random splits that keep each sampling unit, which is a group or else a row, on one side."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from sklearn import model_selection

from harness.arrays import Array, Floats, Ints
from harness.errors import HarnessError
from harness.problem import Problem


@dataclass(frozen=True, eq=False)
class SamplingUnits:
    """The rows of a problem, gathered into the units that are drawn.

    Attributes:
        unit_of_row: Each row's unit, numbered from 0.
        has_class: Whether a unit has a row of a class or label, as (n_units, n_classes).
        noun: What messages call the units, such as "rows" or "groups".
    """

    unit_of_row: Ints
    has_class: Array
    multilabel: bool
    noun: str

    @classmethod
    def of(cls, y_true: Ints, units: Ints, noun: str) -> Self:
        """Gather rows into units, given each row's class or labels and the id of its unit."""
        unit = np.unique(units, return_inverse=True)[1]
        rows, labels = np.nonzero(y_true) if y_true.ndim == 2 else (slice(None), y_true)
        has_class = np.zeros((unit.max() + 1, labels.max(initial=0) + 1), dtype=bool)
        has_class[unit[rows], labels] = True
        return cls(unit, has_class, y_true.ndim == 2, noun)

    @classmethod
    def of_problem(cls, problem: Problem) -> Self:
        """Gather all the rows of a problem."""
        return cls.of(problem.y_true, problem.units, "rows" if problem.groups is None else "groups")

    def __len__(self) -> int:
        return len(self.has_class)

    @cached_property
    def strata(self) -> Ints:
        """The rarest class that each unit holds, since that is the one a fold may run out of."""
        rarest_first = np.argsort(self.has_class.sum(axis=0), kind="stable")
        return np.asarray(rarest_first[self.has_class[:, rarest_first].argmax(axis=1)])

    def select_rows(self, units: Ints) -> Ints:
        """Return the rows of these units, in order, as often as their unit is listed."""
        times = np.bincount(units, minlength=len(self))[self.unit_of_row]
        return np.repeat(np.arange(len(times)), times)

    def draw_folds(self, n_folds: int, n_repeats: int, stratify: bool, seed: int) -> list[Ints]:
        """Return the test rows of each fold, repeat after repeat."""
        if len(self) < n_folds:
            raise HarnessError(
                f"{n_folds} folds need at least {n_folds} {self.noun}, and there are {len(self)}.",
                "Lower protocol.folds, or bring more data.",
            )
        if stratify and (self.multilabel or np.bincount(self.strata).max() < n_folds):
            assignments = self._assign_parts(np.full(n_folds, 1 / n_folds), n_repeats, seed)
            return [
                self.select_rows(np.flatnonzero(parts == fold))
                for parts in assignments
                for fold in range(n_folds)
            ]
        splitter_class = (
            model_selection.RepeatedStratifiedKFold if stratify else model_selection.RepeatedKFold
        )
        splitter = splitter_class(n_splits=n_folds, n_repeats=n_repeats, random_state=seed)
        # scikit-learn warns of a class with fewer rows than folds. The small_class caution says so.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return [self.select_rows(test) for _, test in splitter.split(self.strata, self.strata)]

    def draw_holdouts(self, share: float, n_repeats: int, stratify: bool, seed: int) -> list[Ints]:
        """Return the test rows of each repeat."""
        n_test = int(np.ceil(round(share * len(self), 9)))
        if n_test >= len(self):
            raise HarnessError(
                f"testing on {share:.0%} of {len(self)} {self.noun} leaves none to train on.",
                "Lower protocol.test_size.",
            )
        stratum_sizes = np.unique(self.strata, return_counts=True)[1]
        too_few = stratum_sizes.min() < 2 or min(n_test, len(self) - n_test) < len(stratum_sizes)
        if stratify and (self.multilabel or too_few):
            assignments = self._assign_parts(
                np.array([n_test, len(self) - n_test]) / len(self), n_repeats, seed
            )
            return [self.select_rows(np.flatnonzero(parts == 0)) for parts in assignments]
        splitter_class = (
            model_selection.StratifiedShuffleSplit if stratify else model_selection.ShuffleSplit
        )
        splitter = splitter_class(n_splits=n_repeats, test_size=n_test, random_state=seed)
        return [self.select_rows(test) for _, test in splitter.split(self.strata, self.strata)]

    def draw_bootstraps(self, n_repeats: int, stratify: bool, seed: int) -> list[Ints]:
        """Return the training rows of each repeat. A draw that leaves no unit out is redrawn."""
        strata = self.strata if stratify else np.zeros(len(self), int)
        pools = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
        if len(pools) == len(self):
            raise HarnessError(
                f"a bootstrap needs more than {len(self)} {self.noun}.", "Bring more data."
            )
        rng = np.random.default_rng(seed)
        train_sets: list[Ints] = []
        while len(train_sets) < n_repeats:
            drawn = np.concatenate([rng.choice(pool, len(pool)) for pool in pools])
            if len(np.unique(drawn)) < len(self):
                train_sets.append(self.select_rows(drawn))
        return train_sets

    def _assign_parts(self, shares: Floats, n_repeats: int, seed: int) -> Iterator[Ints]:
        rng = np.random.default_rng(seed)
        return (stratify_iteratively(self.has_class, shares, rng) for _ in range(n_repeats))


def stratify_iteratively(has_class: Array, shares: Floats, rng: np.random.Generator) -> Ints:
    """Assign each unit to a part, so that every part gets its share of every label.

    This is the iterative stratification of Sechidis, Tsoumakas and Vlahavas. It starts with the
    rarest label, and gives each unit to the part that is furthest from its share of that label.
    Unlike scikit-learn's splitters it takes several labels and tiny classes. No part is left empty.
    """
    part_of = np.full(len(has_class), -1)
    room = shares * len(has_class)
    wanted = np.outer(has_class.sum(axis=0), shares)
    while (unassigned := part_of < 0).any():
        n_left = has_class[unassigned].sum(axis=0)
        label = int(np.where(n_left > 0, n_left, np.inf).argmin())
        candidates = unassigned & has_class[:, label] if n_left.any() else unassigned
        for unit in rng.permutation(np.flatnonzero(candidates)):
            need = wanted[label] if n_left.any() else room
            # Of the parts that are not full, take the one that lacks most of this label. Ties go to
            # the emptiest part and are then broken at random. lexsort sorts by its last key first.
            order = np.lexsort((rng.random(len(room)), room, need.round(9), room > 1e-9))
            part_of[unit] = part = order[-1]
            room[part] -= 1
            wanted[has_class[unit], part] -= 1
    # A part that is still empty takes one unit from the largest.
    for part in np.setdiff1d(np.arange(len(shares)), part_of):
        part_of[np.argmax(part_of == np.bincount(part_of).argmax())] = part
    return part_of
