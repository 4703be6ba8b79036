"""Signs that a learner's predictions depend on its sample more than resampling can show.

In simulation, most intervals that covered under 90% of the time came with one of these signs.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from harness.inference.metric_scores import MetricScores
from harness.metrics.inputs import MetricInput
from harness.metrics.metric import Metric

MAX_COARSE_SCORES = 3
CROWDED_SHARE = 1 / 3
MAX_SWING = 4.0
"""How many times as much variance as the test rows cause in accuracy may come from decisions that
move together. These are the terms B and L of `repeated_variance`."""


@dataclass(frozen=True)
class Weakness:
    """A sign that some of a classifier's intervals may be too narrow.

    Attributes:
        description: What was seen, as a clause.
        is_shown: Looks for it, given the scores on accuracy and the data set's rows or groups.
        affects: Whether it puts a metric's intervals and tests in doubt.
    """

    description: str
    is_shown: Callable[[MetricScores, int], bool]
    affects: Callable[[Metric], bool]


def find_weakness(accuracy: MetricScores, n_units: int) -> Weakness | None:
    """Return the sign that affects most metrics, given a classifier's scores on accuracy.

    `n_units` is the number of rows or groups in the whole data set. The intervals of one test set
    are about the models at hand, so other samples do not concern them.
    """
    if accuracy.missing_input or accuracy.partition.scheme in ("single", "seeds", "loo"):
        return None
    return next((one for one in WEAKNESSES if one.is_shown(accuracy, n_units)), None)


def _swings(accuracy: MetricScores, n_units: int) -> bool:
    if not accuracy.design.has_repeats:
        return False
    terms = accuracy.terms()
    return terms.decisions > MAX_SWING * terms.between > 0


def _never_predicts_a_class(accuracy: MetricScores, n_units: int) -> bool:
    counts = (split.counts for split in accuracy.inputs.splits)
    return any(((one.actual > 0) & (one.predicted == 0)).any() for one in counts)


def _has_coarse_scores(accuracy: MetricScores, n_units: int) -> bool:
    """Whether many rows share each of a few probabilities, as under a decision stump.

    Probabilities that are all 0 or 1, as from pure leaves, do not count: those vary row by row.
    """

    def is_coarse(split: MetricInput) -> bool:
        scores = np.unique(split.require_y_score(), axis=0)
        is_few = len(scores) <= min(MAX_COARSE_SCORES, len(split) / 2)
        return is_few and bool(((scores > 0) & (scores < 1)).any())

    return accuracy.result.predictions.probabilistic and all(map(is_coarse, accuracy.inputs.splits))


def _crowds_threshold(accuracy: MetricScores, n_units: int) -> bool:
    """Whether many probabilities are so near the threshold that a new class share would flip them.

    Near means within two standard errors of a class share.
    """
    predictions, positive = accuracy.result.predictions, accuracy.partition.problem.positive
    threshold = predictions.threshold
    if positive is None or threshold is None or not predictions.probabilistic:
        return False
    near = 2 * np.sqrt(max(threshold * (1 - threshold), 0) / n_units)
    distances = np.abs(accuracy.inputs.require_y_score()[:, positive] - threshold)
    return bool(np.mean(distances < near) > CROWDED_SHARE)


# Each affects at least the metrics that the next one does.
WEAKNESSES = (
    Weakness(
        "many decisions change at once from one fit to the next",
        _swings,
        affects=lambda metric: True,
    ),
    Weakness(
        "the probabilities take only a few values",
        _has_coarse_scores,
        affects=lambda metric: metric.threshold_sensitive or metric.needs == "probabilities",
    ),
    Weakness(
        "many probabilities lie close to the threshold",
        _crowds_threshold,
        affects=lambda metric: metric.threshold_sensitive,
    ),
    Weakness(
        "some split holds a class that is never predicted in it",
        _never_predicts_a_class,
        affects=lambda metric: metric.threshold_sensitive,
    ),
)
