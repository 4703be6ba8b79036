"""The classification problem: all that scoring needs to know about a data set."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from harness.arrays import Array, Floats, Ints


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    """The rows of a data set, without their features.

    Attributes:
        y_true: Each row's index into `classes`. Multi-label: 0 or 1, one column per label.
        classes: The labels as text, sorted (by value where all are numbers). Multi-label: the
            names of the label columns.
        row_numbers: Each row's number in its file, counted from 0 and increasing. The numbers of
            dropped rows are skipped. Everything else refers to a row by its position here.
        positive: The index of the positive class where there are two classes, else None.
        groups: Each row's group, as text.
        costs: The cost of each prediction, as `costs[actual, predicted]`.
    """

    y_true: Ints
    classes: tuple[str, ...]
    row_numbers: Ints
    positive: int | None = None
    groups: Array | None = None
    costs: Floats | None = None

    def __len__(self) -> int:
        return len(self.y_true)

    @property
    def multilabel(self) -> bool:
        return self.y_true.ndim == 2

    @cached_property
    def class_counts(self) -> Ints:
        """The number of rows in each class, or with each label."""
        return self.count_classes(np.arange(len(self)))

    def count_classes(self, rows: Ints) -> Ints:
        """Count the rows at these positions by class, or by label."""
        if self.multilabel:
            return np.asarray(self.y_true[rows].sum(axis=0))
        return np.bincount(self.y_true[rows], minlength=len(self.classes))

    @cached_property
    def units(self) -> Ints:
        """Each row's independent sampling unit, numbered from 0: its group, or the row itself."""
        if self.groups is None:
            return np.arange(len(self))
        return np.asarray(pd.factorize(self.groups)[0])
