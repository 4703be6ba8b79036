"""Checks a mapping against a dataclass of options, so that the dataclasses are the schema."""

import math
import os
from collections.abc import Hashable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from harness.errors import HarnessError, listing, nearest

T = TypeVar("T")

_TYPE_NAMES = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    NoneType: "null",
    tuple: "a list",
    dict: "a mapping",
}
_MISMATCH = object()


def parse(schema: type[T], given: Mapping[str, Any], prefix: str = "") -> T:
    """Build `schema` from `given`, refusing unknown keys and values of the wrong type."""
    types = _field_types(cast(Hashable, schema))
    values = {}
    for key, value in given.items():
        if key not in types:
            raise unknown_key(f"{prefix}{key}", [f"{prefix}{name}" for name in types])
        values[key] = _convert(types[key], value, f"{prefix}{key}")
        if values[key] is _MISMATCH:
            raise refusal(f"{prefix}{key}", value, _describe(types[key]))
    return schema(**values)


def unknown_key(key: str, known: list[str]) -> HarnessError:
    """Build the error for a config key that is not in `known`, with the nearest one as a hint."""
    last = {name.rpartition(".")[2]: name for name in known}
    guess = nearest(key.rpartition(".")[2], last)
    hint = f' Did you mean "{last[guess[0]]}"?' if guess else ""
    return HarnessError(f'unknown key "{key}".{hint}', f"The keys here are: {listing(last, 40)}")


def refusal(key: str, value: object, wanted: str) -> HarnessError:
    """Build the error for a bad value. `wanted` completes the sentence "Set it to ..."."""
    return HarnessError(f"{key} cannot be {value!r}.", f"Set it to {wanted}.")


def require(condition: bool, key: str, value: object, wanted: str) -> None:
    """Raise `refusal(key, value, wanted)` unless the condition is true."""
    if not condition:
        raise refusal(key, value, wanted)


@cache
def _field_types(schema: Any) -> dict[str, Any]:
    hints = get_type_hints(schema)
    return {field.name: hints[field.name] for field in fields(schema)}


def _convert(kind: Any, value: Any, key: str) -> Any:
    """Return `value` as the annotated type `kind`, or _MISMATCH if it is not of that type."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return value
    if origin in (Union, UnionType):
        if type(value) in arguments:  # An exact match wins over a conversion, such as 1 to "1".
            arguments = (type(value),)
        attempts = (_convert(argument, value, key) for argument in arguments)
        return next((attempt for attempt in attempts if attempt is not _MISMATCH), _MISMATCH)
    if origin is Literal:
        return value if isinstance(value, str) and value in arguments else _MISMATCH
    if origin is tuple:
        items = value if isinstance(value, list | tuple) else [value]
        converted = tuple(_convert(arguments[0], item, key) for item in items)
        return _MISMATCH if any(item is _MISMATCH for item in converted) else converted
    if origin is dict:
        if not isinstance(value, Mapping):
            return _MISMATCH
        entries = {str(name): _convert(arguments[1], item, key) for name, item in value.items()}
        return _MISMATCH if any(item is _MISMATCH for item in entries.values()) else entries
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(value, Mapping):
        return parse(kind, value, f"{key}.")
    return _convert_scalar(kind, value)


def _convert_scalar(kind: type, value: Any) -> Any:
    if isinstance(value, bool):
        return value if kind is bool else _MISMATCH
    if kind is int:
        return int(value) if isinstance(value, Integral) else _MISMATCH
    if kind is float:
        return float(value) if isinstance(value, Real) and math.isfinite(value) else _MISMATCH
    if kind is str and isinstance(value, Real | os.PathLike):
        return str(value)
    return value if isinstance(value, kind) else _MISMATCH


def _describe(kind: Any) -> str:
    """Put a type annotation into words, for an error message."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return " or ".join(dict.fromkeys(map(_describe, arguments)))
    if origin is Literal:
        return f"one of {', '.join(arguments)}"
    if origin is dict and arguments[1] is not Any:
        return f"a mapping whose values are {_describe(arguments[1])}"
    return _TYPE_NAMES.get(origin or kind, "a mapping")
