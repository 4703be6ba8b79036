"""How a classifier's decisions change between fits, and how they would with other class shares."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from harness.arrays import Floats, Ints
from harness.inference.design import SamplingDesign
from harness.inference.repeats import Repeats
from harness.metrics.counts import Counts
from harness.metrics.inputs import MetricInput
from harness.metrics.metric import Metric

Decide = Callable[[int, float], Ints]
"""Returns the predicted classes after one class's probabilities are multiplied by a factor."""


@dataclass(frozen=True, eq=False)
class DecisionRegression:
    """A regression on the classes that were decided for the test rows."""

    decided: Ints
    n_classes: int
    repeats: Repeats

    def predict(self, deviations: Floats) -> Floats:
        """Return the part of a score's changes between repeats that follows the decided class.

        It is the least-squares fit of `deviations` on the indicators of the decided classes, where
        both are taken relative to their row's mean over repeats.
        """
        totals = np.bincount(self.decided, weights=deviations, minlength=self.n_classes)
        fitted = (self._inverse_gram @ totals)[self.decided]
        return fitted - self.repeats.row_means(fitted)

    @cached_property
    def _inverse_gram(self) -> Floats:
        rows = self.repeats.partition.test_rows
        weights, shape = np.bincount(rows)[rows] ** -0.5, (rows.max() + 1, self.n_classes)
        votes = sparse.csr_array((weights, (rows, self.decided)), shape=shape)
        totals = np.bincount(self.decided, minlength=self.n_classes)
        values, vectors = np.linalg.eigh(np.diag(totals) - (votes.T @ votes).toarray())
        # The matrix is singular, and is all rounding error if no decision ever changes.
        kept = values > 1e-9 * len(rows)
        return np.asarray(vectors[:, kept] / values[kept] @ vectors[:, kept].T)


@dataclass(frozen=True, eq=False)
class DecisionShifts:
    """The decisions of one classifier on a problem with one label. All its metrics share this.

    Attributes:
        holds_a_rate: Whether each fit's threshold was chosen for a given recall or false positive
            rate. Its decisions then stay the same when a class's probabilities all rise.
    """

    inputs: MetricInput
    design: SamplingDesign
    probabilistic: bool
    holds_a_rate: bool = False

    def regression(self, metric: Metric) -> DecisionRegression:
        """Return the regression on the predicted class.

        For a metric of scores it is on the class of highest score, so that a threshold does not
        change its interval.
        """
        return self._on_y_pred if metric.needs == "decisions" else self._on_highest_score

    @cached_property
    def _on_y_pred(self) -> DecisionRegression:
        y_pred = self.inputs.require_y_pred()
        return DecisionRegression(y_pred, self.inputs.n_classes, self.design.repeats)

    @cached_property
    def _on_highest_score(self) -> DecisionRegression:
        highest = self.inputs.require_y_score().argmax(axis=1)
        return DecisionRegression(highest, self.inputs.n_classes, self.design.repeats)

    def slopes(self, metric: Metric) -> Floats | None:
        """Return how the metric would change with each class's share of the training rows.

        A learner that sees more rows of a class gives it higher probabilities. So each class's
        probabilities are raised and lowered by two standard errors of its log odds, and the rows
        are decided again. The result is None for a threshold-sensitive metric whose slopes cannot
        be measured, as where the decisions do not follow probabilities.

        A metric of probabilities has slopes only under a prevalence. The test rows' class shares
        are then held still, and no longer move along with those of the training rows.
        """
        if metric.needs != "decisions":
            if metric.needs == "scores" or self.inputs.target_shares is None:
                return None
            return self._differentiate(np.array(list(map(metric.value, self._shift_scores()))))
        flat = np.zeros(self.inputs.n_classes)
        if self.holds_a_rate:
            return flat
        if not metric.threshold_sensitive and (self._decide is None or self._maximises_accuracy):
            return flat
        if self._decide is None:
            return None
        if self._ignores_features:
            return flat
        if metric.from_counts:
            values = metric.from_counts(self._shifted_counts)
        else:
            values = np.array([metric.value(shifted) for shifted in self._shift()])
        return self._differentiate(values)

    def _differentiate(self, values: Floats) -> Floats | None:
        """Turn a metric's values, with each class raised and then lowered, into centred slopes."""
        raised, lowered = values[0::2], values[1::2]
        slopes, (classes, steps) = np.zeros(self.inputs.n_classes), self._steps
        slopes[classes] = (raised - lowered) / (2 * steps * self.design.class_shares[classes])
        if np.isnan(slopes).any():
            return None
        return slopes - self.design.class_shares @ slopes

    @cached_property
    def _maximises_accuracy(self) -> bool:
        """Whether the most probable class is predicted, and all mistakes count the same.

        The rows that a small shift moves are then right as often as wrong.
        """
        y_pred, y_score = self.inputs.require_y_pred(), self.inputs.require_y_score()
        problem = self.design.partition.problem
        is_plain = problem.costs is None and not problem.is_weighted
        return is_plain and _picks_highest(y_pred, y_score)

    @cached_property
    def _ignores_features(self) -> bool:
        """Whether each fit gives all rows the same probabilities, as a dummy classifier does.

        A shift then changes all of its decisions or none, which is a jump and not a slope.
        """
        scores = (split.require_y_score() for split in self.inputs.splits)
        return all((y_score == y_score[0]).all() for y_score in scores)

    @cached_property
    def _steps(self) -> tuple[Ints, Floats]:
        """The classes that have test rows, and how far the log odds of each are moved."""
        counts = self.design.class_counts
        classes = np.flatnonzero(counts)
        with np.errstate(divide="ignore"):
            errors = np.sqrt(1 / counts[classes] + 1 / (counts.sum() - counts[classes]))
        return classes, np.minimum(1, 2 * errors)

    def _shift(self) -> Iterator[MetricInput]:
        """Yield the predictions with each class made more likely, and then less likely."""
        assert self._decide is not None
        for label, step in zip(*self._steps, strict=True):
            for factor in np.exp([step, -step]):
                yield replace(self.inputs, y_pred=self._decide(label, factor))

    def _shift_scores(self) -> Iterator[MetricInput]:
        """Yield the probabilities with each class made more likely, and then less likely."""
        for label, step in zip(*self._steps, strict=True):
            for factor in np.exp([step, -step]):
                y_score = self.inputs.require_y_score().copy()
                y_score[:, label] *= factor
                yield replace(self.inputs, y_score=y_score / y_score.sum(axis=1, keepdims=True))

    @cached_property
    def _shifted_counts(self) -> Counts:
        return Counts.stack([shifted.counts for shifted in self._shift()])

    @cached_property
    def _decide(self) -> Decide | None:
        """The rule that turned the probabilities into the predicted classes, if one did.

        It is recognised from the predictions, so that a study and its file of predictions get the
        same intervals.
        """
        y_pred, y_score = self.inputs.y_pred, self.inputs.y_score
        if y_pred is None or y_score is None or not self.probabilistic:
            return None
        costs = self.design.partition.problem.costs
        costs = costs if self.inputs.row_costs is None else self.inputs.row_costs
        if costs is not None and _picks_highest(y_pred, -_expect_costs(y_score, costs)):
            return _by_least_cost(y_score, costs)
        if _picks_highest(y_pred, y_score):
            return _by_highest_score(y_pred, y_score)
        if self.inputs.n_classes == 2 and all(map(_has_threshold, self.inputs.splits)):
            return _by_threshold(y_pred, y_score)
        return None


