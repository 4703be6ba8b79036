"""How large a Parquet file is once it is unpacked.

Its metadata counts bytes as they are encoded, and an encoding stores a repeated text only once.
"""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from harness.data.formats.arrow_internals import check_row_group, read_leaf
from harness.data.limits import MEGABYTE, check_memory


def measure_parquet(data: bytes, origin: str) -> Iterator[tuple[int, int]]:
    """Yield numbers of cells and of bytes of text, which add up to those of the whole file.

    What the metadata shows comes first. So a caller that stops at its limit has unpacked little.
    """
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(data))
    about, encoded = file.metadata, []
    for group in range(about.num_row_groups):
        check_row_group(file, group)
        for at in range(about.num_columns):
            chunk = about.row_group(group).column(at)
            n_cells = max(chunk.num_values, about.row_group(group).num_rows)
            n_bytes = 0
            if chunk.physical_type == "FIXED_LEN_BYTE_ARRAY":
                n_bytes = n_cells * about.schema.column(at).length
            elif chunk.physical_type == "BYTE_ARRAY":
                n_bytes = chunk.total_uncompressed_size
                if chunk.has_dictionary_page or "DELTA_BYTE_ARRAY" in chunk.encodings:
                    encoded.append((group, at, chunk))
            yield n_cells, n_bytes
    # No text is longer than the chunk that holds it.
    if sum(chunk.num_values * chunk.total_uncompressed_size for *_, chunk in encoded) < MEGABYTE:
        return
    with_dictionaries = ParquetFile(
        pa.BufferReader(data), metadata=about, read_dictionary=[at for _, at, _ in encoded]
    )
    largest = max(chunk.total_uncompressed_size + 8 * chunk.num_values for *_, chunk in encoded)
    check_memory(3 * largest, origin, is_lower_bound=True)
    for group, at, chunk in encoded:
        if any(encoding.startswith("DELTA") for encoding in chunk.encodings):
            # Arrow cannot keep these as dictionaries, so it unpacks a few rows at a time.
            batches = read_leaf(file, group, at, batch_size=64)
        else:
            batches = read_leaf(with_dictionaries, group, at, batch_size=None)
        n_counted = chunk.total_uncompressed_size
        for batch in batches:
            n_bytes = _count_text(batch.column(0))
            yield 0, max(0, n_bytes - n_counted)
            n_counted = max(0, n_counted - n_bytes)


def _count_text(array: Any) -> int:
    """Count the bytes that an array's texts take when each use has a copy of its own."""
    if isinstance(array, pa.ExtensionArray):
        return _count_text(array.storage)
    if pa.types.is_dictionary(array.type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_count_text, array.flatten()))
    return _count_text(array.values) if pa.types.is_nested(array.type) else int(array.nbytes)
