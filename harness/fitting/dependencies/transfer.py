"""Sends the values of the caller's modules to a worker, which sets those that differ from its own.

A value that importing gives anyway is left alone, so an untouched module stays as Python made it.
"""

import io
import pickle
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from harness.fitting.dependencies.module_values import AttributePath, ModuleValues
from harness.fitting.dependencies.pickling import PRIMITIVES

ValueAddress = tuple[str, AttributePath]
"""A module's name, and the path to one of its values."""

_LOCKS = {type(threading.Lock()): "Lock", type(threading.RLock()): "RLock"}


@dataclass(frozen=True)
class SentValue:
    """A module's value on its way to a worker. `pickled` is None if it cannot be pickled."""

    digest: str | None
    type_name: str
    pickled: bytes | None


@dataclass(frozen=True)
class SentModule:
    """One of the user's modules, as the caller has it.

    Attributes:
        version: A digest of the source and the values.
        is_loaded: Whether the caller has imported it.
        opaque: The name of a value whose content the version does not cover.
    """

    path: Path
    source: bytes
    version: str
    is_loaded: bool = False
    values: Mapping[AttributePath, SentValue] = field(default_factory=dict)
    opaque: str | None = None


@dataclass(frozen=True)
class UnsentValue:
    """A value that differs in the worker, and could not be set there.

    Attributes:
        is_replaced: Whether its type differs too, so that the caller must have replaced it.
    """

    module: str
    name: str
    is_replaced: bool


def pack_values(modules: Mapping[str, ModuleValues]) -> dict[str, dict[AttributePath, SentValue]]:
    """Pickle each value. One that holds another refers to it, so that `is` gives the same."""
    addresses = {
        id(value): (name, path)
        for name, module in modules.items()
        for path, value in module.values.items()
        if type(value) not in PRIMITIVES | {tuple}
        and not isinstance(value, type | FunctionType | ModuleType)
    }

    def pack(name: str, path: AttributePath, value: Any) -> SentValue:
        pickled = None
        with suppress(Exception):
            _ReferringPickler(stream := io.BytesIO(), addresses, (name, path)).dump(value)
            pickled = stream.getvalue()
        return SentValue(modules[name].traces[path].digest, type(value).__name__, pickled)

    return {
        name: {path: pack(name, path, value) for path, value in module.values.items()}
        for name, module in modules.items()
    }


def restore_values(modules: Mapping[str, SentModule]) -> list[UnsentValue]:
    """Give the loaded modules the caller's values, and return those that could not be given."""
    own = {name: ModuleValues(sys.modules[name]) for name in modules if name in sys.modules}
    different = {
        (name, path): value
        for name, module in own.items()
        for path, value in modules[name].values.items()
        if path not in module.values or module.traces[path].digest != value.digest
    }
    unsent = []

    class ReferringUnpickler(pickle.Unpickler):
        def persistent_load(self, address: Any) -> Any:
            if isinstance(address, str):
                return getattr(threading, address)()
            restore(*address)
            return own[address[0]].get(address[1])

    def restore(name: str, path: AttributePath) -> None:
        if (value := different.pop((name, path), None)) is None:
            return
        module = own[name]
        try:
            module.set(path, ReferringUnpickler(io.BytesIO(value.pickled or b"")).load())
        except Exception:
            is_replaced = type(module.values.get(path)).__name__ != value.type_name
            unsent.append(UnsentValue(name, module.name(path), is_replaced))

    while different:
        restore(*next(iter(different)))
    return unsent


class _ReferringPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles another module value as its address, and a lock as the name of its class."""

    def __init__(
        self, stream: io.BytesIO, addresses: Mapping[int, ValueAddress], own: ValueAddress
    ) -> None:
        super().__init__(stream)
        self._addresses, self._own = addresses, own

    def persistent_id(self, obj: Any) -> ValueAddress | str | None:
        address = self._addresses.get(id(obj), self._own)
        return _LOCKS.get(type(obj)) if address == self._own else address
