"""Blocks as Markdown."""

import re
from collections.abc import Iterable

from harness.reporting.blocks import Block, Cell, Table
from harness.text import UNDEFINED, escape_controls

# The file is also read as it is, so what cannot be markup is not escaped: an interval, an
# underscore inside a word, and "<" before a space.
_SPECIAL = re.compile(
    r"""(?P<interval> \[ [-+\d.]+ ,[ ] [-+\d.]+ \] (?![(\[:]) )
    | [\\`*\[\]>|$~&#@] | <(?![ ]) | (?<![^\W_])_ | _(?![^\W_]) | :(?=//) | (?<=www)\.
    | ^[-+=](?![\d.])""",
    re.VERBOSE,
)
_NUMBERED = re.compile(r"^(\d+)([.)](?: |$))")


def escape_markdown(text: str) -> str:
    r"""Make text show as it is, on one line: in a paragraph, a heading, a link or a table.

    >>> print(escape_markdown("roc_auc of <b>a|b</b>"))
    roc_auc of \<b\>a\|b\</b\>
    """
    text = escape_controls(text)
    body = text.lstrip(" ")
    escaped = _SPECIAL.sub(lambda found: found["interval"] or f"\\{found[0]}", body)
    return "&#32;" * (len(text) - len(body)) + _NUMBERED.sub(r"\1\\\2", escaped)


def render(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_block, blocks)) + "\n"


def _block(block: Block) -> str:
    if isinstance(block, Table):
        return _table(block)
    return f"{_bold(block.label)}: " * bool(block.label) + escape_markdown(block.text)


def _table(table: Table) -> str:
    lines = [
        [escape_markdown(column.title) for column in table.columns],
        [":--" if column.role == "words" else "--:" for column in table.columns],
        *(map(_cell, row) for row in table.rows),
    ]
    grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    title = [_bold(table.title)] if table.title else []
    return "\n\n".join([*title, grid, *map(escape_markdown, table.notes)])


def _cell(cell: Cell) -> str:
    if str(cell) == UNDEFINED:
        return UNDEFINED
    return _bold(str(cell)) if cell.tone == "strong" else escape_markdown(str(cell))


def _bold(text: str) -> str:
    return f"**{escape_markdown(text.strip())}**"
