"""Runs the draws in chunks that are kept, so a run resumes and a new method refits nothing."""

import hashlib
import pickle
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import sklearn
from joblib import Parallel, delayed

from calibration.cases import Case
from calibration.fitting import fit_draw
from calibration.judging import judge_draw
from harness.disk import atomic

ROOT = Path(__file__).parents[1]
CHUNK = 50
_PICKLED_MODULES = ("benchmark", "partition", "predictions", "problem")


def simulate(cases: Sequence[Case], draws: int, folder: Path, workers: int = -1) -> pd.DataFrame:
    """Return one row for each draw, metric and method."""
    methods = _digest(
        *(ROOT / "harness/inference").glob("*.py"),
        *(ROOT / "harness/metrics").glob("*.py"),
        ROOT / "calibration/judging.py",
    )
    chunks = (
        delayed(_chunk)(case, range(start, min(start + CHUNK, draws)), folder, methods)
        for start in range(0, draws, CHUNK)
        for case in cases
    )
    return pd.concat(Parallel(workers, verbose=5)(chunks), ignore_index=True)


def fitted(case: Case, draws: range, folder: Path) -> tuple[Path, list]:
    # The pickles hold harness's own classes, so they are made again when those change.
    classes = _digest(*(ROOT / "harness" / f"{name}.py" for name in _PICKLED_MODULES))
    key = hashlib.sha256(repr((case, draws, sklearn.__version__, classes)).encode()).hexdigest()[
        :16
    ]
    path = folder / f"{key}.pickle"
    if not path.exists():
        with atomic(path) as scratch:
            scratch.write_bytes(pickle.dumps([fit_draw(case, draw) for draw in draws]))
    return path, pickle.loads(path.read_bytes())


def _chunk(case: Case, draws: range, folder: Path, methods: str) -> pd.DataFrame:
    path, fits = fitted(case, draws, folder)
    if not (path := path.with_suffix(f".{methods}.parquet")).exists():
        rows = [
            row
            for index, draw in zip(draws, fits, strict=True)
            for row in judge_draw(case, index, draw)
        ]
        with atomic(path) as scratch:
            pd.DataFrame(rows).to_parquet(scratch)
    return pd.read_parquet(path)


def _digest(*paths: Path) -> str:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).hexdigest()[:8]
