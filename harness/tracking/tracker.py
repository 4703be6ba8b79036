from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from harness.options import TrackingOptions


@dataclass(frozen=True)
class Logged:
    folder: Path
    run_id: str | None = None
    url: str | None = None
    reused: bool = False
    error: str | None = None


class Tracker:
    def __init__(self, options: TrackingOptions) -> None:
        self._folders: list[Path] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def warm(self) -> None:
        pass

    def submit(self, results: Any) -> None:
        self._folders.append(results.folder)

    def finish(self) -> list[Logged]:
        folders, self._folders = self._folders, []
        return [Logged(folder) for folder in folders]


def sync(uri: str | None = None, folders: Sequence[Path] = ()) -> list[Logged]:
    return []


def serve_ui(uri: str | None = None, port: int = 5000, name: str | None = None) -> None:
    raise NotImplementedError
