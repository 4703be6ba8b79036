"""`score`: predictions made elsewhere, or a run's own, analysed like a study's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from harness.analysis.benchmarks import analyse_benchmarks
from harness.analysis.gates import apply_fail_on
from harness.analysis.rethreshold import rethreshold
from harness.benchmark import Benchmark, ClassifierInfo, ClassifierResult, DatasetInfo
from harness.cautions import Caution
from harness.data import (
    REFUSE_INVALID,
    ImportedPredictions,
    InvalidPolicy,
    OwnColumns,
    PredictionColumns,
    find_label,
    formats,
    read_predictions,
)
from harness.data.costs import list_cost_columns, name_cost_column
from harness.errors import HarnessError
from harness.options import DatasetOptions, Options, parse
from harness.results import Results, benchmark_files
from harness.results.folder import read_options
from harness.results.labels import make_unique
from harness.results.problem_columns import WEIGHT
from harness.workflows.arguments import TableOrPath, as_path
from harness.workflows.merge import RunBenchmark, merge_benchmarks
from harness.workflows.reanalysis import (
    drop_lost_metrics,
    inherit_options,
    unused_key_notices,
)

Sources = Mapping[str, Path | pd.DataFrame]
"""Files or frames of predictions, by name."""


@dataclass(frozen=True)
class _OwnRun:
    """A run of harness, as far as it can be rebuilt from its predictions.

    Attributes:
        description: The stored splits, classes and costs of its first benchmark.
        benchmarks: Empty if the predictions no longer fit the run, as when a column was dropped.
    """

    options: Options
    description: Mapping[str, Any]
    benchmarks: list[Benchmark]


def name_sources(
    given: TableOrPath | Sequence[TableOrPath] | Mapping[str, TableOrPath],
    names: Sequence[str] | None = None,
) -> Sources:
    """Name each file after its stem, and after its folder too where stems are the same."""
    if isinstance(given, Mapping):
        given, names = list(given.values()), list(map(str, given))
    listed = given if isinstance(given, list | tuple) else [given]
    tables = list(map(_as_source, listed))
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
    sources: Sources,
    columns: PredictionColumns,
    given: Mapping[str, Any],
    truth_file: TableOrPath | None = None,
    policy: InvalidPolicy = REFUSE_INVALID,
) -> Results:
    """Score files or frames. A run's own predictions are recognised, unless columns are named."""
    columns, given = _move_row_id(columns, given)
    is_plain = columns == PredictionColumns() and truth_file is None
    runs = _read_own_runs(sources) if is_plain else {}
    earlier = [(run.options, run.benchmarks) for run in runs.values()]
    options, notices = inherit_options(earlier, given) if runs else (parse(Options, given), [])
    own = {name: run.benchmarks for name, run in runs.items() if run.benchmarks}
    if (policy != REFUSE_INVALID or _names_columns(options)) and len(own) < len(sources):
        own = {}  # One file's lacking rows and columns concern all, so they are read together.
    frames = {name: _read_frame(sources[name]) for name in own if _names_columns(options)}
    parts = [
        RunBenchmark(
            _update_own(benchmark, frames, options),
            label=name,
            name_identifies_rows=len(benchmarks) > 1,
        )
        for name, benchmarks in own.items()
        for benchmark in benchmarks
    ]
    if others := {name: source for name, source in sources.items() if name not in own}:
        edited = {name: run for name, run in runs.items() if name in others}
        imported = _import_predictions(others, edited, columns, options, truth_file, policy)
        name = options.dataset.name or (next(iter(others)) if len(others) == 1 else "predictions")
        parts.append(RunBenchmark(rethreshold(_as_benchmark(name, imported), options), label=name))
        notices += imported.notices
    benchmarks, assumed = merge_benchmarks(parts)
    if len(sources) > 1 and len(benchmarks) > 1:
        raise _make_unpaired_error(benchmarks)
    options, lost = drop_lost_metrics(options, given, benchmarks)
    results = analyse_benchmarks("score", benchmarks, options)
    notices += [*assumed, *lost, *results.notices, *unused_key_notices(given)]
    return replace(apply_fail_on(results, options), notices=tuple(notices))


def _move_row_id(
    columns: PredictionColumns, given: Mapping[str, Any]
) -> tuple[PredictionColumns, Mapping[str, Any]]:
    """Take `dataset.row_id` for `--row`, which names the rows of predictions."""
    dataset = given.get("dataset")
    if not isinstance(dataset, Mapping) or (row_id := dataset.get("row_id")) is None:
        return columns, given
    if columns.row not in (None, row_id):
        raise HarnessError("--row and dataset.row_id name different columns.", "Keep --row.")
    return replace(columns, row=row_id), {**given, "dataset": {**dataset, "row_id": None}}


def _names_columns(options: Options) -> bool:
    """Tell whether weights, costs or subgroups are to be read from columns."""
    dataset = options.dataset
    is_weighted = dataset.sample_weight is not None
    return is_weighted or bool(options.slices or list_cost_columns(dataset.costs))


def _update_own(
    benchmark: Benchmark, frames: Mapping[str, pd.DataFrame], options: Options
) -> Benchmark:
    """Apply the options to a run's own predictions, which keep their design and cautions.

    The columns that the options name are read from whichever of the `frames` have them.
    """
    if not frames:
        return rethreshold(benchmark, options)
    own = {name: benchmark_files.select_predictions(one, benchmark) for name, one in frames.items()}
    columns = OwnColumns.of_runs(own, benchmark.problem, options.dataset, options.limits)
    details = replace(benchmark.details, slicings=columns.make_slicings(options.slice_columns))
    return rethreshold(replace(benchmark, details=details), options, columns)


