"""Blocks: the plain values that sections yield and renderers show.

Their text is never markup, so each renderer does its own escaping. Every output shows `Text`,
`Table` and the contents of a `Group`. Only the HTML report shows `Facts` and `Gallery`.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Self, TypeAlias

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Tone = Literal["plain", "strong", "muted", "good", "bad", "doubt"]
Role = Literal["words", "number", "detail", "optional"]
"""What a column holds. Words align left, and the other three hold numbers and align right. Where
a table is too wide, an optional column is left out and a detail moves to a second table."""

MAX_ROOMY_GRID = 16
"""The tiles of a grid with more rows than this are too small to hold a number."""


@dataclass(frozen=True)
class Text:
    """A paragraph. A `label` is shown before the text, and the tone then applies to the label."""

    text: str
    tone: Tone = "plain"
    label: str = ""

    def __str__(self) -> str:
        return f"{self.label}: {self.text}" if self.label else self.text


@dataclass(frozen=True)
class Span:
    """A value and its bounds, which the HTML report draws beside their cell."""

    value: float
    low: float = math.nan
    high: float = math.nan


@dataclass(frozen=True)
class Scale:
    """The axis on which a column's spans are drawn."""

    low: float
    high: float

    @classmethod
    def around(cls, spans: Iterable[Span]) -> Self | None:
        """Enclose the spans between round numbers.

        >>> Scale.around([Span(0.93, 0.897, 0.95), Span(0.977)])
        Scale(low=0.89, high=0.98)
        """
        values = [x for span in spans for x in vars(span).values() if math.isfinite(x)]
        if not values or math.isclose(low := min(values), high := max(values), abs_tol=1e-12):
            return None
        unit = 10.0 ** math.floor(math.log10((high - low) / 8))
        step = next(unit * n for n in (1, 2, 5, 10) if unit * n >= (high - low) / 8)
        ends = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        return cls(*(float(f"{end * step:.12g}") for end in ends))

    def percent(self, value: float) -> float:
        """Say how far along the axis a value lies, from 0 to 100."""
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 1)


@dataclass(frozen=True)
class Cell:
    """A cell of a table.

    Attributes:
        aside: Less important text that follows, such as an interval.
        classifier: The classifier whose colour marks the cell.
    """

    text: str
    aside: str = ""
    tone: Tone = "plain"
    classifier: str | None = None
    span: Span | None = None

    def __str__(self) -> str:
        return f"{self.text} {self.aside}" if self.aside else self.text


@dataclass(frozen=True)
class Column:
    """A column of a table. If it has a `scale`, the spans of its cells are drawn on that."""

    title: str
    cells: Sequence[Cell]
    role: Role = "number"
    scale: Scale | None = None

    @classmethod
    def of(cls, title: str, values: Iterable[object], role: Role = "number") -> Self:
        """Make a column of plain cells."""
        return cls(title, [Cell(str(value)) for value in values], role)


@dataclass(frozen=True)
class Table:
    """A table whose first column names the rows.

    Attributes:
        figure: Draws the same intervals as the table. It is only saved as a file.
    """

    columns: Sequence[Column]
    title: str = ""
    notes: Sequence[str] = ()
    figure: "Picture | None" = None

    @property
    def rows(self) -> list[tuple[Cell, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))

    def truncate(self, n_rows: int, n_columns: int) -> Self:
        """Keep the first rows and columns, and add a note on how many are left out."""
        extra = {
            "rows": len(self.columns[0].cells) - n_rows,
            "columns": len(self.columns) - n_columns,
        }
        notes = [f"{n:,} more {kind} are not shown." for kind, n in extra.items() if n > 0]
        kept = [replace(column, cells=column.cells[:n_rows]) for column in self.columns[:n_columns]]
        return replace(self, columns=kept, notes=[*notes, *self.notes])


@dataclass(frozen=True)
class Facts:
    """A few numbers in large type. The key of each cell is its caption."""

    cells: dict[str, Cell]


@dataclass(frozen=True)
class Picture:
    """A figure, which is not drawn until an output shows it.

    Attributes:
        name: The stem of its file in figures/.
        draw: Draws it on axes from `figures.canvas`, and returns them.
        description: Its text for screen readers.
        wide: Whether it was drawn at the greater of the two widths.
    """

    name: str
    draw: Callable[[], "Axes"]
    description: str
    wide: bool = False


@dataclass(frozen=True)
class Tile:
    """A cell of a grid. `shade` is its class in the style sheet, and `hint` is its tooltip."""

    text: str = ""
    shade: str = ""
    hint: str = ""


@dataclass(frozen=True)
class Grid:
    """A square table with the same labels for rows and columns, such as a confusion matrix.

    Attributes:
        name: The stem of its file in figures/.
        down, across: What its rows and its columns stand for.
    """

    name: str
    title: Cell
    labels: Sequence[str]
    tiles: Sequence[Sequence[Tile]]
    down: str
    across: str

    @property
    def is_dense(self) -> bool:
        return len(self.labels) > MAX_ROOMY_GRID

    @property
    def is_numbered(self) -> bool:
        """Whether numbers head the columns, because the labels are too long."""
        longest = max(map(len, self.labels))
        return longest > 3 and (self.is_dense or longest * len(self.labels) > 60)


@dataclass(frozen=True)
class Gallery:
    """Pictures or grids, side by side where there is room."""

    items: Sequence[Picture | Grid]
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Group:
    """Blocks under a heading. The HTML report shows a `folded` group only once it is opened."""

    title: str
    blocks: Sequence["Block"]
    folded: bool = False


Block: TypeAlias = Text | Table | Facts | Gallery | Group


def flatten(blocks: Iterable[Block]) -> Iterator[Block]:
    """Replace each group by its blocks."""
    for block in blocks:
        if isinstance(block, Group):
            yield from flatten(block.blocks)
        else:
            yield block


def select_textual(blocks: Iterable[Block]) -> list[Text | Table]:
    """Return the paragraphs and tables among the blocks, which is all that plain text can show."""
    return [block for block in flatten(blocks) if isinstance(block, Text | Table)]
