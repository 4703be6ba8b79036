"""Results -> a run's folder, whole or not at all."""

import json
import shutil
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from harness.disk import OUTPUTS, folder_name, run_stamp, writing
from harness.reporting import report, summary
from harness.results import Results, saving
from harness.results.tables import COLUMNS

_DRAWN = ("report.html", "figures")
_OPTIONAL = (
    *_DRAWN,
    "models",
    *(f"{name}.csv" for name in COLUMNS),
    "predictions.parquet",
    "splits.parquet",
    "records.parquet",
)
_TWINS_TRIED = 20


def new_folder(name: str) -> Path:
    return OUTPUTS / folder_name(name) / run_stamp()


def publish(results: Results, folder: Path, *, drawn: bool = True) -> Results:
    """Write everything aside, then move it in. A folder is a run once it has its results.json."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".writing-") as scratch:
            staged = Path(scratch)
            saving.write(results, staged)
            summary.write(results, staged)
            if drawn and not _copied_from_twin(staged, folder):
                report.write(results, staged)
            if results.models:
                from harness.tracking.models import save_models

                save_models(results.models, staged / "models")
            _move_in(staged, folder)
    return replace(results, folder=folder)


def _digest(folder: Path) -> str | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return str(json.loads((folder / saving.INDEX).read_bytes())["digest"])
    return None


def _copied_from_twin(staged: Path, folder: Path) -> bool:
    """Drawing takes longer than all the rest of a rerun, so an equal run's drawings are reused."""
    digest = _digest(staged)
    for twin in sorted(folder.parent.iterdir(), reverse=True)[:_TWINS_TRIED]:
        if _digest(twin) == digest and all((twin / name).exists() for name in _DRAWN):
            shutil.copytree(twin / "figures", staged / "figures")
            shutil.copyfile(twin / "report.html", staged / "report.html")
            return True
    return False


def _move_in(staged: Path, folder: Path) -> None:
    """An earlier run in the folder is replaced whole. Other files there are left alone."""
    if (folder / saving.INDEX).exists():
        (folder / saving.INDEX).unlink()
        for path in (folder / name for name in _OPTIONAL):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    for path in sorted(staged.iterdir(), key=lambda path: path.name == saving.INDEX):
        if path.is_dir() and (folder / path.name).is_dir():
            shutil.copytree(path, folder / path.name, dirs_exist_ok=True)
        else:
            path.replace(folder / path.name)