def _read_frame(source: Path | pd.DataFrame) -> pd.DataFrame:
    return source if isinstance(source, pd.DataFrame) else pd.read_parquet(source)


def _make_unpaired_error(benchmarks: Sequence[Benchmark]) -> HarnessError:
    problems = [benchmark.problem for benchmark in benchmarks]
    if len({problem.sample_weight is None for problem in problems}) > 1:
        return HarnessError(
            "only some of these predictions have weights.",
            f"To weight all alike, add --sample-weight {WEIGHT}",
        )
    if len({problem.prevalence for problem in problems}) > 1:
        return HarnessError(
            "these predictions differ in their prevalence.", "Set one with dataset.prevalence."
        )
    return HarnessError(
        "these predictions differ in rows, folds, truth, positive class, weights or costs.",
        "Add --truth truth to find the first row that differs, or use harness compare.",
    )


def _import_predictions(
    sources: Sources,
    runs: Mapping[str, _OwnRun],
    columns: PredictionColumns,
    options: Options,
    truth_file: TableOrPath | None,
    policy: InvalidPolicy,
) -> ImportedPredictions:
    """Read sources by their columns alone. `runs` are those of them that harness wrote."""
    dataset = options.dataset
    for run in runs.values():
        dataset = _inherit_problem(dataset, run.description)
    answers = None if truth_file is None else _as_source(truth_file)
    imported = read_predictions(
        sources,
        columns,
        dataset,
        options.limits,
        truth_file=answers,
        policy=policy,
        slices=options.slice_columns,
    )
    notices = [f"{name} is scored as it stands, without its run's cautions" for name in runs]
    cautions = [_check_design(name, run, imported) for name, run in runs.items()]
    return replace(
        imported,
        notices=(*notices, *imported.notices),
        cautions=(*imported.cautions, *filter(None, cautions)),
    )


def _read_own_runs(sources: Sources) -> dict[str, _OwnRun]:
    """Read each source that a run of harness wrote."""
    runs = {}
    for name, source in sources.items():
        if (metadata := benchmark_files.read_metadata(source)) is None:
            continue
        benchmark_files.require_known_format(metadata["format"], name)
        try:
            benchmarks = benchmark_files.read_own_predictions(_read_frame(source), metadata)
        except (OSError, ValueError, LookupError, AttributeError, TypeError):
            benchmarks = []  # It is then read like any other file, which reports any fault.
        else:
            if not benchmarks:
                raise HarnessError(
                    f"{name} holds no predictions.",
                    "Every fit failed, or every row was filtered out.",
                )
        partitions = (benchmark.partition for benchmark in benchmarks)
        if any(one.scheme == "seeds" and not one.has_one_test_set for one in partitions):
            benchmarks = []  # Rows were removed from some training runs, so they are lacking.
        runs[name] = _OwnRun(read_options(metadata["config"]), metadata["panels"][0], benchmarks)
    return runs


def _inherit_problem(dataset: DatasetOptions, stored: Mapping[str, Any]) -> DatasetOptions:
    """Keep a run's positive class, prevalence, weights and costs, unless others are given."""
    classes = stored["classes"]
    if dataset.positive is None and stored["positive"] is not None:
        dataset = replace(dataset, positive=classes[stored["positive"]])
    if dataset.prevalence is None and (share := stored.get("prevalence")) is not None:
        is_same = find_label(dataset.positive, classes) == stored["positive"]
        dataset = replace(dataset, prevalence=share if is_same else 1 - share)
    if dataset.sample_weight is None and stored.get("weighted"):
        dataset = replace(dataset, sample_weight=WEIGHT)
    if dataset.costs is None and stored["costs"] is not None:
        by_row = {(a, p): name_cost_column(name) for a, p, name in stored.get("cost_columns", ())}
        costs = [
            {"actual": classes[a], "predicted": classes[p], "cost": by_row.get((a, p), cost)}
            for a, row in enumerate(stored["costs"])
            for p, cost in enumerate(row)
        ]
        dataset = replace(dataset, costs=costs)
    return dataset


def _check_design(name: str, run: _OwnRun, imported: ImportedPredictions) -> Caution | None:
    """Warn where the rows alone give other splits than the run had, or lack its groups."""
    partition, stored = imported.partition, run.description
    has_groups = partition.problem.groups is not None
    if partition.scheme == stored["scheme"] and has_groups == stored["grouped"]:
        return None
    return Caution(
        "other_design",
        f"{name} comes from {stored['description']}, but its rows alone are taken as "
        f"{partition.description}{'' if has_groups else ' without groups'}, which changes the "
        "intervals and tests. Keep all its columns to keep its design.",
    )


def _as_source(given: TableOrPath) -> Path | pd.DataFrame:
    return given if isinstance(given, pd.DataFrame) else as_path(given, "a DataFrame")


def _as_benchmark(name: str, imported: ImportedPredictions) -> Benchmark:
    return Benchmark(
        dataset=DatasetInfo.of(name, imported.partition.problem),
        protocol=imported.partition.protocol,
        partition=imported.partition,
        classifiers={
            classifier: ClassifierResult(
                info=ClassifierInfo(name=classifier),
                predictions=predictions,
                valid_share=imported.valid_shares.get(classifier),
            )
            for classifier, predictions in imported.predictions.items()
        },
        details=imported.details,
        cautions=imported.cautions,
    )
