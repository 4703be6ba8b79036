"""The caller's side: the code and the files that one study is asked to fit."""

import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import FunctionType, ModuleType

import psutil

from harness.errors import HarnessError
from harness.fitting.dependencies import libraries
from harness.fitting.dependencies.digests import FileDigests, digest
from harness.fitting.dependencies.file_log import digest_read
from harness.fitting.dependencies.importer import ModuleImporter
from harness.fitting.dependencies.reads import LOCATION, UNSETTLED, Digests, FitDependencies, Read
from harness.fitting.dependencies.snapshots import ModuleSnapshot
from harness.fitting.dependencies.transfer import SentModule, pack_values

_SHORT_DIGEST = 12
_IMPORTED_TYPES = (type, FunctionType, ModuleType)
_WITHOUT_FILE = "importable"
"""Stands in for the version of a library or a namespace package that can be imported."""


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

    @cached_property
    def digests(self) -> Digests:
        """The version of each module, and the digest of each of its variables.

        A version already covers the variables. They are listed so that a note can name one.
        """
        modules = {Read("module", name): module.version for name, module in self.modules.items()}
        variables = (item for module in self.modules.values() for item in _list_values(module))
        return {**modules, **dict(variables)}

    def list_named_files(self) -> list[str]:
        """Return the files that the modules name, from the working folder or from their own."""
        paths = set()
        for module in self.modules.values():
            for text in module.facts.texts.union(
                *(trace.texts for trace in module.traces.values())
            ):
                if re.fullmatch(r".*\w\.\w{1,12}", text) and not text.endswith((".log", ".py")):
                    paths |= {os.path.expanduser(text), str(module.path.parent / text)}  # noqa: PTH111 (it never raises)
        files = sorted(filter(os.path.isfile, paths))
        outputs = _list_open_outputs() if files else ()
        return [file for file in files if str(Path(file).resolve()) not in outputs]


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
            if (owner := _find_package_owner(top)) == "library":
                versions[top] = libraries.find_version(top)
            elif owner != "user":
                continue
            elif snapshot := self.snapshot(name):
                _require_current(snapshot)
                found[name] = snapshot
                held = {module for trace in snapshot.traces.values() for module in trace.modules}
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

    def list_changed(self, reads: FitDependencies) -> list[Read]:
        """Return the inputs of a fit that differ from the study's.

        A file that exists only on the worker's machine does not count as a difference.
        """
        different = self.list_differences({read: reads.digests[read] for read in reads.inputs})
        return [one for one in different if one.kind == "variable" or self.digest(one) is not None]

    def prepare_for_cache(self, reads: FitDependencies, code: TracedCode) -> Digests | None:
        """Return a fit's reads as the cache stores them, or None if the fit must not be stored."""
        if reads.unknown or UNSETTLED in reads.digests.values():
            return None
        digests = {**code.digests, **reads.digests}
        # A copy of the project in another folder would derive other paths than the stored ones.
        has_paths = any(Path(read.name).is_absolute() for read in reads.digests)
        return {**digests, LOCATION: self.digest(LOCATION)} if has_paths else digests

    def can_send(self, name: str) -> bool:
        """Whether it is one of the user's modules, or a package of theirs without `__init__.py`."""
        return bool(self.snapshot(name) or _find_namespace(name))

    def pack(self, names: Collection[str], *, with_values: bool) -> dict[str, SentModule]:
        """Return what a worker needs to have these modules, those that import the others first."""
        loaded = [name for name in reversed([*sys.modules]) if name in names]
        snapshots = {name: self.snapshot(name) for name in [*loaded, *sorted(names)]}
        values = {name: one.values for name, one in snapshots.items() if one and one.values}
        sent_values = pack_values(values) if with_values else {}
        modules = {}
        for name, one in snapshots.items():
            if one:
                modules[name] = SentModule(
                    path=one.path,
                    source=one.source,
                    version=one.version,
                    is_loaded=name in loaded,
                    values=sent_values.get(name, {}),
                    opaque=one.opaque,
                )
            elif folder := _find_namespace(name):
                modules[name] = SentModule(folder / "__init__.py", b"", _WITHOUT_FILE)
        return modules

    def list_edited(self) -> list[Path]:
        """Return the files of modules that were edited after the version in use was read."""
        return [one.path for one in self._snapshots.values() if one and one.differs_from_file]

    def _digest(self, read: Read) -> str | None:
        if read == LOCATION:
            home = os.path.expanduser("~")  # noqa: PTH111 (it never raises)
            return digest(str(Path.cwd()), home, libraries.list_user_folders())
        if read.kind == "value":
            return self._digest_value(read.name)
        if read.kind != "module":
            return digest_read(read, self._files)
        if snapshot := self.snapshot(read.name):
            return snapshot.version
        return _WITHOUT_FILE if libraries.is_importable(read.name) else None

    def _digest_value(self, name: str) -> str | None:
        for module, snapshot in list(self._snapshots.items()):
            if snapshot and name.startswith(f"{module}."):
                path = tuple(name.removeprefix(f"{module}.").split("."))
                if trace := snapshot.traces.get(path):
                    return (trace.digest or "")[:_SHORT_DIGEST]
        return None


def _list_values(module: ModuleSnapshot) -> Iterator[tuple[Read, str]]:
    """Yield the digest of each variable at the top of a module, leaving out what it imports."""
    values = module.values
    for path, trace in module.traces.items():
        if values and len(path) == 1 and not isinstance(values.values[path], _IMPORTED_TYPES):
            yield Read("value", values.name(path)), (trace.digest or "")[:_SHORT_DIGEST]


def _find_namespace(name: str) -> Path | None:
    folder = libraries.locate_package(name)
    is_own = folder and folder.is_dir() and libraries.find_owner(folder) == "user"
    return folder if is_own else None


def _list_open_outputs() -> set[str]:
    """Return the files that this process has open for writing, such as a module's log."""
    with suppress(psutil.Error, OSError):
        files = psutil.Process().open_files()
        return {file.path for file in files if getattr(file, "mode", "w") != "r"}
    return set()


def _find_package_owner(package: str) -> libraries.Owner:
    """A module of the user's may have the name of a standard one, such as `code`."""
    if package != "__main__" and (path := libraries.locate_package(package)):
        return libraries.find_owner(path)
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
