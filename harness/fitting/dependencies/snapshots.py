"""One of the user's modules as this process has it, which may differ from its file."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Self
from weakref import WeakKeyDictionary

from harness.fitting.dependencies.digests import digest
from harness.fitting.dependencies.importer import ModuleImporter, SourceLoader
from harness.fitting.dependencies.libraries import find_owner, locate_module
from harness.fitting.dependencies.module_values import AttributePath, ModuleValues
from harness.fitting.dependencies.pickling import ObjectTrace
from harness.fitting.dependencies.source_text import SourceFacts, is_compiled_from, list_literals

_known_sources: WeakKeyDictionary[ModuleType, tuple[object, bytes]] = WeakKeyDictionary()
"""The source that each loaded module matched, with the `__spec__` that a reload would replace."""


@dataclass(frozen=True, eq=False)
class ModuleSnapshot:
    """A module's source and, if it is loaded, its values.

    Attributes:
        values: None if importing the source would give the same module.
        is_outdated: Whether the loaded functions are those of a source that is lost.
    """

    name: str
    path: Path
    source: bytes
    values: ModuleValues | None = None
    is_outdated: bool = False

    @classmethod
    def take(cls, name: str, importer: ModuleImporter) -> Self | None:
        """Return the snapshot of a module, or None if it is not in a file of the user's."""
        path = locate_module(name) if name != "__main__" else None
        if path is None or find_owner(path) != "user":
            return None
        module = sys.modules.get(name)
        sources = [_find_known_source(module)] if isinstance(module, ModuleType) else []
        with suppress(OSError):
            sources.append(importer.read_source(path))
        if not (found := [source for source in sources if source is not None]):
            return None
        if not isinstance(module, ModuleType) or path.suffix != ".py":
            return cls(name, path, found[0])
        values, loader = ModuleValues(module), module.__loader__
        source = next((source for source in found if _defines(source, module, values)), None)
        if source is None:
            return cls(name, path, found[-1], values, is_outdated=True)
        _known_sources[module] = module.__spec__, source
        is_fresh = isinstance(loader, SourceLoader) and loader.fresh_digest == values.digest
        return cls(name, path, source, None if is_fresh else values)

    @cached_property
    def version(self) -> str:
        """A digest of all that the module is."""
        return version_module(self.source, self.values)

    @property
    def traces(self) -> Mapping[AttributePath, ObjectTrace]:
        """The trace of each of its values."""
        return self.values.traces if self.values else {}

    @property
    def opaque(self) -> str | None:
        """The name of a value whose content the version does not cover."""
        return self.values.opaque if self.values else None

    @property
    def facts(self) -> SourceFacts:
        package = self.name if self.path.stem == "__init__" else self.name.rpartition(".")[0]
        return SourceFacts.of(self.source, package)

    @property
    def differs_from_file(self) -> bool:
        try:
            return self.path.read_bytes() != self.source
        except OSError:
            return False

    def to_save(self) -> bytes:
        """Return the source for a final model, with the settings that changed after import."""
        if self.values is None:
            return self.source
        changes = list(self.values.list_changed_literals(list_literals(self.source)))
        lines = ["", "", "# These values were set after the module was imported.", *changes, ""]
        return self.source + "\n".join(lines).encode() if changes else self.source


def version_module(source: bytes, values: ModuleValues | None = None) -> str:
    """Digest a module. Without values, it is as a fresh import of the source leaves it."""
    return digest(source, values and values.digest)


def _find_known_source(module: ModuleType) -> bytes | None:
    spec, source = _known_sources.get(module, (None, None))
    if source is not None and spec is module.__spec__:
        return source
    return module.__loader__.source if isinstance(module.__loader__, SourceLoader) else None


def _defines(source: bytes, module: ModuleType, values: ModuleValues) -> bool:
    """Whether each function of the loaded module is in this source."""
    if type(module.__loader__) not in (SourceFileLoader, SourceLoader):
        return True  # A loader such as pytest's rewrites the code, so it cannot be compared.
    codes = (function.__code__ for function in values.functions)
    return is_compiled_from((one for one in codes if one.co_filename == module.__file__), source)
