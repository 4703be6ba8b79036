"""What an executor is, and the one that needs no other process."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from harness.data.dataset import Dataset
from harness.fitting.fit import Fit
from harness.fitting.sources import Sources
from harness.fitting.task import Bench, Task, perform

Done = tuple[Task, Fit | str]
"""A task with its fit, or with the cause of its failure."""


@dataclass(frozen=True, eq=False)
class Work:
    """Tasks on one data set, those of a split next to each other. `key` identifies the data."""

    dataset: Dataset
    key: str
    tasks: Sequence[Task]
    sources: Sequence[Sources]


class Executor(Protocol):
    def run(self, work: Work) -> Iterator[Done]:
        """Yield every task as it ends."""

    def close(self) -> None: ...


class Inline:
    """Fits in the calling process: for a debugger, or where fits take a millisecond."""

    def run(self, work: Work) -> Iterator[Done]:
        bench = Bench(work.dataset)
        return ((task, perform(task, bench)) for task in work.tasks)

    def close(self) -> None:
        pass


def timed_out(seconds: float) -> str:
    return f"no result within executor.timeout ({seconds:g} s)"
