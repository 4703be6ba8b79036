"""Which rows each split trains on and tests, as splits.parquet and back."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from harness.benchmark import Benchmark
from harness.partition import Partition, Split
from harness.problem import Problem
from harness.results.descriptions import Json
from harness.results.problem_columns import NamedColumns
from harness.results.stacked_tables import list_tables, stack_benchmarks

_LINES_AT_ONCE = 2_000_000


def write_splits(benchmarks: Sequence[Benchmark], path: Path) -> None:
    """Write a few splits at a time, since leave-one-out has a line for every pair of rows."""
    parts = list_tables(benchmarks, _split_columns)
    first = next(parts)
    with pq.ParquetWriter(
        path,
        first.schema,
        use_dictionary=[key for key in first.column_names if key != "row"],
        column_encoding={"row": "DELTA_BINARY_PACKED"},
        write_statistics=False,
    ) as writer:
        for table in chain([first], parts):
            writer.write_table(table)


def splits_table(benchmarks: Sequence[Benchmark]) -> pa.Table:
    """Return the content of splits.parquet."""
    return stack_benchmarks(benchmarks, _split_columns)


def _split_columns(benchmark: Benchmark) -> Iterator[NamedColumns]:
    problem, partition = benchmark.problem, benchmark.partition
    step = max(1, _LINES_AT_ONCE // len(problem))
    for start in range(0, len(partition.splits), step):
        splits = partition.splits[start : start + step]
        sides = [
            (split.train_rows(len(problem)) if split.train_size else split.test[:0], split.test)
            for split in splits
        ]
        sizes = np.array([[len(side) for side in pair] for pair in sides])
        role = np.repeat(np.tile(np.array([0, 1], np.int8), len(sides)), sizes.ravel())
        yield split_key_columns(partition.with_splits(splits), sizes.sum(axis=1)) | {
            "row": np.concatenate([problem.row_numbers[side] for pair in sides for side in pair]),
            "role": pa.array(["train", "test"], pa.large_string()).take(role),
        }


def split_key_columns(partition: Partition, sizes: Sequence[int]) -> NamedColumns:
    """Return the columns `repeat` and `fold`, for so many lines of each split."""
    repeats, folds = np.array([split.key for split in partition.splits], np.int32).T
    return {"repeat": np.repeat(repeats, sizes), "fold": np.repeat(folds, sizes)}


def read_splits(about: Json, problem: Problem, path: Path) -> Partition:
    """Read one benchmark's splits. Those of leave-one-out need not list their training rows."""
    leaves_one_out = all(size == len(problem) - 1 for _, _, size in about["splits"])
    wanted = {"role": "test"} if leaves_one_out else {}
    parts = []
    with pq.ParquetFile(path) as file:
        if "dataset" in file.schema_arrow.names:
            wanted |= {key: about[key] for key in ("dataset", "protocol")}
        for batch in file.iter_batches(_LINES_AT_ONCE):
            masks = [pc.equal(batch[key], value) for key, value in wanted.items()]
            parts.append(batch.filter(reduce(pc.and_, masks)) if masks else batch)
    partition = read_partition(about, problem, pa.Table.from_batches(parts).to_pandas())
    if not leaves_one_out:
        return partition
    return partition.with_splits(replace(split, train=None) for split in partition.splits)


def read_partition(about: Json, problem: Problem, rows: pd.DataFrame) -> Partition:
    """Rebuild a partition. Without a column `role`, all rows are test rows."""
    positions = np.searchsorted(problem.row_numbers, rows.row.to_numpy())
    is_test = (rows.role == "test").to_numpy() if "role" in rows else np.ones(len(rows), bool)
    members = rows.groupby(["repeat", "fold"]).indices
    shares: list[Any] = about.get("train_shares") or [None] * len(about["splits"])
    splits = tuple(
        Split(
            repeat=repeat,
            fold=fold,
            test=np.unique(positions[own[is_test[own]]]),
            train=positions[own[~is_test[own]]],
            train_size=train_size,
            train_shares=own_shares and tuple(own_shares),
        )
        for (repeat, fold, train_size), own_shares in zip(about["splits"], shares, strict=True)
        if (own := members.get((repeat, fold))) is not None
    )
    return Partition(
        problem=problem,
        protocol=about["recipe"],
        description=about["description"],
        scheme=about["scheme"],
        splits=splits,
        design_ratio=about["design_ratio"],
    )
