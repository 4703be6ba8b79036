"""What only a page can show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from harness.reporting.blocks import Block, Cell

ROOMY_UP_TO = 16
"""The tiles of a grid with more rows have no room for a number."""


@dataclass(frozen=True)
class Picture:
    """A figure. `name` is the stem of its file."""

    name: str
    svg: str
    description: str
    wide: bool = False


@dataclass(frozen=True)
class Tile:
    """A cell of a grid, with its class in the style sheet and what it says when pointed at."""

    text: str = ""
    shade: str = ""
    hint: str = ""


@dataclass(frozen=True)
class Grid:
    """A square table whose columns stand for the same as its rows."""

    title: Cell
    labels: Sequence[str]
    tiles: Sequence[Sequence[Tile]]

    @property
    def dense(self) -> bool:
        return len(self.labels) > ROOMY_UP_TO

    @property
    def numbered(self) -> bool:
        """Whether the labels are too long to head the columns."""
        longest = max(map(len, self.labels))
        return longest > 3 and (self.dense or longest * len(self.labels) > 60)


@dataclass(frozen=True)
class Gallery:
    """Pictures or grids, side by side where there is room."""

    items: Sequence[Picture | Grid]
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Facts:
    """Headline figures, by what they are."""

    cells: dict[str, Cell]


@dataclass(frozen=True)
class Section:
    """A `folded` section shows only its title until it is opened."""

    title: str
    parts: Sequence["Part"]
    folded: bool = False


Part: TypeAlias = Block | Gallery | Facts | Section
