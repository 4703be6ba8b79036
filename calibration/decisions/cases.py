"""The cases, with the metrics that are measured on each."""

import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from calibration.decisions.population import Population
from harness.options import Threshold

FOR_DECISIONS = (
    "ppv",
    "npv",
    "lr_positive",
    "lr_negative",
    "selection_rate",
    "calibration_slope",
    "calibration_intercept",
    "recall_at_fpr_0.05",
    "specificity_at_recall_0.9",
    "precision_at_recall_0.9",
    "precision_at_top_0.1",
    "partial_auc_0.1",
    "net_benefit_0.2",
    "fbeta_2",
)
UNDER_A_CONSTRAINT = ("recall", "fpr", "ppv", "selection_rate")
UNDER_WEIGHTS = (
    "accuracy",
    "recall",
    "f1",
    "roc_auc",
    "log_loss",
    "ppv",
    "lr_positive",
    "calibration_slope",
    "calibration_intercept",
    "recall_at_fpr_0.05",
    "net_benefit_0.2",
)
AT_A_PREVALENCE = (
    "accuracy",
    "f1",
    "average_precision",
    "log_loss",
    "ppv",
    "npv",
    "calibration_intercept",
    "precision_at_top_0.1",
    "net_benefit_0.2",
)
UNDER_COSTS = ("cost", "recall")
BY_SUBGROUP = ("accuracy", "recall", "roc_auc", "cost")

Slices = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class DecisionCase:
    """One setting whose error rates are measured.

    Attributes:
        holdout: Whether one fitted model is tested on one test set, and not by the default
            protocol.
        costs: Whether a miss costs the row's amount, where a false alarm costs 1.
        slices: For each column, the shares of its subgroups, to which rows belong at random.
        slices_hard_rows: Whether a further column tells the hard rows from the others.
    """

    learner: str
    population: Population
    metrics: tuple[str, ...]
    holdout: bool = False
    threshold: Threshold = "auto"
    prevalence: float | None = None
    costs: bool = False
    slices: Slices = ()
    slices_hard_rows: bool = False

    @property
    def name(self) -> str:
        """What is fitted on what, and how it decides. It leaves out the protocol."""
        parts = [self.learner, self.population.name]
        if isinstance(self.threshold, dict):
            parts += [f"threshold={{{rate}: {limit}}}" for rate, limit in self.threshold.items()]
        elif self.threshold != "auto":
            parts.append(f"threshold={self.threshold}")
        if self.prevalence:
            parts.append(f"prevalence={self.prevalence:g}")
        if self.costs:
            parts.append("costs by row")
        if self.slices:
            count, least = sum(map(len, self.slices)), min(map(min, self.slices))
            parts.append(f"{count} random subgroups of {least:.0%} or more")
        return ", ".join(parts)

    @property
    def protocol_name(self) -> str:
        return "holdout" if self.holdout else "repeated_kfold"

    def random(self, draw: int) -> np.random.Generator:
        """Return the generator of one draw."""
        return np.random.default_rng([zlib.crc32(self.name.encode()), draw])


def _cases(metrics: tuple[str, ...], *cases: DecisionCase) -> list[DecisionCase]:
    return [replace(case, metrics=metrics) for case in cases]


def _case(learner: str, *population: Any, **settings: Any) -> DecisionCase:
    return DecisionCase(learner, Population(*population), (), **settings)


_TWO, _FEW, _TINY, _MANY = (0.7, 0.3), (0.6, 0.3, 0.1), (0.92, 0.06, 0.02), (0.125,) * 8

