"""What `score` and `compare` are given, as paths, frames or results, sorted out and named."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from harness.data import formats, read_table
from harness.errors import HarnessError
from harness.options import Options, parse
from harness.results import Results, load
from harness.study import naming
from harness.study.comparing import compare_runs, inherited, with_idle_keys
from harness.study.score_tables import compare_datasets, compare_folds
from harness.study.scoring import Sources

Place: TypeAlias = str | os.PathLike[str]
Table: TypeAlias = pd.DataFrame | Place


def named_sources(
    given: Table | Sequence[Table] | Mapping[str, Table], names: Sequence[str] | None = None
) -> Sources:
    """Name a file after its stem, or after its folder too where stems clash."""
    if isinstance(given, Mapping):
        given, names = list(given.values()), list(map(str, given))
    listed = given if isinstance(given, list | tuple) else [given]
    tables = [one if isinstance(one, pd.DataFrame) else _path(one, "a DataFrame") for one in listed]
    if not tables or (names is not None and not len(names) == len(set(names)) == len(tables)):
        raise HarnessError(
            f"{len(tables)} files of predictions were given.",
            "Give one or more, and a different name for each.",
        )
    stems = [formats.stem(one) if isinstance(one, Path) else "model" for one in tables]
    sources: dict[str, Path | pd.DataFrame] = {}
    for index, (one, stem) in enumerate(zip(tables, stems, strict=True)):
        if isinstance(one, Path) and stems.count(stem) > 1:
            stem = f"{one.resolve().parent.name}/{stem}"
        sources[names[index] if names else naming.unused(stem, sources)] = one
    return sources


def compare_sources(
    runs: Sequence[Results | Place],
    folds: Table | None,
    datasets: Table | None,
    names: Sequence[str] | None,
    given: Mapping[str, Any],
) -> Results:
    if bool(runs) + (folds is not None) + (datasets is not None) != 1:
        raise HarnessError(
            "compare takes runs or one table of scores.",
            "Give the runs' folders, or --folds FILE, or --datasets FILE.",
        )
    if runs:
        loaded = [run if isinstance(run, Results) else load(_path(run, "Results")) for run in runs]
        return with_idle_keys(
            compare_runs(loaded, names, inherited(loaded[0].options, given)), given
        )
    options, table = parse(Options, given), datasets if folds is None else folds
    if isinstance(table, pd.DataFrame):
        frame, name = table, "the table"
    else:
        path = _path(table, "a DataFrame")
        frame, name = read_table(path, options.dataset, options.limits), path.name
    if frame.empty:
        raise HarnessError(f"{name} is empty.", "Give a column of scores per classifier.")
    results = (compare_datasets if folds is None else compare_folds)(frame, name, names, options)
    used = ("protocol.folds", "protocol.test_size") if folds is not None else ()
    return with_idle_keys(results, given, used)


def _path(given: object, otherwise: str) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise HarnessError(
            f"a {type(given).__name__} will not do here.", f"Give a path or {otherwise}."
        )
    return Path(given)
