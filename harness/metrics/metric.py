"""What a metric declares about itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from harness.arrays import Array, Floats
from harness.metrics.counts import Counts, ratio
from harness.metrics.inputs import MetricInput
from harness.predictions import Predictions

Average = Literal["macro", "weighted", "micro"]
Needs = Literal["decisions", "scores", "probabilities"]
MetricScale = Literal["proportion", "f1", "auc", "bounded", "log", "plain"]
"""What kind of number a metric is, which decides the shape of its interval.

proportion: successes over `n_trials`, such as accuracy and recall.
f1: an increasing function of the proportion TP / (TP + FP + FN).
auc: the area under a ROC curve.
bounded: any other metric with a lowest and a highest value.
log: a positive loss with no upper bound.
plain: a number with no known range.
"""

AVERAGES: tuple[Average, ...] = ("macro", "weighted", "micro")


@dataclass(frozen=True, eq=False)
class RateRatio:
    """How a metric follows from the ratio of two rates that are measured on different classes.

    Attributes:
        precision_of: The class whose precision the ratio gives, once the classes' shares are fixed.
            None if the metric is the ratio itself.
    """

    numerator: "Metric"
    denominator: "Metric"
    precision_of: int | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Metric:
    """A function of predictions, with all that intervals and tests need to know about it.

    Attributes:
        value: Computes the metric. It gives NaN where the metric is undefined.
        influence: Computes each row's influence on the metric, scaled so that the metric varies
            like the mean of these values. Without it, variances come from a bootstrap.
        from_counts: For a function of the confusion matrix, computes it for many matrices at once.
        ideal: Its best value, if that is not the highest or the lowest. Classifiers are then ranked
            and compared by their distance from it, and `greater_is_better` is false.
        is_curve_point: Whether it is read at a threshold that is found on the test rows.
        is_descriptive: Whether no value is better than another, so that it ranks nothing.
        ignores_prevalence: Whether it stays the same when the classes' shares change.
        rate_ratio: The two rates from whose intervals its own is built, if it has such.
        bounds: The lowest and the highest value that it can take.
        needs: Whether it reads `y_pred`, any `y_score`, or a `y_score` of probabilities.
        scale: The scale on which its confidence interval is built.
        n_trials: Computes an upper limit for its effective sample size, such as the number of
            positives for recall.
        threshold_sensitive: Whether it changes with how readily a classifier predicts each class.
            Accuracy hardly does, since the rows near the threshold are right half of the time
            on either side of it.
        max_row_loss: Computes how much one unlucky row can add to the sum of an unbounded loss.
        is_heavy_tailed: Whether a few rows can hold much of its sum, as with costs by row.
        pooled: Whether the folds of a repeat are scored together, or one by one and averaged.
        per_row: Whether it is a mean over rows, and so has a value on a single row.
        needs_spread: Whether it has no meaning for a classifier that scores all rows alike.
        has_function: False for a user's metric of which only saved scores are left.
        undefined: Why the value is NaN where it is, for the reader.
        note: Returns what a reader should know about the value, or an empty string.
    """

    name: str
    value: Callable[[MetricInput], Floats]
    influence: Callable[[MetricInput], Floats] | None
    from_counts: Callable[[Counts], Floats] | None = None
    greater_is_better: bool = True
    ideal: float | None = None
    is_curve_point: bool = False
    is_descriptive: bool = False
    ignores_prevalence: bool = False
    rate_ratio: RateRatio | None = None
    bounds: tuple[float, float] = (0.0, 1.0)
    needs: Needs = "decisions"
    scale: MetricScale = "bounded"
    n_trials: Callable[[MetricInput], float] | None = None
    threshold_sensitive: bool = False
    max_row_loss: Callable[[MetricInput], float] | None = None
    is_heavy_tailed: bool = False
    pooled: bool = True
    per_row: bool = False
    needs_spread: bool = False
    has_function: bool = True
    undefined: str = "0/0"
    note: Callable[[MetricInput], str] | None = None

    @property
    def sign(self) -> int:
        """The factor, 1 or -1, that turns the metric into one where greater is better."""
        return 1 if self.greater_is_better else -1

    def signed(self, values: Floats | float) -> Floats:
        """Turn values of the metric into numbers of which the greater is the better."""
        if self.ideal is not None:
            values = np.abs(values - self.ideal)
        return np.asarray(self.sign * values)

    @property
    def ranks_rows(self) -> bool:
        """Whether it compares the scores of different rows, which one row alone cannot show."""
        return self.needs == "scores" and not self.per_row

    def missing_input(self, predictions: Predictions) -> str:
        """Say why these predictions cannot be scored, or return an empty string."""
        if not predictions.partition.splits:
            return "every fit failed"
        if self.needs == "decisions":
            return "only scores were given" if predictions.y_pred is None else ""
        if predictions.y_score is None:
            return "the classifier gives no scores"
        if self.needs == "probabilities" and not predictions.probabilistic:
            return "the classifier gives no probabilities"
        if self.needs_spread and _scores_rows_alike(predictions):
            return "each fit gives all rows the same probability"
        if self.ranks_rows and predictions.partition.scheme == "loo":
            return "scores of different fits share no scale, and a fold holds one record or group"
        return ""


def _scores_rows_alike(predictions: Predictions) -> bool:
    splits = [one.require_y_score() for one in MetricInput.of(predictions).splits if len(one) > 1]
    return bool(splits) and all((y_score == y_score[0]).all() for y_score in splits)


def class_weights(class_counts: Array, average: Average) -> Floats:
    """Return each class's weight in a macro or weighted average. An empty class gets 0."""
    weights = class_counts if average == "weighted" else class_counts > 0
    return ratio(weights, weights.sum(axis=-1, keepdims=True))


def defined_mean(values: Array) -> Floats:
    """Average along the first axis, leaving NaN out."""
    defined = ~np.isnan(values)
    return ratio(np.where(defined, values, 0).sum(axis=0), defined.sum(axis=0))
