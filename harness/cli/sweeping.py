"""The start and the end of a sweep, whose jobs a launcher may run in other processes."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from harness.cli.hidden_uris import hide, reveal
from harness.cli.hydra_internals import (
    composing_jobs_once,
    is_grid_sweeper,
    is_local_launcher,
    quote_text,
)
from harness.cli.interpolation import edit_texts
from harness.cli.invocation import Invocation
from harness.cli.job_outcome import delete_outcomes, read_outcomes
from harness.cli.output import finish_run, print_notices
from harness.cli.overrides import expand_glob, merge_into_sweep, parse_settings
from harness.cli.search import SWEPT_KEY, list_swept
from harness.cli.status import ExitStatus
from harness.cli.studies import plan, report_failures, run_planned_jobs
from harness.cli.study import StudyConfig
from harness.credentials import without_credentials
from harness.disk import atomic
from harness.errors import HarnessError
from harness.options import TrackingOptions
from harness.plain import plain
from harness.results import Job, Results, load
from harness.workflows.plan import StudyPlan
from harness.workflows.sweep import combine_jobs
from harness.workflows.sweep_winner import confirm_winner


class SweepCallback(Callback):
    """Hydra's hooks. Every saved multirun.yaml names this class and module, so neither may move.

    Args:
        swept: The keys that the sweep varies. The callback only accepts it, so that it can stand
            in Hydra's settings, where each job reads it.
    """

    def __init__(self, swept: Sequence[str] = ()) -> None:
        pass

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        folder = Path(config.hydra.sweep.dir)
        delete_outcomes(folder)
        # Each job would resolve the folder anew, and one with another name would go astray.
        pinned = quote_text(folder.as_posix().replace("${", "\\${"))
        config.hydra.overrides.hydra.append(f"hydra.sweep.dir={pinned}")
        if Invocation.current:
            Invocation.current.end_start_up()
            revealed = deepcopy(config)
            edit_texts(revealed, reveal)
            Invocation.current.sweep_folder = folder
            try:
                _prepare_sweeper(config.hydra, Invocation.current)
            except HarnessError as error:  # Hydra would only warn of a callback's error.
                Invocation.current.error = error
            Invocation.current.tracking_uri = OmegaConf.select(
                revealed, "tracking.uri", throw_on_resolution_failure=False
            )
        edit_texts(config, hide)  # Hydra is about to save it, with what the user's files hold.

    def on_job_start(self, config: DictConfig, **kwargs: Any) -> None:
        """Take credentials and their stand-ins out of the files that Hydra has written by now."""
        hydra, files = config.hydra, list[Path]()
        if hydra.mode == RunMode.MULTIRUN:
            files.append(Path(hydra.runtime.cwd, hydra.sweep.dir, "multirun.yaml"))
        if hydra.output_subdir is not None:
            files += Path(hydra.runtime.output_dir, hydra.output_subdir).glob("*.yaml")
        for file in filter(Path.exists, files):
            text = file.read_text(encoding="utf-8")
            if (clean := without_credentials(text)) != text:
                with atomic(file) as scratch:
                    scratch.write_text(clean, encoding="utf-8")

    def on_job_end(self, config: DictConfig, job_return: Any, **kwargs: Any) -> None:
        """Take credentials out of the config that a launcher may pickle as the job's result."""
        edit_texts(job_return.cfg, plain)


def _prepare_sweeper(hydra: Any, invocation: Invocation) -> None:
    """Tell the jobs what is swept, and plan them whole if nothing needs a result at once."""
    params = OmegaConf.select(hydra, "sweeper.params") or {}
    for key in [key for key in params if str(key).lstrip("+") == "dataset.path"]:
        params[key] = expand_glob(str(params[key]))
    # A job's variables last only while Hydra runs it, and a user's callback may read its files.
    can_wait = is_local_launcher(hydra) and not hydra.job.env_set and len(hydra.callbacks) == 1
    # An override may refer to the job, so it cannot be resolved yet.
    task: Any = OmegaConf.to_container(hydra.overrides.task, resolve=False)
    in_file: Any = OmegaConf.to_container(params, resolve=False) if params else {}
    overrides = [*(f"{key}={value}" for key, value in in_file.items()), *task]
    keys = ",".join(map(quote_text, list_swept(overrides)))
    hydra.overrides.hydra.append(f"++hydra.{SWEPT_KEY}=[{keys}]")
    if can_wait and is_grid_sweeper(hydra):
        invocation.planned = {}
        invocation.enter_context(composing_jobs_once())


def finish_sweep(folder: Path, invocation: Invocation) -> ExitStatus:
    """Compare the results of the sweep's jobs, and save, show and log the comparison."""
    run_planned_jobs(invocation)
    outcomes = read_outcomes(folder)
    jobs: list[tuple[Job, Results | None]] = []
    for job_folder, outcome in outcomes.items():
        name, settings = (
            job_folder.relative_to(folder).as_posix(),
            parse_settings(outcome.overrides),
        )
        if outcome.error:
            jobs.append((Job(name, settings, " ".join(outcome.error.split())), None))
        else:
            run = invocation.results.get(job_folder.resolve()) or load(job_folder)
            jobs.append((Job(name, settings, None), run))
    first = next((run for _, run in jobs if run), None)
    causes = list(dict.fromkeys(outcome.error for outcome in outcomes.values()))
    if first is None and len(causes) <= 1:
        raise HarnessError(f"every job failed: {causes[0]}" if causes else "no job ran.")
    report_failures(invocation)
    if first is None:
        raise HarnessError(f"every job failed. The first: {causes[0]}")
    # A job's saved config lacks the URI's credentials.
    uri = invocation.tracking_uri or first.options.tracking.uri
    tracking = replace(first.options.tracking, uri=uri)
    config = first.config
    if len({run.options.tracking.run_name for _, run in jobs if run}) > 1:
        tracking = replace(tracking, run_name=None)  # One job's name would not fit the whole sweep.
        config = config | {"tracking": config["tracking"] | {"run_name": None}}
    results = combine_jobs(jobs, replace(first.options, tracking=tracking))
    results = confirm_winner(results, jobs, partial(_plan_again, folder, invocation))
    if first.options.race and invocation.planned is None:
        notice = "These jobs ran one by one, so each raced only its own classifiers."
        results = replace(results, notices=(*results.notices, notice))
    print_notices(results.notices, invocation.printed_notices)
    swept = merge_into_sweep([outcome.overrides for outcome in outcomes.values()])
    results = replace(results, config=config | {"sweep": swept})
    status = finish_run(results, folder, invocation.session)
    if any(outcome.unlogged for outcome in outcomes.values()):
        return max(status, ExitStatus.INCOMPLETE)
    return status


def _plan_again(folder: Path, invocation: Invocation, job: Job) -> StudyPlan:
    """Plan a finished job again. One that ran in another process is known by its saved config."""
    study = invocation.studies.get((folder / job.folder).resolve())
    if study is None:
        saved: Any = OmegaConf.load(folder / job.folder / "config.yaml")
        del saved["defaults"]  # They only tell Hydra to add nothing to this config.
        study = StudyConfig.build(saved, [], None)
    # A saved config lacks the credentials of the MLflow store, which no fit needs.
    options = replace(study.options, tracking=TrackingOptions(enabled=False))
    return plan(replace(study, options=options), invocation)
