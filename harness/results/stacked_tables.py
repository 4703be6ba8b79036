"""Several benchmarks in one table, where `dataset` and `protocol` tell them apart."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from harness.benchmark import Benchmark
from harness.results.problem_columns import NamedColumns


def stack_benchmarks(
    benchmarks: Sequence[Benchmark], parts_of: Callable[[Benchmark], Iterator[NamedColumns]]
) -> pa.Table:
    """Join the parts of every benchmark."""
    tables = list(list_tables(benchmarks, parts_of))
    if len(benchmarks) > 1:  # One may have numbers as its ids, and another text.
        tables = [_with_ids_as_text(table) for table in tables]
    return pa.concat_tables(tables, promote_options="default") if tables else pa.table({})


def list_tables(
    benchmarks: Sequence[Benchmark], parts_of: Callable[[Benchmark], Iterator[NamedColumns]]
) -> Iterator[pa.Table]:
    """Yield the parts of every benchmark. With several, two more columns tell them apart."""
    for benchmark in benchmarks:
        for columns in parts_of(benchmark) if benchmark.has_predictions else ():
            if len(benchmarks) > 1:
                place = {"dataset": benchmark.dataset.name, "protocol": benchmark.protocol}
                columns |= {
                    key: pa.repeat(text, len(columns["row"])) for key, text in place.items()
                }
            yield pa.table(columns)


def _with_ids_as_text(table: pa.Table) -> pa.Table:
    if "id" not in table.column_names:
        return table
    return table.set_column(table.column_names.index("id"), "id", table["id"].cast(pa.string()))


def select_benchmark(frame: pd.DataFrame, about: Mapping[str, Any]) -> pd.DataFrame:
    """Return the rows of the benchmark that `about` describes."""
    if "dataset" not in frame:
        return frame
    return frame[(frame.dataset == about["dataset"]) & (frame.protocol == about["protocol"])]
