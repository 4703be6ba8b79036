"""Prints the figures on racing in docs/sweeps.md: what it saves and loses, and its error rates."""

import argparse
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import harness
from harness.examples import make_customers
from harness.inference.race import list_checkpoints, replay
from harness.metrics.catalogue import resolve
from harness.results import Leaderboard

METRICS = ("accuracy", "roc_auc", "log_loss")
N_EQUALS, N_ROWS = 10, 300
_QUICK: dict[str, Any] = {"train_scores": False, "progress": False}


def list_grids() -> Iterator[dict[str, Any]]:
    """Yield three grids of 24 settings each."""
    shapes = product((2, 3, 4, 6, 9, None), (1, 3, 10, 30))
    grids = (
        [DecisionTreeClassifier(max_depth=depth, min_samples_leaf=leaf) for depth, leaf in shapes],
        [LogisticRegression(C=c, max_iter=1000) for c in np.logspace(-3, 2, 24)],
        [KNeighborsClassifier(k) for k in range(1, 48, 2)],
    )
    for grid in grids:
        yield {
            str(number): {"estimator": estimator, "preprocess": {"scale": "standard"}}
            for number, estimator in enumerate(grid)
        }


def replay_race(leaderboard: Leaderboard, name: str) -> dict[str, Any]:
    """Compare a whole study with the race that its scores by split would have given."""
    benchmark, settings = leaderboard.benchmark, leaderboard.order
    metric = resolve(name, benchmark.problem)
    by_split = metric.signed(np.array([leaderboard.split_scores[one, name] for one in settings]))
    n_run = replay(by_split, list_checkpoints(benchmark.partition, metric))
    whole = metric.signed(np.array([leaderboard.estimate(one, name).value for one in settings]))
    loss = whole.max() - whole[n_run == by_split.shape[1]].max()
    return {"metric": name, "saving": by_split.size / n_run.sum(), "loss": loss}


def measure_replays() -> pd.DataFrame:
    """Replay every grid on four data sets, for each metric."""
    loaders = (datasets.load_breast_cancer, datasets.load_wine, datasets.load_digits)
    tables = [*(load(return_X_y=True) for load in loaders), (make_customers(), "churned")]
    rows = []
    for (X, y), grid in product(tables, list_grids()):
        results = harness.evaluate(X, y, grid, metrics=list(METRICS), **_QUICK)
        rows += (replay_race(results.leaderboards[0], name) for name in METRICS)
    by_metric = pd.DataFrame(rows).groupby("metric", sort=False)
    return by_metric.agg(
        median_saving=("saving", "median"),
        least_saving=("saving", "min"),
        other_picks=("loss", lambda losses: (losses > 1e-12).sum()),
        mean_loss=("loss", "mean"),
        worst_loss=("loss", "max"),
    )


def study_equals(seed: int) -> list[dict[str, Any]]:
    """Study equally good classifiers, each of which has one feature, with and without a race."""
    y = np.arange(N_ROWS) % 2
    X = np.random.default_rng(seed).normal(size=(N_ROWS, N_EQUALS)) + y[:, None]
    equals = {str(at): {"estimator": GaussianNB(), "columns": [at]} for at in range(N_EQUALS)}
    options = _QUICK | {"metrics": ["accuracy"], "executor": "inline", "seed": seed}
    whole, raced = (
        harness.evaluate(X, y, equals, race=race, **options).leaderboards[0]
        for race in (False, True)
    )
    # All are equally good, so their mean score is an unbiased estimate of the winner's.
    truth = np.mean([whole.estimate(name).value for name in equals])
    rows = []
    for race, leaderboard in ((False, whole), (True, raced)):
        best = leaderboard.estimate(leaderboard.ranked[0])
        rows.append(
            {
                "race": race,
                "false_win": any(one.winner for one in leaderboard.deciding),
                "bias": best.value - truth,
                "bias_of_bbc_cv": best.extras.get("bbc_cv", np.nan) - truth,
            }
        )
    return rows


def measure_equals(n_draws: int) -> pd.DataFrame:
    """Return the share of studies with a false win, and the mean bias of the winner's score."""
    draws = Parallel(n_jobs=-1)(delayed(study_equals)(seed) for seed in range(n_draws))
    return pd.DataFrame(row for rows in draws for row in rows).groupby("race").agg(["mean", "sem"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m calibration.race", description=__doc__)
    parser.add_argument("--draws", type=int, default=200, help="how often the equals are drawn")
    n_draws = parser.parse_args().draws
    print(measure_replays().round(5).to_string(), end="\n\n", flush=True)
    print(measure_equals(n_draws).round(4).to_string())


if __name__ == "__main__":
    main()
