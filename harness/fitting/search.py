"""Hyperparameter search: the candidates to try, and how each is scored."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import stats
from sklearn.model_selection import ParameterGrid, ParameterSampler

from harness.decisions import DecisionPolicy
from harness.errors import HarnessError
from harness.fitting.arguments import check_classifier, check_tunable, clone_with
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
    """A grid search or, with `tune.trials`, a random search.

    Attributes:
        space: By argument, a list of values or a distribution to draw from.
        objective: All that a candidate's score depends on besides its arguments and the data, for
            the cache's key.
    """

    tune: Tune
    space: dict[str, Any]
    metric: Metric
    policy: DecisionPolicy
    objective: tuple[Any, ...]

    @classmethod
    def of(
        cls,
        name: str,
        tune: Tune,
        estimator: Any,
        problem: Problem,
        metric_entry: Any,
        policy: DecisionPolicy,
    ) -> Self:
        """Check the `tune` keys of the named classifier against its estimator."""
        key = f"classifiers.{name}.tune"
        if not tune.space:
            raise refusal(f"{key}.space", {}, "the arguments to try, as in {C: [0.1, 1, 10]}")
        space = {
            argument: _read_values(f"{key}.space.{argument}", values, tune.trials)
            for argument, values in tune.space.items()
        }
        for argument in space:
            check_tunable(name, estimator, argument)
        for variant in _list_variants(estimator, space):
            check_classifier(name, variant, "tune.space")
        metric = resolve(metric_entry, problem)
        if metric.is_descriptive:
            raise refusal(f"{key}.metric", metric.name, "a metric of which some values are better")
        objective = (tune.folds, *_identify_objective(metric, metric_entry, problem, policy))
        return cls(tune=tune, space=space, metric=metric, policy=policy, objective=objective)

    @property
    def n_candidates(self) -> int:
        return self.tune.trials or math.prod(map(len, self.space.values()))

    def candidates(self, seed: int) -> list[dict[str, Any]]:
        """Return the arguments to try: the whole grid, or a random choice from the space."""
        is_grid = all(isinstance(values, list) for values in self.space.values())
        if is_grid and self.n_candidates >= len(grid := ParameterGrid(self.space)):
            return list(grid)
        return list(ParameterSampler(self.space, self.n_candidates, random_state=seed))

    def list_variants(self, estimator: Any) -> list[Any]:
        """Return the estimator with each listed value in turn, and with one from each range."""
        return _list_variants(estimator, self.space)

    def signed_score(self, outputs: list[ModelOutput], problem: Problem, weighted: bool) -> float:
        """Return a candidate's mean score over the inner folds, such that greater is better.

        `weighted` says whether its probabilities were fitted with the sampling weights.
        """
        joined = ModelOutput.pool(outputs)
        policy = self.policy.trained_on(problem, joined.rows, weighted=weighted)
        threshold = policy.choose_threshold(joined, problem)
        scores = []
        for output in outputs:
            lacks = {"scores": output.y_score is None, "probabilities": not output.probabilistic}
            if lacks.get(self.metric.needs):
                raise ValueError(f"it gives no {self.metric.needs} to tune {self.metric.name} on")
            y_pred = policy.decide(output, threshold, problem.row_costs(output.rows))
            inputs = MetricInput.of_rows(problem, output.rows, y_pred, output.y_score)
            if self.metric.ignores_prevalence:  # The cache's key then leaves the prevalence out.
                inputs = replace(inputs, target_shares=None)
            scores.append(self.metric.value(inputs))
        return float(self.metric.signed(defined_mean(np.array(scores))))


def _identify_objective(
    metric: Metric, metric_entry: Any, problem: Problem, policy: DecisionPolicy
) -> tuple[Any, ...]:
    """Return all that a candidate's score depends on, besides its output and the data."""
    custom = CustomMetric.of(metric_entry) if is_custom(metric_entry) else None
    uses_predict = policy.setting in ("auto", "model") and not policy.minimises_cost
    decides = metric.needs == "decisions" and not uses_predict
    decides_by_cost = decides and (policy.minimises_cost or policy.setting == "cost")
    by_row = [(one.actual, one.predicted, one.values) for one in problem.cost_columns]
    # Decisions may follow the prevalence even if the metric itself does not.
    follows_prevalence = decides_by_cost or (decides and policy.is_tuned)
    return (
        replace(custom, function=custom.load()) if custom else metric.name,
        problem.positive,
        policy.setting if decides else None,
        (problem.costs, by_row) if decides_by_cost or metric.name == "cost" else None,
        problem.prevalence if follows_prevalence or not metric.ignores_prevalence else None,
    )


def _read_values(key: str, given: Any, trials: int | None) -> Any:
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


def _list_variants(estimator: Any, space: dict[str, Any]) -> list[Any]:
    return [
        clone_with(estimator, {argument: value})
        for argument, values in space.items()
        for value in (values if isinstance(values, list) else [values.rvs(random_state=0)])
    ]
