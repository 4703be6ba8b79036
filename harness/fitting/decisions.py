"""From scores to decisions. It follows fitting, so new costs or thresholds need no new fits."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from harness.arrays import Floats, Ints
from harness.errors import HarnessError
from harness.metrics.curves import Curve
from harness.metrics.levels import Levels
from harness.options import Threshold
from harness.options.parsing import require
from harness.predictions import DecisionRule, ModelOutput
from harness.problem import Problem

TUNED = ("accuracy", "cost", "f1", "youden")


@dataclass(frozen=True, eq=False)
class Rule:
    """The config's `threshold`, with what it needs to know of the problem."""

    threshold: Threshold
    positive: int | None
    costs: Floats | None

    @classmethod
    def of(cls, threshold: Threshold, problem: Problem) -> Self:
        rule = cls(threshold, problem.positive, problem.costs)
        fixed = isinstance(threshold, float) and not problem.multilabel
        if (rule.tuned or fixed) and problem.positive is None:
            raise HarnessError(
                f"threshold={threshold} needs one target with two classes.",
                "Use threshold=auto; with dataset.costs it makes the cheapest decision.",
            )
        if threshold == "cost" and problem.costs is None:
            raise HarnessError(
                "threshold=cost needs costs.", "Set them, as in 'dataset.costs={fn: 5, fp: 1}'."
            )
        return rule

    @property
    def tuned(self) -> bool:
        return self.threshold in TUNED

    def check_scale(self, probabilistic: bool) -> None:
        if probabilistic and isinstance(self.threshold, float):
            require(0 <= self.threshold <= 1, "threshold", self.threshold, "a probability like 0.7")

    def follows_costs(self, output: ModelOutput) -> bool:
        return self.threshold == "auto" and self.costs is not None and output.probabilistic

    def describe(self, output: ModelOutput) -> DecisionRule:
        if self.follows_costs(output):
            return DecisionRule("least_cost")
        if output.y_score is None or self.threshold in ("auto", "model"):
            return DecisionRule("predict")
        if isinstance(self.threshold, float):
            return DecisionRule("fixed_threshold", threshold=self.threshold)
        return DecisionRule("tuned_threshold", criterion=self.threshold)

    def cut(self, inner: ModelOutput | None, truth: Ints) -> float | None:
        """Return the threshold that is set, or that is best on cross-validated training output."""
        if isinstance(self.threshold, float):
            return self.threshold
        if not self.tuned or inner is None or inner.y_score is None or self.positive is None:
            return None
        is_positive = truth[inner.rows] == self.positive
        curve = Curve.of(Levels.of(is_positive, inner.y_score[:, self.positive]))
        gains = {"accuracy": -curve.error_rate, "f1": curve.f1, "youden": curve.tpr - curve.fpr}
        if self.costs is not None:
            gains["cost"] = -curve.cost(self.costs, self.positive)
        best = int(np.nan_to_num(gains[self.threshold], nan=-np.inf).argmax())
        # Halfway to the next score, so that new rows near either are not decided by a hair.
        return float(np.append(curve.thresholds, -np.inf)[best : best + 2].mean())

    def decide(self, output: ModelOutput, cut: float | None) -> Ints:
        if output.y_score is None:
            return output.y_pred
        if self.follows_costs(output):
            return np.asarray((output.y_score @ self.costs).argmin(axis=1))
        if cut is None:
            return output.y_pred
        if self.positive is None:
            return (output.y_score >= cut).astype(int)
        return np.where(output.y_score[:, self.positive] >= cut, self.positive, 1 - self.positive)

    def turning_point(self, output: ModelOutput, cut: float | None) -> float | None:
        """Return the positive class's score at which the decisions turn, if there is one."""
        if self.positive is None or output.y_score is None:
            return None
        if self.follows_costs(output):
            assert self.costs is not None
            p, n = self.positive, 1 - self.positive
            alarm, miss = self.costs[n, p] - self.costs[n, n], self.costs[p, n] - self.costs[p, p]
            return float(alarm / (alarm + miss)) if min(alarm, miss) > 0 else None
        if cut is not None:
            return cut
        usual, scores = 0.5 if output.probabilistic else 0.0, output.y_score[:, self.positive]
        agrees = ((scores > usual) == (output.y_pred == self.positive)) | (scores == usual)
        return usual if agrees.all() else None
