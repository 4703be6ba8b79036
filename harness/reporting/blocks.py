"""What is to be shown, as plain values. Each format renders them, and does its own escaping."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

Tone = Literal["plain", "strong", "muted", "good", "bad", "doubt"]
Role = Literal["words", "figure", "detail", "optional"]
"""Words align left and all else right. Where room is short, a detail moves to a second table and
what is optional goes."""


@dataclass(frozen=True)
class Span:
    """A value and its bounds, for formats that can draw them."""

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
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 1)


@dataclass(frozen=True)
class Cell:
    """Text, with an `aside` such as its interval. `of` names the classifier that colours it."""

    text: str
    aside: str = ""
    tone: Tone = "plain"
    of: str | None = None
    span: Span | None = None

    def __str__(self) -> str:
        return f"{self.text} {self.aside}" if self.aside else self.text


@dataclass(frozen=True)
class Column:
    title: str
    cells: Sequence[Cell]
    role: Role = "figure"
    scale: Scale | None = None

    @classmethod
    def of(cls, title: str, texts: Iterable[object], role: Role = "figure") -> Self:
        return cls(title, [Cell(str(text)) for text in texts], role)


@dataclass(frozen=True)
class Table:
    """The first column names the rows."""

    columns: Sequence[Column]
    title: str = ""
    notes: Sequence[str] = ()

    @property
    def rows(self) -> list[tuple[Cell, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))

    def cut(self, rows: int, columns: int) -> Self:
        """Keep no more than so many rows and columns, and say what is left out."""
        beyond = {"rows": len(self.columns[0].cells) - rows, "columns": len(self.columns) - columns}
        notes = [f"{n:,} more {kind} are not shown." for kind, n in beyond.items() if n > 0]
        kept = [replace(column, cells=column.cells[:rows]) for column in self.columns[:columns]]
        return replace(self, columns=kept, notes=[*notes, *self.notes])


@dataclass(frozen=True)
class Text:
    """A paragraph. The `label` stands before it and bears the tone."""

    text: str
    tone: Tone = "plain"
    label: str = ""


Block: TypeAlias = Text | Table
