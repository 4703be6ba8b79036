"""Turning a model's scores into probabilities that can be taken at their word.

A calibrator is fitted on scores that were cross-validated within the training set, and is then
applied to the model of that whole set. That is scikit-learn's `CalibratedClassifierCV` with
`ensemble=False`, except that the inner folds keep groups and time order.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from harness.arrays import Array, Floats, Ints
from harness.metrics.probability_calibration import fit_logistic
from harness.predictions import ModelOutput

N_CALIBRATION_FOLDS = 5
_LEAST_PROBABILITY = 1e-12


@dataclass(frozen=True)
class _Sigmoid:
    """Platt's method: a logistic regression on the scores, or on the log odds of probabilities.

    Attributes:
        floor: How far probabilities are kept from 0 and 1, or None for other scores. It is half
            the least distance that was seen, so that a forest's 0 lies next to its other values.
    """

    intercept: float
    slope: float
    floor: float | None

    @classmethod
    def fit(cls, scores: Floats, y: Array, weights: Floats, probabilistic: bool) -> Self:
        floor = None
        if probabilistic:
            distances = np.minimum(scores, 1 - scores)
            floor = max(_LEAST_PROBABILITY, distances[distances > 0].min(initial=0.5) / 2)
        x = _as_log_odds(scores, floor)
        # Platt's targets stop short of 0 and 1, so that the fit exists even for separable scores.
        n_positives, n_negatives = weights[y].sum(), weights[~y].sum()
        targets = np.where(y, (n_positives + 1) / (n_positives + 2), 1 / (n_negatives + 2))
        centre, spread = x.mean(), x.std() or 1.0
        X = np.column_stack([np.ones(len(x)), (x - centre) / spread])
        intercept, slope = fit_logistic(X, targets, weights)
        # Scores that rank the wrong way are noise, and must not be turned round on the test rows.
        if not slope > 0:
            return cls(float(logit(np.average(targets, weights=weights))), 0.0, floor)
        return cls(intercept - slope * centre / spread, slope / spread, floor)

    def __call__(self, scores: Floats) -> Floats:
        return np.asarray(expit(self.intercept + self.slope * _as_log_odds(scores, self.floor)))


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
