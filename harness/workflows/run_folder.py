"""Saves a run's tables, report and models into its folder, whole or not at all."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from harness.disk import OUTPUTS, folder_name, run_stamp, writing
from harness.errors import HarnessError
from harness.reporting import write_report, write_summary
from harness.results import Results
from harness.results.folder import CSV_FILES, ERRORS, INDEX, write_results
from harness.scratch import scratch_folder

_REPORT_FILES = ("report.html", "figures")
_MANIFEST = ".written"
_DRAWN_BY = ".drawn-by"
_USUAL_FILES = (INDEX, "config.yaml", "summary.md", "report.html", ERRORS, *CSV_FILES)
_MAX_SIBLINGS_SEARCHED = 20
_PACKAGE = Path(__file__).parents[1]


def new_folder(name: str) -> Path:
    """Return the path of a new run's folder, under outputs/."""
    return OUTPUTS / folder_name(name) / run_stamp()


def save_run(results: Results, folder: Path, *, with_report: bool = True) -> Results:
    """Write a run's files into a scratch folder, then move them in. Return the saved results."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with scratch_folder(_choose_scratch_parent(folder)) as staged:
            write_results(results, staged)
            write_summary(results, staged)
            if with_report:
                (staged / _DRAWN_BY).write_text(_digest_reporting_code(), encoding="utf-8")
            if with_report and not _copy_equal_report(staged, folder):
                write_report(results, staged)
            if results.models:
                from harness.tracking.models import save_models

                save_models(results.models, staged / "models")
            _move_in(staged, folder, keep_models=results.folder == folder and not results.models)
    return replace(results, folder=folder)


def _choose_scratch_parent(folder: Path) -> Path:
    """Prefer outputs/ itself, where the next run will find what a killed one has left."""
    is_below = folder.resolve().is_relative_to(OUTPUTS.resolve())
    is_reachable = is_below and os.access(OUTPUTS, os.W_OK)
    return OUTPUTS if is_reachable and OUTPUTS.stat().st_dev == folder.stat().st_dev else folder


def _read_digest(folder: Path) -> str | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return str(json.loads((folder / INDEX).read_bytes())["digest"])
    return None


def _digest_reporting_code() -> str:
    """Digest the source and templates of harness, any of which may change a report."""
    files = sorted([*_PACKAGE.rglob("*.py"), *_PACKAGE.glob("reporting/render/templates/*")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def _copy_equal_report(staged: Path, folder: Path) -> bool:
    """Copy the report of a run with the same results, as drawing takes most of a rerun's time.

    The digest leaves out fit times, which the report shows, so the tables must be equal too. So
    must the code that draws it.
    """
    digest, inputs = _read_digest(staged), [_DRAWN_BY, *(p.name for p in staged.glob("*.csv"))]
    for other in sorted(folder.parent.iterdir(), reverse=True)[:_MAX_SIBLINGS_SEARCHED]:
        files = [name for name in _read_manifest(other) if name.startswith(_REPORT_FILES)]
        if (
            files
            and _read_digest(other) == digest
            and all((other / name).exists() for name in [*files, *inputs])
            and all((other / name).read_bytes() == (staged / name).read_bytes() for name in inputs)
        ):
            (staged / "figures").mkdir()
            for name in files:
                shutil.copyfile(other / name, staged / name)
            return True
    return False


def check_folder(folder: Path, names: Iterable[str] = _USUAL_FILES) -> None:
    """Refuse to overwrite a file that no earlier run wrote."""
    ours = _read_manifest(folder)
    if theirs := [name for name in names if name not in ours and (folder / name).exists()]:
        raise HarnessError(
            f"{folder / theirs[0]} is in the way, and is not from an earlier run.",
            "Choose an empty folder for the results.",
        )


def _read_manifest(folder: Path) -> list[str]:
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
    earlier = _read_manifest(folder)
    kept = [name for name in earlier if keep_models and name.startswith("models/")]
    for name in sorted(set(earlier) - set(kept), key=lambda name: name != INDEX):
        (folder / name).unlink(missing_ok=True)
    (staged / _MANIFEST).write_text("\n".join([*kept, *new]), encoding="utf-8")
    for path in [staged, *(path for path in staged.rglob("*") if path.is_dir())]:
        (folder / path.relative_to(staged)).mkdir(parents=True, exist_ok=True)
    for name in [_MANIFEST, *sorted(new, key=lambda name: name == INDEX)]:
        shutil.move(staged / name, folder / name)
