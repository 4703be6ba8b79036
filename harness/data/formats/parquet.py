"""Parquet files."""

from pathlib import Path

import pyarrow as pa

from harness.data.formats.content import damaged_error
from harness.data.limits import check_size, check_width
from harness.data.names import tidy_names
from harness.data.table import RawTable
from harness.errors import HarnessError
from harness.options import DatasetOptions, Limits

KEYS = ()


def detect(data: bytes) -> bool:
    """Tell whether the bytes have Parquet's signature."""
    # A header of text may begin with the same four letters.
    return data.startswith(b"PAR1") and (data.endswith(b"PAR1") or b"\0" in data[:1024])


def read(data: bytes, path: Path, options: DatasetOptions, limits: Limits) -> RawTable:
    """Read every column with its stored type."""
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(pa.BufferReader(data))
        about = file.metadata
        check_width(about.num_columns - 1, str(path), limits)
        stored = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        size = max(stored, 8 * about.num_rows * about.num_columns)
        check_size(size, f"{path}, unpacked,", limits)
        table = file.read().flatten()
        table.validate(full=True)
        names = tidy_names(table.column_names)
        # Without pandas' metadata an index stays a column, which may be the target or a group.
        frame = table.rename_columns(names).to_pandas(ignore_metadata=True, date_as_object=False)
    except HarnessError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise damaged_error(path, "Parquet file", error) from error
    return RawTable(origin=str(path), names=names, columns=dict(frame.items()))
