"""The parts of pyarrow that its manual does not promise. No other module uses them.

`ParquetFile.reader` reads a column by its position, also where it is a leaf of a nested one or
shares its name, and can open a row group without reading a row. Without it, a column is read by
its path, which may read others beside it, and a row group is checked by reading one row.
"""

from collections.abc import Iterable
from typing import Any


def check_row_group(file: Any, group: int) -> None:
    """Raise an error for damaged metadata, on which `RowGroupMetaData.column` would abort."""
    reader = getattr(file, "reader", None)
    batches = (
        file.iter_batches(1, [group], use_threads=False)
        if reader is None
        else reader.iter_batches(0, [group], use_threads=False)
    )
    next(batches, None)


def read_leaf(file: Any, group: int, position: int, batch_size: int | None) -> Iterable[Any]:
    """Return the batches of one column of a row group. Without a size, it is read at once."""
    reader, columns = getattr(file, "reader", None), [position]
    if reader is None:
        reader, columns = file, [file.schema.column(position).path]
    if batch_size is None:
        return list(reader.read_row_group(group, columns, use_threads=False).to_batches())
    batches: Iterable[Any] = reader.iter_batches(batch_size, [group], columns, use_threads=False)
    return batches
