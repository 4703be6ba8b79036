"""From a model's scores to predicted labels.

This step follows fitting, so new costs or a new threshold need no new fits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from harness.arrays import Floats, Ints
from harness.errors import HarnessError
from harness.metrics.curves import Curve, cost_by_threshold
from harness.metrics.inputs import MetricInput
from harness.options import Threshold
from harness.options.parsing import require
from harness.partition import Partition, Split
from harness.predictions import DecisionRule, ModelOutput, Predictions
from harness.problem import Problem

TUNING_CRITERIA = ("accuracy", "cost", "f1", "youden")
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class DecisionPolicy:
    """The value of the config's `threshold`, with what it needs to know about the problem.

    Each classifier gets its own `DecisionRule` from it, which depends on whether the classifier
    gives probabilities, other scores or only labels.

    Attributes:
        cost_columns: The actual class, the predicted class and the column of each cost by row.
        class_factors: What each class's probability is multiplied by, so that decisions by cost
            follow the prevalence in deployment and not the share in the training rows.
    """

    setting: Threshold
    positive: int | None
    costs: Floats | None
    cost_columns: tuple[tuple[int, int, str], ...] = ()
    class_factors: Floats | None = None

    @classmethod
    def of(cls, setting: Threshold, problem: Problem) -> Self:
        """Build the policy, or refuse a setting that does not suit the problem."""
        columns = tuple((one.actual, one.predicted, one.name) for one in problem.cost_columns)
        policy = cls(setting, problem.positive, problem.costs, columns)
        is_fixed = isinstance(setting, float) and not problem.multilabel
        if (policy.is_tuned or is_fixed) and problem.positive is None:
            raise HarnessError(
                f"threshold={policy.spelling} needs one target with two classes.",
                "Use threshold=auto; with dataset.costs it makes the cheapest decision.",
            )
        if setting == "cost" and problem.costs is None:
            raise HarnessError(
                "threshold=cost needs costs.", "Set them, as in 'dataset.costs={fn: 5, fp: 1}'."
            )
        return policy

    def trained_on(self, problem: Problem, rows: Ints, *, weighted: bool) -> Self:
        """Return the policy for a model of these rows, fitted with their weights or without."""
        split = Split(repeat=0, fold=0, test=rows[:0], train=rows, train_size=len(rows))
        return self.for_split(problem, split, weighted=weighted)

    def for_split(self, problem: Problem, split: Split, *, weighted: bool) -> Self:
        """Return the policy for a split's model, which was fitted with the weights or without."""
        if (shares := problem.target_shares) is None or not self.minimises_cost:
            return self
        by_count, by_weight = split.measure_train_shares(problem)
        share = by_weight if weighted else by_count
        trained = np.array([1 - share, share])
        return replace(self, class_factors=shares / np.where(trained > 0, trained, 1))

    @property
    def constraint(self) -> tuple[str, float] | None:
        """The rate that the threshold must keep to a limit, and that limit."""
        return next(iter(self.setting.items())) if isinstance(self.setting, dict) else None

    @property
    def spelling(self) -> str:
        """The setting as it is written in a config."""
        return "{{{}: {:g}}}".format(*self.constraint) if self.constraint else str(self.setting)

    @property
    def is_tuned(self) -> bool:
        """Whether the threshold is chosen on each training set."""
        return self.constraint is not None or self.setting in TUNING_CRITERIA

    @property
    def minimises_cost(self) -> bool:
        """Whether probabilities are turned into the class of least expected cost."""
        return self.setting == "auto" and self.costs is not None

    def check_range(self, probabilistic: bool) -> None:
        """Refuse a fixed threshold outside 0 to 1 if it will be applied to probabilities."""
        if probabilistic and isinstance(self.setting, float):
            require(0 <= self.setting <= 1, "threshold", self.setting, "a probability like 0.7")

    def rule_for(self, output: ModelOutput) -> DecisionRule:
        """Return the rule by which `decide` treats output of this kind."""
        if self.minimises_cost and output.probabilistic:
            return DecisionRule("least_cost")
        if output.y_score is None or self.setting in ("auto", "model"):
            return DecisionRule("predict", ignores_costs=self.minimises_cost)
        if isinstance(self.setting, float):
            return DecisionRule("fixed_threshold", threshold=self.setting)
        criterion, limit = self.constraint or (str(self.setting), None)
        return DecisionRule("tuned_threshold", criterion=criterion, limit=limit)

    def choose_threshold(
        self, cross_validated: ModelOutput | None, problem: Problem
    ) -> float | None:
        """Return the fixed threshold, or the best one on a training set's cross-validated scores.

        None means that no threshold applies. Where none meets the constraint, it is infinite, so
        that no row is called positive.
        """
        if isinstance(self.setting, float):
            return self.setting
        output, positive = cross_validated, self.positive
        if not self.is_tuned or output is None or output.y_score is None or positive is None:
            return None
        inputs = MetricInput.of_rows(problem, output.rows, None, output.y_score)
        curve = Curve.of(inputs.levels(positive))
        if self.constraint:
            gains = _gain_under(curve, *self.constraint)
        elif self.setting == "cost" and self.costs is not None:
            gains = -cost_by_threshold(inputs, self.costs, positive)
        else:
            criteria = {"accuracy": -curve.error_rate, "f1": curve.f1}
            gains = criteria.get(str(self.setting), curve.tpr - curve.fpr)
        best = int(np.nan_to_num(gains, nan=-np.inf).argmax())
        if self.constraint and self.constraint[0] == "recall" and not np.isnan(gains[best]):
            # A lower threshold with no more false alarms finds further positives for free.
            best = int(np.flatnonzero(gains == gains[best])[-1])
        # The midpoint to the next score leaves the widest margin for new rows.
        return float(np.append(curve.thresholds, -np.inf)[best : best + 2].mean())

    def decide(
        self, output: ModelOutput, threshold: float | None, row_costs: Floats | None = None
    ) -> Ints:
        """Return the predicted labels, given the threshold that `choose_threshold` gave.

        `row_costs` is needed where costs differ by row, and holds each row's matrix.
        """
        if output.y_score is None:
            return output.y_pred
        if self.minimises_cost and output.probabilistic:
            assert self.costs is not None
            p = output.y_score * (1.0 if self.class_factors is None else self.class_factors)
            if not self.cost_columns:
                return np.asarray((p @ self.costs).argmin(axis=1))
            assert row_costs is not None, "costs by row must be given for these rows"
            return np.asarray(np.einsum("ra,rap->rp", p, row_costs).argmin(axis=1))
        if threshold is None:
            return output.y_pred
        if self.positive is None:
            return (output.y_score >= threshold).astype(int)
        is_positive = output.y_score[:, self.positive] >= threshold
        return np.where(is_positive, self.positive, 1 - self.positive)

    def decide_splits(
        self,
        partition: Partition,
        outputs: Sequence[ModelOutput],
        thresholds: Sequence[float | None],
        *,
        weighted: bool,
        fitted_on: Sequence[Split] | None = None,
    ) -> Predictions:
        """Decide the test rows of each split, by its own threshold and its own training rows.

        Args:
            weighted: Whether the probabilities were fitted with the sampling weights.
            fitted_on: The splits that the models were fitted on, if not those of the partition.
        """
        problem, joined = partition.problem, ModelOutput.concatenate(outputs)
        splits = partition.splits if fitted_on is None else fitted_on
        policies = [self.for_split(problem, split, weighted=weighted) for split in splits]
        y_pred = [
            policy.decide(output, threshold, problem.row_costs(output.rows))
            for policy, output, threshold in zip(policies, outputs, thresholds, strict=True)
        ]
        threshold = _find_median(thresholds)
        effective = [one.effective_threshold(joined, threshold) for one in dict.fromkeys(policies)]
        return Predictions(
            partition=partition,
            y_pred=np.concatenate(y_pred),
            y_score=joined.y_score,
            probabilistic=joined.probabilistic,
            rule=self.rule_for(joined),
            threshold=_find_median(effective),
        )

    def effective_threshold(self, output: ModelOutput, threshold: float | None) -> float | None:
        """Return the positive class's score at which the prediction changes, if there is one.

        Costs imply such a threshold, and so does a `predict` that picks the higher score.
        """
        if self.positive is None or output.y_score is None:
            return None
        if self.costs is not None and self.minimises_cost and output.probabilistic:
            if self.cost_columns:
                return None  # Each row has its own.
            positive, negative, costs = self.positive, 1 - self.positive, self.costs
            if self.class_factors is not None:
                costs = costs * self.class_factors[:, None]
            false_alarm = costs[negative, positive] - costs[negative, negative]
            miss = costs[positive, negative] - costs[positive, positive]
            return float(false_alarm / (false_alarm + miss)) if min(false_alarm, miss) > 0 else None
        if threshold is not None:
            return threshold if np.isfinite(threshold) else None
        default, scores = 0.5 if output.probabilistic else 0.0, output.y_score[:, self.positive]
        agrees = ((scores > default) == (output.y_pred == self.positive)) | (scores == default)
        return default if agrees.all() else None


def _find_median(thresholds: Sequence[float | None]) -> float | None:
    given = sorted(threshold for threshold in thresholds if threshold is not None)
    return given[(len(given) - 1) // 2] if given else None


def _gain_under(curve: Curve, rate: str, limit: float) -> Floats:
    """Rate each threshold under a constraint. It is NaN where the constraint is not met.

    A floor on recall is met with the fewest false alarms, and `top` flags as many rows as it may.
    The others find as many positives as they can.
    """
    slack, gains = {
        "fpr": (limit - curve.fpr, curve.tp),
        "recall": (curve.tpr - limit, -curve.fp),
        "precision": (curve.precision - limit, curve.tp),
        "top": (limit - curve.selection_rate, curve.selection_rate),
    }[rate]
    return np.where(slack > -_ROUNDING, gains, np.nan)
