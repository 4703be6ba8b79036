"""Results in a terminal."""

import io
import math
from collections.abc import Iterator

import rich.table
from rich.console import Console
from rich.text import Text as Line

from harness.reporting.blocks import Cell, Table, Text, Tone, select_textual
from harness.reporting.outline import build_outline
from harness.reporting.render.widths import GAP, split_to_fit
from harness.reporting.wording import describe_subject_and_work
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
_INDENT = " " * GAP
_MAX_PROSE_WIDTH = 100


def print_results(results: Results) -> None:
    """Print to stdout. Off a terminal there is no colour, and nothing is wrapped or left out."""
    console = Console()
    encoding = console.encoding
    width = console.width if console.is_terminal else math.inf
    page = Line("\n").join(_render_lines(results, console, width))
    if page.plain.encode(encoding, "replace").decode(encoding) != page.plain:
        page = Line(page.plain.encode(encoding, "backslashreplace").decode(encoding))
    console.print(page, soft_wrap=True)


def format_results(results: Results) -> str:
    """Return what `print_results` writes to a pipe."""
    console = Console(file=io.StringIO(), force_jupyter=False)
    return "\n".join(line.plain for line in _render_lines(results, console, math.inf))


def _render_lines(results: Results, console: Console, width: float) -> Iterator[Line]:
    """The conclusion comes last, where it stays in sight after long tables."""
    outline = build_outline(results, "terminal")
    yield from _render_text(Text(describe_subject_and_work(results)), console, width)
    parts = [outline.opening, outline.body, outline.appendix]
    for part in [*parts, *([group] for group in outline.conclusion)]:
        previous = None
        for block in select_textual(part):
            if not (isinstance(previous, Text) and isinstance(block, Text)):
                yield Line()
            if isinstance(block, Table):
                yield from _render_table(block, console, width)
            else:
                yield from _render_text(block, console, width)
            previous = block


def _render_text(block: Text, console: Console, width: float, indent: str = "") -> Iterator[Line]:
    text, style = Line(escape_controls(str(block))), _STYLES[block.tone]
    if block.label:
        text.stylize(style or "bold", 0, len(escape_controls(block.label)) + 1)
    else:
        text.stylize(style)
    if math.isinf(width):
        yield Line(indent) + text
        return
    hanging = indent + _INDENT if block.label else indent
    room = max(2, min(int(width), _MAX_PROSE_WIDTH) - len(hanging))
    for index, line in enumerate(text.wrap(console, room)):
        line.rstrip()
        yield Line(hanging if index else indent) + line


def _render_table(table: Table, console: Console, width: float) -> Iterator[Line]:
    if table.title:
        yield from _render_text(Text(table.title, "strong"), console, width)
    for index, (part, widths) in enumerate(split_to_fit(table, width - len(_INDENT))):
        if index:
            yield Line()
        options = console.options.update_width(sum(widths) + GAP * len(widths))
        for segments in console.render_lines(_make_rich_table(part, widths), options, pad=False):
            line = Line.assemble(*((one.text, one.style or "") for one in segments))
            line.rstrip()
            yield line
    for note in table.notes:
        yield from _render_text(Text(note, "muted"), console, width, _INDENT)


def _make_rich_table(table: Table, widths: list[int]) -> rich.table.Table:
    grid = rich.table.Table(box=None, padding=(0, 0, 0, GAP), header_style="")
    for column, width in zip(table.columns, widths, strict=True):
        # A column with intervals aligns left, so that a value without one lines up with the rest.
        is_left = column.role == "words" or any(cell.aside for cell in column.cells)
        header = _make_rich_text(Cell(column.title, tone="muted"))
        grid.add_column(
            header, width=width, justify="left" if is_left else "right", overflow="fold"
        )
    for row in table.rows:
        grid.add_row(*map(_make_rich_text, row))
    return grid


def _make_rich_text(cell: Cell) -> Line:
    """Wrap a cell's text, because rich would read a plain string as markup."""
    return Line.assemble((escape_controls(str(cell)), _STYLES[cell.tone]))
