"""The end of a sweep: its jobs as one result, with one leaderboard for each partition."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from harness.analysis.benchmarks import analyse_benchmarks
from harness.analysis.gates import apply_fail_on, strictest_gate, without_gate
from harness.cautions import Caution
from harness.inference.gate import Gate
from harness.options import Options
from harness.results import Job, Results, labels
from harness.text import join_words
from harness.workflows.merge import RunBenchmark, merge_benchmarks, name_identifies_rows

_KEYS_OF_THE_FIRST_JOB = (
    *labels.ANALYSIS_KEYS,
    *labels.OWN_SPLITS_KEYS,
    "learning_curve",
    "errors",
    "final_model",
)
_KEYS_OF_ESTIMATES = ("metrics", "rank_by", "level", "interval", "seed", "train_scores")


def combine_jobs(jobs: Sequence[tuple[Job, Results | None]], options: Options) -> Results:
    """Analyse the jobs together. A job that failed has None in place of its results.

    Each job has decided the gate for itself, and the sweep passes only if all of them did.
    """
    runs = [run for _, run in jobs if run is not None]
    benchmarks, assumed = merge_benchmarks(
        [
            RunBenchmark(benchmark, job.overrides, name_identifies_rows=name_identifies_rows(run))
            for job, run in jobs
            if run is not None
            for benchmark in run.benchmarks
        ]
    )
    earlier = [
        leaderboard
        for run in runs
        if all(getattr(run.options, key) == getattr(options, key) for key in _KEYS_OF_ESTIMATES)
        for leaderboard in run.leaderboards
    ]
    results = analyse_benchmarks("sweep", benchmarks, without_gate(options), earlier=earlier)

    swept_keys = labels.varying_keys([job.overrides for job, _ in jobs])
    failed = list(_describe_failures([job for job, _ in jobs], swept_keys))
    from_first_job = [
        f"{key} is swept; the joint tables use the first job's"
        for key in swept_keys
        if labels.top_key(key) in _KEYS_OF_THE_FIRST_JOB
    ]
    gate = strictest_gate(
        _name_job(gate, job, swept_keys) for job, gate in _order_gates(jobs, results)
    )
    if gate and gate.passed and failed:
        gate = replace(gate, passed=False, reason="a job failed before it could be tested")
    elif gate and gate.passed and swept_keys:
        gate = replace(gate, reason=f"every job passes; {gate.reason}")
    results = replace(
        results,
        options=options,
        jobs=tuple(job for job, _ in jobs),
        cautions=(*failed, *_check_rows_set_aside(runs), *results.cautions),
        notices=(*assumed, *results.notices, *from_first_job),
        gate=gate,
        fit_counts={key: sum(run.fit_counts[key] for run in runs) for key in results.fit_counts},
        seconds=results.seconds + sum(run.seconds for run in runs),
        versions={name: v for run in [results, *runs] for name, v in run.versions.items()},
    )
    return apply_fail_on(results, options)


def _check_rows_set_aside(runs: Sequence[Results]) -> Iterator[Caution]:
    """Warn where one job studies rows of a data set that another sets aside for the final test."""
    rows_by_dataset = defaultdict(set)
    for run in runs:
        if run.options.dataset.source != "synthetic":  # Another seed draws other rows there.
            benchmark = run.benchmarks[0]
            rows_by_dataset[benchmark.dataset.origin].add(benchmark.problem.row_numbers.tobytes())
    is_drawn = any(run.options.final_test.size for run in runs)
    if is_drawn and any(len(rows) > 1 for rows in rows_by_dataset.values()):
        yield Caution(
            "test_overlap",
            "The jobs set different rows aside, so the sweep has seen the rows of each final test. "
            "Give all jobs one seed and final_test.size, or give the rows as final_test.path.",
        )


def _order_gates(
    jobs: Sequence[tuple[Job, Results | None]], sweep: Results
) -> list[tuple[Job, Gate]]:
    """Order the jobs' gates as the sweep ranks their classifiers, if it has one leaderboard.

    Only one gate is reported, and it should be about the classifier that the user would pick.
    """
    places = {}
    if len(sweep.leaderboards) == 1:
        results, order = sweep.benchmarks[0].classifiers, sweep.leaderboards[0].order
        places = {id(results[name].predictions.y_pred): place for place, name in enumerate(order)}
    placed = []
    for job, run in jobs:
        if run and run.gate:
            gated = run.benchmarks[0].classifiers.get(run.gate.candidate)
            place = places.get(id(gated.predictions.y_pred), math.inf) if gated else math.inf
            placed.append((place, job, run.gate))
    return [(job, gate) for _, job, gate in sorted(placed, key=lambda one: one[0])]


def _name_job(gate: Gate, job: Job, swept_keys: Sequence[str]) -> Gate:
    """Say which job a gate's figures are from."""
    if not swept_keys:
        return gate
    return replace(gate, reason=f"in job {_label_job(job, swept_keys)}, {gate.reason}")


def _describe_failures(jobs: Sequence[Job], swept_keys: Sequence[str]) -> Iterator[Caution]:
    """Yield a caution for each cause, with the jobs that failed of it."""
    by_cause = defaultdict(list)
    for job in jobs:
        if job.error:
            by_cause[job.error].append(_label_job(job, swept_keys))
    for cause, names in by_cause.items():
        subject = f"{'Jobs' if names[1:] else 'Job'} {join_words(names, most=4)}"
        yield Caution("failed_job", f"{subject} failed: {cause}")


def _label_job(job: Job, swept_keys: Sequence[str]) -> str:
    return labels.with_settings(job.folder, labels.pick_settings(job.overrides, swept_keys))
