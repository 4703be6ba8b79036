"""One Hydra job: a study on its own, or one of a sweep. And the end of that sweep."""

from contextlib import chdir, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from harness.cli.building import Study
from harness.cli.invocation import Invocation
from harness.cli.output import conclude, model_lines, notify
from harness.cli.overrides import as_settings, as_sweep
from harness.cli.status import Status, say
from harness.cli.sweeping import Receipt
from harness.data import load_dataset
from harness.errors import HarnessError, one_line
from harness.reporting.progress import progress_bar
from harness.results import Job, Results, load
from harness.results.config import plain
from harness.study.comparing import sweep
from harness.study.publishing import check_folder, publish
from harness.study.running import run_study


def run_job(config: DictConfig) -> None:
    hydra = HydraConfig.get()
    folder = Path(hydra.runtime.output_dir)
    with chdir(hydra.runtime.cwd):  # Paths count from where the command was given.
        folder = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
        if hydra.mode == RunMode.MULTIRUN:
            _run_in_sweep(config, folder)
            return
        invocation = Invocation.current
        assert invocation is not None
        try:
            check_folder(folder)
            results = _study(config, invocation, "fitting")
            invocation.status = conclude(results, folder, invocation.session)
        except Exception as error:
            invocation.error = error  # Hydra would print every override, credentials and all.
        finally:
            with suppress(OSError):  # A run that wrote nothing leaves no folder.
                folder.rmdir()
                folder.parent.rmdir()


def _study(config: DictConfig, invocation: Invocation, label: str) -> Results:
    hydra, session = HydraConfig.get(), invocation.session
    study = Study.of(config, hydra.overrides.task, hydra.runtime.choices.get("experiment"))
    options = study.options
    if options.tracking.enabled:
        session.tracker(options)  # A URI that can never work is refused before any fit.
    key = repr((study.config["dataset"], options.seed, options.limits))
    if key not in invocation.datasets:
        invocation.datasets = {key: load_dataset(options.dataset, options.limits, options.seed)}
    dataset = invocation.datasets[key]
    notify(dataset.notices, invocation.said)
    with progress_bar(label) as advance:
        results = run_study(dataset, study.classifiers, options, session.runner(options, advance))
    notify(results.notices, invocation.said)
    return replace(results, config=plain(study.config))


def _run_in_sweep(config: DictConfig, folder: Path) -> None:
    """A job that fails leaves its cause in its receipt, and stops nothing."""
    hydra = HydraConfig.get()
    receipt = Receipt(int(hydra.job.num), plain(list(hydra.overrides.task)))
    elsewhere = Invocation.current is None
    with Invocation(fork=False) if elsewhere else nullcontext(Invocation.current) as invocation:
        assert invocation is not None
        label = f"job {receipt.number}"
        try:
            results = publish(_study(config, invocation, label), folder, drawn=False)
            invocation.finished[folder.resolve()] = replace(results, models={})
            if results.options.tracking.enabled:
                invocation.session.tracker(results.options).submit(results)
            if elsewhere:
                receipt = replace(
                    receipt, unlogged=any(one.error for one in invocation.session.logged())
                )
            counts = (f"{count} {kind}" for kind, count in results.fit_counts.items() if count)
            say("\n".join([f"{label}: {', '.join(counts)}", *model_lines(results, folder)]))
        except Exception as error:
            receipt = replace(
                receipt,
                error=plain(str(error) if isinstance(error, HarnessError) else one_line(error)),
            )
            say(f"{label}: failed")
    receipt.write(folder)


def conclude_sweep(folder: Path, invocation: Invocation) -> Status:
    receipts = Receipt.all_in(folder)
    jobs = [
        (
            Job(
                place.relative_to(folder).as_posix(),
                as_settings(one.overrides),
                one.error and " ".join(one.error.split()),
            ),
            None if one.error else invocation.finished.get(place.resolve()) or load(place),
        )
        for place, one in receipts.items()
    ]
    first = next((run for _, run in jobs if run), None)
    if first is None:
        cause = next((one.error for one in receipts.values()), None)
        raise HarnessError(f"every job failed. The first: {cause}" if cause else "no job ran.")
    # A job's saved config lacks the URI's credentials.
    tracking = replace(
        first.options.tracking, uri=invocation.tracking_uri or first.options.tracking.uri
    )
    results = sweep(jobs, replace(first.options, tracking=tracking))
    notify(results.notices, invocation.said)
    config = first.config | {"sweep": as_sweep([one.overrides for one in receipts.values()])}
    status = conclude(replace(results, config=config), folder, invocation.session)
    unlogged = any(one.unlogged for one in receipts.values())
    return max(status, Status.IN_PART) if unlogged else status
