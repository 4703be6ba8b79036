"""Results -> a run's folder, whole or not at all."""

import json
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from harness.disk import OUTPUTS, folder_name, run_stamp, writing
from harness.errors import HarnessError
from harness.reporting import report, summary
from harness.results import Results, saving
from harness.results.tables import COLUMNS

_DRAWN = ("report.html", "figures")
_MANIFEST = ".written"
_USUAL = (saving.INDEX, "config.yaml", "summary.md", "report.html", *(f"{n}.csv" for n in COLUMNS))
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
            _move_in(staged, folder, keep_models=results.folder == folder and not results.models)
    return replace(results, folder=folder)


def _digest(folder: Path) -> str | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return str(json.loads((folder / saving.INDEX).read_bytes())["digest"])
    return None


def _copied_from_twin(staged: Path, folder: Path) -> bool:
    """Drawing takes longer than all the rest of a rerun, so an equal run's drawings are reused."""
    digest = _digest(staged)
    for twin in sorted(folder.parent.iterdir(), reverse=True)[:_TWINS_TRIED]:
        drawn = [name for name in _written(twin) if name.startswith(_DRAWN)]
        if drawn and _digest(twin) == digest and all((twin / name).exists() for name in drawn):
            (staged / "figures").mkdir()
            for name in drawn:
                shutil.copyfile(twin / name, staged / name)
            return True
    return False


def check_folder(folder: Path, names: Iterable[str] = _USUAL) -> None:
    """Refuse to overwrite a file that no earlier run wrote."""
    ours = _written(folder)
    if theirs := [name for name in names if name not in ours and (folder / name).exists()]:
        raise HarnessError(
            f"{folder / theirs[0]} is in the way, and is not from an earlier run.",
            "Choose an empty folder for the results.",
        )


def _written(folder: Path) -> list[str]:
    """Return the files that a run has put into the folder."""
    try:
        names = (folder / _MANIFEST).read_text(encoding="utf-8").splitlines()
    except OSError:
        return []
    return [name for name in names if (folder / name).resolve().is_relative_to(folder.resolve())]


def _move_in(staged: Path, folder: Path, keep_models: bool) -> None:
    """An earlier run in the folder is replaced whole. Other files there are left alone."""
    new = [path.relative_to(staged).as_posix() for path in staged.rglob("*") if path.is_file()]
    check_folder(folder, new)
    earlier = _written(folder)
    kept = [name for name in earlier if keep_models and name.startswith("models/")]
    for name in sorted(set(earlier) - set(kept), key=lambda name: name != saving.INDEX):
        (folder / name).unlink(missing_ok=True)
    (staged / _MANIFEST).write_text("\n".join([*kept, *new]), encoding="utf-8")
    for path in [staged, *(path for path in staged.rglob("*") if path.is_dir())]:
        (folder / path.relative_to(staged)).mkdir(parents=True, exist_ok=True)
    for name in [_MANIFEST, *sorted(new, key=lambda name: name == saving.INDEX)]:
        (staged / name).replace(folder / name)
