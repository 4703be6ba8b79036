"""Writes the rows and the splits on which figures.R runs R's mlr3inferr.

python -m tests.inference.mlr3inferr.export FOLDER
Rscript tests/inference/mlr3inferr/figures.R FOLDER > tests/inference/mlr3inferr/figures.json
"""

import json
import sys
from pathlib import Path

from sklearn.datasets import load_breast_cancer
from sklearn.naive_bayes import GaussianNB

from tests.builders import evaluate

X, y = (part[::3] for part in load_breast_cancer(return_X_y=True))
X = X[:, [1, 4, 5]]


def run_study(method):
    """Run the method with its default settings."""
    return evaluate(
        X,
        y,
        {"nb": GaussianNB(var_smoothing=0)},
        protocol={"name": "kfold", "folds": 5},
        metrics=["error_rate", "log_loss", "brier", "roc_auc"],
        rank_by="error_rate",
        interval=method,
    )


def list_splits(method):
    result = run_study(method).benchmarks[0].classifiers["nb"]
    splits = result.auxiliary.get(method, result.predictions).partition.splits
    return [{"train": s.train_rows(len(y)).tolist(), "test": s.test.tolist()} for s in splits]


if __name__ == "__main__":
    splits = {name: list_splits(name) for name in ("influence", "conservative_z", "nested_cv")}
    study = {"X": X.tolist(), "y": y.tolist(), **splits}
    Path(sys.argv[1], "study.json").write_text(json.dumps(study))
