"""How the time of `harness.score` grows with the number of classes or labels."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

import harness
from benchmarks.timing import time_call

N_ROWS = 6000


def with_classes(n_classes: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    truth = random.permutation(np.arange(N_ROWS) % n_classes)
    p = softmax(random.normal(size=(N_ROWS, n_classes)) + 3 * np.eye(n_classes)[truth], axis=1)
    labels = pd.DataFrame({"truth": truth, "prediction": p.argmax(axis=1)})
    return _with_folds(labels, pd.DataFrame(p).add_prefix("score_"))


def with_labels(n_labels: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    truth = (random.random((N_ROWS, n_labels)) < 0.2).astype(int)
    p = expit(2 * truth - 1.5 + random.normal(size=truth.shape))
    parts = {"truth_": truth, "prediction_": (p > 0.5).astype(int), "score_": p}
    return _with_folds(*(pd.DataFrame(part).add_prefix(name) for name, part in parts.items()))


def _with_folds(*frames: pd.DataFrame) -> pd.DataFrame:
    rows = np.arange(N_ROWS)
    return pd.concat([*frames, pd.DataFrame({"row": rows, "fold": rows % 5})], axis=1)


def _seconds(frame: pd.DataFrame) -> float:
    return time_call(lambda: harness.score({"model": frame}))


def growth(rounds: int, scratch: Path) -> Iterator[str]:
    _seconds(with_classes(3))  # The first call makes the imports.
    for noun, make in (("classes", with_classes), ("labels", with_labels)):
        pairs = [(_seconds(make(300)), _seconds(make(30))) for _ in range(rounds)]
        many, few = (median(side) for side in zip(*pairs, strict=True))
        yield f"| `score` of 300 {noun} | {many:.1f} s | | {many / few:.1f} times the time of 30 |"
