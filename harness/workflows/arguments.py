"""The paths and tables that `score` and `compare` accept."""

import os
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from harness.errors import HarnessError

PathLike: TypeAlias = str | os.PathLike[str]
TableOrPath: TypeAlias = pd.DataFrame | PathLike


def as_path(given: object, alternative: str) -> Path:
    """Return a path, or refuse what is neither a path nor the alternative that the caller takes."""
    if not isinstance(given, str | os.PathLike):
        raise HarnessError(
            f"a {type(given).__name__} will not do here.", f"Give a path or {alternative}."
        )
    return Path(given)
