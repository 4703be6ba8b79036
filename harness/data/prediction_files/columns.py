"""The columns that the user named, and a finder that hands out the others by name and content."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.arrays import Floats
from harness.cautions import Caution
from harness.data.cells import MISSING_MARKERS, as_text, clean, factorize, quote
from harness.data.column_types.conventions import TableConventions
from harness.data.column_types.detection import type_column
from harness.data.column_types.numbers import find_bare_shares
from harness.data.column_types.typed_column import describe_cells
from harness.data.labels import is_number, merge_key
from harness.data.names import find_column
from harness.data.table import RawTable
from harness.errors import HarnessError
from harness.options import DatasetOptions

_PURPOSES = ("truth", "prediction", "score", "confidence")
_KEY_PURPOSES = ("row", "fold", "repeat", "seed", "group", "classifier")
_SAMPLE_ROWS = 2000


@dataclass(frozen=True)
class PredictionColumns:
    """The columns that the user named. The others are looked for by their names and content.

    `reserved` are those of weights, costs and slices, which a table need not have.
    """

    truth: str | None = None
    prediction: tuple[str, ...] = ()
    score: tuple[str, ...] = ()
    score_prefix: str | None = None
    row: str | None = None
    fold: str | None = None
    repeat: str | None = None
    group: str | None = None
    classifier: tuple[str, ...] = ()
    confidence: str | None = None
    seed: str | None = None
    reserved: tuple[object, ...] = ()


def plain_name(name: str) -> str:
    """Reduce a column's name to its letters and digits, in lower case.

    >>> plain_name(".pred_class"), plain_name("Ground Truth")
    ('predclass', 'groundtruth')
    """
    return re.sub(r"[\W_]", "", name.casefold())


def read_score_column(name: str, cells: pd.Series, conventions: TableConventions) -> Floats | None:
    """Read cells as scores, with 12% as 0.12. Return None if they are no numbers."""
    typed = type_column(name, cells, None, conventions)
    if typed.parser.role != "numeric":
        return None
    values: Floats = typed.values
    if (style := typed.parser.number_style).unit != "%":
        return values
    if (is_bare := find_bare_shares(text := as_text(cells), values, style)).any():
        raise HarnessError(
            f"{conventions.place(name)} mixes percentages with cells such as "
            f"{describe_cells(text, is_bare)}.",
            "Write every score with a % sign, or every one as a number from 0 to 1.",
        )
    return values / 100


def has_fractions(labels: Collection[str]) -> bool:
    """Tell whether a column's distinct values are scores, and cannot be classes."""
    numbers = [text for text in map(str.strip, labels) if is_number(text)]
    return sum(bool(float(text.replace(",", ".")) % 1) for text in numbers) > 10


def find_present(given: Iterable[object], table: RawTable) -> list[str]:
    """Return the exact names of those of the columns that the table has."""
    names = []
    for one in given:
        with suppress(HarnessError):
            names.append(find_column(one, table.names, table.origin, ""))
    return list(dict.fromkeys(names))


