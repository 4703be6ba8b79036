"""Signs that a learner's predictions depend on its sample more than resampling can show."""

import numpy as np

from harness.metrics.inputs import MetricInput
from harness.predictions import Predictions

MAX_COARSE_SCORES = 3
CROWDED_SHARE = 1 / 3


def has_unstable_decisions(predictions: Predictions, n_units: int) -> bool:
    """Whether another sample might move many predictions at once, and all in the same direction.

    `n_units` is the number of rows or groups in the whole data set.
    """
    if predictions.y_pred is None or predictions.partition.scheme in ("single", "loo"):
        return False
    inputs = MetricInput.of(predictions)
    if any(map(_never_predicts_a_class, inputs.splits)):
        return True
    if not predictions.probabilistic:
        return False
    return all(map(_has_coarse_scores, inputs.splits)) or _crowds_threshold(predictions, n_units)


def _never_predicts_a_class(split: MetricInput) -> bool:
    return bool(((split.counts.actual > 0) & (split.counts.predicted == 0)).any())


def _has_coarse_scores(split: MetricInput) -> bool:
    """Whether many rows share each of a few probabilities, as under a decision stump.

    Probabilities that are all 0 or 1, as from pure leaves, do not count: those vary row by row.
    """
    scores = np.unique(split.require_y_score()[:, 0])
    return len(scores) <= MAX_COARSE_SCORES and bool(((scores > 0) & (scores < 1)).any())


def _crowds_threshold(predictions: Predictions, n_units: int) -> bool:
    """Whether many scores are so near the threshold that a new class share would flip them.

    Near means within two standard errors of a class share.
    """
    positive, threshold = predictions.partition.problem.positive, predictions.threshold
    if positive is None or threshold is None or predictions.y_score is None:
        return False
    near = 2 * np.sqrt(max(threshold * (1 - threshold), 0) / n_units)
    return bool(
        np.mean(np.abs(predictions.y_score[:, positive] - threshold) < near) > CROWDED_SHARE
    )
