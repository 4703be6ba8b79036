"""A classifier's predictions for the test rows. Everything after fitting reads only these."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from harness.arrays import Floats, Ints
from harness.partition import Partition


@dataclass(frozen=True, eq=False)
class ModelOutput:
    """What one fitted model returned for the rows at these positions, before any threshold.

    Attributes:
        y_pred: From `predict`, as indices into the problem's classes.
        y_score: From `predict_proba` (then `probabilistic` is true) or `decision_function`.
    """

    rows: Ints
    y_pred: Ints
    y_score: Floats | None
    probabilistic: bool

    @classmethod
    def concatenate(cls, outputs: Sequence["ModelOutput"]) -> Self:
        """Join outputs. Scores are kept only if all outputs have them, and of the same kind."""
        scores = [output.y_score for output in outputs if output.y_score is not None]
        alike = len(scores) == len(outputs) and len({one.probabilistic for one in outputs}) == 1
        return cls(
            np.concatenate([output.rows for output in outputs]),
            np.concatenate([output.y_pred for output in outputs]),
            np.concatenate(scores) if alike else None,
            alike and outputs[0].probabilistic,
        )

    @classmethod
    def pool(cls, folds: Sequence["ModelOutput"]) -> Self:
        """Join the outputs of inner folds, to choose a threshold or fit a calibrator on them.

        If each fold scores all its rows alike, as the majority baseline does, the folds differ
        only by their classes' shares. No threshold could use that, so all get the mean score.
        """
        joined = cls.concatenate(folds)
        scores = [fold.y_score for fold in folds if fold.y_score is not None and len(fold.rows) > 1]
        if joined.y_score is None or not scores or any((one != one[0]).any() for one in scores):
            return joined
        return replace(joined, y_score=np.tile(joined.y_score.mean(axis=0), (len(joined.rows), 1)))


CONSTRAINED_METRICS = {
    "fpr": ("fpr", "recall"),
    "recall": ("recall", "specificity"),
    "precision": ("precision", "recall"),
    "top": ("selection_rate", "precision"),
}
"""For each constraint on the threshold, the metric that it limits and the one that then ranks."""


@dataclass(frozen=True)
class DecisionRule:
    """How the predicted labels were decided.

    Attributes:
        kind: One of the following.
            predict: by the classifier's own `predict`.
            given: they were read from a file.
            highest_score: a file had scores only, and the highest one decides.
            none: a file had scores only, and they decide nothing.
            least_cost: the class of least expected cost.
            fixed_threshold: positive at or above `threshold`.
            tuned_threshold: by a threshold that was tuned for `criterion` in each split.
            other_class: by a threshold on the class that used to be the positive one.
        limit: For a threshold under a constraint, the limit on the rate that `criterion` names.
        ignores_costs: Whether costs should have decided, but there were no probabilities.
    """

    kind: Literal[
        "predict",
        "given",
        "highest_score",
        "none",
        "least_cost",
        "fixed_threshold",
        "tuned_threshold",
        "other_class",
    ] = "predict"
    threshold: float | None = None
    criterion: str | None = None
    ignores_costs: bool = False
    limit: float | None = None

    @property
    def uses_threshold(self) -> bool:
        """Whether the user set a threshold, or had one tuned."""
        return self.kind in ("fixed_threshold", "tuned_threshold")

    @property
    def overrides_predict(self) -> bool:
        """Whether costs or a threshold replaced the classifier's own predictions."""
        return self.uses_threshold or self.kind in ("least_cost", "other_class")

    def describe(self, probabilistic: bool) -> str:
        """Put the rule into words, for scores that are probabilities or are not."""
        if self.kind == "fixed_threshold":
            return f"a {'probability' if probabilistic else 'score'} of {self.threshold:g} or more"
        if self.kind == "tuned_threshold" and self.limit is not None:
            return f"a threshold chosen on training rows {self.describe_constraint()}"
        if self.kind == "tuned_threshold":
            return f"a threshold tuned for {self.criterion} on training rows"
        return {
            "predict": "the classifier's own predict",
            "given": "as given",
            "highest_score": "the class with the highest score",
            "none": "scores only",
            "least_cost": "least expected cost",
            "other_class": "the earlier run's threshold, which was for the other class",
        }[self.kind]

    def describe_constraint(self) -> str:
        """Complete "a threshold that is chosen ..." for a rule that has a limit."""
        share = f"{100 * (self.limit or 0):g}%"
        return {
            "fpr": f"for a false positive rate of at most {share}",
            "top": f"to flag at most {share} of the rows",
        }.get(str(self.criterion), f"for a {self.criterion} of at least {share}")


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictions:
    """One classifier's predictions, with one entry for each of `partition.test_rows`.

    Attributes:
        partition: The splits that were predicted. A split whose fit failed is not among them.
        y_pred: The predicted labels, coded like the problem's `y_true`. None if there are only
            scores.
        y_score: One column per class or label. A higher score means that it is more likely.
        probabilistic: Whether the scores are probabilities.
        threshold: The positive class's score at which `y_pred` changes, where there is one. If
            it differs between the splits, this is the median.
    """

    partition: Partition
    y_pred: Ints | None
    y_score: Floats | None = None
    probabilistic: bool = False
    rule: DecisionRule = DecisionRule()
    threshold: float | None = None

    @property
    def y_true(self) -> Ints:
        """The actual labels, in the same order as `y_pred`."""
        return self.partition.problem.y_true[self.partition.test_rows]

    def take(self, partition: Partition, entries: Ints) -> Self:
        """Return these entries, which must be the test rows of `partition`."""
        return replace(
            self,
            partition=partition,
            y_pred=None if self.y_pred is None else self.y_pred[entries],
            y_score=None if self.y_score is None else self.y_score[entries],
        )
