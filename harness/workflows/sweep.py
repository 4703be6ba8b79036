"""The end of a sweep: its jobs as one result, with one leaderboard for each partition."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from harness.analysis.benchmarks import analyse_benchmarks
from harness.analysis.gates import apply_fail_on, without_gate
from harness.cautions import Caution
from harness.options import Options
from harness.results import Job, Results, labels
from harness.text import join_words
from harness.workflows.job_gates import combine_job_gates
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
    results = replace(
        results,
        options=options,
        jobs=tuple(job for job, _ in jobs),
        cautions=(*failed, *_check_rows_set_aside(runs), *results.cautions),
        notices=(*assumed, *results.notices, *from_first_job),
        gate=combine_job_gates(jobs, results),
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


def _describe_failures(jobs: Sequence[Job], swept_keys: Sequence[str]) -> Iterator[Caution]:
    """Yield a caution for each cause, with the jobs that failed of it."""
    by_cause = defaultdict(list)
    for job in jobs:
        if job.error:
            by_cause[job.error].append(job.label(swept_keys))
    for cause, names in by_cause.items():
        subject = f"{'Jobs' if names[1:] else 'Job'} {join_words(names, most=4)}"
        yield Caution("failed_job", f"{subject} failed: {cause}")
