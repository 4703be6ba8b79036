"""Results in a terminal."""

import math
from collections.abc import Iterator
from itertools import zip_longest

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text as Line

from harness.reporting import outline
from harness.reporting.blocks import Block, Cell, Table, Text, Tone
from harness.reporting.widths import GAP, fitted
from harness.results import Results
from harness.text import escape_controls

_STYLES: dict[Tone, str] = {
    "plain": "",
    "strong": "bold",
    "muted": "dim",
    "good": "green",
    "bad": "red",
    "doubt": "yellow",
}
_INDENT = "  "
_WIDEST_PROSE = 100


def show(results: Results) -> None:
    """Print to stdout. Off a terminal there is no colour, and nothing is wrapped or left out."""
    console = Console()
    encoding = console.encoding
    page = Line("\n").join(_lines(results, console.width if console.is_terminal else math.inf))
    if page.plain.encode(encoding, "replace").decode(encoding) != page.plain:
        page = Line(page.plain.encode(encoding, "backslashreplace").decode(encoding))
    console.print(page, soft_wrap=True)


def as_text(results: Results) -> str:
    return "\n".join(line.plain for line in _lines(results, math.inf))


def _lines(results: Results, width: float) -> Iterator[Line]:
    groups: list[list[Block]] = [
        [Text(outline.header(results))],
        [*outline.standings(results), *outline.particulars(results)],
        [*outline.verdicts(results), *outline.gate(results)],
        [*outline.cautions(results)],
    ]
    previous: Block | None = None
    for group in groups:
        for block in group:
            together = isinstance(previous, Text) and isinstance(block, Text)
            if previous and (block is group[0] or not together):
                yield Line()
            yield from _table(block, width) if isinstance(block, Table) else _prose(block, width)
            previous = block


def _prose(block: Text, width: float, indent: str = "") -> Iterator[Line]:
    label = f"{escape_controls(block.label)}:" if block.label else ""
    hanging = indent + _INDENT * bool(label)
    room = min(width, _WIDEST_PROSE) if math.isfinite(width) else width
    text = f"{label} {escape_controls(block.text)}" if label else escape_controls(block.text)
    for index, part in enumerate(_wrapped(text, room - len(hanging))):
        line = Line(part, style="" if label else _STYLES[block.tone])
        if label and not index:
            line.stylize(_STYLES[block.tone] or "bold", 0, len(label))
        yield Line(hanging if index else indent) + line


def _table(table: Table, width: float) -> Iterator[Line]:
    if table.title:
        yield from _prose(Text(table.title, "strong"), width)
    for index, (part, widths) in enumerate(fitted(table, width - len(_INDENT))):
        if index:
            yield Line()
        # A value without an interval lines up with the values that have one.
        lefts = [c.role == "words" or any(cell.aside for cell in c.cells) for c in part.columns]
        for row in [tuple(Cell(c.title, tone="muted") for c in part.columns), *part.rows]:
            cells = map(_cell, row, widths, lefts)
            for pieces in zip_longest(*cells):
                filled = zip(pieces, widths, strict=True)
                line = Line(" " * GAP).join(piece or Line(" " * size) for piece, size in filled)
                line.rstrip()
                yield Line(_INDENT) + line
    for note in table.notes:
        yield from _prose(Text(note, "muted"), width, _INDENT)


def _cell(cell: Cell, width: int, left: bool) -> list[Line]:
    lines = []
    text = escape_controls(str(cell))
    first, *rest = [text] if cell_len(text) <= width else _wrapped(text, width - 1)
    for part in [first, *(f" {part}" for part in rest)]:
        line, padding = Line(part), " " * (width - cell_len(part))
        line.stylize(_STYLES[cell.tone])
        lines.append(line + padding if left else Line(padding) + line)
    return lines


def _wrapped(text: str, width: float) -> list[str]:
    """Break at spaces, by the room that characters take on a screen."""
    if cell_len(text) <= width:
        return [text]
    room, lines = max(2, int(width)), [""]
    for word in text.split(" "):
        if lines[-1] and cell_len(f"{lines[-1]} {word}") <= room:
            lines[-1] += f" {word}"
        else:
            lines += chop_cells(word, room)
    return lines[1:] or [""]
