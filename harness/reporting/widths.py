"""Tables made to fit a page of so many characters."""

from collections.abc import Iterator
from dataclasses import replace

from rich.cells import cell_len

from harness.reporting.blocks import Column, Role, Table
from harness.text import escape_controls

GAP = 2
_NARROWEST_NAMES = 14
_LONG_TITLE = 24


def natural_width(column: Column) -> int:
    return max(cell_len(escape_controls(text)) for text in (column.title, *map(str, column.cells)))


def fitted(table: Table, room: float) -> Iterator[tuple[Table, list[int]]]:
    """Yield the table in parts that fit, with the widths at which their columns wrap.

    Details move on together to a further part, and optional columns fill what room is left.
    """
    if _total(widths := [natural_width(column) for column in table.columns]) <= room:
        yield table, widths
        return
    names, *rest = table.columns
    widths = [_wrapped_width(column, room) for column in rest]
    essential = [w for w, c in zip(widths, rest, strict=True) if c.role in ("words", "figure")]
    left = room - _total(essential) - GAP
    first = int(min(natural_width(names), left if left >= _NARROWEST_NAMES else room // 3))

    def fits(indices: list[int]) -> bool:
        return _total([first, *(widths[index] for index in indices)]) <= room

    def having(*roles: Role) -> list[int]:
        return [index for index, column in enumerate(rest) if column.role in roles]

    main, details = having("words", "figure"), having("detail")
    if fits(main + details):
        main, details = main + details, []
    for index in having("optional"):
        main += [index] * fits([*main, index])
    for waiting in (sorted(main), details):
        while waiting:
            count = next((n for n in range(len(waiting), 1, -1) if fits(waiting[:n])), 1)
            kept, waiting = waiting[:count], waiting[count:]
            yield Table([names, *(rest[i] for i in kept)]), [first, *(widths[i] for i in kept)]


def _wrapped_width(column: Column, room: float) -> int:
    """Titles and cells may hold users' names, which wrap. Figures never do."""
    cells = natural_width(replace(column, title=""))
    if any(cell.of is not None and cell.span is None for cell in column.cells):
        return max(1, int(min(cells, room // 4)))
    return min(natural_width(column), max(cells, _LONG_TITLE))


def _total(widths: list[int]) -> int:
    return sum(widths) + GAP * (len(widths) - 1)
