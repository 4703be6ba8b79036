"""Splits a table that is too wide for a page, since paper cannot scroll."""

from collections.abc import Iterator
from dataclasses import replace

from rich.cells import cell_len

from harness.reporting.blocks import Column, Table

_PAGE_WIDTH = 900
_CHARACTER_WIDTH, _PADDING, _AXIS_WIDTH = 7.6, 16, 94
_LONGEST_UNWRAPPED = 22
"""Words wrap beyond this many characters. Lengths are otherwise in CSS pixels."""


def split_for_page(table: Table) -> Iterator[Table]:
    """Yield the table in parts, each with the first column. Details and optional ones go last."""
    names, *rest = table.columns
    waiting = sorted(range(len(rest)), key=lambda at: rest[at].role in ("detail", "optional"))
    while True:
        room, n_kept = _PAGE_WIDTH - _estimate_width(names), 0
        for at in waiting:
            if (room := room - _estimate_width(rest[at])) < 0 and n_kept:
                break
            n_kept += 1
        kept, waiting = sorted(waiting[:n_kept]), waiting[n_kept:]
        yield replace(table, columns=[names, *(rest[at] for at in kept)])
        if not waiting:
            return


def _estimate_width(column: Column) -> float:
    """Estimate the least width, at which titles wrap and intervals stand below their values."""
    texts = [text for cell in column.cells for text in (cell.text, cell.aside)]
    longest = max(map(cell_len, texts), default=0)
    if column.role == "words":
        longest = min(max((cell_len(str(c)) for c in column.cells), default=0), _LONGEST_UNWRAPPED)
    in_title = min(max(map(cell_len, column.title.split()), default=0), _LONGEST_UNWRAPPED)
    axis = _AXIS_WIDTH if column.scale else 0
    return _CHARACTER_WIDTH * max(longest, in_title) + _PADDING + axis
