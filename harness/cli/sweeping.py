"""The start and the end of a sweep, whose jobs a launcher may run in other processes."""

import json
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from harness.cli.hidden_uris import hide, reveal
from harness.cli.hydra_internals import quote_text
from harness.cli.interpolation import edit_texts
from harness.cli.invocation import Invocation
from harness.cli.output import finish_run, print_notices
from harness.cli.overrides import merge_into_sweep, parse_settings
from harness.cli.status import ExitStatus
from harness.credentials import without_credentials
from harness.disk import atomic
from harness.errors import HarnessError
from harness.plain import plain
from harness.results import Job, Results, load
from harness.workflows.sweep import combine_jobs

_OUTCOME_FILE = "harness-job.json"


@dataclass(frozen=True)
class JobOutcome:
    """What a job leaves in its folder for the end of the sweep.

    Attributes:
        error: Why the job failed, if it did.
        unlogged: Whether the job ran in another process, and MLflow did not get its run.
    """

    number: int
    overrides: list[str]
    error: str | None = None
    unlogged: bool = False

    def write(self, folder: Path) -> None:
        with atomic(folder / _OUTCOME_FILE) as scratch:
            scratch.write_text(json.dumps(asdict(self), indent=1), encoding="utf-8")


class SweepCallback(Callback):
    """Hydra's hooks. Every saved multirun.yaml names this class and module, so neither may move."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        folder = Path(config.hydra.sweep.dir)
        for earlier in folder.rglob(_OUTCOME_FILE):  # An earlier sweep may have used the folder.
            earlier.unlink()
        # Each job would resolve the folder anew, and one with another name would go astray.
        pinned = quote_text(folder.as_posix().replace("${", "\\${"))
        config.hydra.overrides.hydra.append(f"hydra.sweep.dir={pinned}")
        if Invocation.current:
            revealed = deepcopy(config)
            edit_texts(revealed, reveal)
            Invocation.current.sweep_folder = folder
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


def finish_sweep(folder: Path, invocation: Invocation) -> ExitStatus:
    """Compare the results of the sweep's jobs, and save, show and log the comparison."""
    outcomes = _read_outcomes(folder)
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
    if first is None:
        cause = next((outcome.error for outcome in outcomes.values()), None)
        raise HarnessError(f"every job failed. The first: {cause}" if cause else "no job ran.")
    # A job's saved config lacks the URI's credentials.
    uri = invocation.tracking_uri or first.options.tracking.uri
    tracking = replace(first.options.tracking, uri=uri)
    config = first.config
    if len({run.options.tracking.run_name for _, run in jobs if run}) > 1:
        tracking = replace(tracking, run_name=None)  # One job's name would not fit the whole sweep.
        config = config | {"tracking": config["tracking"] | {"run_name": None}}
    results = combine_jobs(jobs, replace(first.options, tracking=tracking))
    print_notices(results.notices, invocation.printed_notices)
    swept = merge_into_sweep([outcome.overrides for outcome in outcomes.values()])
    results = replace(results, config=config | {"sweep": swept})
    status = finish_run(results, folder, invocation.session)
    if any(outcome.unlogged for outcome in outcomes.values()):
        return max(status, ExitStatus.INCOMPLETE)
    return status


def _read_outcomes(folder: Path) -> dict[Path, JobOutcome]:
    """Return each job's outcome by its folder, in the order of the jobs."""
    files = folder.rglob(_OUTCOME_FILE)
    outcomes = {file.parent: JobOutcome(**json.loads(file.read_bytes())) for file in files}
    return dict(sorted(outcomes.items(), key=lambda item: item[1].number))
