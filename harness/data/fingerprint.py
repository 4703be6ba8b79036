"""A digest of data that is the same in every process, and changes with any one cell."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from harness.compat import infer_text, name_dtype
from harness.data.cells import as_text, to_numpy
from harness.data.table import is_sparse


def fingerprint(*parts: Any) -> str:
    """Digest frames, columns, arrays, sparse matrices and plain JSON values."""
    digest = hashlib.sha256()
    for chunk in _encode(parts):
        # The length keeps the chunks "ab", "c" from giving the same digest as "a", "bc".
        digest.update(len(chunk).to_bytes(8, "little"))
        digest.update(chunk)
    return digest.hexdigest()[:32]


def _encode(parts: Iterable[Any]) -> Iterator[bytes | memoryview]:
    for part in parts:
        if isinstance(part, pd.DataFrame):
            yield from _encode([list(map(str, part.columns))])
            yield from _encode(cells for _, cells in part.items())
        elif isinstance(part, pd.Series):
            yield from _encode_column(part)
        elif is_sparse(part):
            csr = part.tocsr()
            places = (csr.indptr.astype(np.int64), csr.indices.astype(np.int64))
            yield from _encode([csr.shape, *places, csr.data])
        elif isinstance(part, np.ndarray) and part.dtype.hasobject:
            yield from _encode([part.shape, pd.Series(part.ravel(), dtype=object)])
        elif isinstance(part, np.ndarray):
            yield f"{part.dtype.str}{part.shape}".encode()
            if part.dtype.kind == "f" and np.isnan(part).any():
                part = np.where(np.isnan(part), np.nan, part)  # NaN has many bit patterns.
            yield np.ascontiguousarray(part).ravel().view(np.uint8).data
        else:
            yield json.dumps(part).encode()


def _encode_column(cells: pd.Series) -> Iterator[bytes | memoryview]:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        categories = infer_text(pd.Series(cells.dtype.categories))
        yield from _encode([categories, np.asarray(cells.array.codes)])
    elif isinstance(cells.dtype, np.dtype) and not cells.dtype.hasobject:
        yield from _encode([cells.to_numpy()])
    else:
        text = as_text(cells)
        lengths = to_numpy(pc.fill_null(pc.binary_length(text), -1))
        yield from _encode([name_dtype(cells.dtype), lengths])
        yield "".join(text.drop_null().to_pylist()).encode()
