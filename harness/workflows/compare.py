"""`compare`: finished runs, or a table of scores, as one result. Nothing is fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from harness.analysis.benchmarks import analyse_benchmarks
from harness.analysis.gates import apply_fail_on
from harness.analysis.rethreshold import rethreshold
from harness.analysis.subgroups import choose_slicings
from harness.data import read_table
from harness.errors import HarnessError
from harness.options import Options, parse
from harness.results import Results, load
from harness.results.labels import make_unique
from harness.workflows.arguments import PathLike, TableOrPath, as_path
from harness.workflows.merge import RunBenchmark, merge_benchmarks, name_identifies_rows
from harness.workflows.reanalysis import (
    drop_lost_metrics,
    inherit_options,
    unused_key_notices,
)
from harness.workflows.score_tables import compare_datasets, compare_folds

_CAUTIONS_OF_A_RUN = ("failed_job", "final_test_worse", "test_overlap")
"""These still hold, but no benchmark keeps them and no analysis would raise them again."""


def compare_sources(
    runs: Sequence[Results | PathLike],
    folds: TableOrPath | None,
    datasets: TableOrPath | None,
    names: Sequence[str] | None,
    given: Mapping[str, Any],
) -> Results:
    """Compare runs, or a table of scores by fold, or one by data set.

    `given` holds the keys of the config that the user set.
    """
    if [bool(runs), folds is not None, datasets is not None].count(True) != 1:
        raise HarnessError(
            "compare takes runs or one table of scores.",
            "Give the runs' folders, or --folds FILE, or --datasets FILE.",
        )
    used: tuple[str, ...] = ()
    if runs:
        loaded = [r if isinstance(r, Results) else load(as_path(r, "Results")) for r in runs]
        results = _compare_runs(loaded, names, given)
    elif folds is not None:
        options, used = parse(Options, given), ("protocol.folds", "protocol.test_size")
        results = compare_folds(*_read_table(folds, options), names, options)
    else:
        options = parse(Options, given)
        results = compare_datasets(*_read_table(datasets, options), names, options)
    notices = (*results.notices, *unused_key_notices(given, used, has_rows=bool(runs)))
    return replace(apply_fail_on(results, results.options), notices=notices)


def _compare_runs(
    runs: Sequence[Results], names: Sequence[str] | None, given: Mapping[str, Any]
) -> Results:
    if names is not None and not len(names) == len(set(names)) == len(runs):
        raise HarnessError(
            f"{len(runs)} runs need {len(runs)} different names.", "Give one name for each run."
        )
    options, inherited = inherit_options([(run.options, run.benchmarks) for run in runs], given)
    if options.dataset.sample_weight is not None:
        raise HarnessError(
            "finished runs keep the weights that they had, and no others can be added.",
            "Set dataset.sample_weight in the study, or give its predictions to harness score.",
        )
    labels: list[str] = []
    parts = []
    for index, run in enumerate(runs):
        default = run.folder.resolve().name if run.folder else f"run{index + 1}"
        labels.append(label := make_unique(names[index] if names else default, labels))
        if not any(benchmark.has_predictions for benchmark in run.benchmarks):
            raise HarnessError(
                f"{label} holds no predictions.", "Compare its table with --folds or --datasets."
            )
        parts += [
            RunBenchmark(
                rethreshold(benchmark, options),
                label=label,
                label_is_users=bool(names),
                name_identifies_rows=name_identifies_rows(run),
            )
            for benchmark in run.benchmarks
        ]
    benchmarks, assumed = merge_benchmarks(parts)
    benchmarks = [choose_slicings(benchmark, options) for benchmark in benchmarks]
    options, lost = drop_lost_metrics(options, given, benchmarks)
    results = analyse_benchmarks("compare", benchmarks, options)
    kept = [one for run in runs for one in run.cautions if one.code in _CAUTIONS_OF_A_RUN]
    if any(run.confirmation for run in runs):
        assumed.append("the runs are compared on the rows of their studies, not of a final test")
    return replace(
        results,
        cautions=tuple(dict.fromkeys([*kept, *results.cautions])),
        notices=(*inherited, *assumed, *lost, *results.notices),
    )


def _read_table(table: object, options: Options) -> tuple[pd.DataFrame, str]:
    """Return a table of scores, and the name by which messages call it."""
    if isinstance(table, pd.DataFrame):
        frame, name = table, "the table"
    else:
        path = as_path(table, "a DataFrame")
        frame, name = read_table(path, options.dataset, options.limits), path.name
    if frame.empty:
        raise HarnessError(
            f"{name} is empty.", "Give a score for each classifier and split or data set."
        )
    return frame, name
