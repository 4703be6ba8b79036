"""From a source to a Dataset."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.data.dataset import Dataset
from harness.options import DatasetOptions, Limits
from harness.problem import Problem


def load_dataset(options: DatasetOptions, limits: Limits, seed: int) -> Dataset:
    if options.source == "file":
        path = Path(str(options.path))
        frame = pd.read_csv(path, sep=None, engine="python")
        made = from_arrays(frame, None, options, limits)
        return replace(made, name=path.stem, origin=str(path), raw=None)
    from sklearn import datasets

    if options.source == "synthetic":
        X, y = datasets.make_classification(options.rows or 1000, random_state=seed)
    else:
        bunch = getattr(datasets, f"load_{options.name}")()
        X = pd.DataFrame(bunch.data, columns=bunch.feature_names)
        y = bunch.target_names[bunch.target]
        if options.name == "breast_cancer" and options.positive is None:
            options = replace(options, positive="malignant")
    made = from_arrays(X, y, options, limits)
    return replace(made, name=options.name or options.source, origin=options.source, raw=None)


def from_arrays(
    X: Any,
    y: Any,
    options: DatasetOptions,
    limits: Limits,
    *,
    groups: Any = None,
    time: Any = None,
    folds: Any = None,
) -> Dataset:
    if y is None or isinstance(y, str):
        X, y = X.drop(columns=y or options.target), X[y or options.target]
    frame = pd.DataFrame(X).rename(columns=str).reset_index(drop=True)
    roles = {n: "numeric" if c.dtype.kind in "biuf" else "categorical" for n, c in frame.items()}
    frame = frame.astype({n: float if r == "numeric" else "category" for n, r in roles.items()})
    labels, truth = np.unique(np.asarray(y), return_inverse=True)
    classes = tuple(map(str, labels))
    positive = None
    if len(classes) == 2:
        positive = 1 if options.positive is None else classes.index(str(options.positive))
    digest = hashlib.sha256(pd.util.hash_pandas_object(frame).to_numpy().tobytes())
    digest.update(truth.tobytes())
    return Dataset(
        name="data",
        features=frame,
        problem=Problem(
            truth=truth,
            classes=classes,
            rows=np.arange(len(truth)),
            positive=positive,
            groups=None if groups is None else np.asarray(groups).astype(str),
        ),
        labels=labels,
        roles=roles,
        fingerprint=digest.hexdigest()[:32],
        origin="arrays",
        raw=X,
        time=time,
        folds=folds,
    )
