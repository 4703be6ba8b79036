"""Runs the draws in chunks that are kept, so a run resumes and a new method refits nothing."""

import hashlib
import pickle
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import sklearn
from joblib import Parallel, delayed

from calibration.fitting import fit_draw
from calibration.judging import Row, judge_draw
from calibration.populations import RealRows
from harness.disk import atomic

ROOT = Path(__file__).parents[1]
CHUNK = 50


@dataclass(frozen=True)
class Simulation:
    """How one kind of case is drawn and judged.

    Attributes:
        fit: Makes a draw, given a case and the draw's number.
        judge: Yields what the product says about it, given those two and the draw.
        fitting_sources: Draws are made again when one of these files changes.
        judging_sources: The kept draws are judged again when one of these files changes.
    """

    fit: Callable[[Any, int], Any]
    judge: Callable[[Any, int, Any], Iterable[Row]]
    fitting_sources: tuple[str, ...]
    judging_sources: tuple[str, ...]


STANDARD = Simulation(
    fit_draw,
    judge_draw,
    fitting_sources=(
        "calibration/fitting.py",
        "calibration/learners.py",
        "calibration/populations.py",
        "harness/decisions.py",
        "harness/protocols/**/*.py",
    ),
    judging_sources=(
        "calibration/judging.py",
        "harness/inference/**/*.py",
        "harness/metrics/**/*.py",
    ),
)


def simulate(
    cases: Sequence[Any],
    n_draws: int,
    folder: Path,
    workers: int = -1,
    simulation: Simulation = STANDARD,
) -> pd.DataFrame:
    """Return one row for each case, draw, metric and method."""
    folder = folder / _digest_sources(simulation.fitting_sources)
    methods = _digest_sources(simulation.judging_sources)
    folder.mkdir(parents=True, exist_ok=True)
    ranges = [range(start, min(start + CHUNK, n_draws)) for start in range(0, n_draws, CHUNK)]
    chunks = (
        delayed(_judge_chunk)(simulation, case, draws, folder, methods)
        for case in cases
        for draws in ranges
    )
    return pd.concat(Parallel(workers, verbose=1)(chunks), ignore_index=True)


def _fit_chunk(simulation: Simulation, case: Any, draws: range, folder: Path) -> list[Any]:
    """Return these draws of a case, and fit them unless they were kept."""
    path = _locate(case, draws, folder)
    if path.exists():
        return list(pickle.loads(path.read_bytes()))
    fitted = [simulation.fit(case, draw) for draw in draws]
    with atomic(path) as scratch:
        scratch.write_bytes(pickle.dumps(fitted))
    return fitted


def _judge_chunk(
    simulation: Simulation, case: Any, draws: range, folder: Path, methods: str
) -> pd.DataFrame:
    path = _locate(case, draws, folder).with_suffix(f".{methods}.parquet")
    if not path.exists():
        fitted = zip(draws, _fit_chunk(simulation, case, draws, folder), strict=True)
        rows = [row for index, draw in fitted for row in simulation.judge(case, index, draw)]
        with atomic(path) as scratch:
            pd.DataFrame(rows).to_parquet(scratch)
    return pd.read_parquet(path)


def _locate(case: Any, draws: range, folder: Path) -> Path:
    key = repr((case, draws, sklearn.__version__)).encode()
    if isinstance(case.population, RealRows):
        key += case.population.fingerprint
    return folder / f"{_digest(key)}.pickle"


def _digest_sources(patterns: Sequence[str]) -> str:
    paths = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
    return _digest(b"".join(path.read_bytes() for path in paths))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
