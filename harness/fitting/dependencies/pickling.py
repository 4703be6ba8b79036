"""Identifies an object by its pickle, and finds the modules and paths that it names."""

import copyreg
import hashlib
import io
import logging
import pickle
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePath
from types import FunctionType, MappingProxyType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from harness.fitting.dependencies.digests import digest, digest_code

PRIMITIVES = frozenset({str, int, float, bool, bytes, type(None)})
_MAX_PATH_LENGTH = 1000
_MANY_ITEMS = 1000
_MAX_VISITS = 20
_MACHINERY = (
    *("_thread", "threading", "_queue", "concurrent.futures.thread", "concurrent.futures.process"),
    *("_abc", "_contextvars", "weakref", "_weakrefset"),
)
"""The modules of locks, pools and the like, whose state is no setting of a model."""


@dataclass
class ObjectTrace:
    """What an object is made of.

    Attributes:
        digest: The same in every process for an equal object. None if it cannot be pickled.
        modules: The modules of its classes and functions.
        texts: The texts and paths that it holds as values, any of which may name a file.
        is_opaque: Whether the digest leaves out a part, such as a connection to a database.
    """

    digest: str | None = None
    modules: set[str] = field(default_factory=set)
    texts: set[str] = field(default_factory=set)
    is_opaque: bool = False


def trace_arguments(estimator: Any) -> ObjectTrace:
    """Trace an object that has a digest only if all of it can be pickled, its code by name."""
    return _trace(estimator, _TracingPickler)


def trace_value(value: Any) -> ObjectTrace:
    """Trace any object. A lambda is known by its code, and what cannot be pickled by its type."""
    return _trace(value, _LenientPickler)


def _trace(obj: Any, pickler: type["_TracingPickler"]) -> ObjectTrace:
    trace = ObjectTrace()
    # Without a memo the bytes do not depend on which objects are shared, but a cycle needs it.
    for memo in (False, True):
        try:
            trace.digest = pickler(trace, memo, visits={}).digest(obj)
        except Exception:  # An object's own __reduce__ may raise anything.
            continue
        return trace
    trace.is_opaque = True
    return trace


class _TracingPickler(pickle.Pickler):
    def __init__(self, trace: ObjectTrace, memo: bool, visits: dict[int, list[Any]]) -> None:
        self._total = hashlib.sha256()
        super().__init__(SimpleNamespace(write=self._total.update), protocol=5)
        self.fast = not memo
        self._trace, self._visits = trace, visits

    def digest(self, obj: Any) -> str:
        self.dump([obj])
        return self._total.hexdigest()

    def persistent_id(self, obj: Any) -> Any:
        """Note what each object names. Return a stand-in for one whose pickle would not do."""
        if (kind := type(obj)) in PRIMITIVES:
            return None
        if isinstance(obj, ModuleType):
            self._trace.modules.add(obj.__name__)
            return obj.__name__
        self._stop_cycle(obj)
        if kind in (set, frozenset):  # The order of a set differs between processes.
            is_plain = PRIMITIVES.issuperset(map(type, obj))
            return digest(sorted(map(repr if is_plain else self._digest_part, obj)))
        if kind not in (dict, list, tuple):
            self._note_modules(obj)
        self._note_texts(obj)
        return None

    def _stop_cycle(self, obj: Any) -> None:
        """Give up on a cycle long before the stack overflows.

        The memo ends every cycle but one through a set, whose items are pickled separately.
        """
        if type(obj) in (set, frozenset):
            may_cycle = not PRIMITIVES.issuperset(map(type, obj))
        else:
            may_cycle = self.fast and not isinstance(obj, tuple | type | np.dtype)
        if may_cycle:
            # Holding the object keeps its id from being given to another.
            (visits := self._visits.setdefault(id(obj), [])).append(obj)
            if len(visits) > _MAX_VISITS:
                raise pickle.PicklingError("it refers to itself")

    def _note_modules(self, obj: Any) -> None:
        owner = obj if isinstance(obj, type | FunctionType) else type(obj)
        self._trace.modules.update(base.__module__ for base in getattr(owner, "__mro__", [owner]))
        # A decorator may turn a function into another kind of object, still pickled by its name.
        if callable(obj) and isinstance(module := getattr(obj, "__module__", None), str):
            self._trace.modules.add(module)

    def _note_texts(self, obj: Any) -> None:
        """A dict's keys are the names of arguments, and a pair's first item may name a step."""
        values: Any = ()
        if isinstance(obj, dict):
            values = obj.values()
        elif isinstance(obj, list) or (isinstance(obj, tuple) and not _is_step(obj)):
            values = obj
        elif isinstance(obj, PurePath):
            values = [str(obj)]
        for value in values:
            if isinstance(value, str) and len(value) < _MAX_PATH_LENGTH:
                self._trace.texts.add(value)

    def _digest_part(self, obj: Any) -> str:
        return type(self)(self._trace, not self.fast, self._visits).digest(obj)


class _LenientPickler(_TracingPickler):
    def persistent_id(self, obj: Any) -> Any:
        if (kind := type(obj)) in PRIMITIVES:
            return None
        if kind in (dict, list, tuple) and len(obj) > _MANY_ITEMS and _is_plain(obj):
            return digest(obj)  # This spares a vocabulary a call for each of its words.
        if kind.__module__ in _MACHINERY or _is_output(obj):
            return kind.__name__
        return super().persistent_id(obj)

    def reducer_override(self, obj: Any) -> Any:
        """Describe what pickle would refuse. Nothing is ever rebuilt from the description."""
        if isinstance(obj, type | FunctionType) and _has_address(obj):
            return NotImplemented
        if isinstance(obj, FunctionType):
            self._trace.modules.add(obj.__globals__.get("__name__", "__main__"))
            cells = [cell.cell_contents for cell in obj.__closure__ or ()]
            state = obj.__defaults__, obj.__kwdefaults__, cells
            return str, (digest_code(obj.__code__),), state
        if isinstance(obj, MappingProxyType):
            return dict, (dict(obj),)
        if isinstance(obj, classmethod | staticmethod | property):
            return str, (obj.fget if isinstance(obj, property) else obj.__func__,)
        if type(obj) in copyreg.dispatch_table or (
            type(obj) is type and obj.__module__ == "builtins"
        ):
            return NotImplemented
        if not isinstance(obj, type):
            with suppress(Exception):
                return obj.__reduce_ex__(5)
        self._trace.is_opaque = True
        return str, (type(obj).__name__,)


def _is_plain(container: Any) -> bool:
    """Whether it holds only texts and numbers, or tuples and lists of those."""
    items = [*container, *container.values()] if isinstance(container, dict) else container
    if (kinds := set(map(type, items))) <= PRIMITIVES:
        return True
    inner = (part for item in items if type(item) in (tuple, list) for part in item)
    return kinds <= PRIMITIVES | {tuple, list} and PRIMITIVES.issuperset(map(type, inner))


def _is_output(obj: Any) -> bool:
    if isinstance(obj, io.BytesIO | io.StringIO):
        return False
    is_stream = isinstance(obj, io.IOBase)
    return isinstance(obj, logging.Handler | logging.Logger) or (
        is_stream and (obj.closed or obj.writable())
    )


def _is_step(pair: tuple[Any, ...]) -> bool:
    return len(pair) > 1 and hasattr(pair[1], "get_params")


def _has_address(definition: Any) -> bool:
    """Whether pickle can find a function or a class by its module and name."""
    found: Any = sys.modules.get(definition.__module__)
    for name in definition.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is definition
