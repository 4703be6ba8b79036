"""What is known of the rows besides their labels. No fit and no overall score depends on it."""

from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from harness.arrays import Array, Ints


@dataclass(frozen=True, eq=False)
class Slicing:
    """The subgroups into which one column divides the rows.

    Attributes:
        codes: Each row's index into `subgroups`.
        cuts: The points at which the user asked for its numbers to be cut, if any.
    """

    column: str
    subgroups: tuple[str, ...]
    codes: Ints
    cuts: tuple[float, ...] | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class RowDetails:
    """The ids, columns and subgroups of a problem's rows, in the problem's order.

    Attributes:
        ids: What the user calls each row, as text or whole numbers.
        values: The rows' own columns, indexed by position in the problem. A run that is loaded from
            its folder has them only for the rows in errors.csv.
    """

    ids: Array | None = None
    values: pd.DataFrame | None = None
    slicings: tuple[Slicing, ...] = ()

    def take(self, rows: Ints) -> Self:
        """Return the details of the rows at these positions."""
        values = self.values
        return replace(
            self,
            ids=None if self.ids is None else self.ids[rows],
            values=None if values is None else values.loc[rows].reset_index(drop=True),
            slicings=tuple(replace(one, codes=one.codes[rows]) for one in self.slicings),
        )
