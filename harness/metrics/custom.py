"""A user's own metric: a function of the truth and the predictions."""

import inspect
import math
import pkgutil
import warnings
from collections.abc import Callable, Mapping, Sized
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from harness.arrays import Array, Floats, Ints
from harness.errors import HarnessError, one_line
from harness.metrics.inputs import MetricInput
from harness.metrics.metric import Metric, Needs
from harness.options import parse
from harness.options.parsing import require
from harness.problem import Problem

_BY_ROW_ADVICE = (
    "A metric is called on folds and resamples, so it cannot hold values by row. Set "
    "dataset.sample_weight, which it gets as its argument sample_weight, or dataset.costs."
)


@dataclass(frozen=True, kw_only=True)
class CustomMetric:
    """The long form of an entry in `metrics`."""

    function: Any = None
    name: str | None = None
    greater_is_better: bool | None = None
    ideal: float | None = None
    needs: Needs | None = None
    low: float | None = None
    high: float | None = None
    arguments: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, entry: Any) -> "CustomMetric":
        custom = parse(
            cls, entry if isinstance(entry, Mapping) else {"function": entry}, "metrics."
        )
        usable = callable(custom.function) or isinstance(custom.function, str)
        require(usable, "metrics.function", custom.function, "an import path, as in scores.mine")
        has_one_aim = custom.ideal is None or custom.greater_is_better is None
        wanted = "null, since metrics.ideal says which values are better"
        require(has_one_aim, "metrics.greater_is_better", custom.greater_is_better, wanted)
        if custom.ideal is not None:
            low = -np.inf if custom.low is None else custom.low
            high = np.inf if custom.high is None else custom.high
            is_possible = math.isfinite(custom.ideal) and low <= custom.ideal <= high
            require(is_possible, "metrics.ideal", custom.ideal, "a number from its low to its high")
        return custom

    def load(self) -> Callable[..., float]:
        try:
            function: Callable[..., float] = (
                self.function if callable(self.function) else pkgutil.resolve_name(self.function)
            )
        except Exception as error:
            raise HarnessError(
                f'cannot import the metric "{self.function}": {one_line(error)}',
                "Give it as module.function, with the module installed or in this folder.",
            ) from error
        return function


def metric(custom: CustomMetric, problem: Problem) -> Metric:
    """Wrap the function, and try it on made-up predictions so that a mistake shows at once."""
    function = custom.load()
    name = custom.name or getattr(function, "__name__", "custom")
    needs, weight_parameter = custom.needs or _needs_of(function), _find_weight_parameter(function)

    def call(inputs: MetricInput) -> float:
        if needs == "decisions":
            given = _labels(inputs.require_y_pred(), problem)
        elif problem.positive is None:
            given = inputs.require_y_score()
        else:
            given = inputs.require_y_score()[:, problem.positive]
        arguments = custom.arguments
        if inputs.weights is not None:
            arguments = arguments | {"sample_weight": inputs.weights.copy()}
        elif weight_parameter and weight_parameter.default is inspect.Parameter.empty:
            arguments = arguments | {"sample_weight": np.ones(len(inputs))}
        with warnings.catch_warnings(action="ignore"):
            return float(function(_labels(inputs.y_true, problem), given, **arguments))

    def defined(inputs: MetricInput) -> float:
        if inputs.weights is not None and not (len(inputs) and np.isfinite(inputs.weights).all()):
            return np.nan
        try:
            result = call(inputs)
        except (ValueError, ArithmeticError):
            return np.nan
        return result if np.isfinite(result) else np.nan

    def value(inputs: MetricInput) -> Floats:
        if inputs.draw_counts is None:
            return np.asarray(defined(inputs))
        rows = (np.repeat(np.arange(len(inputs)), line.astype(int)) for line in inputs.draw_counts)
        plain = replace(inputs, draw_counts=None)
        return np.array([defined(plain.take(resample)) for resample in rows])

    _refuse_values_by_row(name, custom.arguments, function, problem)
    if problem.is_weighted and weight_parameter is None:
        raise HarnessError(
            f'the metric "{name}" takes no sample_weight, and these rows are weighted.',
            "Give its function that argument, or leave the metric out.",
        )
    trial = MetricInput.of_rows(problem, np.arange(len(problem)), problem.y_true, None)
    trial = replace(trial, y_score=trial.indicators.astype(float))
    if _find_error(call, trial):  # It may take log odds, or fit a model that needs some mistakes.
        trial = _guess_at_random(trial)
    if error := _find_error(call, trial):
        raise HarnessError(
            f'the metric "{name}" fails on this data: {one_line(error)}',
            "It must take (truth, predictions) and return a number; see docs/metrics.md.",
        ) from error
    # A function that holds a value for each row itself works on no other number of rows.
    if error := _find_error(call, trial.take(np.r_[0, : len(problem)])):
        raise HarnessError(
            f'the metric "{name}" works on exactly {len(problem):,} rows only: {one_line(error)}',
            _BY_ROW_ADVICE,
        ) from error
    return declare_metric(name, replace(custom, needs=needs), value)


