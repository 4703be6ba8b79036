"""Efron's corrections for the pessimism of the out-of-bag score."""

import numpy as np

from harness.arrays import Floats, Ints
from harness.options.parsing import require


def distinct_share(n: int) -> float:
    """Return the expected share of `n` rows that a bootstrap resample of them holds.

    >>> round(distinct_share(100), 6)
    0.633968
    """
    require(n >= 1, "n", n, "the number of rows")
    return 1 - (1 - 1 / n) ** n


def b632(out_of_bag: float, apparent: float) -> float:
    """Weigh the out-of-bag score against a score that includes the training rows."""
    return 0.632 * out_of_bag + 0.368 * apparent


def b632plus(out_of_bag: float, resubstitution: float, no_information: float) -> float:
    """Efron and Tibshirani's .632+ estimate, from three losses (not scores).

    The more the learner overfits, the more weight goes to the out-of-bag loss.
    """
    capped, overfit = min(out_of_bag, no_information), 0.0
    if capped > resubstitution:
        overfit = (capped - resubstitution) / (no_information - resubstitution)
    extra = (capped - resubstitution) * 0.368 * 0.632 * overfit / (1 - 0.368 * overfit)
    return b632(out_of_bag, resubstitution) + extra


def no_information_loss(
    y_true: Ints, y_pred: Ints, losses: Floats | None = None, weights: Floats | None = None
) -> float:
    """Return the mean loss if the predictions were shuffled. The default loss is the error.

    `losses` is a matrix by actual and predicted class, or one such for each row. Any `weights` must
    have a mean of 1.
    """
    both = np.concatenate([y_true, y_pred])
    if losses is None:
        both = np.unique(both, axis=0, return_inverse=True)[1].ravel()
    n_classes = both.max() + 1 if losses is None else losses.shape[-1]
    actual, predicted = (np.bincount(y, weights, n_classes) / len(y) for y in np.split(both, 2))
    if losses is not None and losses.ndim == 3:
        by_row = losses[np.arange(len(y_true)), y_true] @ predicted
        return float(np.average(by_row, weights=weights))
    return float(1 - actual @ predicted if losses is None else actual @ losses @ predicted)
