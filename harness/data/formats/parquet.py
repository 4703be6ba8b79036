"""Parquet, in one file or in parts."""

import base64
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from harness.compat import arrow_to_frame
from harness.data.cells import quote, to_strings
from harness.data.formats.content import damaged_error
from harness.data.formats.members import find_partition
from harness.data.formats.memory_needs import estimate_table_memory
from harness.data.formats.parquet_size import measure_parquet
from harness.data.formats.spare_columns import INDEX, is_wanted
from harness.data.limits import check_memory, check_size, check_width
from harness.data.names import tidy_names
from harness.data.table import RawTable
from harness.errors import HarnessError, listing, one_line
from harness.notices import RoutineNotice
from harness.options import DatasetOptions, Limits
from harness.text import format_count

KEYS = ()

_PARTS_FIX = "Keep only the parts of one table together, or name one file."


def detect(data: bytes) -> bool:
    """Tell whether the bytes have Parquet's signature."""
    # A header of text may begin with the same four letters.
    return data.startswith(b"PAR1") and (data.endswith(b"PAR1") or b"\0" in data[:1024])


def read(data: bytes, path: Path, options: DatasetOptions, limits: Limits) -> RawTable:
    """Read every column with its stored type."""
    _check_size({path: data}, path, limits)
    with _refusing_damage(path):
        return _to_raw_table(*_read_part(data, options), path)


def read_parts(
    parts: Mapping[Path, bytes], path: Path, options: DatasetOptions, limits: Limits
) -> RawTable:
    """Read parts one below the other, with a column for each key of their Hive partitions."""
    _check_size(parts, path, limits)
    tables, index, partitions = {}, set[str](), []
    for part, data in parts.items():
        with _refusing_damage(part):
            tables[part], own_index = _read_part(data, options)
        index |= own_index
        partitions.append(find_partition(part.relative_to(path).as_posix()))
    tables = _align_parts(tables, index)
    _check_same_columns(tables, partitions)
    try:
        table = pa.concat_tables(tables.values(), promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise HarnessError(
            f"the parts of {path} differ in a column's type ({one_line(error, 160)}).", _PARTS_FIX
        ) from error
    part_of_row = np.repeat(np.arange(len(tables)), [len(one) for one in tables.values()])
    keys = [key for key in partitions[0] if key not in table.column_names]
    for key in keys:
        values = _type_partition([partition[key] for partition in partitions])
        table = table.append_column(key, values.take(part_of_row))
    count = format_count(len(parts), "Parquet part")
    added = f" Their folders give {listing(map(quote, keys))}." if keys else ""
    notice = RoutineNotice(f"{path}: {count}, in the order of their names.{added}", count)
    with _refusing_damage(path):
        return _to_raw_table(table, index, path).with_notices(notice)


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except HarnessError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise damaged_error(path, "Parquet file", error) from error


def _check_size(parts: Mapping[Path, bytes], path: Path, limits: Limits) -> None:
    from pyarrow.parquet import read_metadata

    n_cells = n_text = 0
    for part, data in parts.items():
        with _refusing_damage(part):
            check_width(read_metadata(pa.BufferReader(data)).num_columns - 1, str(path), limits)
            for more_cells, more_text in measure_parquet(data, str(path)):
                n_cells, n_text = n_cells + more_cells, n_text + more_text
                check_size(max(8 * n_cells, n_text), f"{path}, unpacked,", limits)
    check_memory(8 * n_cells + n_text + estimate_table_memory(n_cells, n_text), str(path))


def _read_part(data: bytes, options: DatasetOptions) -> tuple[Any, set[str]]:
    """Return a file's Arrow table, and the names of the columns that were a frame's index."""
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(data))
    # Arrow's threads abort the process if they cannot get memory.
    table = file.read(use_threads=False)
    table.validate(full=True)
    index, ranges, categorical = _read_frame_metadata(file)
    for at, field in enumerate(table.schema):
        is_plain = pa.types.is_primitive(field.type) or pa.types.is_decimal(field.type)
        if field.name in categorical and is_plain:
            table = table.set_column(at, field.name, table.column(at).dictionary_encode())
    for name, values in ranges.items():
        is_absent = name not in table.column_names
        if is_absent and len(values) == len(table) and is_wanted(name, options):
            table = table.append_column(name, pa.array(values, pa.int64()))
            index.add(name)
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table, index


