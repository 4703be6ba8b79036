"""Running the studies of a command: one at a time, or all the jobs of a sweep together."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from harness.cli.invocation import Invocation
from harness.cli.job_outcome import JobOutcome
from harness.cli.output import format_model_lines, print_notices
from harness.cli.overrides import parse_settings
from harness.cli.status import print_message
from harness.cli.study import StudyConfig
from harness.data import Dataset, load_dataset
from harness.data.table import is_sparse
from harness.errors import HarnessError, one_line
from harness.fitting.runner import Progress
from harness.plain import plain
from harness.reporting import progress_bar
from harness.results import Results
from harness.text import join_words
from harness.tracking import check_names
from harness.workflows.evaluate import finish_study
from harness.workflows.plan import StudyPlan, plan_study, split_rows
from harness.workflows.run_folder import save_run
from harness.workflows.scheduling import fit_studies

MAX_BYTES_AT_ONCE = 1_000_000_000
"""A sweep loads further data sets only while those that it holds are smaller than this."""


def plan(study: StudyConfig, invocation: Invocation, progress: Progress | None = None) -> StudyPlan:
    """Load a study's data and plan its fits. What the previous study had is used again."""
    options, session = study.options, invocation.session
    check_names(options.tracking)
    if options.tracking.enabled:
        session.tracker(options)  # A URI that can never work is refused before any fit.
    if (key := _identify_data(study)) not in invocation.datasets:
        invocation.datasets, invocation.rows = {}, {}
        source = (options.limits, options.seed, options.final_test.path)
        invocation.datasets[key] = load_dataset(options.dataset, *source)
    dataset = invocation.datasets[key]
    print_notices(dataset.notices, invocation.printed_notices)
    key = repr((options.protocol, options.seed, options.final_test, options.slices))
    if key not in invocation.rows:
        invocation.rows[key] = rows = split_rows(dataset, options)
        for caution in rows.dataset.cautions:
            if caution.code == "test_overlap":  # A final test counts only once, so say it in time.
                print_message(f"caution [{caution.code}]: {caution.message}")
    runner = session.runner(options, progress)
    return plan_study(invocation.rows[key], study.classifiers, options, runner)


def _identify_data(study: StudyConfig) -> str:
    options = study.options
    seed = options.seed if options.dataset.source in ("synthetic", "loader") else None
    return repr((study.config["dataset"], options.limits, seed, options.final_test.path))


def evaluate(study: StudyConfig, invocation: Invocation, label: str, *, is_job: bool) -> Results:
    """Run one study from its data to its results. `label` names its progress bar."""
    start = time.perf_counter()
    with progress_bar(label) as advance:
        fit_studies([planned := plan(study, invocation, advance)])
        results = finish_study(planned, is_job=is_job)
    return _finish(results, study, invocation, time.perf_counter() - start)


def _finish(
    results: Results, study: StudyConfig, invocation: Invocation, seconds: float
) -> Results:
    print_notices(results.notices, invocation.printed_notices)
    return replace(results, config=plain(study.config), seconds=seconds)


def save_job(results: Results, folder: Path, outcome: JobOutcome, invocation: Invocation) -> None:
    """Save a job's results, hand them to MLflow, and keep them for the end of the sweep."""
    results = save_run(results, folder, with_report=False)
    invocation.results[folder.resolve()] = replace(results, models={})
    if results.options.tracking.enabled:
        settings = parse_settings(outcome.overrides)
        swept = {key: value for key, value in settings.items() if key in outcome.swept}
        invocation.session.tracker(results.options).submit(results, swept)
    counts = (f"{count} {kind}" for kind, count in results.fit_counts.items() if count)
    lines = [f"job {outcome.number}: {', '.join(counts)}", *format_model_lines(results, folder)]
    print_message("\n".join(lines))
    outcome.write(folder)


@contextmanager
def recording_failure(jobs: dict[Path, JobOutcome], invocation: Invocation) -> Iterator[None]:
    """If the block raises, write down the cause as that of these jobs, and let the sweep go on."""
    try:
        yield
    except Exception as error:
        cause = plain(str(error) if isinstance(error, HarnessError) else one_line(error))
        for folder, outcome in jobs.items():
            replace(outcome, error=cause).write(folder)
            invocation.unreported.setdefault(cause.splitlines()[0], []).append(outcome.number)


def report_failures(invocation: Invocation) -> None:
    """Print why jobs failed. Those that share a cause share a line, and no cause is repeated."""
    for cause, numbers in invocation.unreported.items():
        jobs = f"{'jobs' if numbers[1:] else 'job'} {join_words(map(str, sorted(numbers)))}"
        first = invocation.reported.setdefault(cause, min(numbers))
        print_message(f"{jobs}: failed: {cause if first in numbers else f'as job {first} did'}")
    invocation.unreported = {}


def run_planned_jobs(invocation: Invocation) -> None:
    """Run the jobs that were only noted while Hydra went through the sweep."""
    outcomes = invocation.planned or {}
    by_data: dict[str, list[Path]] = {}
    for folder in outcomes:
        by_data.setdefault(_identify_data(invocation.studies[folder.resolve()]), []).append(folder)
    waiting = list(by_data.values())
    while waiting:
        start, plans, n_bytes = time.perf_counter(), {}, 0
        with progress_bar("fitting") as advance:
            while waiting and n_bytes < MAX_BYTES_AT_ONCE:
                for folder in waiting.pop(0):
                    with recording_failure({folder: outcomes[folder]}, invocation):
                        study = invocation.studies[folder.resolve()]
                        plans[folder] = plan(study, invocation, advance)
                n_bytes += sum(map(_count_bytes, invocation.datasets.values()))
            if plans:  # If no job can run, the sweep's own error gives the cause.
                report_failures(invocation)
            is_fitted = False
            with recording_failure({folder: outcomes[folder] for folder in plans}, invocation):
                fit_studies(list(plans.values()))
                is_fitted = True
        seconds_each = (time.perf_counter() - start) / max(1, len(plans))
        for folder in list(plans) if is_fitted else ():
            with recording_failure({folder: outcomes[folder]}, invocation):
                start, study = time.perf_counter(), invocation.studies[folder.resolve()]
                results = finish_study(plans.pop(folder), is_job=True)
                seconds = seconds_each + time.perf_counter() - start
                results = _finish(results, study, invocation, seconds)
                save_job(results, folder, outcomes[folder], invocation)


def _count_bytes(dataset: Dataset) -> int:
    features = dataset.features
    return int(12 * features.nnz if is_sparse(features) else 8 * features.size)