SUITES = {
    "metrics for decisions": _cases(
        FOR_DECISIONS,
        _case("logistic", 400, 0.25, 1.5),
        _case("naive Bayes", 150, 0.4, 1.2),
        _case("naive Bayes", 600, 0.1, 2.0),
        _case("shallow tree", 300, 0.3, 1.8),
        _case("logistic", 900, 0.3, 1.5, holdout=True),
        _case("naive Bayes", 600, 0.15, 1.8, holdout=True),
    ),
    "constraints": _cases(
        UNDER_A_CONSTRAINT,
        _case("naive Bayes", 400, 0.25, 1.5, threshold={"fpr": 0.05}),
        _case("naive Bayes", 300, 0.2, 1.8, threshold={"recall": 0.9}),
        _case("naive Bayes", 300, 0.35, 1.5, threshold={"precision": 0.8}),
        _case("naive Bayes", 300, 0.15, 1.5, threshold={"top": 0.1}),
        _case("logistic", 900, 0.25, 1.5, threshold={"fpr": 0.05}, holdout=True),
    ),
    "sampling weights": _cases(
        UNDER_WEIGHTS,
        _case("naive Bayes", 300, 0.3, 1.5, "mild"),
        _case("logistic", 500, 0.3, 1.5, "heavy-tailed"),
        _case("naive Bayes", 400, 0.2, 2.0, "informative", 0.3),
        _case("logistic", 1500, 0.3, 1.5, "heavy-tailed", holdout=True),
        _case("logistic", 1200, 0.2, 2.0, "informative", 0.3, holdout=True),
    ),
    "prevalence": _cases(
        AT_A_PREVALENCE,
        _case("logistic", 300, 0.5, 1.8, prevalence=0.1),
        _case("naive Bayes", 400, 0.3, 1.5, "mild", prevalence=0.05),
        _case("logistic", 900, 0.4, 2.0, prevalence=0.05, holdout=True),
        _case("naive Bayes", 2400, 0.3, 1.7, prevalence=0.04, holdout=True),
        _case("naive Bayes", 540, 0.35, 1.7, prevalence=0.03, holdout=True),
    ),
    "costs by row": _cases(
        UNDER_COSTS,
        _case("logistic", 400, 0.25, 1.5, costs=True),
        _case("naive Bayes", 300, 0.4, 1.5, costs=True, prevalence=0.1),
        _case("logistic", 350, 0.2, 2.0, costs=True, threshold=0.4),
        _case("logistic", 900, 0.15, 1.5, costs=True, holdout=True),
    ),
    "subgroups": _cases(
        BY_SUBGROUP,
        _case("logistic", 400, 0.3, 1.5, costs=True, slices=(_MANY,)),
        _case("naive Bayes", 300, 0.3, 2.0, costs=True, slices=(_TINY,)),
        _case("naive Bayes", 600, 0.08, 2.0, costs=True, slices=(_FEW,)),
        _case("naive Bayes", 400, 0.3, 1.5, "heavy-tailed", costs=True, slices=(_FEW,)),
        _case("logistic", 900, 0.2, 2.0, costs=True, slices=(_TINY, _FEW), holdout=True),
        _case("naive Bayes", 660, 0.15, 1.6, costs=True, slices=(_FEW,), holdout=True),
    ),
    "a subgroup that does worse": _cases(
        BY_SUBGROUP,
        *(
            _case("logistic", n, 0.3, 2.0, None, 0.25, costs=True, slices_hard_rows=True, **more)
            for n, more in ((500, {}), (1500, {"holdout": True}))
        ),
    ),
}
"""The cases that the manual reports."""

TUNING = {
    "metrics for decisions": _cases(
        FOR_DECISIONS,
        _case("naive Bayes", 300, 0.15, 1.6),
        _case("shallow tree", 250, 0.4, 1.5),
        _case("logistic", 600, 0.2, 1.6, holdout=True),
    ),
    "constraints": _cases(
        UNDER_A_CONSTRAINT,
        _case("naive Bayes", 250, 0.3, 1.4, threshold={"recall": 0.85}),
        _case("naive Bayes", 450, 0.3, 1.3, threshold={"fpr": 0.1}),
    ),
    "sampling weights": _cases(
        UNDER_WEIGHTS,
        _case("naive Bayes", 350, 0.25, 1.7, "heavy-tailed"),
        _case("naive Bayes", 1000, 0.25, 1.7, "heavy-tailed", holdout=True),
    ),
    "prevalence": _cases(AT_A_PREVALENCE, _case("naive Bayes", 250, 0.4, 1.6, prevalence=0.08)),
    "costs by row": _cases(
        UNDER_COSTS,
        _case("naive Bayes", 300, 0.2, 1.7, costs=True),
        _case("naive Bayes", 250, 0.25, 1.7, costs=True, threshold=0.5),
        _case("naive Bayes", 500, 0.2, 1.7, costs=True, threshold=0.5, holdout=True),
    ),
    "subgroups": _cases(
        BY_SUBGROUP,
        _case("naive Bayes", 350, 0.15, 1.8, costs=True, slices=((0.75, 0.2, 0.05),)),
        _case(
            "naive Bayes",
            1000,
            0.25,
            1.8,
            "heavy-tailed",
            costs=True,
            slices=(_TWO, _TINY),
            holdout=True,
        ),
    ),
}
"""The cases on which the methods were chosen."""