def _read_frame_metadata(file: Any) -> tuple[set[str], dict[str, range], set[str]]:
    """Return a saved frame's index columns, its named RangeIndex and its categorical columns.

    Arrow itself restores categories only if they are text.
    """
    index, ranges, categorical = set[str](), dict[str, range](), set[str]()
    # Other programs copy this metadata without keeping it true, so no fault in it is an error.
    with suppress(pa.ArrowException, OSError, LookupError, TypeError, ValueError):
        stored = base64.b64decode(file.metadata.metadata[b"ARROW:schema"])
        schema = pa.ipc.read_schema(pa.py_buffer(stored))
        categorical |= {field.name for field in schema if pa.types.is_dictionary(field.type)}
    with suppress(LookupError, TypeError, ValueError):
        about = file.schema_arrow.pandas_metadata
        for level in about["index_columns"]:
            if isinstance(level, str):
                index.add(level)
            elif level["name"] is not None:
                ranges[str(level["name"])] = range(level["start"], level["stop"], level["step"])
        columns = (one for one in about["columns"] if one["pandas_type"] == "categorical")
        categorical |= {column["field_name"] for column in columns}
    return index, ranges, categorical


def _to_raw_table(table: Any, index: set[str], path: Path) -> RawTable:
    names = tidy_names(table.column_names)
    typed = pa.Table.from_arrays([_convert_decimals(one) for one in table.columns], names)
    frame = arrow_to_frame(typed, date_as_object=False, use_threads=False)
    pairs = zip(names, table.column_names, strict=True)
    return RawTable(
        origin=str(path),
        names=names,
        columns=dict(frame.items()),
        declared_roles={name: INDEX for name, stored in pairs if stored in index},
    )


def _convert_decimals(column: Any) -> Any:
    """Turn a DECIMAL column with decimal places into floats.

    Whole numbers stay exact, since as floats long keys would no longer tell their rows apart.
    """
    if not pa.types.is_decimal(column.type) or column.type.scale <= 0:
        return column
    # Only the way through text gives the nearest float.
    return column.cast(pa.large_string()).cast(pa.float64())


def _align_parts(tables: Mapping[Path, Any], index: set[str]) -> dict[Path, Any]:
    """Undo the differences that arise when each part is written from a frame of its own.

    The index may be a column in only some parts, and a column may be categorical in only some.
    """
    fields = [field for table in tables.values() for field in table.schema]
    counts = Counter(field.name for field in fields)
    typed = (field for field in fields if not pa.types.is_null(field.type))
    plain = {field.name for field in typed if not pa.types.is_dictionary(field.type)}
    aligned = {}
    for part, table in tables.items():
        for at, field in enumerate(table.schema):
            if field.name in plain and pa.types.is_dictionary(field.type):
                table = table.set_column(at, field.name, table[at].cast(field.type.value_type))
        partial = [name for name in index & set(table.column_names) if counts[name] < len(tables)]
        aligned[part] = table.drop_columns(partial)
    return aligned


def _check_same_columns(
    tables: Mapping[Path, Any], partitions: list[dict[str, str | None]]
) -> None:
    (first, expected), *others = (
        (part, {*table.column_names, *(f"{key}=" for key in partition)})
        for (part, table), partition in zip(tables.items(), partitions, strict=True)
    )
    for part, names in others:
        if names != expected:
            differing = listing(map(quote, sorted(names ^ expected)), 6)
            raise HarnessError(f"only one of {first} and {part} has {differing}.", _PARTS_FIX)


def _type_partition(values: list[str | None]) -> Any:
    """Give a partition's values the type that they had before they became names of folders."""
    text, present = to_strings(values), [value for value in values if value is not None]
    for pattern, arrow_type in ((r"0|-?[1-9]\d{0,17}", pa.int64()), (r"-?\d+\.\d+", pa.float64())):
        if all(re.fullmatch(pattern, value, re.ASCII) for value in present):
            return text.cast(arrow_type)
    return text
