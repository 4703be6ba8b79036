"""What a job of a sweep leaves in its folder for the end of the sweep."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from harness.disk import atomic

_FILE = "harness-job.json"


@dataclass(frozen=True)
class JobOutcome:
    """How a job ended.

    Attributes:
        error: Why the job failed, if it did.
        unlogged: Whether the job ran in another process, and MLflow did not get its run.
        swept: The keys for which the sweep has several values.
    """

    number: int
    overrides: list[str]
    error: str | None = None
    unlogged: bool = False
    swept: list[str] = field(default_factory=list)

    def write(self, folder: Path) -> None:
        with atomic(folder / _FILE) as scratch:
            scratch.write_text(json.dumps(asdict(self), indent=1), encoding="utf-8")


def read_outcomes(sweep_folder: Path) -> dict[Path, JobOutcome]:
    """Return each job's outcome by its folder, in the order of the jobs."""
    files = sweep_folder.rglob(_FILE)
    outcomes = {file.parent: JobOutcome(**json.loads(file.read_bytes())) for file in files}
    return dict(sorted(outcomes.items(), key=lambda item: item[1].number))


def delete_outcomes(sweep_folder: Path) -> None:
    """Forget the jobs of an earlier sweep in this folder."""
    for earlier in sweep_folder.rglob(_FILE):
        earlier.unlink()
