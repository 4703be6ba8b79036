"""Turning a model's scores into probabilities that can be taken at their word.

A calibrator is fitted on scores that were cross-validated within the training set, and is then
applied to the model of that whole set. That is scikit-learn's `CalibratedClassifierCV` with
`ensemble=False`, with three differences. The inner folds keep groups and time order. A sigmoid is
fitted to the log odds of a model that gives probabilities, so that it can leave right ones as they
are. And a sigmoid never falls.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from harness.arrays import Array, Floats, Ints
from harness.predictions import ModelOutput

N_CALIBRATION_FOLDS = 5
_LEAST_PROBABILITY = 1e-12


@dataclass(frozen=True)
class _Sigmoid:
    """Platt's method: a logistic regression on the scores, or on the log odds of probabilities.

    Attributes:
        floor: How far probabilities are kept from 0 and 1, or None for other scores. If the model
            gives 0 or 1, as a forest does, they are put next to its other values.
    """

    intercept: float
    slope: float
    floor: float | None

    @classmethod
    def fit(cls, scores: Floats, y: Array, weights: Floats, probabilistic: bool) -> Self:
        floor = None
        if probabilistic:
            distances = np.minimum(scores, 1 - scores)
            nearest = 0.0 if distances.min() > 0 else distances[distances > 0].min(initial=0.5)
            floor = max(_LEAST_PROBABILITY, nearest / 2)
        x = _as_log_odds(scores, floor)
        # Platt's targets stop short of 0 and 1, so that the fit exists even for separable scores.
        n_positives, n_negatives = weights[y].sum(), weights[~y].sum()
        targets = np.where(y, (n_positives + 1) / (n_positives + 2), 1 / (n_negatives + 2))
        share, centre, spread = np.average(targets, weights=weights), np.median(x), x.std()
        # Scores that rank the wrong way are noise, and must not be turned round on the test rows.
        if weights @ ((x - centre) * (targets - share)) <= 1e-9 * spread * weights.sum():
            return cls(float(logit(share)), 0.0, floor)
        intercept, slope = _regress((x - centre) / spread, targets, weights / weights.sum())
        return cls(intercept - slope * centre / spread, slope / spread, floor)

    def __call__(self, scores: Floats) -> Floats:
        return np.asarray(expit(self.intercept + self.slope * _as_log_odds(scores, self.floor)))


def _regress(x: Floats, targets: Floats, weights: Floats) -> Floats:
    """Return the intercept and slope of an unpenalised logistic regression on one column.

    A trust region finds them even where a few scores lie far out, and Newton's steps overshoot.
    """
    from scipy.optimize import minimize

    X = np.column_stack([np.ones(len(x)), x])

    def loss(coefficients: Floats) -> tuple[float, Floats]:
        z = X @ coefficients
        return weights @ (np.logaddexp(0, z) - targets * z), (weights * (expit(z) - targets)) @ X

    def hessian(coefficients: Floats) -> Floats:
        p = expit(X @ coefficients)
        return np.asarray((X.T * weights * p * (1 - p)) @ X)

    options = {"gtol": 1e-10, "max_trust_radius": 1e12}
    found = minimize(loss, [0, 0], method="trust-exact", jac=True, hess=hessian, options=options)
    return np.asarray(found.x)


def _as_log_odds(scores: Floats, floor: float | None) -> Floats:
    return scores if floor is None else np.asarray(logit(np.clip(scores, floor, 1 - floor)))


@dataclass(frozen=True, eq=False)
class _Isotonic:
    """The rising function that fits best, as the points between which it is linear."""

    scores: Floats
    probabilities: Floats

    @classmethod
    def fit(cls, scores: Floats, y: Array, weights: Floats, probabilistic: bool) -> Self:
        from sklearn.isotonic import IsotonicRegression

        fitted = IsotonicRegression().fit(scores, y.astype(float), sample_weight=weights)
        return cls(fitted.X_thresholds_, fitted.y_thresholds_)

    def __call__(self, scores: Floats) -> Floats:
        return np.asarray(np.interp(scores, self.scores, self.probabilities))


@dataclass(frozen=True, eq=False)
class Calibrator:
    """A curve for each class or label against the rest. Two classes need only one."""

    curves: tuple[_Sigmoid | _Isotonic, ...]
    multilabel: bool

    @classmethod
    def fit(
        cls, method: str, output: ModelOutput, y_true: Ints, sample_weight: Floats | None
    ) -> Self:
        """Fit the curves by `method`, which is "sigmoid" or "isotonic"."""
        if (y_score := output.y_score) is None:
            raise ValueError("it gives no scores to calibrate")
        multilabel, n_classes = y_true.ndim == 2, y_score.shape[1]
        indicators = y_true == 1 if multilabel else y_true[:, None] == np.arange(n_classes)
        weights = np.ones(len(y_true)) if sample_weight is None else sample_weight
        kind = _Sigmoid if method == "sigmoid" else _Isotonic
        labels = [1] if n_classes == 2 and not multilabel else range(n_classes)
        curves = (
            kind.fit(y_score[:, label], indicators[:, label], weights, output.probabilistic)
            for label in labels
        )
        return cls(tuple(curves), multilabel)

    def apply(self, output: ModelOutput) -> ModelOutput:
        """Replace the scores by probabilities, and the labels by the most probable ones."""
        assert output.y_score is not None, "the same estimator gave scores to fit the curves on"
        scores = output.y_score.T[-len(self.curves) :]
        p = np.column_stack([curve(own) for curve, own in zip(self.curves, scores, strict=True)])
        if self.multilabel:
            return ModelOutput(output.rows, (p > 0.5).astype(int), p, True)
        if len(self.curves) == 1:
            p = np.column_stack([1 - p, p])
        else:
            p[~p.any(axis=1)] = 1.0
            p /= p.sum(axis=1, keepdims=True)
        return ModelOutput(output.rows, p.argmax(axis=1), p, True)
