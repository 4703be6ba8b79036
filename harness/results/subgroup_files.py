"""Which subgroup each row is in, as subgroups.parquet and back."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from harness.benchmark import Benchmark
from harness.row_details import Slicing

SUBGROUPS = "subgroups.parquet"
_METADATA_KEY = b"harness"


def write_slicings(benchmarks: Sequence[Benchmark], folder: Path) -> None:
    """Write each slicing's codes below the last one's. The metadata names the subgroups."""
    slicings = [benchmark.details.slicings for benchmark in benchmarks]
    if not any(slicings):
        return
    described = [[(one.column, one.subgroups, one.cuts) for one in own] for own in slicings]
    codes = np.concatenate([one.codes for own in slicings for one in own]).astype(np.int16)
    table = pa.table({"subgroup": codes}, metadata={_METADATA_KEY: json.dumps(described)})
    pq.write_table(table, folder / SUBGROUPS)


def read_slicings(benchmarks: Sequence[Benchmark], folder: Path) -> list[tuple[Slicing, ...]]:
    """Return each benchmark's slicings, which are none if the folder lacks their file."""
    if not (folder / SUBGROUPS).exists():
        return [()] * len(benchmarks)
    table = pq.read_table(folder / SUBGROUPS)
    codes, found = table["subgroup"].to_numpy().astype(int), []
    described = json.loads(table.schema.metadata[_METADATA_KEY])
    for benchmark, own in zip(benchmarks, described, strict=True):
        n_rows = len(benchmark.problem)
        parts, codes = (
            codes[: len(own) * n_rows].reshape(len(own), n_rows),
            codes[len(own) * n_rows :],
        )
        found.append(
            tuple(
                Slicing(column, tuple(subgroups), part, cuts and tuple(cuts))
                for (column, subgroups, cuts), part in zip(own, parts, strict=True)
            )
        )
    return found