def _picks_highest(y_pred: Ints, gains: Floats) -> bool:
    picked = np.take_along_axis(gains, y_pred[:, None], axis=1)
    return bool((picked >= gains - 1e-12).all())


def _has_threshold(split: MetricInput) -> bool:
    y_pred, scores = split.require_y_pred(), split.require_y_score()[:, 1]
    return bool(scores[y_pred == 0].max(initial=0) <= scores[y_pred == 1].min(initial=1) + 1e-12)


def _expect_costs(y_score: Floats, costs: Floats) -> Floats:
    """Return each row's expected cost of each prediction, from one matrix or one for each row."""
    return np.asarray(y_score @ costs if costs.ndim == 2 else (y_score[:, None] @ costs)[:, 0])


def _by_least_cost(y_score: Floats, costs: Floats) -> Decide:
    expected = _expect_costs(y_score, costs)

    def decide(label: int, factor: float) -> Ints:
        change = (factor - 1) * y_score[:, label, None] * costs[..., label, :]
        return np.asarray((expected + change).argmin(axis=1))

    return decide


def _by_highest_score(y_pred: Ints, y_score: Floats) -> Decide:
    """Only the two best classes of a row matter, which keeps many classes quick."""
    rows, others = np.arange(len(y_pred)), y_score.copy()
    others[rows, y_pred] = -1
    runner_up = others.argmax(axis=1)
    best, second = y_score[rows, y_pred], others[rows, runner_up]

    def decide(label: int, factor: float) -> Ints:
        if factor > 1:
            return np.where(factor * y_score[:, label] > best, label, y_pred)
        return np.where((y_pred == label) & (factor * best < second), runner_up, y_pred)

    return decide


def _by_threshold(y_pred: Ints, y_score: Floats) -> Decide | None:
    """Use the threshold that predicts each class as often as the classifier did.

    That is the classifier's own threshold if it had one, and a typical one if it was tuned in each
    split.
    """
    ordered = np.concatenate([[0], np.sort(y_score[:, 1]), [1]])
    n_first = np.count_nonzero(y_pred == 0)
    threshold = ordered[n_first : n_first + 2].mean()
    if not 0 < threshold < 1:
        return None
    scaled = y_score * [threshold, 1 - threshold]
    return _by_highest_score(scaled.argmax(axis=1), scaled)
