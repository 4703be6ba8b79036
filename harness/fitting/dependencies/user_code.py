"""The caller's side: the code and the files that one study is asked to fit."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from harness.errors import HarnessError
from harness.fitting.dependencies import libraries
from harness.fitting.dependencies.digests import FileDigests, digest
from harness.fitting.dependencies.file_log import digest_read
from harness.fitting.dependencies.importer import ModuleImporter
from harness.fitting.dependencies.module_values import SentModule
from harness.fitting.dependencies.reads import LOCATION, UNSETTLED, Digests, Read, Reads
from harness.fitting.dependencies.snapshots import ModuleSnapshot

_WITHOUT_FILE = "importable"
"""The version of a library or a namespace package, of which it only matters that it is there."""


@dataclass(frozen=True)
class TracedCode:
    """The code that some modules are seen to need.

    Attributes:
        versions: The version of each installed library, by its top-level module.
        complete: False if some of the code has no file, as in a notebook or a script.
    """

    modules: dict[str, ModuleSnapshot] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    complete: bool = True

    def list_named_files(self) -> list[str]:
        """Return the files that the modules name, from the working folder or from their own."""
        paths = set()
        for module in self.modules.values():
            traces = module.values.traces.values() if module.values else ()
            for text in module.facts.texts.union(*(trace.texts for trace in traces)):
                if re.fullmatch(r".*\w\.\w{1,12}", text) and not text.endswith((".log", ".py")):
                    paths |= {os.path.expanduser(text), str(module.path.parent / text)}  # noqa: PTH111 (it never raises)
        return sorted(filter(os.path.isfile, paths))


class UserCode:
    """The user's modules, files and variables, each as it was when this study first looked."""

    def __init__(self, importer: ModuleImporter) -> None:
        self._importer = importer
        self._files = FileDigests()
        self._snapshots: dict[str, ModuleSnapshot | None] = {}
        self._digests: dict[Read, str | None] = {}

    def snapshot(self, name: str) -> ModuleSnapshot | None:
        """Return one of the user's modules, or None for any other name."""
        if name not in self._snapshots:
            self._snapshots[name] = ModuleSnapshot.take(name, self._importer)
        return self._snapshots[name]

    def trace(self, modules: Iterable[str]) -> TracedCode:
        """Follow modules to their libraries, and through all that the user's own ones refer to."""
        waiting = list(modules)
        needed, seen = set(waiting), set()
        found, versions, complete = {}, {}, True
        while waiting:
            if (name := waiting.pop()) in seen:
                continue
            seen.add(name)
            top = name.partition(".")[0]
            if (owner := _find_owner(top)) == "library":
                versions[top] = libraries.find_version(top)
            elif owner != "user":
                continue
            elif snapshot := self.snapshot(name):
                _require_current(snapshot)
                found[name] = snapshot
                traces = snapshot.values.traces.values() if snapshot.values else ()
                held = {module for trace in traces for module in trace.modules}
                complete &= "__main__" not in held
                waiting += [name.rpartition(".")[0] or name, *held, *_list_imports(snapshot)]
            elif name in needed:
                complete = False
        return TracedCode(dict(sorted(found.items())), dict(sorted(versions.items())), complete)

    def digest(self, read: Read) -> str | None:
        """Return the digest that a fit must have read in order to count for this study."""
        if read not in self._digests:
            try:
                self._digests[read] = self._digest(read)
            except OSError:
                self._digests[read] = "unreadable"
        return self._digests[read]

    def list_differences(self, digests: Digests) -> list[Read]:
        """Return the reads that gave something else than this study has."""
        return [read for read, seen in digests.items() if seen != self.digest(read)]

    def list_changed(self, reads: Reads) -> list[Read]:
        """Return the inputs of a fit that differ from the study's. One that only its worker has
        is no contradiction."""
        inputs = {read: reads.digests[read] for read in reads.inputs}
        return [read for read in self.list_differences(inputs) if self.digest(read) is not None]

    def prepare_for_cache(self, reads: Reads) -> Digests | None:
        """Return a fit's reads as the cache stores them, or None if the fit must not be stored."""
        if reads.unknown or UNSETTLED in reads.digests.values():
            return None
        # A copy of the project in another folder would derive other paths than the stored ones.
        has_paths = any(Path(read.name).is_absolute() for read in reads.digests)
        return {**reads.digests, LOCATION: self.digest(LOCATION)} if has_paths else reads.digests

    def to_send(self, name: str) -> SentModule | None:
        """Return one of the user's modules, or a package of theirs that has no `__init__.py`."""
        if snapshot := self.snapshot(name):
            return snapshot.to_send()
        folder = libraries.locate_package(name)
        if folder and folder.is_dir() and libraries.find_owner(str(folder)) == "user":
            return SentModule(folder / "__init__.py", b"", _WITHOUT_FILE)
        return None

    def list_edited(self) -> list[Path]:
        """Return the files of modules that were edited after the version in use was read."""
        return [one.path for one in self._snapshots.values() if one and one.differs_from_file]

    def _digest(self, read: Read) -> str | None:
        if read == LOCATION:
            home = os.path.expanduser("~")  # noqa: PTH111 (it never raises)
            return digest(str(Path.cwd()), home, libraries.list_user_folders())
        if read.kind != "module":
            return digest_read(read, self._files)
        if snapshot := self.snapshot(read.name):
            return snapshot.version
        return _WITHOUT_FILE if libraries.is_importable(read.name) else None


def _find_owner(package: str) -> libraries.Owner:
    """A module of the user's may have the name of a standard one, such as `code`."""
    if package != "__main__" and (path := libraries.locate_package(package)):
        return libraries.find_owner(str(path))
    return "python" if package in sys.stdlib_module_names else "user"


def _list_imports(module: ModuleSnapshot) -> Iterator[str]:
    """`from package import *` imports the submodules that the package's `__all__` names."""
    yield from module.facts.imports
    if module.path.stem == "__init__":
        yield from (f"{module.name}.{text}" for text in module.facts.texts if text.isidentifier())


def _require_current(module: ModuleSnapshot) -> None:
    if module.is_outdated:
        raise HarnessError(
            f"{module.path} differs from the module {module.name} that Python has loaded, "
            "so it is unclear which to fit.",
            f"Restart Python, or call importlib.reload({module.name}) and make the estimator "
            "again. If that does not help, delete the __pycache__ folder beside the file.",
        )
