"""Gets the fit of each job: from the cache if it is there, and otherwise from an executor."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

from harness.cautions import Caution
from harness.data.dataset import Dataset
from harness.errors import listing
from harness.fitting.cache import FitCache
from harness.fitting.cache_key import CacheKey, digest_data, digest_problem, read_sklearn_config
from harness.fitting.code_sources import CodeSources, SourceFile
from harness.fitting.dependencies.importer import ModuleImporter
from harness.fitting.dependencies.reads import UNSETTLED, FitDependencies, Read
from harness.fitting.dependencies.recorder import FitEnvironment
from harness.fitting.dependencies.transfer import SentModule
from harness.fitting.dependencies.user_code import UserCode
from harness.fitting.executors.base import Executor, FinishedJob, InlineExecutor, Workload
from harness.fitting.job import FailedFit, Fit, FitJob
from harness.fitting.spec import ClassifierSpec

Progress = Callable[[int, int], None]
"""A function that is told how many fits have ended, and of how many."""


@dataclass(frozen=True)
class Runner:
    """Where fits run and are cached. It is shared by the studies of one command."""

    executor: Executor
    cache: FitCache | None = None
    progress: Progress = lambda done, total: None
    importer: ModuleImporter = field(default_factory=ModuleImporter)


class StudyRunner:
    """Runs one study's jobs with the caller's code, and reuses those whose reads still hold."""

    def __init__(
        self, runner: Runner, dataset: Dataset, specs: Mapping[str, ClassifierSpec]
    ) -> None:
        self._runner, self._dataset, self._data_digest = runner, dataset, digest_data(dataset)
        self._code = UserCode(runner.importer)
        self._keys = {name: CacheKey.of(spec, dataset, self._code) for name, spec in specs.items()}
        self._module_names = {name for key in self._keys.values() for name in key.code.modules}
        self._reads: dict[str, list[FitDependencies]] = {name: [] for name in specs}
        self._changed_values: dict[str, set[str]] = {name: set() for name in specs}

    def run(self, jobs: Sequence[FitJob]) -> tuple[dict[FitJob, Fit | FailedFit], int]:
        """Return each job's fit, and how many came from the cache.

        A new fit is cached as soon as it arrives, so an interruption loses only unfinished ones.
        """
        cache, progress = self._runner.cache, self._runner.progress
        keys = {job: key for job in jobs if (key := self._find_key(job))}
        fits: dict[FitJob, Fit | FailedFit] = {}
        for job, key in keys.items():
            if cache and (entry := cache.get(key)):
                if different := self._code.list_differences(entry.reads):
                    names = {read.name for read in different if read.kind == "value"}
                    self._changed_values[job.classifier] |= names
                else:
                    fits[job] = entry.fit
        n_reused = len(fits)
        if missing := [job for job in jobs if job not in fits]:
            progress(n_reused, len(jobs))
            with cache.writer() if cache and keys else nullcontext() as put:
                for job, outcome in self._execute(missing):
                    fits[job] = fit = outcome.fit
                    self._reads[job.classifier].append(outcome.reads)
                    reads = self._code.prepare_for_cache(
                        outcome.reads, self._keys[job.classifier].code
                    )
                    if put and job in keys and isinstance(fit, Fit) and reads is not None:
                        put(keys[job], fit, reads)
                    progress(len(fits), len(jobs))
        return {job: fits[job] for job in jobs}, n_reused

    def collect_sources(self, classifier: str) -> CodeSources:
        """Return the code that a classifier is seen to need, and all that its fits imported."""
        code, all_reads = self._keys[classifier].code, self._reads[classifier]
        used = {read.name for one in all_reads for read in one.digests if read.kind == "module"}
        more = self._code.trace(filter(self._code.snapshot, used))
        files = {
            name: SourceFile(module.path.name, module.to_save())
            for name, module in (code.modules | more.modules).items()
        }
        for name, module in self._list_inserted(classifier).items():
            files[name] = SourceFile(module.path.name, module.source)
        return CodeSources(code.versions | more.versions, files, code.complete)

    def unpickling(self, classifier: str) -> AbstractContextManager[None]:
        """Let the block load a model that holds objects from modules which only its fit found."""
        return self._runner.importer.lending(self._list_inserted(classifier))

    @property
    def library_versions(self) -> dict[str, str]:
        """The version of each library that a classifier uses."""
        return {name: v for key in self._keys.values() for name, v in key.code.versions.items()}

    def list_notices(self) -> Iterator[str]:
        """Say why fits were left out of the cache, and which edits came too late to count."""
        for name, key in self._keys.items() if self._runner.cache else ():
            cause = next((reads.unknown for reads in self._reads[name] if reads.unknown), None)
            digests = (item for reads in self._reads[name] for item in reads.digests.items())
            unsettled = next((read.name for read, seen in digests if seen == UNSETTLED), None)
            if key.digest is None:
                yield f"{name} holds code that is in no module's file, so its fits are not stored"
            elif cause:
                yield f"{name} {cause}, so its fits are not stored"
            elif unsettled:
                yield f"{unsettled} changed during a fit of {name}, so that fit is not stored"
            elif values := sorted(self._changed_values[name]):
                yield f"{name} was fitted again, because {listing(values, 3)} changed"
        for path in self._code.list_edited():
            yield f"{path.name} was edited after it was imported; the fits ran it as it was before"

    def list_cautions(self) -> Iterator[Caution]:
        """Say which classifiers' fits read something else than the study has."""
        for name, all_reads in self._reads.items():
            changed = {read for reads in all_reads for read in self._code.list_changed(reads)}
            if changed:
                yield Caution(
                    "changed_input",
                    f"{name} read {listing(sorted({read.name for read in changed}), 3)}, which "
                    "changed during the study or differs on a worker, so its fits may not be of "
                    "one model. Run it again once that is the same everywhere.",
                )

    def _list_inserted(self, classifier: str) -> dict[str, SentModule]:
        all_reads = self._reads[classifier]
        return {name: one for reads in all_reads for name, one in reads.inserted_modules.items()}

    def _find_key(self, job: FitJob) -> str | None:
        if self._runner.cache is None or job.keep_model:
            return None
        return self._keys[job.classifier].for_job(job, self._data_digest)

    def _execute(self, jobs: Sequence[FitJob]) -> Iterator[FinishedJob]:
        """Yield every job as it ends.

        A fit may import a module that was not foreseen, and that its worker lacks or has in
        another version. That module is then sent too, and the fit is made again.
        """
        while jobs:
            modules = self._code.pack(self._module_names, with_values=not self._is_inline)
            again = set()
            for job, outcome in self._runner.executor.run(self._make_workload(jobs, modules)):
                different = self._code.list_differences(outcome.reads.digests)
                if wanted := {read.name for read in different if self._can_send(read)} - {*modules}:
                    self._module_names |= wanted | self._code.trace(wanted).modules.keys()
                    again.add(job)
                else:
                    yield job, outcome
            jobs = [job for job in jobs if job in again]

    def _can_send(self, read: Read) -> bool:
        return read.kind == "module" and not self._is_inline and self._code.can_send(read.name)

    @property
    def _is_inline(self) -> bool:
        return isinstance(self._runner.executor, InlineExecutor)

    def _make_workload(self, jobs: Sequence[FitJob], modules: dict[str, SentModule]) -> Workload:
        environment = FitEnvironment(
            modules=modules,
            needs={name: key.needs for name, key in self._keys.items()},
            sklearn_config=read_sklearn_config(),
            is_cached=self._runner.cache is not None,
        )
        # A worker keeps its data set between studies, and must not tune for an earlier one's costs.
        digest = f"{self._data_digest}-{digest_problem(self._dataset.problem)}"
        return Workload(self._dataset, digest, jobs, environment, self.library_versions)
