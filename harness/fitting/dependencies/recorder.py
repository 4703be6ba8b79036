"""Runs fits in the caller's environment, and records what each of them reads."""

import importlib
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

import joblib
import sklearn

from harness.fitting.dependencies.callers import Caller, is_called_by_user, list_frames
from harness.fitting.dependencies.digests import FileDigests
from harness.fitting.dependencies.events import listening, unheard
from harness.fitting.dependencies.file_log import FileLog
from harness.fitting.dependencies.importer import ModuleImporter, SourceLoader
from harness.fitting.dependencies.inserted_paths import InsertedPaths
from harness.fitting.dependencies.loaded_modules import LoadedModules
from harness.fitting.dependencies.module_values import ModuleValues
from harness.fitting.dependencies.reads import FitDependencies, Read
from harness.fitting.dependencies.snapshots import ModuleSnapshot, version_module
from harness.fitting.dependencies.transfer import SentModule, UnsentValue, restore_values


@dataclass(frozen=True)
class KnownNeeds:
    """What a classifier is seen to need before it is fitted.

    Attributes:
        modules: The user's modules. The caller stores their versions with each fit.
        named_paths: The files and folders that its arguments name.
        mentioned_paths: The files that its modules name.
        has_user_code: Whether any of its code is the user's, that of a notebook included.
    """

    modules: frozenset[str] = frozenset()
    named_paths: tuple[str, ...] = ()
    mentioned_paths: tuple[str, ...] = ()
    has_user_code: bool = False


@dataclass(frozen=True, eq=False)
class FitEnvironment:
    """What fits need of the caller besides their data and their jobs.

    Attributes:
        needs: By classifier.
        is_cached: Whether the fits may be stored.
    """

    modules: Mapping[str, SentModule] = field(default_factory=dict)
    needs: Mapping[str, KnownNeeds] = field(default_factory=dict)
    sklearn_config: Mapping[str, Any] = field(default_factory=dict)
    is_cached: bool = False


class Recorder:
    """Follows the fits of one process, and remembers what its modules have read so far.

    A module may keep a file's content in memory, so that only its first fit opens the file. Each
    fit therefore inherits all that the modules which it uses have read before.
    """

    def __init__(self) -> None:
        self.importer = ModuleImporter()
        self.files = FileDigests()
        self.inserted = InsertedPaths()
        self.versions: dict[str, str] = {}
        self._environment = FitEnvironment()
        self._loaded = LoadedModules()
        self._history: dict[str, dict[Read, str | None]] = defaultdict(dict)
        self._unknown: dict[str, str] = {}
        self._unsent: list[UnsentValue] = []
        self._outputs: set[Path] = set()
        self._other_threads = set(threading.enumerate()) - {threading.current_thread()}

    def enter(self, environment: FitEnvironment, *, is_caller: bool = False) -> None:
        """Take on the caller's modules. Those that are loaded must have the caller's source."""
        self._environment = environment
        self.importer.sent = dict(environment.modules)
        self.inserted.forget_modules()
        if is_caller:  # The caller's own code may have changed its modules since the last fit.
            self.versions.clear()
        new = [
            name
            for name, one in environment.modules.items()
            if name not in self.versions and one.is_loaded
        ]
        for name in new:
            if name in sys.modules:
                self._adopt(
                    name, environment.modules[name].version, environment.modules[name].opaque
                )
        if new and not is_caller:
            self._import_all(new)
            self._unsent = restore_values(environment.modules)

    def require_callers_values(self, classifier: str) -> None:
        """Refuse a classifier whose modules were given a value that cannot be sent here."""
        for value in self._unsent:
            if value.is_replaced and value.module in self._find_needs(classifier).modules:
                raise ValueError(
                    f"{value.name} was set after import to something that cannot be pickled. "
                    "Use executor=inline"
                )

    def recording(self, classifier: str) -> AbstractContextManager["Recording"]:
        """Record one fit. The recording has its `reads` once the block has ended."""
        return self._recording(classifier, self._find_needs(classifier))

    def _find_needs(self, classifier: str) -> KnownNeeds:
        return self._environment.needs.get(classifier, KnownNeeds())

    def _import_all(self, modules: list[str]) -> None:
        """Import what the caller has loaded, before any value is restored.

        One module may fill a registry in another as it is imported, and the caller's values include
        that already. A module that fails gets a second turn, once the others have run.
        """
        for name in modules * 2:
            if name not in sys.modules:
                needs = KnownNeeds(modules=frozenset([name]), has_user_code=True)
                with self._recording("", needs), suppress(Exception, SystemExit):
                    importlib.import_module(name)
        for name in modules:
            # If the import ran a program, the results are in the values, which are compared.
            if not self._environment.modules[name].opaque:
                self._unknown.pop(name, None)

    @contextmanager
    def _recording(self, classifier: str, needs: KnownNeeds) -> Iterator["Recording"]:
        environment = self._environment
        recording = Recording(self, needs)
        if environment.is_cached:
            # Compiled code could open these unseen.
            for path in (*needs.named_paths, *needs.mentioned_paths):
                is_input = path in needs.named_paths and Path(path).is_file()
                recording.log.note("tree", path, is_input=is_input)
        with ExitStack() as stack:
            stack.enter_context(sklearn.config_context(**environment.sklearn_config))
            if environment.is_cached or needs.has_user_code:
                stack.enter_context(self.importer.installed())
                stack.enter_context(self.inserted.restored_for(classifier))
                stack.enter_context(self._loaded.watching(needs.modules, recording.on_use))
                stack.enter_context(listening(recording.on_event))
                self.importer.observer = recording
                stack.callback(setattr, self.importer, "observer", None)
            if needs.has_user_code:
                # joblib's own workers would import the user's modules from disk, and read unseen.
                stack.enter_context(joblib.parallel_config(backend="sequential"))
            yield recording
        with unheard():
            recording.reads = self._conclude(recording)

    def is_fitting_thread(self) -> bool:
        """Whether the calling thread may be working for a fit. A thread of a pool always may."""
        if threading.current_thread() not in self._other_threads:
            return True
        caller = Caller.find(())
        is_pool = "concurrent.futures.thread" in caller.between
        return is_pool or not caller.modules.isdisjoint(self._environment.modules)

    def find_version(self, name: str) -> str | None:
        """Return the version that a loaded module had when a fit first used it."""
        if name not in self.versions and (snapshot := ModuleSnapshot.take(name, self.importer)):
            self._adopt(name, snapshot.version, snapshot.opaque)
        return self.versions.get(name)

    def remember(self, modules: frozenset[str], read: Read, digest: str | None) -> None:
        """Note that these modules have read something, and may have kept it."""
        for module in modules:
            self._history[module][read] = digest

    def _adopt(self, name: str, version: str, opaque: str | None) -> None:
        """Start to follow a module that was imported before this recorder saw it."""
        module = sys.modules[name]
        self.versions[name] = version
        if name not in self._history:
            ModuleValues(module).clear_memos()
            loader = getattr(module, "__loader__", None)
            self._history[name] = dict(loader.reads) if isinstance(loader, SourceLoader) else {}
            if opaque and not (isinstance(loader, SourceLoader) and loader.has_known_reads):
                self._unknown[name] = f"uses {opaque}, whose content cannot be compared"

    def _conclude(self, recording: "Recording") -> FitDependencies:
        log = recording.log
        self._outputs |= log.written
        log.finish(self._outputs)
        used = list(recording.needs.modules | recording.modules.keys())
        inherited: dict[Read, str | None] = {}
        for module in used:  # The list grows by the modules that these have imported before.
            inherited |= self._history[module]
            earlier = (read.name for read in self._history[module] if read.kind == "module")
            used += [name for name in earlier if name not in used]
        for module in used:
            self._history[module] |= log.digests
            if log.unknown:
                self._unknown[module] = log.unknown
        modules = {Read("module", name): version for name, version in recording.modules.items()}
        unsent = {Read("value", one.name): "another" for one in self._unsent if one.module in used}
        digests = inherited | log.digests | modules | unsent
        foreseen = {Read("module", name) for name in recording.needs.modules}
        return FitDependencies(
            digests={read: digest for read, digest in digests.items() if read not in foreseen},
            inputs=frozenset([*log.inputs, *unsent]),
            unknown=log.unknown or next(filter(None, map(self._unknown.get, used)), None),
            inserted_modules=recording.inserted_modules,
        )


