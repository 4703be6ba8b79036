"""The data of both sides."""

from pathlib import Path

import numpy as np
import pandas as pd


def small():
    from sklearn.datasets import load_breast_cancer

    return load_breast_cancer(return_X_y=True)


def medium(rows: int = 30_000):
    """Ten numeric and ten categorical columns (75 levels), each with 5% gaps."""
    random = np.random.default_rng(0)
    numbers = random.normal(size=(rows, 10))
    signal = numbers @ random.normal(0, 0.5, 10) + numbers[:, 0] * numbers[:, 1]
    numbers[random.random(numbers.shape) < 0.05] = np.nan
    X = pd.DataFrame(numbers, columns=[f"n{i}" for i in range(10)])
    for i in range(10):
        codes = random.integers(0, i + 3, rows)
        signal += random.normal(0, 0.4, i + 3)[codes]
        column = np.array([f"level_{k}" for k in range(i + 3)], dtype=object)[codes]
        column[random.random(rows) < 0.05] = np.nan
        X[f"c{i}"] = column
    return X, (signal + random.logistic(size=rows) > 0.5).astype(int)


def write_predictions(folder: Path, rows: int = 1_000_000) -> None:
    random = np.random.default_rng(0)
    truth = (random.random(rows) < 0.3).astype(int)
    for name, skill in (("a", 2.0), ("b", 1.9)):
        score = 1 / (1 + np.exp(1.5 - skill * truth - random.normal(size=rows)))
        frame = pd.DataFrame({"truth": truth, "prediction": (score > 0.5).astype(int), "p": score})
        frame.to_csv(folder / f"{name}.csv", index=False)


def for_grid(seed: int = 0, rows: int = 4000):
    from sklearn.datasets import make_classification

    return make_classification(rows, 20, n_informative=8, flip_y=0.1, random_state=seed)


def write_wide(path: Path, rows: int = 200, columns: int = 20_000) -> None:
    """A table in the shape of gene expression data. Fifty of its columns carry a signal."""
    random = np.random.default_rng(0)
    X, y = random.normal(size=(rows, columns)), np.arange(rows) % 2
    X[:, :50] += 0.7 * y[:, None]
    pd.DataFrame(X.round(4)).add_prefix("gene_").assign(label=y).to_csv(path, index=False)
