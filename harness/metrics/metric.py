"""What a metric declares about itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from harness.arrays import Array, Floats
from harness.metrics.counts import ratio
from harness.metrics.inputs import MetricInput
from harness.predictions import Predictions

Average = Literal["macro", "weighted", "micro"]
Needs = Literal["decisions", "scores", "probabilities"]
Scale = Literal["proportion", "f1", "auc", "bounded", "log", "plain"]

AVERAGES: tuple[Average, ...] = ("macro", "weighted", "micro")


@dataclass(frozen=True, eq=False, kw_only=True)
class Metric:
    """A function of an outcome, with all that intervals and tests need to know about it.

    Attributes:
        value: The metric; NaN where it is undefined, for the reason in `undefined`.
        influence: How far each row pulls the metric, scaled so that the metric behaves like the
            mean of these values. Without it, variances come from a bootstrap.
        scale: The shape of its interval.
        n_trials: The most independent trials that the metric can be worth, such as the number of
            positives for recall.
        threshold_sensitive: Whether it changes with how readily a learner predicts each class.
            Accuracy does not: the rows that change sides are those that it gets right half the
            time.
        max_row_loss: How much one unlucky row adds to its sum, where its range does not tell.
        pooled: Whether the folds of a repeat are scored together, or one by one and averaged.
        per_row: Whether it is a mean over rows, and so has a value on a single row.
        has_function: False for a user's metric of which only saved scores are left.
        note: What a reader should know about this value, if anything.
    """

    name: str
    value: Callable[[MetricInput], Floats]
    influence: Callable[[MetricInput], Floats] | None
    greater_is_better: bool = True
    bounds: tuple[float, float] = (0.0, 1.0)
    needs: Needs = "decisions"
    scale: Scale = "bounded"
    n_trials: Callable[[MetricInput], float] | None = None
    threshold_sensitive: bool = False
    max_row_loss: Callable[[MetricInput], float] | None = None
    pooled: bool = True
    per_row: bool = False
    has_function: bool = True
    undefined: str = "0/0"
    note: Callable[[MetricInput], str] | None = None

    @property
    def sign(self) -> int:
        """What to multiply by, so that more is better."""
        return 1 if self.greater_is_better else -1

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
        if not self.pooled and predictions.partition.scheme == "loo":
            return "scores of different fits share no scale, and a fold holds one record or group"
        return ""


def class_weights(rows: Array, average: Average) -> Floats:
    """Weigh classes, given their rows, for an average over those that have any."""
    weights = rows if average == "weighted" else rows > 0
    return ratio(weights, weights.sum(axis=-1, keepdims=True))


def defined_mean(values: Array) -> Floats:
    """Average along the first axis, leaving NaN out."""
    defined = ~np.isnan(values)
    return ratio(np.where(defined, values, 0).sum(axis=0), defined.sum(axis=0))
