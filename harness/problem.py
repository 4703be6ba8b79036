"""What is to be predicted: all that scoring needs to know about a data set."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from harness.arrays import Array, Floats, Ints


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    """The records of a data set, without their features.

    Attributes:
        truth: Each record's index into `classes`. Multi-label: 0 or 1, one column per label.
        classes: The labels as text, sorted (by value where all are numbers). Multi-label: the
            label columns' names.
        rows: Each record's row in its file, counted from 0 and increasing. Dropped rows leave
            gaps.
        positive: The index of the positive class where there are two classes, else None.
        groups: Each record's group, as text.
        costs: The cost of each decision, as `costs[actual, predicted]`.
    """

    truth: Ints
    classes: tuple[str, ...]
    rows: Ints
    positive: int | None = None
    groups: Array | None = None
    costs: Floats | None = None

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def multilabel(self) -> bool:
        return self.truth.ndim == 2

    @cached_property
    def class_counts(self) -> Ints:
        if self.multilabel:
            return np.asarray(self.truth.sum(axis=0))
        return np.bincount(self.truth, minlength=len(self.classes))

    @cached_property
    def units(self) -> Ints:
        """Number what is independent, from 0: each record's group, or else the record itself."""
        if self.groups is None:
            return np.arange(len(self))
        return np.asarray(pd.factorize(self.groups)[0])
