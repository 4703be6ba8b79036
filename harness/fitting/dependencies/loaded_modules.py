"""Notices when a fit uses one of the user's modules that is loaded already.

Importing such a module again calls no finder and raises no audit event. So, for the time of a fit,
the module gets a class that reports the first look at one of its attributes.
"""

import sys
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from harness.fitting.dependencies.libraries import find_owner

_READ_BY_INSPECTION = frozenset(
    {"__class__", "__file__", "__loader__", "__name__", "__package__", "__path__", "__spec__"}
)
"""`inspect` and `warnings` read these of every module, without using any."""


class LoadedModules:
    """The user's modules in `sys.modules`."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._users: set[str] = set()

    @contextmanager
    def watching(self, known: Container[str], on_use: Callable[[str], None]) -> Iterator[None]:
        """Call `on_use` with the name of each module outside `known` that the block uses."""
        watched = {
            module: name
            for name in self._list_names()
            if name not in known and type(module := sys.modules.get(name)) is ModuleType
        }

        class WatchedModule(ModuleType):
            def __getattribute__(self, attribute: str) -> Any:
                if attribute not in _READ_BY_INSPECTION:
                    ModuleType.__setattr__(self, "__class__", ModuleType)
                    on_use(watched[self])
                return ModuleType.__getattribute__(self, attribute)

        for module in watched:
            module.__class__ = WatchedModule
        try:
            yield
        finally:
            for module in watched:
                if type(module) is WatchedModule:
                    ModuleType.__setattr__(module, "__class__", ModuleType)

    def _list_names(self) -> set[str]:
        new = sys.modules.keys() - self._seen
        self._seen |= new
        self._users.update(filter(_is_users, new))
        return self._users


def _is_users(name: str) -> bool:
    module = sys.modules.get(name)
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    if not isinstance(file, str) or vars(module).get("__name__") in ("__main__", "__mp_main__"):
        return False
    return find_owner(file) == "user"
