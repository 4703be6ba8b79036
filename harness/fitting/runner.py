"""Where a study's fits run, and what they depend on: its data, its code and what they read."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from harness.cautions import Caution
from harness.data.dataset import Dataset
from harness.errors import listing
from harness.fitting.cache import FitCache
from harness.fitting.cache_key import CacheKey, digest_data, digest_problem
from harness.fitting.code_sources import CodeSources, SourceFile
from harness.fitting.dependencies.importer import ModuleImporter
from harness.fitting.dependencies.reads import UNSETTLED, Digests, FitDependencies, Read
from harness.fitting.dependencies.recorder import KnownNeeds
from harness.fitting.dependencies.transfer import SentModule
from harness.fitting.dependencies.user_code import UserCode
from harness.fitting.executors.base import Executor, FitOutcome, InlineExecutor
from harness.fitting.job import Fit, FitJob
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
    """One study's side of a `FitQueue`: its keys in the cache, and the code that its fits need.

    Attributes:
        workload_digest: Tells a worker whether it has this study's data set already.
    """

    def __init__(
        self, runner: Runner, dataset: Dataset, specs: Mapping[str, ClassifierSpec]
    ) -> None:
        self.runner, self.dataset, self._data_digest = runner, dataset, digest_data(dataset)
        # A worker keeps its data set between studies, and must not tune for an earlier one's costs.
        self.workload_digest = f"{self._data_digest}-{digest_problem(dataset.problem)}"
        self._code = UserCode(runner.importer)
        self._keys = {name: CacheKey.of(spec, dataset, self._code) for name, spec in specs.items()}
        self._module_names = {name for key in self._keys.values() for name in key.code.modules}
        self._reads: dict[str, list[FitDependencies]] = {name: [] for name in specs}
        self._changed_values: dict[str, set[str]] = {name: set() for name in specs}

    def find_key(self, job: FitJob) -> str | None:
        """Return the key that equal fits share, or None if this one must not be reused."""
        if job.keep_model:
            return None
        return self._keys[job.classifier].for_job(job, self._data_digest)

    def look_up(self, job: FitJob, key: str) -> Fit | None:
        """Return the cached fit, if there is one and all that it read is unchanged."""
        if not (self.runner.cache and (entry := self.runner.cache.get(key))):
            return None
        different = self._code.list_differences(entry.reads)
        self._changed_values[job.classifier] |= {r.name for r in different if r.kind == "value"}
        return None if different else entry.fit

    def note_reads(self, job: FitJob, reads: FitDependencies) -> None:
        """Remember what a new fit read, for the notices, the cautions and a final model."""
        self._reads[job.classifier].append(reads)

    def prepare_reads(self, job: FitJob, outcome: FitOutcome) -> Digests | None:
        """Return a fit's reads as the cache stores them, or None if it must not be stored."""
        return self._code.prepare_for_cache(outcome.reads, self._keys[job.classifier].code)

    def pack_modules(self) -> dict[str, SentModule]:
        """Return the user's modules that a worker needs for these classifiers."""
        return self._code.pack(self._module_names, with_values=not self._is_inline)

    def add_lacking_modules(self, reads: FitDependencies, sent: Collection[str]) -> bool:
        """Tell whether a fit used a module that should have been sent, and send it from now on."""
        different = self._code.list_differences(reads.digests)
        if wanted := {read.name for read in different if self._can_send(read)} - {*sent}:
            self._module_names |= wanted | self._code.trace(wanted).modules.keys()
        return bool(wanted)

    @property
    def needs(self) -> dict[str, KnownNeeds]:
        """What each classifier is seen to need before it is fitted."""
        return {name: key.needs for name, key in self._keys.items()}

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
        return self.runner.importer.lending(self._list_inserted(classifier))

    @property
    def library_versions(self) -> dict[str, str]:
        """The version of each library that a classifier uses."""
        return {name: v for key in self._keys.values() for name, v in key.code.versions.items()}

    def list_notices(self) -> Iterator[str]:
        """Say why fits were left out of the cache, and which edits came too late to count."""
        for name, key in self._keys.items() if self.runner.cache else ():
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

    def _can_send(self, read: Read) -> bool:
        return read.kind == "module" and not self._is_inline and self._code.can_send(read.name)

    @property
    def _is_inline(self) -> bool:
        return isinstance(self.runner.executor, InlineExecutor)
