"""Signs that a learner's predictions depend on its sample more than resampling can show.

In simulation, most intervals that covered under 90% of the time came with one of these signs.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from harness.inference.metric_scores import MetricScores, prepare_scores
from harness.metrics.inputs import MetricInput
from harness.metrics.metric import Metric

MAX_COARSE_SCORES = 3
MAX_TIED_SCORES = 20
MIN_MATCHING_POSITIVES = 15
NEGLIGIBLE_PROBABILITY, MAX_SURE_MISTAKES = 1e-6, 0.05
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
        needs_other_samples: Whether it is about what other training rows would give. The intervals
            of one test set are about the models at hand, so such a sign does not concern them.
    """

    description: str
    is_shown: Callable[[MetricScores, int], bool]
    affects: Callable[[Metric], bool]
    needs_other_samples: bool = True


def find_weaknesses(
    accuracy: MetricScores, metrics: Mapping[str, Metric | None], n_units: int
) -> dict[str, Weakness]:
    """Return the first sign that puts each metric in doubt, given a classifier's accuracy.

    Args:
        metrics: Each metric by name, or None for a user's own, which every sign may affect.
        n_units: The number of rows or groups in the whole data set.
    """
    found: dict[str, Weakness] = {}
    if accuracy.missing_input:
        return found
    has_other_samples = accuracy.partition.scheme not in ("single", "seeds", "loo")
    for one in WEAKNESSES:
        affected = [
            name
            for name, metric in metrics.items()
            if name not in found and (one.affects(metric) if metric else one.needs_other_samples)
        ]
        applies = has_other_samples or not one.needs_other_samples
        if affected and applies and one.is_shown(accuracy, n_units):
            found |= dict.fromkeys(affected, one)
    return found


def _swings(accuracy: MetricScores, n_units: int) -> bool:
    """Whether the fits swing. A tuned threshold does too, but the variance measures that well."""
    if not accuracy.design.has_repeats:
        return False
    predictions = accuracy.result.predictions
    if predictions.rule.kind == "tuned_threshold":
        untuned = replace(predictions, y_pred=accuracy.inputs.require_y_score().argmax(axis=1))
        result = replace(accuracy.result, predictions=untuned)
        accuracy = prepare_scores(result, accuracy.design)(accuracy.metric)
    terms = accuracy.terms()
    return terms.decisions > MAX_SWING * terms.between > 0


def _is_sure_of_mistakes(accuracy: MetricScores, n_units: int) -> bool:
    """Whether many rows' classes get almost no probability.

    A few features then rule each fit, as almost constant ones do in naive Bayes, and which they are
    differs by sample. A probability of exactly 0, as from a pure leaf, does not count.
    """
    predictions = accuracy.result.predictions
    if not predictions.probabilistic or accuracy.partition.problem.multilabel:
        return False
    of_truth = accuracy.inputs.require_y_score()[accuracy.inputs.indicators]
    return bool(np.mean((of_truth > 0) & (of_truth < NEGLIGIBLE_PROBABILITY)) > MAX_SURE_MISTAKES)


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


def _has_tied_scores(accuracy: MetricScores, n_units: int) -> bool:
    """Whether most fits leave only a few thresholds to choose from, as a shallow tree does.

    A point on the curve then jumps as one of them meets the limit or misses it, and folds that are
    pooled offer thresholds that no single model has.
    """
    if accuracy.inputs.y_score is None:
        return False

    def is_tied(split: MetricInput) -> bool:
        n_scores = len(np.unique(split.require_y_score()[:, -1]))
        return 1 < n_scores <= min(MAX_TIED_SCORES, len(split) / 2)

    return bool(np.mean([is_tied(split) for split in accuracy.inputs.splits]) > 0.5)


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


def _has_few_negatives(accuracy: MetricScores, n_units: int) -> bool:
    """Whether a prevalence weights the negatives up, though they are few.

    They are few if a sample of that prevalence with as many negatives would hold few positives.
    """
    problem, design = accuracy.partition.problem, accuracy.design
    if problem.prevalence is None or problem.positive is None:
        return False
    n_positives, n_negatives = design.class_counts[[problem.positive, 1 - problem.positive]]
    n_matching = n_negatives * problem.prevalence / (1 - problem.prevalence)
    return bool(n_matching < min(MIN_MATCHING_POSITIVES, n_positives))


WEAKNESSES = (
    Weakness(
        "many decisions change at once from one fit to the next",
        _swings,
        affects=lambda metric: True,
    ),
    Weakness(
        "many mistakes are made with almost complete certainty",
        _is_sure_of_mistakes,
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
    Weakness(
        "the scores leave only a few thresholds to choose from",
        _has_tied_scores,
        affects=lambda metric: metric.is_curve_point,
        needs_other_samples=False,
    ),
    Weakness(
        "the prevalence makes each of a few negatives stand for many",
        _has_few_negatives,
        affects=lambda metric: metric.name.startswith("average_precision"),
        needs_other_samples=False,
    ),
)