class ColumnFinder:
    """Hands out a table's columns, each for one purpose, and notes what it had to assume.

    Attributes:
        given: By purpose, the columns that the user named.
        reserved: The columns of weights, costs and slices that have no other purpose.
        assumed: The flags that would have said what was assumed, such as "--truth actual".
        evident: Those of them whose column is named after the flag, such as "--truth truth".
    """

    def __init__(self, table: RawTable, columns: PredictionColumns, options: DatasetOptions):
        self.table, self.columns = table, columns
        self.conventions = TableConventions(table, options)
        self.given = {purpose: self._resolve(purpose) for purpose in (*_PURPOSES, *_KEY_PURPOSES)}
        self.taken = {name for names in self.given.values() for name in names}
        self.reserved = [
            name for name in find_present(columns.reserved, table) if name not in self.taken
        ]
        self.taken.update(self.reserved)
        self.assumed: list[str] = []
        self.evident: set[str] = set()
        self.cautions: list[Caution] = []
        for purpose in _PURPOSES[1:]:
            if both := set(self.given["truth"]) & set(self.given[purpose]):
                raise HarnessError(
                    f"--truth and --{purpose} both name {quote(both.pop())} of {table.origin}.",
                    "If the answers are in a file of their own, name it with --truth-file.",
                )

    def _resolve(self, purpose: str) -> tuple[str, ...]:
        value = getattr(self.columns, purpose)
        values = () if value is None else value if isinstance(value, tuple | list) else (value,)
        names, origin = self.table.names, self.table.origin
        return tuple(dict.fromkeys(find_column(v, names, origin, f"--{purpose}") for v in values))

    @property
    def free(self) -> list[str]:
        """The columns that have no purpose yet."""
        return [name for name in self.table.names if name not in self.taken]

    def assume(self, purpose: str, name: str) -> None:
        """Take a column for a purpose that the user did not give it."""
        self.taken.add(name)
        self.assumed.append(f"--{purpose} {name}")
        if plain_name(name) == purpose:
            self.evident.add(self.assumed[-1])

    def named(self, names: Collection[str]) -> list[str]:
        """Return the free columns whose plain names are among these."""
        return [name for name in self.free if plain_name(name) in names]

    def find(
        self,
        purpose: str,
        ranked_names: Sequence[Collection[str]],
        fits: Callable[[str], bool] = lambda name: True,
    ) -> str | None:
        """Return the column named for this purpose, or else take a free one with a usual name.

        `ranked_names` lists sets of plain names, of which earlier ones win. A column whose content
        `fits` the purpose wins over all whose content does not.
        """
        if self.given[purpose]:
            return self.given[purpose][0]
        ranks = [found for names in ranked_names if (found := self.named(names))]
        if sum(map(len, ranks)) > 1:
            ranks = [kept for found in ranks if (kept := list(filter(fits, found)))] or ranks
        if not ranks:
            return None
        if len(ranks[0]) > 1:
            raise HarnessError(
                f"{self.table.origin} has both {' and '.join(map(quote, ranks[0]))}.",
                f"Name the right one with --{purpose}.",
            )
        self.assume(purpose, ranks[0][0])
        return ranks[0][0]

    def take_prefixed(self, prefix: str) -> dict[str, str]:
        """Take the free columns that begin with `prefix`, by the rest of their names."""
        found = self.prefixed(prefix)
        self.taken.update(found.values())
        return found

    def prefixed(self, prefix: str) -> dict[str, str]:
        """Return the free columns that begin with `prefix`, by the rest of their names."""
        wanted, size = prefix.lower().replace(" ", "_"), len(prefix)
        return {
            name[size:].strip(): name
            for name in self.free
            if len(name) > size and name[:size].lower().replace(" ", "_") == wanted
        }

    def sample(self, name: str) -> pd.Series:
        """Return evenly spaced cells of a column, which are enough to judge its content."""
        cells = self.table.columns[name]
        # With an odd step, a sample of rows that alternate between two values has both.
        return cells.iloc[:: len(cells) // _SAMPLE_ROWS | 1]

    def labels(self, name: str) -> set[str]:
        """Return the values in a sample of a column, with spellings of one label made equal."""
        spellings = factorize(clean(as_text(self.sample(name)), MISSING_MARKERS))[1]
        return set(map(merge_key, spellings.to_pylist()))

    def numbers(self, name: str) -> Floats | None:
        """Return a sample of a column as scores, or None if it holds something else."""
        try:
            return read_score_column(name, self.sample(name), self.conventions)
        except HarnessError:
            return None  # It may be of no use here, so an ambiguous date or number is no error.

    def is_recoding(self, one: str, other: str) -> bool:
        """Tell whether two columns say the same in every row, if perhaps in other words."""
        codes = [factorize(as_text(self.table.columns[name]))[0] for name in (one, other)]
        # Values are numbered in the order in which they first appear.
        return bool(np.array_equal(codes[0], codes[1]))
