"""Keeps one classifier's changes to `sys.path` from deciding which modules another one gets."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from harness.fitting.dependencies.libraries import find_owner


class InsertedPaths:
    """The folders that fits have put on `sys.path`, and the modules that they found there.

    Both are set aside after each fit, and put back for the next fit of the same classifier.
    """

    def __init__(self) -> None:
        self._set_aside: dict[str, tuple[list[str], dict[str, ModuleType]]] = {}
        self._former_folders: list[str] = []
        self._original_path: list[str] = []
        self._packages: set[str] = set()

    def forget_modules(self) -> None:
        """Start anew, since a classifier's name may now stand for other arguments."""
        self._set_aside.clear()

    @contextmanager
    def restored_for(self, classifier: str) -> Iterator[None]:
        """Give a fit the path and the modules that its classifier's last fit left."""
        self._original_path = original = list(sys.path)
        sys.path[:], modules = self._set_aside.pop(classifier, (original, {}))
        self._packages = {name.partition(".")[0] for name in modules}
        sys.modules.update(modules)
        try:
            yield
        finally:
            if sys.path != original or self._packages:
                modules = {
                    name: sys.modules.pop(name) for name in filter(self.holds, [*sys.modules])
                }
                path = list(dict.fromkeys(sys.path))
                self._set_aside[classifier] = path, modules
                known = [*original, *self._former_folders]
                self._former_folders[:0] = [folder for folder in path if folder not in known]
                sys.path[:] = original

    def holds(self, module: str) -> bool:
        """Whether the fit that is running found this module through its own change to the path."""
        return module.partition(".")[0] in self._packages

    def find(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        """Return a module that the changed path gives, and the original one would not."""
        if "." in name:
            return PathFinder.find_spec(name, path) if self.holds(name) else None
        if sys.path == self._original_path or name in sys.builtin_module_names:
            return None
        spec = PathFinder.find_spec(name)
        if _locate(spec) == _locate(PathFinder.find_spec(name, self._original_path)):
            return None
        return self._hold(spec)

    def find_in_former(self, name: str) -> ModuleSpec | None:
        """Look where other fits have pointed. A module may insert its folder only once."""
        if "." in name or not self._former_folders:
            return None
        return self._hold(PathFinder.find_spec(name, self._former_folders))

    def _hold(self, spec: ModuleSpec | None) -> ModuleSpec | None:
        if spec and (place := _locate(spec)) and find_owner(place) == "user":
            self._packages.add(spec.name)
        return spec


def _locate(spec: ModuleSpec | None) -> str | None:
    """Return the file of a module, or the first folder of a namespace package."""
    place = spec and (spec.origin or next(iter(spec.submodule_search_locations or []), None))
    return str(Path(place).absolute()) if place else None
