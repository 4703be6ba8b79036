"""One Hydra job: a study on its own, or one study of a sweep."""

from contextlib import chdir, suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from harness.cli.hidden_uris import reveal
from harness.cli.interpolation import check_hydra_settings, edit_texts, use_hydra_resolver
from harness.cli.invocation import Invocation
from harness.cli.output import finish_run, format_model_lines, print_notices
from harness.cli.status import print_message
from harness.cli.study import StudyConfig
from harness.cli.sweeping import JobOutcome
from harness.data import load_dataset
from harness.errors import HarnessError, one_line
from harness.plain import plain
from harness.reporting import progress_bar
from harness.results import Results
from harness.tracking import check_names
from harness.workflows.evaluate import run_study
from harness.workflows.run_folder import check_folder, save_run


def run_job(config: DictConfig) -> None:
    """Run the study that Hydra has composed, and write it to the job's folder."""
    hydra = HydraConfig.get()
    folder = Path(hydra.runtime.output_dir)
    with chdir(hydra.runtime.cwd):  # Relative paths start where the command was given.
        if folder.is_relative_to(Path.cwd()):
            folder = folder.relative_to(Path.cwd())
        if Invocation.current is None:  # A launcher has sent this job to another process.
            with Invocation(fork=False) as invocation:
                _run_in_sweep(config, folder, invocation, wait_for_mlflow=True)
        elif hydra.mode == RunMode.MULTIRUN:
            _run_in_sweep(config, folder, Invocation.current, wait_for_mlflow=False)
        else:
            _run_alone(config, folder, Invocation.current)


def _run_alone(config: DictConfig, folder: Path, invocation: Invocation) -> None:
    try:
        check_folder(folder)
        results = _evaluate(config, invocation, "fitting")
        invocation.status = finish_run(results, folder, invocation.session)
    except Exception as error:
        # If Hydra saw the error, it would print every override, with any credentials in them.
        invocation.error = error
    finally:
        with suppress(OSError):  # A run that wrote nothing leaves no folder.
            folder.rmdir()
            folder.parent.rmdir()


def _run_in_sweep(
    config: DictConfig, folder: Path, invocation: Invocation, *, wait_for_mlflow: bool
) -> None:
    """A job that fails writes down the cause, and the sweep goes on."""
    hydra = HydraConfig.get()
    outcome = JobOutcome(int(hydra.job.num), plain(_list_overrides()))
    label = f"job {outcome.number}"
    try:
        results = save_run(_evaluate(config, invocation, label), folder, with_report=False)
        invocation.results[folder.resolve()] = replace(results, models={})
        if results.options.tracking.enabled:
            invocation.session.tracker(results.options).submit(results)
        if wait_for_mlflow and any(logged.error for logged in invocation.session.logged()):
            outcome = replace(outcome, unlogged=True)
        counts = (f"{count} {kind}" for kind, count in results.fit_counts.items() if count)
        lines = [f"{label}: {', '.join(counts)}", *format_model_lines(results, folder)]
        print_message("\n".join(lines))
    except Exception as error:
        cause = str(error) if isinstance(error, HarnessError) else one_line(error)
        outcome = replace(outcome, error=plain(cause))
        print_message(f"{label}: failed")
    outcome.write(folder)


def _evaluate(config: DictConfig, invocation: Invocation, label: str) -> Results:
    hydra, session = HydraConfig.get(), invocation.session
    config = _prepare(config)
    study = StudyConfig.build(config, _list_overrides(), hydra.runtime.choices.get("experiment"))
    options = study.options
    check_names(options.tracking)
    if options.tracking.enabled:
        session.tracker(options)  # A URI that can never work is refused before any fit.
    source = (options.limits, options.seed, options.final_test.path)
    key = repr((study.config["dataset"], source))
    if key not in invocation.datasets:
        invocation.datasets = {key: load_dataset(options.dataset, *source)}
    dataset = invocation.datasets[key]
    print_notices(dataset.notices, invocation.printed_notices)
    with progress_bar(label) as advance:
        runner, is_job = session.runner(options, advance), hydra.mode == RunMode.MULTIRUN
        results = run_study(dataset, study.classifiers, options, runner, is_job=is_job)
    print_notices(results.notices, invocation.printed_notices)
    return replace(results, config=plain(study.config))


def _list_overrides() -> Any:
    """Return the job's overrides, with their interpolations unresolved."""
    return OmegaConf.to_container(HydraConfig.get().overrides.task, resolve=False)


def _prepare(config: DictConfig) -> DictConfig:
    """Return a copy of the config that has its credentials and can be resolved."""

    def prepare_text(text: str) -> str:
        text = use_hydra_resolver(reveal(text))
        check_hydra_settings(text, HydraConfig.get())
        return text

    config = deepcopy(config)  # The original goes back to the launcher, which may save it.
    edit_texts(config, prepare_text)
    return config
