"""From scores to decisions. It follows fitting, so new costs or thresholds need no new fits."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from harness.arrays import Floats, Ints
from harness.errors import HarnessError
from harness.fitting.fit import Output
from harness.metrics.curves import Curve
from harness.metrics.levels import Levels
from harness.options import Threshold
from harness.options.parsing import require
from harness.problem import Problem

TUNED = ("accuracy", "cost", "f1", "youden")
OWN = "the classifier's own predict"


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

    def follows_costs(self, output: Output) -> bool:
        return self.threshold == "auto" and self.costs is not None and output.probabilistic

    def describe(self, output: Output) -> str:
        if self.follows_costs(output):
            return "least expected cost"
        if output.scores is None or self.threshold in ("auto", "model"):
            return OWN
        if self.tuned:
            return f"a threshold tuned for {self.threshold} on training rows"
        return (
            f"a {'probability' if output.probabilistic else 'score'} of {self.threshold:g} or more"
        )

    def cut(self, inner: Output | None, truth: Ints) -> float | None:
        """Return the threshold that is set, or that is best on cross-validated training output."""
        if isinstance(self.threshold, float):
            return self.threshold
        if not self.tuned or inner is None or inner.scores is None or self.positive is None:
            return None
        is_positive = truth[inner.records] == self.positive
        curve = Curve.of(Levels.of(is_positive, inner.scores[:, self.positive]))
        gains = {"accuracy": -curve.error_rate, "f1": curve.f1, "youden": curve.tpr - curve.fpr}
        if self.costs is not None:
            gains["cost"] = -curve.cost(self.costs, self.positive)
        best = int(np.nan_to_num(gains[self.threshold], nan=-np.inf).argmax())
        # Halfway to the next score, so that new rows near either are not decided by a hair.
        return float(np.append(curve.thresholds, -np.inf)[best : best + 2].mean())

    def decide(self, output: Output, cut: float | None) -> Ints:
        if output.scores is None:
            return output.labels
        if self.follows_costs(output):
            return np.asarray((output.scores @ self.costs).argmin(axis=1))
        if cut is None:
            return output.labels
        if self.positive is None:
            return (output.scores >= cut).astype(int)
        return np.where(output.scores[:, self.positive] >= cut, self.positive, 1 - self.positive)

    def turning_point(self, output: Output, cut: float | None) -> float | None:
        """Return the positive class's score at which the decisions turn, if there is one."""
        if self.positive is None or output.scores is None:
            return None
        if self.follows_costs(output):
            assert self.costs is not None
            p, n = self.positive, 1 - self.positive
            alarm, miss = self.costs[n, p] - self.costs[n, n], self.costs[p, n] - self.costs[p, p]
            return float(alarm / (alarm + miss)) if min(alarm, miss) > 0 else None
        if cut is not None:
            return cut
        usual, scores = 0.5 if output.probabilistic else 0.0, output.scores[:, self.positive]
        agrees = ((scores > usual) == (output.labels == self.positive)) | (scores == usual)
        return usual if agrees.all() else None
