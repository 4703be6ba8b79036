"""Finished runs, or the jobs of a sweep, as one result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from harness.cautions import Caution
from harness.errors import HarnessError
from harness.options import Options, parse
from harness.results import Job, Results
from harness.study import naming
from harness.study.combining import combine, strictest
from harness.study.merging import Part, contest_of, merged
from harness.study.reframing import reframed

_OF_A_STUDY = (
    "protocol.",
    "executor",
    "final_model",
    "train_scores",
    "dataset.drop",
    "dataset.time",
    "dataset.test_path",
)
_FROM_THE_DATA_OR_FITS = (
    "failed_job",
    "leak",
    "hidden_groups",
    "duplicates",
    "imbalance",
    "merged_labels",
    "missing_target",
    "estimator_warning",
)


def inherited(earlier: Options, given: Mapping[str, Any]) -> Options:
    """Analyse as an earlier run did, unless told otherwise. Its gate is not ours."""
    kept = {key: getattr(earlier, key) for key in ("name", "seed", *naming.ANALYSIS)}
    compare = vars(earlier.compare) | {"gate": None, "baseline": None}
    if isinstance(given.get("compare", {}), Mapping):
        given = {**given, "compare": compare | given.get("compare", {})}
    return parse(Options, {**kept, **given})


def with_idle_keys(results: Results, given: Mapping[str, Any], used: Sequence[str] = ()) -> Results:
    """Say which of the given keys concern only a study's own splits and fits."""
    keys = [*given, *(f"{g}.{key}" for g in ("dataset", "protocol") for key in given.get(g, ()))]
    idle = [key for key in keys if key.startswith(_OF_A_STUDY) and key not in used]
    notices = (f"{key} has no effect, since nothing is split or fitted here" for key in idle)
    return replace(results, notices=(*results.notices, *notices))


def compare_runs(runs: Sequence[Results], names: Sequence[str] | None, options: Options) -> Results:
    if names is not None and not len(names) == len(set(names)) == len(runs):
        raise HarnessError(
            f"{len(runs)} runs need {len(runs)} different names.", "Give one name for each run."
        )
    labels: list[str] = []
    parts = []
    for index, run in enumerate(runs):
        default = run.folder.resolve().name if run.folder else f"run{index + 1}"
        labels.append(label := naming.unused(names[index] if names else default, labels))
        if not any(panel.partition for panel in run.panels):
            raise HarnessError(
                f"{label} holds no predictions.", "Compare its table with --folds or --datasets."
            )
        parts += [
            Part(reframed(contest_of(panel), options), {}, label, bool(names), _distinct(run))
            for panel in run.panels
        ]
    return _with_history(combine("compare", merged(parts), options), runs)


def sweep(jobs: Sequence[tuple[Job, Results | None]], options: Options) -> Results:
    """Put the jobs on one leaderboard per partition. Each job has decided its own gate."""
    done = [(job, run) for job, run in jobs if run is not None]
    runs = [run for _, run in done]
    parts = [
        Part(contest_of(panel), job.overrides, distinct=_distinct(run))
        for job, run in done
        for panel in run.panels
    ]
    ungated = replace(options, compare=replace(options.compare, gate=None))
    results = _with_history(combine("sweep", merged(parts), ungated), runs)
    swept = naming.varying([job.overrides for job, _ in jobs])
    failed = [
        Caution("failed_job", f"{_called(job, swept)} failed: {job.error}")
        for job, _ in jobs
        if job.error
    ]
    first = [
        f"{key} is swept; the joint tables use the first job's"
        for key in swept
        if naming.group_of(key) in naming.ANALYSIS
    ]
    gate = strictest([run.gate for run in runs if run.gate])
    if gate and gate.passed and failed:
        gate = replace(gate, passed=False, reason="a job failed before it could be tested")
    return replace(
        results,
        jobs=tuple(job for job, _ in jobs),
        cautions=(*failed, *results.cautions),
        notices=(*results.notices, *first),
        gate=gate,
        fit_counts={key: sum(run.fit_counts[key] for run in runs) for key in results.fit_counts},
        seconds=results.seconds + sum(run.seconds for run in runs),
        versions={name: v for run in [results, *runs] for name, v in run.versions.items()},
    )


def _distinct(run: Results) -> bool:
    dataset, partition = run.options.dataset, run.panels[0].partition
    if dataset.source != "file" or dataset.name or len(run.panels) > 1 or partition is None:
        return True
    # Labels that are sorted by class are the same in any file of that size.
    truth = partition.problem.y_true
    return bool(np.count_nonzero(np.diff(truth, axis=0)) < len(partition.problem.classes))


def _called(job: Job, swept: list[str]) -> str:
    return naming.labelled(f"Job {job.folder}", naming.settings(job.overrides, swept))


def _with_history(results: Results, runs: Sequence[Results]) -> Results:
    """Keep the cautions that predictions alone would not raise again."""
    several = len({panel.dataset for panel in results.panels}) > 1
    carried = [
        replace(caution, message=f"{run.panels[0].dataset}: {caution.message}")
        if several and len(run.panels) == 1
        else caution
        for run in runs
        for caution in run.cautions
        if caution.code in _FROM_THE_DATA_OR_FITS
    ]
    return replace(results, cautions=tuple(dict.fromkeys([*carried, *results.cautions])))
