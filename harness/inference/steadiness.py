"""Signs that a learner's decisions hang on its sample more than resampling can show."""

import numpy as np

from harness.metrics.inputs import MetricInput
from harness.predictions import Predictions

FEW_SCORES = 3
CROWDED = 1 / 3


def wavers(predictions: Predictions) -> bool:
    """Whether another sample might move many of its decisions at once, and all the same way."""
    if predictions.y_pred is None or predictions.partition.scheme in ("single", "loo"):
        return False
    outcome = MetricInput.of(predictions)
    if any(_ignores_a_class(split) for split in outcome.splits):
        return True
    if not predictions.probabilistic:
        return False
    return all(map(_is_coarse, outcome.splits)) or _crowds_the_threshold(predictions, outcome)


def _ignores_a_class(split: MetricInput) -> bool:
    return bool(((split.counts.actual > 0) & (split.counts.predicted == 0)).any())


def _is_coarse(split: MetricInput) -> bool:
    """A stump's few scores each stand for many rows. Pure leaves and votes of 0 and 1 do not."""
    scores = np.unique(split.require_y_score()[:, 0])
    return len(scores) <= FEW_SCORES and bool(((scores > 0) & (scores < 1)).any())


def _crowds_the_threshold(predictions: Predictions, outcome: MetricInput) -> bool:
    """Whether many scores lie within two standard errors of a class share from the threshold."""
    problem, threshold = predictions.partition.problem, predictions.threshold
    if problem.positive is None or threshold is None:
        return False
    reach = 2 * np.sqrt(max(threshold * (1 - threshold), 0) / (problem.units.max() + 1))
    return bool(
        np.mean(np.abs(outcome.require_y_score()[:, problem.positive] - threshold) < reach)
        > CROWDED
    )
