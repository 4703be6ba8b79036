"""Runs the draws in chunks that are kept, so a run resumes and a new method refits nothing."""

import hashlib
import pickle
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import sklearn
from joblib import Parallel, delayed

from calibration.cases import Case
from calibration.fitting import Draw, fit_draw
from calibration.judging import judge_draw
from calibration.populations import RealRows
from harness.disk import atomic

ROOT = Path(__file__).parents[1]
CHUNK = 50
FITTING = (
    "calibration/fitting.py",
    "calibration/learners.py",
    "calibration/populations.py",
    "harness/decisions.py",
    "harness/protocols/**/*.py",
)
"""Draws are made again when one of these files changes."""

JUDGING = ("calibration/judging.py", "harness/inference/**/*.py", "harness/metrics/**/*.py")
"""The kept draws are judged again when one of these files changes."""


def simulate(cases: Sequence[Case], n_draws: int, folder: Path, workers: int = -1) -> pd.DataFrame:
    """Return one row for each case, draw, metric and method."""
    folder, methods = folder / _digest_sources(FITTING), _digest_sources(JUDGING)
    folder.mkdir(parents=True, exist_ok=True)
    chunks = (
        delayed(_judge_chunk)(case, range(start, min(start + CHUNK, n_draws)), folder, methods)
        for case in cases
        for start in range(0, n_draws, CHUNK)
    )
    return pd.concat(Parallel(workers, verbose=1)(chunks), ignore_index=True)


def fit_chunk(case: Case, draws: range, folder: Path) -> list[Draw]:
    """Return these draws of a case, and fit them unless they were kept."""
    path = _locate(case, draws, folder)
    if path.exists():
        return list(pickle.loads(path.read_bytes()))
    fitted = [fit_draw(case, draw) for draw in draws]
    with atomic(path) as scratch:
        scratch.write_bytes(pickle.dumps(fitted))
    return fitted


def _judge_chunk(case: Case, draws: range, folder: Path, methods: str) -> pd.DataFrame:
    path = _locate(case, draws, folder).with_suffix(f".{methods}.parquet")
    if not path.exists():
        fitted = zip(draws, fit_chunk(case, draws, folder), strict=True)
        rows = [row for index, draw in fitted for row in judge_draw(case, index, draw)]
        with atomic(path) as scratch:
            pd.DataFrame(rows).to_parquet(scratch)
    return pd.read_parquet(path)


def _locate(case: Case, draws: range, folder: Path) -> Path:
    key = repr((case, draws, sklearn.__version__)).encode()
    if isinstance(case.population, RealRows):
        key += case.population.fingerprint
    return folder / f"{_digest(key)}.pickle"


def _digest_sources(patterns: Sequence[str]) -> str:
    paths = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
    return _digest(b"".join(path.read_bytes() for path in paths))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