def _guess_at_random(inputs: MetricInput) -> MetricInput:
    """Give the rows random predictions, and probabilities that are neither 0 nor 1."""
    random = np.random.default_rng(0)
    y_score = random.uniform(0.1, 0.9, inputs.indicators.shape)
    if inputs.y_true.ndim == 1:
        y_score /= y_score.sum(axis=1, keepdims=True)
    return replace(inputs, y_pred=random.permutation(inputs.y_true), y_score=y_score)


def _find_weight_parameter(function: Callable[..., float]) -> inspect.Parameter | None:
    """Only a named argument counts, since `**kwargs` could swallow the weights unused."""
    try:
        return inspect.signature(function).parameters.get("sample_weight")
    except (TypeError, ValueError):
        return None


def _find_error(call: Callable[[MetricInput], float], inputs: MetricInput) -> Exception | None:
    try:
        call(inputs)
    except ArithmeticError:
        pass  # A metric such as the odds ratio divides by 0 only if the predictions are perfect.
    except Exception as error:
        return error
    return None


def _refuse_values_by_row(
    name: str, arguments: Mapping[str, Any], function: Callable[..., float], problem: Problem
) -> None:
    """Refuse an argument with a value for each row, which would be paired with the wrong rows."""
    bound = function.keywords if isinstance(function, partial) else {}
    for argument, given in {**bound, **arguments}.items():
        if isinstance(given, str | Mapping) or not isinstance(given, Sized):
            continue
        length = len(given) if getattr(given, "ndim", 1) else 0
        if argument == "sample_weight" or length == len(problem) > len(problem.classes):
            raise HarnessError(
                f'the argument {argument} of the metric "{name}" has a value for each row.',
                _BY_ROW_ADVICE,
            )


def declare_metric(
    name: str, custom: CustomMetric, value: Callable[[MetricInput], Floats] | None
) -> Metric:
    """Declare what intervals and tests need to know. Without `value`, it is never evaluated."""
    greater_is_better = custom.greater_is_better
    if greater_is_better is None:
        greater_is_better = custom.ideal is None and not name.endswith(("loss", "error", "cost"))
    return Metric(
        name=name,
        value=value or (lambda inputs: np.asarray(np.nan)),
        has_function=value is not None,
        influence=None,
        greater_is_better=greater_is_better,
        ideal=custom.ideal,
        bounds=(
            -np.inf if custom.low is None else custom.low,
            np.inf if custom.high is None else custom.high,
        ),
        needs=custom.needs or "decisions",
        scale="plain" if custom.low is None or custom.high is None else "bounded",
        threshold_sensitive=custom.needs == "decisions",
        pooled=custom.needs != "scores",
        undefined="the function gave no finite number",
    )


def _needs_of(function: Callable[..., float]) -> Needs:
    """Guess from the second argument's name, such as `y_proba`, `y_score` or `pred_decision`."""
    try:
        second = "".join(list(inspect.signature(function).parameters)[1:2])
    except (TypeError, ValueError):
        second = ""
    if "prob" in second or getattr(function, "__name__", "").endswith("log_loss"):
        return "probabilities"
    # `pred_decision` is the output of `decision_function`, whereas `decisions` are labels.
    if "score" in second or "decision" in second.removesuffix("decisions"):
        return "scores"
    return "decisions"


def _labels(codes: Ints, problem: Problem) -> Array:
    """Turn class indices into labels. Of two classes, the positive is 1 and the other 0."""
    if problem.multilabel:
        return codes
    if problem.positive is not None:
        return np.asarray(codes == problem.positive, dtype=int)
    labels = np.array(problem.classes)
    whole = all(label.removeprefix("-").isdecimal() for label in problem.classes)
    return np.asarray((labels.astype(int) if whole else labels)[codes])
