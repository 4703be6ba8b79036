"""The Python API in a running process, against the scikit-learn calls that it replaces."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn import metrics
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import harness
from benchmarks import data
from benchmarks.timing import TOLERANCE, row, time_call

SCORING = ["accuracy", "balanced_accuracy", "f1", "roc_auc", "neg_log_loss"]


def _time_pairs(ours: Callable, theirs: Callable, rounds: int) -> list[tuple[float, float]]:
    """Each side returns the first classifier's accuracy. Their first calls are not timed."""
    if not abs((found := ours()) - (expected := theirs())) <= TOLERANCE:
        raise SystemExit(f"the accuracy is {found}, against {expected}")
    return [(time_call(ours), time_call(theirs)) for _ in range(rounds)]


def _read_accuracy(results: harness.Results, classifier: str) -> float:
    folds = results.folds
    return folds.value[(folds.classifier == classifier) & (folds.metric == "accuracy")].mean()


def second_evaluate(rounds: int, scratch: Path) -> Iterator[str]:
    X, y = data.small()
    learners = {"bayes": GaussianNB(), "tree": DecisionTreeClassifier(random_state=0)}
    cv = RepeatedStratifiedKFold(n_splits=5, n_repeats=5, random_state=0)

    def ours() -> float:
        return _read_accuracy(harness.evaluate(X, y, learners, positive=1), "bayes")

    def theirs() -> float:
        found = [cross_validate(one, X, y, cv=cv, scoring=SCORING) for one in learners.values()]
        return found[0]["test_accuracy"].mean()

    yield row("a second `evaluate()` of two quick learners", _time_pairs(ours, theirs, rounds))


def make_entries(n_entries: int = 100, n_rows: int = 150) -> dict[str, pd.DataFrame]:
    random = np.random.default_rng(0)
    rows = np.arange(n_rows)
    frames = {}
    for entry in range(n_entries):
        p = expit(2 * (rows % 2) - 1 + random.normal(size=n_rows))
        columns = {"truth": rows % 2, "prediction": (p > 0.5).astype(int), "score": p}
        frames[f"entry {entry}"] = pd.DataFrame({"row": rows, "fold": rows % 5, **columns})
    return frames


def _score_by_hand(frames: dict[str, pd.DataFrame]) -> float:
    of_labels = (metrics.accuracy_score, metrics.balanced_accuracy_score, metrics.f1_score)
    of_scores = (metrics.roc_auc_score, metrics.average_precision_score, metrics.log_loss)
    found = [
        [
            [metric(fold.truth, fold.prediction) for metric in of_labels]
            + [metric(fold.truth, fold.score) for metric in of_scores]
            for _, fold in frame.groupby("fold")
        ]
        for frame in frames.values()
    ]
    return np.array(found)[0, :, 0].mean()


def many_entries(rounds: int, scratch: Path) -> Iterator[str]:
    frames = make_entries()

    def ours() -> float:
        return _read_accuracy(harness.score(frames, positive=1), "entry 0")

    pairs = _time_pairs(ours, partial(_score_by_hand, frames), rounds)
    yield row("`score` of 100 entries on 150 rows", pairs)
