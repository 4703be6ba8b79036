"""What tuning tries, and how it judges a try."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import stats
from sklearn.model_selection import ParameterGrid, ParameterSampler

from harness.arrays import Ints
from harness.errors import HarnessError, unknown
from harness.fitting import estimators
from harness.fitting.decisions import Rule
from harness.metrics.catalogue import is_custom, resolve
from harness.metrics.custom import CustomMetric
from harness.metrics.inputs import MetricInput
from harness.metrics.metric import Metric, defined_mean
from harness.options import Tune
from harness.options.parsing import refusal
from harness.predictions import ModelOutput
from harness.problem import Problem


@dataclass(frozen=True, eq=False, kw_only=True)
class Search:
    """A grid, or with `trials` a random search.

    Attributes:
        identity: All that the choice depends on besides the data, for the store's key.
    """

    space: dict[str, Any]
    trials: int | None
    folds: int
    metric: Metric
    rule: Rule
    identity: tuple[Any, ...]

    @classmethod
    def of(
        cls, name: str, tune: Tune, estimator: Any, problem: Problem, entry: Any, rule: Rule
    ) -> Self:
        key = f"classifiers.{name}.tune"
        if not tune.space:
            raise refusal(f"{key}.space", {}, "the arguments to try, as in {C: [0.1, 1, 10]}")
        space = {
            argument: _values(f"{key}.space.{argument}", values, tune.trials)
            for argument, values in tune.space.items()
        }
        _check_arguments(name, estimator, space)
        metric = resolve(entry, problem)
        own_decisions = rule.threshold == "auto" and rule.costs is None
        custom = CustomMetric.of(entry) if is_custom(entry) else None
        objective = (
            replace(custom, function=custom.load()) if custom else metric.name,
            problem.positive,
            None if own_decisions or metric.needs != "decisions" else rule,
        )
        return cls(
            space=space,
            trials=tune.trials,
            folds=tune.folds,
            metric=metric,
            rule=rule,
            identity=(tune.space, tune.trials, tune.folds, objective),
        )

    @property
    def size(self) -> int:
        return self.trials or math.prod(map(len, self.space.values()))

    def candidates(self, seed: int) -> list[dict[str, Any]]:
        listed = all(isinstance(values, list) for values in self.space.values())
        if listed and self.size >= len(grid := ParameterGrid(self.space)):
            return list(grid)
        return list(ParameterSampler(self.space, self.size, random_state=seed))

    def merit(self, outputs: list[ModelOutput], truth: Ints, classes: int) -> float:
        """Return the mean score over inner folds, such that more is better."""
        cut = self.rule.cut(ModelOutput.concatenate(outputs), truth)
        scores = []
        for output in outputs:
            lacking = {"scores": output.y_score is None, "probabilities": not output.probabilistic}
            if lacking.get(self.metric.needs):
                raise ValueError(f"it gives no {self.metric.needs} to tune {self.metric.name} on")
            outcome = MetricInput(
                y_true=truth[output.rows],
                n_classes=classes,
                y_pred=self.rule.decide(output, cut),
                y_score=output.y_score,
            )
            scores.append(self.metric.value(outcome))
        return self.metric.sign * float(defined_mean(np.array(scores)))


def _values(key: str, given: Any, trials: int | None) -> Any:
    """Read a list of values, a range to draw from, or one of SciPy's distributions."""
    if isinstance(given, list | tuple | range | np.ndarray) and len(given):
        return given.tolist() if isinstance(given, np.ndarray) else list(given)
    if isinstance(given, Mapping) and {"low", "high"} <= set(given) <= {"low", "high", "log"}:
        low, high, log = given["low"], given["high"], given.get("log", False)
        numbers = isinstance(low, int | float) and isinstance(high, int | float)
        if not numbers or not low < high or (log and low <= 0):
            raise refusal(key, given, "a range with low below high, and above 0 if log is true")
        if log:
            given = stats.loguniform(low, high)
        else:
            whole = isinstance(low, int) and isinstance(high, int)
            given = stats.randint(low, high + 1) if whole else stats.uniform(low, high - low)
    if not hasattr(given, "rvs"):
        raise refusal(
            key, given, "a list of values, or a range like {low: 0.1, high: 10, log: true}"
        )
    if trials is None:
        raise HarnessError(
            f"{key} is a range, which no grid can list.", "Set tune.trials, or list values."
        )
    return given


def _check_arguments(name: str, estimator: Any, space: dict[str, Any]) -> None:
    for argument, values in space.items():
        if argument not in estimator.get_params():
            raise unknown(f'argument to tune for "{name}":', argument, estimator.get_params())
        for value in values if isinstance(values, list) else [values.rvs(random_state=0)]:
            estimators.check(
                name, estimators.with_arguments(estimator, {argument: value}), "tune.space"
            )
