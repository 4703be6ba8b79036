"""What other thresholds would have done on the test rows."""

import numpy as np

from harness.arrays import Floats
from harness.metrics.curves import Curve, cost_by_threshold
from harness.metrics.inputs import MetricInput
from harness.predictions import Predictions
from harness.results.leaderboard import ThresholdTable

_STEPS = np.arange(1, 20) / 20
RARE_SHARE = 0.1
"""Below this share of positives, the table gets further thresholds."""


def tabulate_thresholds(predictions: Predictions) -> ThresholdTable | None:
    """Pool the splits, and return None unless there are scores for a positive class."""
    problem = predictions.partition.problem
    if problem.positive is None or predictions.y_score is None:
        return None
    inputs = MetricInput.of(predictions)
    whole = Curve.of(inputs.levels(problem.positive))
    grid = _choose_thresholds(predictions, whole, predictions.y_score[:, problem.positive])
    points = np.searchsorted(-whole.thresholds, -grid, side="right") - 1
    costs = np.full(len(whole.thresholds), np.nan)
    if problem.costs is not None:
        costs = cost_by_threshold(inputs, problem.costs, problem.positive)
    per_thousand = 1000 / (whole.tp[-1] + whole.fp[-1])
    return ThresholdTable(
        threshold=grid,
        tpr=whole.tpr[points],
        fpr=whole.fpr[points],
        precision=whole.precision[points],
        f1=whole.f1[points],
        error_rate=whole.error_rate[points],
        cost=costs[points],
        tp_per_1000=per_thousand * whole.tp[points],
        fp_per_1000=per_thousand * whole.fp[points],
        fn_per_1000=per_thousand * whole.fn[points],
        tn_per_1000=per_thousand * (whole.fp[-1] - whole.fp[points]),
    )


def _choose_thresholds(predictions: Predictions, curve: Curve, scores: Floats) -> Floats:
    """Take even steps of the probability, or quantiles of other scores, and the one in use.

    Rare positives may all lie within one such step, so there each twentieth of recall gets a
    threshold too. A probability is rounded to two significant digits of its distance from 0 or 1.
    """
    grid = [*(_STEPS if predictions.probabilistic else np.quantile(scores, _STEPS))]
    if 0 < curve.tp[-1] < RARE_SHARE * (curve.tp[-1] + curve.fp[-1]):
        by_recall = curve.thresholds[np.searchsorted(curve.tpr, _STEPS)]
        grid.extend(map(_round_probability, by_recall) if predictions.probabilistic else by_recall)
    return np.unique(grid if predictions.threshold is None else [*grid, predictions.threshold])


def _round_probability(p: float) -> float:
    return float(f"{p:.2g}") if p < 0.95 else round(1 - float(f"{1 - p:.2g}"), 15)
