"""Runs the fits of one or several studies as one queue, in which equal fits are made once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from harness.fitting.cache import FitCache
from harness.fitting.cache_key import read_sklearn_config
from harness.fitting.dependencies.recorder import FitEnvironment
from harness.fitting.dependencies.transfer import SentModule
from harness.fitting.executors.base import Executor, FitOutcome, Workload, identify_split
from harness.fitting.job import FailedFit, Fit, FitJob
from harness.fitting.runner import StudyRunner


@dataclass
class StudyFits:
    """The fits of one study's jobs.

    Attributes:
        reused: The jobs whose fits came from the cache, or from an equal job of another study.
    """

    fits: dict[FitJob, Fit | FailedFit] = field(default_factory=dict)
    reused: set[FitJob] = field(default_factory=set)


@dataclass(frozen=True, eq=False)
class _QueuedFit:
    """A fit that is to be made, for the first of its `takers` and for all equal jobs after it."""

    key: str | None
    takers: list[tuple[StudyRunner, FitJob]]

    @property
    def study(self) -> StudyRunner:
        return self.takers[0][0]

    @property
    def job(self) -> FitJob:
        return self.takers[0][1]


class FitQueue:
    """Gets each job's fit from the cache or from an executor, and counts over all its batches."""

    def __init__(self) -> None:
        self._n_done = 0
        self._positions: dict[StudyRunner, int] = {}

    def run(
        self, jobs: Mapping[StudyRunner, Sequence[FitJob]], n_later: int = 0
    ) -> dict[StudyRunner, StudyFits]:
        """Return each study's fits. `n_later` is how many may follow, for the progress bar.

        A new fit is cached as soon as it arrives, so an interruption loses only unfinished ones.
        """
        for study in jobs:
            self._positions.setdefault(study, len(self._positions))
        found = {study: StudyFits() for study in jobs}
        queued = self._take_from_cache(jobs, found)
        n_total = self._n_done + sum(map(len, jobs.values())) + n_later
        self._n_done += sum(len(own.reused) for own in found.values())
        if not queued:
            return found
        progress = queued[0].study.runner.progress
        progress(self._n_done, n_total)
        with ExitStack() as stack:
            # A cache that cannot be written is noticed here, before any fit is spent on it.
            caches = {one.study.runner.cache for one in queued if one.key}
            writers = {cache: stack.enter_context(cache.writer()) for cache in caches if cache}
            for one, outcome in self._execute(queued):
                for index, (study, job) in enumerate(one.takers):
                    study.note_reads(job, outcome.reads)
                    found[study].fits[job] = outcome.fit
                    if index and isinstance(outcome.fit, Fit):
                        found[study].reused.add(job)
                cache, reads = one.study.runner.cache, one.study.prepare_reads(one.job, outcome)
                if cache and one.key and isinstance(outcome.fit, Fit) and reads is not None:
                    writers[cache](one.key, outcome.fit, reads)
                self._n_done += len(one.takers)
                progress(self._n_done, n_total)
        return found

    def _take_from_cache(
        self, jobs: Mapping[StudyRunner, Sequence[FitJob]], found: Mapping[StudyRunner, StudyFits]
    ) -> list[_QueuedFit]:
        """Put the cached fits into `found`, and return those that are still to be made."""
        queued: list[_QueuedFit] = []
        by_key: dict[tuple[str, FitCache | None], _QueuedFit] = {}
        for study, own in jobs.items():
            cache = study.runner.cache
            for job in own:
                key = study.find_key(job) if cache or len(jobs) > 1 else None
                # Two classifiers of one study are fitted each, even if they are equal.
                if key and (twin := by_key.get((key, cache))) and twin.study is not study:
                    twin.takers.append((study, job))
                elif key and (fit := study.look_up(job, key)):
                    found[study].fits[job] = fit
                    found[study].reused.add(job)
                else:
                    queued.append(_QueuedFit(key, [(study, job)]))
                    if key:
                        by_key[key, cache] = queued[-1]
        return queued

    def _execute(self, queued: Sequence[_QueuedFit]) -> Iterator[tuple[_QueuedFit, FitOutcome]]:
        """Yield every fit as it ends.

        A fit may import a module that was not foreseen, and that its worker lacks or has in
        another version. That module is then sent too, and the fit is made again.
        """
        by_executor: dict[Executor, list[_QueuedFit]] = defaultdict(list)
        for one in queued:
            by_executor[one.study.runner.executor].append(one)
        for executor, waiting in by_executor.items():
            while waiting:
                studies = dict.fromkeys(one.study for one in waiting)
                modules = {name: m for one in studies for name, m in one.pack_modules().items()}
                sent = {self._rename(one): one for one in waiting}
                again = set()
                for job, outcome in executor.run(*self._make_workloads(sent, modules)):
                    if sent[job].study.add_lacking_modules(outcome.reads, modules):
                        again.add(sent[job])
                    else:
                        yield sent[job], outcome
                waiting = [one for one in waiting if one in again]

    def _name(self, study: StudyRunner, classifier: str) -> str:
        """Workers know a classifier's needs by its name, which several studies may share."""
        return f"{classifier} ({self._positions[study]})" if self._positions[study] else classifier

    def _rename(self, one: _QueuedFit) -> FitJob:
        return replace(one.job, classifier=self._name(one.study, one.job.classifier))

    def _make_workloads(
        self, sent: Mapping[FitJob, _QueuedFit], modules: Mapping[str, SentModule]
    ) -> list[Workload]:
        """Return a workload for each data set, with the jobs of each split next to each other."""
        studies = dict.fromkeys(one.study for one in sent.values())
        environment = FitEnvironment(
            modules=modules,
            needs={self._name(one, name): n for one in studies for name, n in one.needs.items()},
            sklearn_config=read_sklearn_config(),
            is_cached=any(study.runner.cache for study in studies),
        )
        versions = {name: v for one in studies for name, v in one.library_versions.items()}
        datasets = {study.workload_digest: study.dataset for study in studies}
        by_data: dict[str, dict[object, list[FitJob]]] = defaultdict(lambda: defaultdict(list))
        for job, one in sent.items():
            by_data[one.study.workload_digest][identify_split(job)].append(job)
        return [
            Workload(
                datasets[digest],
                digest,
                [job for own in by_split.values() for job in own],
                environment,
                versions,
            )
            for digest, by_split in by_data.items()
        ]
