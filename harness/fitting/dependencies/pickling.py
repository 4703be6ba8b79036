"""Identifies an object by its pickle, and finds the modules and paths that it names."""

import hashlib
import os
import pickle
import sys
from dataclasses import dataclass
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any, Self

from harness.fitting.dependencies.digests import digest_code

_MAX_PATH_LENGTH = 1000


@dataclass(frozen=True)
class ObjectTrace:
    """What an object is made of.

    Attributes:
        digest: The same in every process for an equal object. None if it cannot be pickled.
        modules: The modules of its classes and functions.
        texts: The texts and paths that it holds as values, any of which may name a file.
    """

    digest: str | None
    modules: frozenset[str]
    texts: frozenset[str]

    @classmethod
    def of(cls, obj: Any, *, local_functions: bool = False) -> Self:
        """Trace an object. With `local_functions`, a lambda or closure is known by its code."""
        modules: set[str] = set()
        texts: set[str] = set()
        # Without a memo the bytes do not depend on which objects are shared, but a cycle needs it.
        for memo in (False, True):
            try:
                digest = _TracingPickler(modules, texts, memo, local_functions).digest(obj)
            except Exception:  # An object's own __reduce__ may raise anything.
                continue
            return cls(digest, frozenset(modules), frozenset(texts))
        return cls(None, frozenset(modules), frozenset(texts))


class _TracingPickler(pickle.Pickler):
    def __init__(self, modules: set[str], texts: set[str], memo: bool, local: bool) -> None:
        self._total = hashlib.sha256()
        super().__init__(SimpleNamespace(write=self._total.update), protocol=5)
        self.fast = not memo
        self._modules, self._texts, self._local_functions = modules, texts, local

    def digest(self, obj: Any) -> str:
        self.dump([obj])
        return self._total.hexdigest()

    def persistent_id(self, obj: Any) -> Any:
        """Note what each object names. Return a stand-in for one whose pickle would not do."""
        if type(obj) in (str, int, float, bool, bytes, type(None)):
            return None
        if isinstance(obj, ModuleType):
            self._modules.add(obj.__name__)
            return obj.__name__
        self._note_modules(obj)
        self._note_texts(obj)
        if type(obj) in (set, frozenset):  # The order of a set differs between processes.
            return sorted(map(self._digest_part, obj))
        if self._local_functions and isinstance(obj, FunctionType) and not _has_address(obj):
            return self._describe_function(obj)
        return None

    def _note_modules(self, obj: Any) -> None:
        owner = obj if isinstance(obj, type | FunctionType) else type(obj)
        self._modules.update(base.__module__ for base in getattr(owner, "__mro__", [owner]))
        # A decorator may turn a function into another kind of object, still pickled by its name.
        if callable(obj) and isinstance(module := getattr(obj, "__module__", None), str):
            self._modules.add(module)

    def _note_texts(self, obj: Any) -> None:
        """A dict's keys are the names of arguments, and a pair's first item may name a step."""
        if isinstance(obj, os.PathLike):
            values = [os.fspath(obj)]
        elif isinstance(obj, dict):
            values = list(obj.values())
        elif isinstance(obj, list) or (isinstance(obj, tuple) and not _is_step(obj)):
            values = list(obj)
        else:
            return
        self._texts.update(
            value for value in values if isinstance(value, str) and len(value) < _MAX_PATH_LENGTH
        )

    def _digest_part(self, obj: Any) -> str:
        pickler = _TracingPickler(self._modules, self._texts, not self.fast, self._local_functions)
        return pickler.digest(obj)

    def _describe_function(self, function: FunctionType) -> str:
        self._modules.add(function.__globals__.get("__name__", "__main__"))
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        others = [value for value in cells if value is not function]
        defaults = function.__defaults__, function.__kwdefaults__
        return self._digest_part((digest_code(function.__code__), defaults, others))


def _is_step(pair: tuple[Any, ...]) -> bool:
    return len(pair) > 1 and hasattr(pair[1], "get_params")


def _has_address(function: FunctionType) -> bool:
    """Whether pickle can find the function by its module and name."""
    found: Any = sys.modules.get(function.__module__)
    for name in function.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is function
