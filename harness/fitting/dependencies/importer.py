"""Imports the user's modules from the very source text that the cache has digested.

Python's own loader trusts bytecode whenever a file's size and time are unchanged, and each process
reads the file as it then is. Here one command reads each file once, and workers are sent its text.
"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, Protocol

from harness.fitting.dependencies.callers import list_frames
from harness.fitting.dependencies.digests import FileDigests
from harness.fitting.dependencies.events import listening, unheard
from harness.fitting.dependencies.file_log import FileLog
from harness.fitting.dependencies.libraries import find_owner
from harness.fitting.dependencies.reads import Digests
from harness.fitting.dependencies.transfer import SentModule


class ImportObserver(Protocol):
    """Is told of the imports that a fit makes."""

    def find_inserted(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        """Return the module if the fit reaches it by its own change to `sys.path`."""

    def find_missing(self, name: str) -> ModuleSpec | None:
        """Take a last look for a module that was not found."""

    def on_found(self, name: str, path: str, source: bytes | None) -> None:
        """Note that one of the user's modules was found. A compiled one has no source."""

    def on_import(self, module: ModuleType, loader: "SourceLoader") -> None:
        """Note that one of the user's modules has been run."""


class SourceLoader(SourceFileLoader):
    """Runs a module from the given source, and neither reads nor writes bytecode.

    Attributes:
        reads: What was read while the module was imported.
        has_known_reads: Whether that is all of it.
        fresh_digest: If a fit imported the module, the digest of its values just afterwards.
    """

    def __init__(
        self, name: str, path: str, source: bytes, observer: ImportObserver | None
    ) -> None:
        super().__init__(name, path)
        self.source, self._observer = source, observer
        self.reads: Digests = {}
        self.has_known_reads = False
        self.fresh_digest: str | None = None

    def get_data(self, path: str) -> bytes:
        return self.source if path == self.path else super().get_data(path)

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.source, self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        observer, self._observer = self._observer, None
        if observer:  # A fit is being recorded, and this import with it.
            super().exec_module(module)
            observer.on_import(module, self)
            return
        log = FileLog(FileDigests(), set(list_frames()), has_user_code=True)
        with listening(log.on_event):
            super().exec_module(module)
        with unheard():
            log.finish(log.written)
        self.reads, self.has_known_reads = log.digests, log.unknown is None


class ModuleImporter(MetaPathFinder):
    """A finder for `sys.meta_path`. It leaves libraries to Python's own finders.

    Attributes:
        sent: The modules that are taken from the caller instead of from this machine's disk.
    """

    def __init__(self) -> None:
        self.sent: dict[str, SentModule] = {}
        self.observer: ImportObserver | None = None
        self._sources: dict[Path, bytes] = {}

    @contextmanager
    def installed(self) -> Iterator[None]:
        """Be the first finder that Python asks."""
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)

    @contextmanager
    def lending(self, modules: Mapping[str, SentModule]) -> Iterator[None]:
        """Let the block import these modules in place of any others of the same names."""
        displaced = {name: sys.modules.pop(name) for name in modules if name in sys.modules}
        before, self.sent = self.sent, dict(modules)
        try:
            with self.installed():
                yield
        finally:
            self.sent = before
            for name in modules:
                sys.modules.pop(name, None)
            sys.modules.update(displaced)

    def read_source(self, path: Path) -> bytes:
        """Return a file's content as it was when this importer first read it."""
        if path not in self._sources:
            self._sources[path] = path.read_bytes()
        return self._sources[path]

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        observer, sent = self.observer, self.sent.get(name)
        # Python ignores `sys.path` for a module that is loaded, so ignore it if the caller has one.
        is_loaded = sent is not None and sent.is_loaded
        spec = observer.find_inserted(name, path) if observer and not is_loaded else None
        if spec is None and sent:
            spec = spec_from_file_location(name, sent.path)
            return spec and self._with_own_loader(spec, sent)
        if spec is None and _is_in_library(name):
            return None
        spec = spec or _ask_other_finders(name, path, target)
        if spec is None and observer:
            spec = observer.find_missing(name)
        if spec and spec.has_location and find_owner(str(spec.origin)) == "user":
            return self._with_own_loader(spec, None)
        return spec

    def _with_own_loader(self, spec: ModuleSpec, sent: SentModule | None) -> ModuleSpec:
        path = Path(str(spec.origin)).absolute()
        source = sent.source if sent else None
        if type(spec.loader) is SourceFileLoader:
            source = sent.source if sent else self.read_source(path)
            spec.loader = SourceLoader(spec.name, str(spec.origin), source, self.observer)
        if self.observer:
            self.observer.on_found(spec.name, str(spec.origin), source)
        return spec


def _is_in_library(name: str) -> bool:
    """Whether it is a submodule of a package that is not the user's."""
    file = "." in name and getattr(sys.modules.get(name.partition(".")[0]), "__file__", None)
    return isinstance(file, str) and find_owner(file) != "user"


def _ask_other_finders(name: str, path: Sequence[str] | None, target: Any) -> ModuleSpec | None:
    for finder in list(sys.meta_path):
        is_other = not isinstance(finder, ModuleImporter) and hasattr(finder, "find_spec")
        if is_other and (spec := finder.find_spec(name, path, target)):
            return spec
    return None
