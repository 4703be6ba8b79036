"""Data whose difficulty is known, because it is drawn to order."""

import math

import numpy as np

from harness.arrays import Floats, Ints
from harness.data.table import check_size, check_width
from harness.data.target import check_classes
from harness.options import DatasetOptions, Limits
from harness.options.parsing import require


def draw(options: DatasetOptions, limits: Limits, seed: int) -> tuple[Floats, Ints]:
    """Draw features and classes. With no informative feature, they are independent."""
    rows = 1000 if options.rows is None else options.rows
    features = 20 if options.features is None else options.features
    classes = 2 if options.classes is None else options.classes
    informative = min(5, features) if options.informative is None else options.informative
    separation = 1.0 if options.separation is None else options.separation
    noise = 0.01 if options.noise is None else options.noise
    require(classes >= 2, "dataset.classes", classes, "2 or more")
    require(rows >= 2 * classes, "dataset.rows", rows, f"{2 * classes} or more")
    require(features >= 1, "dataset.features", features, "1 or more")
    require(separation >= 0, "dataset.separation", separation, "0 or more")
    require(0 <= noise <= 1, "dataset.noise", noise, "a share from 0 to 1")
    check_width(features, "the synthetic data", limits)
    check_size(8 * rows * features, "the synthetic data", limits)
    check_classes(classes, "the synthetic data", limits)
    # Each class needs a corner of the informative features' hypercube to itself.
    least = math.ceil(math.log2(classes))
    wanted = f"0 for pure noise, or from {least} up to dataset.features ({features})"
    possible = informative == 0 or least <= informative <= features
    require(possible, "dataset.informative", informative, wanted)
    weights = _weights(options.weights, classes)

    if informative == 0:
        random = np.random.default_rng(seed)
        ends = np.round(np.cumsum(weights) * rows)
        truth = np.searchsorted(ends, np.arange(rows), side="right")
        return random.standard_normal((rows, features)), random.permutation(truth)

    from sklearn.datasets import make_classification

    X, y = make_classification(
        n_samples=rows,
        n_features=features,
        n_informative=informative,
        n_redundant=0,
        n_classes=classes,
        n_clusters_per_class=2 if informative > least else 1,
        weights=weights,
        flip_y=noise,
        class_sep=separation,
        random_state=seed % 2**32,
    )
    return X, y


def _weights(given: tuple[float, ...] | None, classes: int) -> list[float]:
    if given is None:
        return [1 / classes] * classes
    weights = [1 - given[0], given[0]] if len(given) == 1 and classes == 2 else list(given)
    wanted = f"{classes} shares that sum to 1" + (", or the share of positives" * (classes == 2))
    valid = len(weights) == classes and min(weights) > 0 and abs(sum(weights) - 1) < 0.011
    require(valid, "dataset.weights", list(given), wanted)
    return [weight / sum(weights) for weight in weights]
