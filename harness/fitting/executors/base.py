"""What an executor is, and the one that needs no other process."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from harness.data.dataset import Dataset
from harness.fitting.dependencies.reads import FitDependencies
from harness.fitting.dependencies.recorder import FitEnvironment, Recorder
from harness.fitting.job import FailedFit, Fit, FitJob, fit_and_predict
from harness.fitting.preprocessing_cache import PreprocessingCache


@dataclass(frozen=True, eq=False)
class FitOutcome:
    """A fit or the cause of its failure, and what it read."""

    fit: Fit | FailedFit
    reads: FitDependencies = field(default_factory=FitDependencies)


FinishedJob = tuple[FitJob, FitOutcome]


@dataclass(frozen=True, eq=False)
class Workload:
    """Jobs on one data set, with those of each split next to each other.

    Attributes:
        data_digest: Tells a worker whether it has this data set already.
        libraries: The version of each installed library that the jobs need.
    """

    dataset: Dataset
    data_digest: str
    jobs: Sequence[FitJob]
    environment: FitEnvironment = field(default_factory=FitEnvironment)
    libraries: Mapping[str, str] = field(default_factory=dict)


def identify_split(job: FitJob) -> tuple[int, ...]:
    """Return what the jobs of one split have in common, also across studies.

    It only puts jobs in order, so that they can share their preprocessing.
    """
    return job.seed, *job.split.key, job.split.train_size, len(job.split.test)


class Executor(Protocol):
    """Something that runs fit jobs."""

    def run(self, *workloads: Workload) -> Iterator[FinishedJob]:
        """Yield every job as it ends. The workloads form one queue, and share an environment."""

    def close(self) -> None:
        """End any processes or connections that it has opened."""


class InlineExecutor:
    """Fits in the calling process: for a debugger, or where fits take a millisecond."""

    def __init__(self) -> None:
        self._recorder = Recorder()

    def run(self, *workloads: Workload) -> Iterator[FinishedJob]:
        self._recorder.enter(workloads[0].environment, is_caller=True)
        for workload in workloads:
            preprocessing = PreprocessingCache(workload.dataset)
            for job in workload.jobs:
                with self._recorder.recording(job.classifier) as recording:
                    fit = fit_and_predict(job, preprocessing)
                yield job, FitOutcome(fit, recording.reads)

    def close(self) -> None:
        pass
