"""Finds out whose code caused an event, from the stack of calls."""

import inspect
from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import takewhile
from types import FrameType
from typing import Self

from harness.fitting.dependencies.libraries import find_owner

_IMPORT_MACHINERY = ("importlib._bootstrap", "_frozen_importlib", "importlib.metadata")


@dataclass(frozen=True)
class Caller:
    """The code behind an event.

    Attributes:
        modules: The user's modules that are on the stack.
        between: The other modules, between the event and the innermost of the user's.
        called: The outermost function of those, which is the one that the user's code called.
    """

    modules: frozenset[str]
    between: frozenset[str]
    called: str | None

    @classmethod
    def find(cls, outside: Container[FrameType]) -> Self:
        """Read the stack, up to the frames that were there before the fit began."""
        modules: set[str] = set()
        between: set[str] = set()
        called = None
        for frame in takewhile(lambda frame: frame not in outside, list_frames()):
            owner, name = _find_frame_owner(frame), str(frame.f_globals.get("__name__"))
            if owner == "user":
                modules.add(name)
            elif not modules and owner != "harness":
                between.add(name)
                called = frame.f_code.co_name
        return cls(frozenset(modules), frozenset(between), called)

    @property
    def is_importing(self) -> bool:
        """Whether it is the search for a module or a distribution, or a library being imported."""
        return not self.between.isdisjoint(_IMPORT_MACHINERY)


def is_called_by_user(outside: Container[FrameType]) -> bool:
    """Whether the user's code caused the event itself, or through Python's standard library."""
    frames = takewhile(lambda frame: frame not in outside, list_frames())
    owners = (owner for owner in map(_find_frame_owner, frames) if owner in ("user", "library"))
    return next(owners, None) == "user"


def list_frames() -> Iterator[FrameType]:
    """Yield the frames of this thread's stack, the innermost first."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        yield frame


def _find_frame_owner(frame: FrameType) -> str:
    file = frame.f_code.co_filename
    if file.startswith("<"):  # It is a frozen module, a notebook's cell or a text given to exec.
        if frame.f_globals.get("__name__") == "__main__":
            return "user"
        if file.startswith("<frozen") or not (file := frame.f_globals.get("__file__") or ""):
            return "python"
    return find_owner(file)
