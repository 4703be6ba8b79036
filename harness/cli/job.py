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
from harness.cli.job_outcome import JobOutcome
from harness.cli.output import finish_run
from harness.cli.search import check_direction, find_objective, read_swept
from harness.cli.studies import evaluate, recording_failure, report_failures, save_job
from harness.cli.study import StudyConfig
from harness.plain import plain
from harness.workflows.run_folder import check_folder


def run_job(config: DictConfig) -> float | None:
    """Run the study that Hydra has composed, and write it to the job's folder.

    In a sweep, return the number that a search sweeper is to optimise.
    """
    hydra = HydraConfig.get()
    folder = Path(hydra.runtime.output_dir)
    with chdir(hydra.runtime.cwd):  # Relative paths start where the command was given.
        if folder.is_relative_to(Path.cwd()):
            folder = folder.relative_to(Path.cwd())
        if Invocation.current is None:  # A launcher has sent this job to another process.
            with Invocation(fork=False) as invocation:
                return _run_in_sweep(config, folder, invocation, wait_for_mlflow=True)
        if hydra.mode == RunMode.MULTIRUN:
            return _run_in_sweep(config, folder, Invocation.current, wait_for_mlflow=False)
        _run_alone(config, folder, Invocation.current)
        return None


def _run_alone(config: DictConfig, folder: Path, invocation: Invocation) -> None:
    try:
        check_folder(folder)
        results = evaluate(_build_study(config, invocation), invocation, "fitting", is_job=False)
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
) -> float | None:
    """Run the job, or only note it if the sweep is planned whole."""
    hydra = HydraConfig.get()
    check_direction(hydra)
    swept = read_swept(hydra)
    outcome, results = JobOutcome(int(hydra.job.num), plain(_list_overrides()), swept=swept), None
    with recording_failure({folder: outcome}, invocation):
        invocation.studies[folder.resolve()] = study = _build_study(config, invocation)
        if invocation.planned is not None:
            invocation.planned[folder] = outcome
            return None
        finished = evaluate(study, invocation, f"job {outcome.number}", is_job=True)
        save_job(finished, folder, outcome, invocation)
        if wait_for_mlflow and any(logged.error for logged in invocation.session.logged()):
            replace(outcome, unlogged=True).write(folder)
        results = finished
    if invocation.planned is None:
        report_failures(invocation)
    return find_objective(results, hydra)


def _build_study(config: DictConfig, invocation: Invocation) -> StudyConfig:
    _ = invocation.session  # It must be open to see the user's modules as they are imported.
    experiment = HydraConfig.get().runtime.choices.get("experiment")
    return StudyConfig.build(_prepare(config), _list_overrides(), experiment)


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
