"""What one command's jobs share. Hydra hands a job nothing but its config, so this is global."""

from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from harness.cli.status import Status

if TYPE_CHECKING:
    from harness.data import Dataset
    from harness.results import Results
    from harness.study.session import Session


class Invocation(ExitStack):
    """The open session, and what the jobs leave for the end of the command.

    A job that a launcher runs in another process finds none there, and makes its own.
    """

    current: ClassVar["Invocation | None"] = None

    def __init__(self, *, fork: bool = True) -> None:
        super().__init__()
        self.fork = fork
        self.status = Status.DONE
        self.error: Exception | None = None
        self.sweep: Path | None = None
        self.tracking_uri: str | None = None
        self.said: set[str] = set()
        self.finished: dict[Path, Results] = {}
        self.datasets: dict[str, Dataset] = {}

    def __enter__(self) -> Self:
        Invocation.current = self
        self.callback(setattr, Invocation, "current", None)
        return super().__enter__()

    @cached_property
    def session(self) -> "Session":
        from harness.study.session import Session

        return self.enter_context(Session(fork=self.fork))

    def conclude(self) -> Status:
        if self.error:
            raise self.error
        if self.sweep is None:
            return self.status
        from harness.cli.job import conclude_sweep

        return conclude_sweep(self.sweep, self)
