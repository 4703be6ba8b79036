"""Which columns of a table fit a line of so many characters, in a terminal or in LaTeX."""

from collections.abc import Iterator
from dataclasses import replace

from rich.cells import cell_len

from harness.reporting.blocks import Column, Role, Table
from harness.text import escape_controls

GAP = 2
"""The number of spaces between two columns."""
_MIN_NAMES_WIDTH = 14
_MAX_TITLE_WIDTH = 24


def measure_column(column: Column) -> int:
    """Return the width that a column needs if nothing wraps."""
    return max(cell_len(escape_controls(text)) for text in (column.title, *map(str, column.cells)))


def split_to_fit(table: Table, room: float) -> Iterator[tuple[Table, list[int]]]:
    """Yield the table in parts that fit, with the widths at which their columns wrap.

    Each part repeats the first column. If the details do not all fit, they move to a further part
    together. Optional columns fill whatever room is left in the first part.
    """
    if _add_widths(widths := [measure_column(column) for column in table.columns]) <= room:
        yield table, widths
        return
    names, *rest = table.columns
    widths = [_choose_width(column, room) for column in rest]

    def find(*roles: Role) -> list[int]:
        return [index for index, column in enumerate(rest) if column.role in roles]

    main, details = find("words", "number"), find("detail")
    spare = room - _add_widths([widths[index] for index in main]) - GAP
    names_width = int(min(measure_column(names), spare if spare >= _MIN_NAMES_WIDTH else room // 3))

    def has_room(indices: list[int]) -> bool:
        return _add_widths([names_width, *(widths[index] for index in indices)]) <= room

    if has_room(main + details):
        main, details = main + details, []
    for index in find("optional"):
        if has_room([*main, index]):
            main.append(index)
    for waiting in (sorted(main), details):
        while waiting:
            n_kept = next((n for n in range(len(waiting), 1, -1) if has_room(waiting[:n])), 1)
            kept, waiting = waiting[:n_kept], waiting[n_kept:]
            part = Table([names, *(rest[index] for index in kept)])
            yield part, [names_width, *(widths[index] for index in kept)]


def _choose_width(column: Column, room: float) -> int:
    """Classifiers' names and long titles may wrap. Numbers never do."""
    cells_width = measure_column(replace(column, title=""))
    if any(cell.classifier is not None and cell.span is None for cell in column.cells):
        return max(1, int(min(cells_width, room // 4)))
    return min(measure_column(column), max(cells_width, _MAX_TITLE_WIDTH))


def _add_widths(widths: list[int]) -> int:
    return sum(widths) + GAP * (len(widths) - 1)
