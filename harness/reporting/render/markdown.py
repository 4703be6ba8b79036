"""Results as Markdown."""

import re
from collections.abc import Iterable

from harness.reporting.blocks import Cell, Group, Table, Text, select_textual
from harness.reporting.outline import build_outline
from harness.reporting.wording import describe_subject_and_work, write_title
from harness.results import Results
from harness.text import UNDEFINED, escape_controls

# People also read these files unrendered, so three things that cannot be markup are not escaped:
# an interval, an underscore inside a word, and "<" before a space.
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


def render_summary(results: Results) -> str:
    """Return summary.md. Its whole body stands under one heading."""
    outline = build_outline(results, "summary")
    parts = [
        f"# {escape_markdown(write_title(results))}\n",
        f"{escape_markdown(describe_subject_and_work(results))}\n",
    ]
    body = Group("Leaderboard", outline.body)
    for group in [*outline.opening, *outline.conclusion, body, *outline.appendix]:
        if blocks := select_textual(group.blocks):
            parts.append(f"## {escape_markdown(group.title)}\n\n{render_blocks(blocks)}")
    return "\n".join(parts)


def render_blocks(blocks: Iterable[Text | Table]) -> str:
    return "\n\n".join(map(_render_block, blocks)) + "\n"


def _render_block(block: Text | Table) -> str:
    if isinstance(block, Table):
        return _render_table(block)
    text = escape_markdown(block.text)
    return f"{_embolden(block.label)}: {text}" if block.label else text


def _render_table(table: Table) -> str:
    lines = [
        [escape_markdown(column.title) for column in table.columns],
        [":--" if column.role == "words" else "--:" for column in table.columns],
        *(map(_render_cell, row) for row in table.rows),
    ]
    grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    title = [_embolden(table.title)] if table.title else []
    return "\n\n".join([*title, grid, *map(escape_markdown, table.notes)])


def _render_cell(cell: Cell) -> str:
    if str(cell) == UNDEFINED:
        return UNDEFINED
    return _embolden(str(cell)) if cell.tone == "strong" else escape_markdown(str(cell))


def _embolden(text: str) -> str:
    return f"**{escape_markdown(text.strip())}**"
