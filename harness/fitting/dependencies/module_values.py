"""The values that a loaded module holds, which may no longer be those in its source.

After `mine.DEPTH = 6` in a notebook, a worker that only imported `mine` would fit another model
than the caller asked for. So the values are part of a module's identity, and travel with it.
"""

import pickle
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, reduce
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from harness.fitting.dependencies.digests import digest, digest_code
from harness.fitting.dependencies.pickling import ObjectTrace
from harness.fitting.dependencies.source_text import is_literal

AttributePath = tuple[str, ...]
"""The attributes that lead from a module to a value, such as ("Model", "depth")."""

_DEFAULTS = ("__defaults__", "__kwdefaults__")
_MAX_WRAPPERS = 20


@dataclass(frozen=True)
class SentValue:
    """A module's value on its way to a worker."""

    digest: str | None
    pickled: bytes


@dataclass(frozen=True)
class SentModule:
    """One of the user's modules, as the caller has it.

    Attributes:
        version: A digest of the source and the values.
        values: Empty if importing the source gives the caller's module.
    """

    path: Path
    source: bytes
    version: str
    values: Mapping[AttributePath, SentValue] = field(default_factory=dict)


class ModuleValues:
    """A module's variables, its classes' attributes and its functions' defaults.

    Attributes:
        definitions: The functions that the module's source defines, as they were decorated.
    """

    def __init__(self, module: ModuleType) -> None:
        self._module = module.__name__
        self._values: dict[AttributePath, Any] = {}
        self.definitions: list[Any] = []
        self._collect((), module)

    @cached_property
    def traces(self) -> dict[AttributePath, ObjectTrace]:
        return {
            place: ObjectTrace.of(value, local_functions=True)
            for place, value in sorted(self._values.items())
        }

    @property
    def functions(self) -> list[FunctionType]:
        """The functions that the module's source defines, without their decorators."""
        return [_list_layers(definition)[-1] for definition in self.definitions]

    @cached_property
    def digest(self) -> str:
        """The identity of the module as it is in memory."""
        values = [(place, trace.digest) for place, trace in self.traces.items()]
        return digest(values, [digest_code(function.__code__) for function in self.functions])

    @cached_property
    def sent(self) -> dict[AttributePath, SentValue]:
        """The values that can be pickled. A worker keeps its own lock or open file."""
        sent = {}
        for place, value in self._values.items():
            if (trace := self.traces[place]).digest or "__main__" in trace.modules:
                with suppress(Exception):
                    sent[place] = SentValue(trace.digest, cloudpickle.dumps(value))
        return sent

    def list_changed_literals(self, literals: Mapping[AttributePath, Any]) -> Iterator[str]:
        """Yield an assignment for each literal of the source that now has another literal value.

        A container that starts empty is taken for a record of calls, and not for a setting.
        """
        for place, written in literals.items():
            value = self._values.get(place, written)
            if written not in ([], {}) and is_literal(value) and repr(value) != repr(written):
                yield f"{'.'.join(place)} = {value!r}"

    def clear_memos(self) -> None:
        """Empty `functools.cache` and its kin, whose results may rest on a file that was edited."""
        for definition in self.definitions:
            for layer in _list_layers(definition):
                if hasattr(layer, "cache_info") and hasattr(layer, "cache_clear"):
                    layer.cache_clear()

    def _collect(self, parent: AttributePath, owner: Any) -> None:
        for name, value in list(vars(owner).items()):
            place = (*parent, name)
            if isinstance(value, type) and self._is_defined_at(place, value):
                self._values[(*place, "__bases__")] = value.__bases__
                self._collect(place, value)
            elif self._is_definition(place, value):
                self.definitions.append(value)
                for defaults in _DEFAULTS:
                    self._values[(*place, defaults)] = getattr(_list_layers(value)[-1], defaults)
            elif name.startswith("__") and name.endswith("__"):
                if isinstance(value, FunctionType) and _is_from_main(value):
                    self._values[place] = value
            elif not (isinstance(value, ModuleType) and self._is_submodule(name, value)):
                self._values[place] = value

    def _is_definition(self, place: AttributePath, value: Any) -> bool:
        layers = _list_layers(value)
        return (
            isinstance(layers[-1], FunctionType)
            and self._is_defined_at(place, layers[-1])
            and not any(map(_is_from_main, layers))
        )

    def _is_defined_at(self, place: AttributePath, value: Any) -> bool:
        return (value.__module__, value.__qualname__) == (self._module, ".".join(place))

    def _is_submodule(self, name: str, value: ModuleType) -> bool:
        return value.__name__ == f"{self._module}.{name}"


def restore_values(module: ModuleType, sent: Mapping[AttributePath, SentValue]) -> None:
    """Set those of a module's values that differ from the caller's, and leave the rest alone."""
    own = ModuleValues(module).traces
    for place, value in sent.items():
        if value.digest is None or place not in own or own[place].digest != value.digest:
            owner = reduce(lambda parent, name: vars(parent)[name], place[:-1], module)
            owner = _list_layers(owner)[-1] if place[-1] in _DEFAULTS else owner
            setattr(owner, place[-1], pickle.loads(value.pickled))


def _is_from_main(value: Any) -> bool:
    return isinstance(value, FunctionType) and value.__globals__.get("__name__") == "__main__"


def _list_layers(value: Any) -> list[Any]:
    """Return a value and what its decorators wrap, the innermost last."""
    layers = [value]
    while len(layers) < _MAX_WRAPPERS and (inner := _find_wrapped(layers[-1])) is not None:
        layers.append(inner)
    return layers


def _find_wrapped(value: Any) -> Any:
    if isinstance(value, staticmethod | classmethod):
        return value.__func__
    if isinstance(value, property):
        return value.fget
    if isinstance(value, cached_property):
        return value.func
    # Looking in __dict__ runs none of the code of a lazy object or a proxy.
    with suppress(AttributeError):
        if not isinstance(value, type | ModuleType):
            return object.__getattribute__(value, "__dict__").get("__wrapped__")
    return None
