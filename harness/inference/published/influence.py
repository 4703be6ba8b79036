"""The variance of a cross-validated score, from each row's influence on it.

Bayle, Bayle, Janson and Mackey (2020) prove a central limit theorem for the mean of the
out-of-fold losses, and LeDell, Petersen and van der Laan (2015) one for the mean ROC AUC of the
folds. Both cover the score of the models that were fitted, and assume a stable learner.
"""

import numpy as np

from harness.arrays import Floats
from harness.inference.method import NotApplicableError
from harness.inference.metric_scores import MetricScores
from harness.inference.published.wald import Centred, WaldMethod, needs_exchangeable_rows

NO_INFLUENCE = "a row's influence on this metric is not known"


def _measure(scores: MetricScores) -> Floats:
    """Return the estimate, followed by what each row or group adds to its error."""
    if (influence := scores.influence) is None:
        raise NotApplicableError(NO_INFLUENCE)
    by_unit = np.bincount(scores.design.units, weights=influence - influence.mean())
    return np.append(scores.value, by_unit / len(influence))


def _summarise(measured: Floats, scores: MetricScores) -> Centred:
    """In cross-validation the variance is B / n, with B that of the rows' means over repeats."""
    return Centred(float(measured[0]), float(np.linalg.norm(measured[1:])))


INFLUENCE = WaldMethod(
    name="influence",
    description="the influence-function method (Bayle et al., 2020; for ROC AUC, LeDell, Petersen "
    "and van der Laan, 2015)",
    unmet_need=needs_exchangeable_rows,
    measure=_measure,
    summarise=_summarise,
)
