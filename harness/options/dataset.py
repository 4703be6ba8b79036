"""The `dataset.*` and `limits.*` keys."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class DatasetOptions:
    source: Literal["builtin", "synthetic", "openml", "file", "loader"] = "file"
    name: str | None = None
    path: str | None = None
    target: Any = None
    positive: Any = None
    drop: tuple[Any, ...] = ()
    group: Any = None
    group_pattern: str | None = None
    time: Any = None
    fold: Any = None
    test_path: str | None = None
    costs: Any = None
    loader: Any = None


@dataclass(frozen=True, kw_only=True)
class Limits:
    megabytes: int = 4096
    columns: int = 100_000
    classes: int = 1000
    fits: int = 100_000
