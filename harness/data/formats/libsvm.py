"""The sparse format of libsvm and SVMlight: a label, then index:value pairs."""

import io
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.data.cells import quoted, series_of
from harness.data.formats.dialect import head
from harness.data.labels import in_order
from harness.data.table import Table, check_width
from harness.data.target import check_classes
from harness.errors import HarnessError
from harness.options import DatasetOptions, Limits
from harness.options.parsing import require

KEYS = ("encoding", "index_base")

_LINE = re.compile(r"([^\s:]*)(\s+qid:\d+)?((?:(?:^|\s+)\d+:[^\s:,;]+)*)")


def fits(text: str) -> bool:
    found = [_LINE.fullmatch(line) for _, line in _lines(head(text, 50))]
    # A table with times such as 10:30 has the same shape, but for its header.
    paired = sum(bool(match and match[3]) for match in found)
    return bool(found and found[0] and paired > sum(not match for match in found))


def _lines(text: str) -> list[tuple[int, str]]:
    lines = (line.partition("#")[0].strip() for line in text.split("\n"))
    return [(number, line) for number, line in enumerate(lines, start=1) if line]


def read(text: str, path: Path, options: DatasetOptions, limits: Limits) -> Table:
    """Read a file with a column for each index from 0. `aligned` settles the index base."""
    lines = _lines(text)
    if not lines:
        return Table(origin=str(path), names=(), columns={})
    firsts = [line.split(None, 1)[0] for _, line in lines]
    labels = ["" if ":" in first else first for first in firsts]
    # Labels are kept as they are written, so scikit-learn gets a stand-in for each.
    pairs = [f"0 {line[len(label) :]}" for (_, line), label in zip(lines, labels, strict=True)]
    matrix = _parse(pairs)
    if matrix is None:
        number, line = lines[_first_fault(pairs)]
        raise HarnessError(
            f"line {number} of {path} is not libsvm: {quoted(line, 60)}.",
            "Write a label and then index:value pairs with rising indices, or set dataset.format.",
        )
    check_width(matrix.shape[1] - 1, str(path), limits)
    columns = {"label": series_of(labels)}
    if any("," in label for label in labels):
        columns = _label_sets(labels, path, limits)
    return Table(
        origin=str(path),
        names=(*columns, *map(str, range(matrix.shape[1]))),
        columns=columns,
        matrix=matrix,
        target=tuple(columns),
        complete=True,
    )


def _parse(lines: Sequence[str]) -> Any:
    from sklearn.datasets import load_svmlight_file

    try:
        return load_svmlight_file(io.BytesIO("\n".join(lines).encode()), zero_based=True)[0]
    except (ValueError, OverflowError):
        return None


def _first_fault(lines: Sequence[str]) -> int:
    """Find by bisection the line that scikit-learn refuses without naming it."""
    low, high = 0, len(lines)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if _parse(lines[low:middle]) is None else (middle, high)
    return low


def _label_sets(labels: list[str], path: Path, limits: Limits) -> dict[str, pd.Series]:
    sets = [set(label.split(",")) - {""} for label in labels]
    names = in_order(list(set().union(*sets)))
    check_classes(len(names), str(path), limits)
    return {f"label_{name}": pd.Series([int(name in held) for held in sets]) for name in names}


def aligned(tables: Sequence[Table], options: DatasetOptions) -> list[Table]:
    """Give files one index base, one width and, if they are multi-label, the same labels."""
    zeroed = [table.origin for table in tables if (table.matrix.indices == 0).any()]
    base = int(not zeroed) if options.index_base is None else options.index_base
    wanted = f"0, since {zeroed[0]} has the index 0" if zeroed else "0 or 1"
    require(base == 0 or (base == 1 and not zeroed), "dataset.index_base", base, wanted)
    width = max(table.matrix.shape[1] for table in tables)
    target = tuple(dict.fromkeys(name for table in tables for name in table.target))
    if "label" in target and len(target) > 1:
        raise HarnessError("only one of the libsvm files is multi-label.", "Check both paths.")
    if width <= base:
        raise HarnessError(f"{tables[0].origin} has no index:value pairs.", "Check dataset.format.")
    results = []
    for table in tables:
        matrix = table.matrix.copy()
        matrix.resize(len(table), width)
        absent = pd.Series(np.zeros(len(table), int))
        columns = {name: table.columns.get(name, absent) for name in target}
        names = (*target, *map(str, range(base, width)))
        table = replace(table, names=names, columns=columns, matrix=matrix[:, base:], target=target)
        results.append(
            table.saying(f"libsvm format, with indices from {base} (dataset.index_base).")
        )
    return results
