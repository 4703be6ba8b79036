"""`score`: predictions made elsewhere, or a run's own, analysed like a study's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from harness.analysis.benchmarks import analyse_benchmarks
from harness.analysis.rethreshold import rethreshold
from harness.benchmark import Benchmark, ClassifierInfo, ClassifierResult, DatasetInfo
from harness.data import ImportedPredictions, PredictionColumns, formats, read_predictions
from harness.errors import HarnessError, one_line
from harness.options import Options, parse
from harness.results import Results, benchmark_files
from harness.results.folder import read_options
from harness.workflows.arguments import TableOrPath, as_path
from harness.workflows.labels import make_unique
from harness.workflows.merge import RunBenchmark, merge_benchmarks
from harness.workflows.reanalysis import (
    drop_lost_metrics,
    inherit_options,
    unused_key_notices,
)

Sources = Mapping[str, Path | pd.DataFrame]
"""Files or frames of predictions, by name."""


def name_sources(
    given: TableOrPath | Sequence[TableOrPath] | Mapping[str, TableOrPath],
    names: Sequence[str] | None = None,
) -> Sources:
    """Name each file after its stem, and after its folder too where stems are the same."""
    if isinstance(given, Mapping):
        given, names = list(given.values()), list(map(str, given))
    listed = given if isinstance(given, list | tuple) else [given]
    tables = [
        one if isinstance(one, pd.DataFrame) else as_path(one, "a DataFrame") for one in listed
    ]
    if not tables or (names is not None and not len(names) == len(set(names)) == len(tables)):
        raise HarnessError(
            f"{len(tables)} files of predictions were given.",
            "Give one or more, and a different name for each.",
        )
    stems = [formats.stem(one) if isinstance(one, Path) else "model" for one in tables]
    sources: dict[str, Path | pd.DataFrame] = {}
    for index, (table, stem) in enumerate(zip(tables, stems, strict=True)):
        if isinstance(table, Path) and stems.count(stem) > 1:
            stem = f"{table.resolve().parent.name}/{stem}"
        sources[names[index] if names else make_unique(stem, sources)] = table
    return sources


def score_sources(
    sources: Sources, columns: PredictionColumns, given: Mapping[str, Any]
) -> Results:
    """Score files or frames. A run's own predictions are recognised, unless columns are named."""
    own = _read_own_runs(sources) if columns == PredictionColumns() else {}
    options, notices = (
        inherit_options([*own.values()], given) if own else (parse(Options, given), [])
    )
    parts = [
        RunBenchmark(benchmark, label=name, name_identifies_rows=len(benchmarks) > 1)
        for name, (_, benchmarks) in own.items()
        for benchmark in benchmarks
    ]
    if others := {name: source for name, source in sources.items() if name not in own}:
        imported = read_predictions(others, columns, options.dataset, options.limits)
        name = options.dataset.name or (next(iter(others)) if len(others) == 1 else "predictions")
        parts.append(RunBenchmark(_as_benchmark(name, imported), label=name))
        notices += imported.notices
    benchmarks, assumed = merge_benchmarks(
        [replace(part, benchmark=rethreshold(part.benchmark, options)) for part in parts]
    )
    if len(sources) > 1 and len(benchmarks) > 1:
        raise HarnessError(
            "these predictions differ in rows, folds, truth, positive class or costs.",
            "Add --truth truth to find the first row that differs, or use harness compare.",
        )
    options, lost = drop_lost_metrics(options, given, benchmarks)
    results = analyse_benchmarks("score", benchmarks, options)
    notices += [*assumed, *lost, *results.notices, *unused_key_notices(given)]
    return replace(results, notices=tuple(notices))


def _read_own_runs(sources: Sources) -> dict[str, tuple[Options, list[Benchmark]]]:
    """Return the options and benchmarks of each source that a run of harness wrote."""
    runs = {}
    for name, source in sources.items():
        if (metadata := benchmark_files.read_metadata(source)) is None:
            continue
        benchmark_files.require_known_format(metadata["format"], name)
        options = read_options(metadata["config"])
        try:
            frame = source if isinstance(source, pd.DataFrame) else pd.read_parquet(source)
            runs[name] = options, benchmark_files.read_own_predictions(frame, metadata)
        except (OSError, ValueError, LookupError, AttributeError) as error:
            raise HarnessError(
                f"{name} no longer matches the run that wrote it: {one_line(error)}",
                "Name its columns, starting with --truth, to score it as any other file.",
            ) from error
        if not runs[name][1]:
            raise HarnessError(
                f"{name} holds no predictions.", "Every fit failed, or every row was filtered out."
            )
    return runs


def _as_benchmark(name: str, imported: ImportedPredictions) -> Benchmark:
    return Benchmark(
        dataset=DatasetInfo.of(name, imported.partition.problem),
        protocol=imported.partition.protocol,
        partition=imported.partition,
        classifiers={
            classifier: ClassifierResult(
                info=ClassifierInfo(name=classifier), predictions=predictions
            )
            for classifier, predictions in imported.predictions.items()
        },
        cautions=imported.cautions,
    )
