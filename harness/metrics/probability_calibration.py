"""Whether probabilities can be taken at their word: Cox's calibration slope and intercept.

The slope is that of a logistic regression of the outcome on the predicted log odds. Below 1, the
probabilities are too extreme. The intercept is that of the same regression with the slope held at
1, which is also called calibration in the large. Above 0, they are too low on the whole.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, logit

from harness.arrays import Array, Floats
from harness.metrics.inputs import MetricInput
from harness.metrics.metric import Metric
from harness.problem import Problem

LEAST_PROBABILITY = 1e-6
"""Probabilities are kept this far from 0 and 1, where the log odds are infinite."""

_MAX_STEPS = 60
_MAX_CHANGE = 5.0


def fit_logistic(X: Floats, y: Array, weights: Floats, offset: Floats | float = 0.0) -> Floats:
    """Fit an unpenalised logistic regression by Newton's method, once for each line of `weights`.

    `y` may hold probabilities. The coefficients are NaN where no finite ones fit best, as when X
    separates the outcomes or is constant.
    """
    n_columns = X.shape[1]
    products = (X[:, :, None] * X[:, None, :]).reshape(len(X), -1)
    lines = np.atleast_2d(weights)
    coefficients = np.full((len(lines), n_columns), np.nan)
    active, current = np.arange(len(lines)), np.zeros_like(coefficients)
    for _ in range(_MAX_STEPS):
        p = expit(current @ X.T + offset)
        hessian = ((lines * p * (1 - p)) @ products).reshape(-1, n_columns, n_columns)
        size = np.einsum("lii->li", hessian).prod(axis=1)
        is_regular = np.linalg.det(np.nan_to_num(hessian)) > 1e-10 * size
        active, current, lines = active[is_regular], current[is_regular], lines[is_regular]
        gradient = (lines * (y - p[is_regular])) @ X
        step = np.linalg.solve(hessian[is_regular], gradient[..., None])[..., 0]
        largest = np.abs(step).max(axis=1)
        # A full step overshoots where the offset puts most probabilities near 0 or 1.
        current = current + step / np.maximum(largest / _MAX_CHANGE, 1)[:, None]
        is_done = largest < 1e-7
        coefficients[active[is_done]] = current[is_done]
        active, current, lines = active[~is_done], current[~is_done], lines[~is_done]
        if not len(active):
            break
    return coefficients.reshape(*weights.shape[:-1], n_columns)


def _make_metric(name: str, label: int, *, is_slope: bool) -> Metric:
    def regress(inputs: MetricInput) -> tuple[Floats, Floats, Floats]:
        """Return the design matrix, the offset, and the coefficients. The metric is the last."""
        p = np.clip(inputs.require_y_score()[:, label], LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        log_odds, ones = logit(p), np.ones(len(p))
        X, offset = ones[:, None], log_odds
        if is_slope:
            X, offset = np.column_stack([ones, log_odds - log_odds.mean()]), 0 * ones
        weights = ones if inputs.weights is None else inputs.weights
        return X, offset, fit_logistic(X, inputs.y_true == label, weights, offset)

    def influence(inputs: MetricInput) -> Floats:
        X, offset, coefficients = regress(inputs)
        p = expit(X @ coefficients + offset)
        weights = np.ones(len(p)) if inputs.weights is None else inputs.weights
        information = (X.T * weights * p * (1 - p)) @ X / len(p)
        if np.isnan(information).any():
            return np.full(len(p), np.nan)
        return inputs.weigh(((inputs.y_true == label) - p) * (X @ np.linalg.inv(information)[-1]))

    def note(inputs: MetricInput) -> str:
        p = inputs.require_y_score()[:, label]
        share = np.mean(np.minimum(p, 1 - p) < LEAST_PROBABILITY)
        if share < 0.01:
            return ""
        return f"{share:.0%} of the probabilities are moved to {LEAST_PROBABILITY:g} from 0 or 1"

    return Metric(
        name=name,
        value=lambda inputs: regress(inputs)[2][..., -1],
        influence=influence,
        greater_is_better=False,
        ideal=1.0 if is_slope else 0.0,
        bounds=(-np.inf, np.inf),
        needs="probabilities",
        scale="plain",
        needs_spread=is_slope,
        undefined="the probabilities separate the classes, or the rows hold only one",
        note=note,
    )


def metrics(problem: Problem) -> Iterator[Metric]:
    """Yield the metrics of this family that apply to the problem."""
    if problem.positive is not None:
        yield _make_metric("calibration_slope", problem.positive, is_slope=True)
        yield _make_metric("calibration_intercept", problem.positive, is_slope=False)