class Recording:
    """The observer of one fit.

    Attributes:
        modules: The version of each of the user's modules that it used. None if it was not found.
    """

    def __init__(self, recorder: Recorder, needs: KnownNeeds) -> None:
        self.needs, self._recorder = needs, recorder
        self._outside = set(list_frames())
        self.log = FileLog(recorder.files, self._outside, needs.has_user_code)
        self.modules: dict[str, str | None] = {}
        self.inserted_modules: dict[str, SentModule] = {}
        self.reads = FitDependencies()

    def on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._recorder.is_fitting_thread():
            self.log.on_event(event, arguments)

    def on_use(self, name: str) -> None:
        with unheard():
            if self._recorder.is_fitting_thread() and not self._recorder.inserted.holds(name):
                self._note_module(name, self._recorder.find_version(name))

    def on_found(self, name: str, path: str, source: bytes | None) -> None:
        sent = self._recorder.importer.sent.get(name)
        with unheard():
            if source is None:
                self.log.note("file", path, is_input=True)
            elif self._recorder.inserted.holds(name):
                self.inserted_modules[name] = SentModule(Path(path), source, version_module(source))
                self.log.note_content(path, source)
            else:
                self._note_module(name, sent.version if sent else version_module(source))

    def on_import(self, module: ModuleType, loader: SourceLoader) -> None:
        if (version := self.modules.get(loader.name)) is None:
            return
        self._recorder.versions[loader.name] = version
        imported = {Read("module", name): other for name, other in self.modules.items()}
        loader.reads, loader.has_known_reads = self.log.digests | imported, not self.log.unknown
        if version == version_module(loader.source) and loader.has_known_reads:
            with unheard():
                loader.fresh_digest = ModuleValues(module).digest

    def find_inserted(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        return self._recorder.inserted.find(name, path)

    def find_missing(self, name: str) -> ModuleSpec | None:
        spec = self._recorder.inserted.find_in_former(name)
        if spec is None and is_called_by_user(self._outside):
            self._note_module(name, None)
        return spec

    def _note_module(self, name: str, version: str | None) -> None:
        self.modules[name] = version
        self._recorder.remember(Caller.find(self._outside).modules, Read("module", name), version)
