"""The cache of fits: one file per fit, named by its key."""

import json
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harness.disk import writing
from harness.fitting.dependencies.reads import Digests, Read
from harness.fitting.job import Fit
from harness.predictions import ModelOutput
from harness.scratch import remove_abandoned, scratch_folder

FORMAT = 3
_OUTPUTS = ("test", "train", "cross_validated")
_ARRAYS = ("rows", "y_pred", "y_score")
_DAMAGE = (OSError, EOFError, ValueError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class CacheEntry:
    """A stored fit. It counts only for a study that finds the same digests for its reads."""

    fit: Fit
    reads: Digests


@dataclass(frozen=True)
class FitCache:
    """Entries are zipped arrays with checksums, never pickles. A damaged one reads as absent."""

    folder: Path

    def get(self, key: str) -> CacheEntry | None:
        """Return the fit that was cached under this key, if there is one and it is intact."""
        try:
            with self._path(key).open("rb") as file, zipfile.ZipFile(file) as entry:
                header = json.loads(entry.read("about.json"))
                if header["key"] != key or header["format"] != FORMAT:
                    return None
                outputs = {
                    name: _read(entry, name, kind) for name, kind in header["outputs"].items()
                }
        except _DAMAGE:
            return None
        fit = Fit(
            test=outputs.get("test"),
            train=outputs.get("train"),
            cross_validated=outputs.get("cross_validated"),
            seconds=header["seconds"],
            best_params=header["best_params"],
            warnings=tuple(header["warnings"]),
            signed_score=header.get("signed_score"),
        )
        return CacheEntry(fit, {Read(kind, name): seen for kind, name, seen in header["reads"]})

    @contextmanager
    def writer(self) -> Iterator[Callable[[str, Fit, Digests], None]]:
        """Yield a function that stores a fit under a key. Its file appears whole or not at all."""

        def put(key: str, fit: Fit, reads: Digests) -> None:
            with writing(path := self._path(key)):
                _write_entry(scratch / path.name, key, fit, reads)
                path.parent.mkdir(exist_ok=True)
                (scratch / path.name).replace(path)

        with scratch_folder(self.folder) as scratch:
            yield put

    def usage(self) -> tuple[int, int]:
        """Return the number of fits and their bytes."""
        sizes = [path.stat().st_size for path in self.folder.glob("??/*.fit")]
        return len(sizes), sum(sizes)

    def clear(self) -> None:
        """Remove the entries and any half-written ones, and nothing else in the folder."""
        remove_abandoned(self.folder)
        with writing(self.folder):
            for path in [*self.folder.glob("??/*.fit"), *self.folder.glob("??/.*.fit.*.part")]:
                path.unlink(missing_ok=True)
                with suppress(OSError):
                    path.parent.rmdir()

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key[2:]}.fit"


def _write_entry(path: Path, key: str, fit: Fit, reads: Digests) -> None:
    with zipfile.ZipFile(path, "w") as entry:
        outputs = {name: getattr(fit, name) for name in _OUTPUTS}
        header = {
            "format": FORMAT,
            "key": key,
            "reads": [[*read, seen] for read, seen in reads.items()],
            "seconds": fit.seconds,
            "best_params": fit.best_params,
            "warnings": fit.warnings,
            "signed_score": fit.signed_score,
            "outputs": {name: _write(entry, name, out) for name, out in outputs.items() if out},
        }
        entry.writestr("about.json", json.dumps(header))


def _write(entry: zipfile.ZipFile, name: str, output: ModelOutput) -> dict[str, Any]:
    """Write an output's arrays, and return what is needed to read them."""
    arrays = {part: getattr(output, part) for part in _ARRAYS if getattr(output, part) is not None}
    for part, array in arrays.items():
        entry.writestr(f"{name}.{part}", array.astype(_dtype(part)).tobytes())
    shapes = {part: array.shape for part, array in arrays.items()}
    return {"probabilistic": output.probabilistic, "shapes": shapes}


def _read(entry: zipfile.ZipFile, name: str, kind: dict[str, Any]) -> ModelOutput:
    arrays = {
        part: np.frombuffer(entry.read(f"{name}.{part}"), _dtype(part)).reshape(shape)
        for part, shape in kind["shapes"].items()
    }
    rows, y_pred = arrays["rows"].astype(int), arrays["y_pred"].astype(int)
    return ModelOutput(rows, y_pred, arrays.get("y_score"), kind["probabilistic"])


def _dtype(part: str) -> str:
    return "<f8" if part == "y_score" else "<i4"
