"""What one command's jobs share. Hydra hands a job nothing but its config, so this is global."""

import gc
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from harness.cli.job_outcome import JobOutcome
from harness.cli.status import ExitStatus

if TYPE_CHECKING:
    from harness.cli.study import StudyConfig
    from harness.data import Dataset
    from harness.results import Results
    from harness.workflows.plan import StudyRows
    from harness.workflows.session import Session


class Invocation(ExitStack):
    """The open session, and what the jobs leave for the end of the command.

    A job that a launcher runs in another process finds no current invocation, and makes its own.

    Attributes:
        status, error: How a single study ended, or why a sweep cannot start.
        sweep_folder, tracking_uri: Set when a sweep starts. The URI may hold credentials.
        printed_notices: So that a sweep prints each notice once.
        unreported, reported: By cause, the failed jobs that have not been printed yet, and the
            first that has.
        results: The results of a sweep's jobs by folder, which saves loading them again.
        datasets, rows: The latest data set and its splits by their config, which the next job is
            likely to need too.
        studies: The study of each job that Hydra ran in this process, by its folder.
        planned: Where a sweep is planned whole, the jobs that are to run once all are known.
    """

    current: ClassVar["Invocation | None"] = None

    def __init__(self, *, fork: bool) -> None:
        super().__init__()
        self._fork = fork
        self.status = ExitStatus.DONE
        self.error: Exception | None = None
        self.sweep_folder: Path | None = None
        self.tracking_uri: str | None = None
        self.printed_notices: set[str] = set()
        self.unreported: dict[str, list[int]] = {}
        self.reported: dict[str, int] = {}
        self.results: dict[Path, Results] = {}
        self.datasets: dict[str, Dataset] = {}
        self.rows: dict[str, StudyRows] = {}
        self.studies: dict[Path, StudyConfig] = {}
        self.planned: dict[Path, JobOutcome] | None = None

    def __enter__(self) -> Self:
        self.callback(setattr, Invocation, "current", Invocation.current)
        Invocation.current = self
        if self._fork:
            gc.disable()
            self.callback(gc.enable)
        return super().__enter__()

    def end_start_up(self) -> None:
        """Resume the garbage collector, which is paused while the command imports its libraries.

        Imports leave almost no garbage, and collecting during them takes a tenth of a small run.
        """
        if self._fork and not gc.isenabled():
            gc.freeze()
            gc.enable()

    @cached_property
    def session(self) -> "Session":
        """The workers and MLflow's logger. `--cfg job` needs neither, nor their imports."""
        from harness.workflows.session import Session

        self.end_start_up()
        return self.enter_context(Session(fork=self._fork))
