"""What an executor is, and the one that needs no other process."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from harness.data.dataset import Dataset
from harness.fitting.code_sources import CodeSources
from harness.fitting.job import FailedFit, Fit, FitJob, PreprocessingCache, fit_and_predict

FinishedJob = tuple[FitJob, Fit | FailedFit]
"""A job with its fit, or with the cause of its failure."""


@dataclass(frozen=True, eq=False)
class Workload:
    """Jobs on one data set, with those of each split next to each other."""

    dataset: Dataset
    data_digest: str
    jobs: Sequence[FitJob]
    sources: Sequence[CodeSources]


class Executor(Protocol):
    """Something that runs fit jobs."""

    def run(self, workload: Workload) -> Iterator[FinishedJob]:
        """Yield every job as it ends."""

    def close(self) -> None:
        """End any processes or connections that it has opened."""


class InlineExecutor:
    """Fits in the calling process: for a debugger, or where fits take a millisecond."""

    def run(self, workload: Workload) -> Iterator[FinishedJob]:
        preprocessing = PreprocessingCache(workload.dataset)
        return ((job, fit_and_predict(job, preprocessing)) for job in workload.jobs)

    def close(self) -> None:
        pass


def timed_out(seconds: float) -> FailedFit:
    """Return the failure of a fit that took longer than allowed."""
    return FailedFit(f"no result within executor.timeout ({seconds:g} s)")
