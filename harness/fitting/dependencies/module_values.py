"""The values that a loaded module holds, which may no longer be those in its source.

After `mine.DEPTH = 6` in a notebook, a worker that only imported `mine` would fit another model
than the caller asked for. So the values are part of a module's identity, and travel with it.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from types import FunctionType, ModuleType
from typing import Any

from harness.fitting.dependencies.digests import digest, digest_code
from harness.fitting.dependencies.libraries import find_owner
from harness.fitting.dependencies.pickling import ObjectTrace, trace_value
from harness.fitting.dependencies.source_text import is_literal

AttributePath = tuple[str, ...]
"""The steps that lead from a module to a value, such as ("Model", "depth")."""

_MAX_WRAPPERS = 20


class ModuleValues:
    """A module's variables, its classes' attributes, and its functions' defaults and closures.

    Attributes:
        values: Each of them, as it was when this object was made.
        definitions: The functions that the module's source defines, as they were decorated.
    """

    def __init__(self, module: ModuleType) -> None:
        self._module = module.__name__
        self._owners: dict[AttributePath, Any] = {}
        self.values: dict[AttributePath, Any] = {}
        self.definitions: list[Any] = []
        self._collect((), module)

    @cached_property
    def traces(self) -> dict[AttributePath, ObjectTrace]:
        return {path: trace_value(self.values[path]) for path in sorted(self.values)}

    @property
    def functions(self) -> list[FunctionType]:
        """The functions that the module's source defines, without their decorators."""
        return [_list_layers(definition)[-1] for definition in self.definitions]

    @cached_property
    def digest(self) -> str:
        """The identity of the module as it is in memory."""
        values = [(path, trace.digest) for path, trace in self.traces.items()]
        return digest(values, [digest_code(function.__code__) for function in self.functions])

    @property
    def opaque(self) -> str | None:
        """The name of a value whose content the digest does not cover, if there is one."""
        return next((self.name(path) for path, one in self.traces.items() if one.is_opaque), None)

    def name(self, path: AttributePath) -> str:
        """Return a value's name for messages."""
        return ".".join((self._module, *path))

    def get(self, path: AttributePath) -> Any:
        """Return the object that is there now."""
        return getattr(self._owners[path[:-1]], path[-1])

    def set(self, path: AttributePath, value: Any) -> None:
        """Put another object there."""
        setattr(self._owners[path[:-1]], path[-1], value)

    def list_changed_literals(self, literals: Mapping[AttributePath, Any]) -> Iterator[str]:
        """Yield an assignment for each literal of the source that now has another literal value.

        A container that starts empty is taken for a record of calls, and not for a setting.
        """
        for path, written in literals.items():
            value = self.values.get(path, written)
            if written not in ([], {}) and is_literal(value) and repr(value) != repr(written):
                yield f"{'.'.join(path)} = {value!r}"

    def clear_memos(self) -> None:
        """Empty `functools.cache` and its kin, whose results may rest on a file that was edited."""
        for definition in self.definitions:
            for layer in _list_layers(definition):
                if hasattr(layer, "cache_info") and hasattr(layer, "cache_clear"):
                    layer.cache_clear()

    def _collect(self, parent: AttributePath, owner: Any) -> None:
        self._owners[parent] = owner
        for name, value in list(vars(owner).items()):
            path = (*parent, name)
            if isinstance(value, type) and self._is_defined_at(path, value):
                self._add(path, value, "__bases__")
                self._collect(path, value)
            elif self._is_definition(path, value):
                self._collect_function(path, value)
            elif self._is_setting(name, value):
                self.values[path] = value

    def _collect_function(self, path: AttributePath, definition: Any) -> None:
        """A decorator of the user's keeps its arguments in the closure of its wrapper."""
        self.definitions.append(definition)
        layers = _list_layers(definition)
        for depth, layer in enumerate(layers):
            if not isinstance(layer, FunctionType):
                continue
            if layer is not layers[-1] and find_owner(layer.__code__.co_filename) != "user":
                continue
            place = (*path, f"<layer {depth}>") if depth else path
            attributes = [name for name in vars(layer) if not _is_special(name)]
            for name in ["__defaults__", "__kwdefaults__", *attributes]:
                self._add(place, layer, name)
            for name, cell in zip(layer.__code__.co_freevars, layer.__closure__ or (), strict=True):
                with suppress(ValueError):  # The cell is empty.
                    if name != "__class__" and not any(cell.cell_contents is x for x in layers):
                        self._add((*place, f"<{name}>"), cell, "cell_contents")

    def _add(self, parent: AttributePath, owner: Any, attribute: str) -> None:
        self._owners[parent] = owner
        self.values[(*parent, attribute)] = getattr(owner, attribute)

    def _is_definition(self, path: AttributePath, value: Any) -> bool:
        layers = _list_layers(value)
        return (
            isinstance(layers[-1], FunctionType)
            and self._is_defined_at(path, layers[-1])
            and not any(map(_is_from_main, layers))
        )

    def _is_defined_at(self, path: AttributePath, value: Any) -> bool:
        return (value.__module__, value.__qualname__) == (self._module, ".".join(path))

    def _is_setting(self, name: str, value: Any) -> bool:
        """Whether a value could affect a fit. Most dunder names and imported submodules do not."""
        if _is_special(name):
            return name == "__pydantic_fields__" or _is_from_main(value)
        return not (isinstance(value, ModuleType) and value.__name__ == f"{self._module}.{name}")


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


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
