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

_MAX_STEPS = 100
_CELLS_AT_ONCE = 50_000
_LEAST_OVERLAP = 1e-9
_LAST_CHANGE = 1e-5
"""A step that moves no log odds further is the last. It leaves an error of about its square."""

_SAFE_CHANGE = 1.5
"""A Newton step that moves no log odds further than this is sure to raise the likelihood."""


def fit_logistic(X: Floats, y: Array, weights: Floats, offset: Floats | float = 0.0) -> Floats:
    """Fit an unpenalised logistic regression by Newton's method, once for each line of `weights`.

    `X` is a column of ones and at most one more, and `y` may hold probabilities. The coefficients
    are NaN where no finite ones fit best, as when X separates the outcomes or is constant.

    The sums over rows avoid BLAS. Its threads gain nothing on such thin matrices, and on a busy
    machine they wait for each other for far longer than the sums take.
    """
    n_rows, n_columns = X.shape
    columns, y, lines = np.ascontiguousarray(X.T), y.astype(float), np.atleast_2d(weights)
    coefficients = np.full((len(lines), n_columns), np.nan)
    solvable = np.flatnonzero(_has_solution(columns, y, lines))
    start = np.zeros(n_columns)
    if len(solvable) > 1:  # Every resample's solution lies near that of all of them together.
        start = np.nan_to_num(fit_logistic(X, y, lines[solvable].mean(axis=0), offset))
    size = max(1, _CELLS_AT_ONCE // n_rows)
    for first in range(0, len(solvable), size):
        block = solvable[first : first + size]
        coefficients[block] = _maximise(columns, y, lines[block], offset, start)
    return coefficients.reshape(*weights.shape[:-1], n_columns)


def _has_solution(columns: Floats, y: Floats, lines: Floats) -> Array:
    """Tell for each line whether it has both outcomes, and they overlap in any covariate."""
    x, counted, ranges = columns[-1], lines > 0, []
    has_both = np.ones(len(lines), bool)
    for rows in map(np.flatnonzero, (y > 0, y < 1)):
        if not len(rows):
            return ~has_both
        rows = rows[np.argsort(x[rows])]
        present = counted[:, rows]
        has_both &= present.any(axis=1)
        first, last = present.argmax(axis=1), -1 - present[:, ::-1].argmax(axis=1)
        ranges.append((x[rows[first]], x[rows[last]]))
    if len(columns) == 1:
        return has_both
    (low, high), (other_low, other_high) = ranges
    return np.asarray(has_both & (np.minimum(high - other_low, other_high - low) > _LEAST_OVERLAP))


def _maximise(
    columns: Floats, y: Floats, lines: Floats, offset: Floats | float, start: Floats
) -> Floats:
    """Climb from `start` until each line's steps vanish."""
    ends = np.column_stack([columns.min(axis=1), columns.max(axis=1)])

    def predict(coefficients: Floats, at: Floats = columns) -> Floats:
        return np.asarray(np.einsum("lc,cn->ln", coefficients, at))

    def reach(coefficients: Floats) -> Floats:
        return np.asarray(np.abs(predict(coefficients, ends)).max(axis=1))

    def loss(coefficients: Floats, weights: Floats) -> Floats:
        z = predict(coefficients) + offset
        by_row = np.maximum(z, 0) - y * z + np.log1p(np.exp(-np.abs(z)))
        return np.asarray(np.einsum("ln,ln->l", weights, by_row))

    found = np.full((len(lines), len(start)), np.nan)
    active, current = np.arange(len(lines)), np.tile(start, (len(lines), 1))
    for _ in range(_MAX_STEPS):
        step = _newton_step(columns, y, lines, predict(current) + offset)
        change = reach(step)
        if len(rash := np.flatnonzero(change > _SAFE_CHANGE)):
            # Where most probabilities are near 0 or 1, a full step can overshoot by far.
            step[rash] *= np.minimum(1, (10 + reach(current[rash])) / change[rash])[:, None]
            before = loss(current[rash], lines[rash])
            while len(rash):
                is_worse = loss(current[rash] + step[rash], lines[rash]) > before
                step[rash[is_worse]] /= 2
                is_unsure = is_worse & (reach(step[rash]) > _SAFE_CHANGE)
                rash, before = rash[is_unsure], before[is_unsure]
        current = current + step
        is_done, goes_on = change < _LAST_CHANGE, change >= _LAST_CHANGE  # NaN does neither.
        found[active[is_done]] = current[is_done]
        if not goes_on.any():
            break
        if not goes_on.all():
            active, current, lines = active[goes_on], current[goes_on], lines[goes_on]
    return found


def _newton_step(columns: Floats, y: Floats, lines: Floats, log_odds: Floats) -> Floats:
    """Solve for each line's step. It is NaN where the likelihood has no curvature left."""
    p = 1 / (1 + np.exp(-np.maximum(log_odds, -700)))
    gradient = np.einsum("ln,cn->cl", lines * (y - p), columns)
    curvatures = lines * p * (1 - p)
    hessian = np.einsum("ln,cn->cl", curvatures, columns)
    with np.errstate(all="ignore"):
        step = gradient / hessian[0]
        if len(columns) == 2:
            centre = hessian[1] / hessian[0]
            spread = np.einsum("ln,n->l", curvatures, columns[1] ** 2) - centre * hessian[1]
            slope = (gradient[1] - centre * gradient[0]) / np.where(spread > 0, spread, np.nan)
            step = np.array([step[0] - centre * slope, slope])
    return np.where(np.isfinite(step), step, np.nan).T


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
        if np.isnan(coefficients).any():
            return np.full(len(X), np.nan)
        p = expit((X * coefficients).sum(axis=1) + offset)
        curvatures = p * (1 - p) * (1.0 if inputs.weights is None else inputs.weights)
        x = X[:, -1]
        if is_slope:  # The intercept takes up the part of x that is constant.
            x = x - np.average(x, weights=curvatures)
        return inputs.weigh(((inputs.y_true == label) - p) * x / np.mean(curvatures * x**2))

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
        undefined="the classes' probabilities do not overlap, or a class has no rows"
        if is_slope
        else "it needs both positive and negative rows",
        note=note,
    )


def metrics(problem: Problem) -> Iterator[Metric]:
    """Yield the metrics of this family that apply to the problem."""
    if problem.positive is not None:
        yield _make_metric("calibration_slope", problem.positive, is_slope=True)
        yield _make_metric("calibration_intercept", problem.positive, is_slope=False)
