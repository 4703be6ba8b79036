"""What other thresholds would have done on the test rows."""

from decimal import ROUND_FLOOR, Context

import numpy as np

from harness.arrays import Floats
from harness.metrics.curves import Curve, cost_by_threshold
from harness.metrics.inputs import MetricInput
from harness.predictions import Predictions
from harness.results.leaderboard import ThresholdTable

_STEPS = np.arange(1, 20) / 20
RARE_SHARE = 0.1
"""Below this share of a class, the table gets further thresholds."""


def tabulate_thresholds(predictions: Predictions) -> ThresholdTable | None:
    """Pool the splits, and return None unless there are scores for a positive class."""
    problem = predictions.partition.problem
    if problem.positive is None or predictions.y_score is None:
        return None
    inputs = MetricInput.of(predictions)
    whole = Curve.of(inputs.levels(problem.positive))
    grid = _choose_thresholds(predictions, inputs, problem.positive)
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


def _choose_thresholds(predictions: Predictions, inputs: MetricInput, positive: int) -> Floats:
    """Take even steps of the probability, or quantiles of other scores, and the one in use.

    The rows of a rare class may all lie within one such step, so each twentieth of them gets a
    threshold too. A class is rare if it is so in the rows, or once they are weighted.
    """
    scores, curve = inputs.require_y_score()[:, positive], Curve.of(inputs.levels(positive))
    grid = [*(_STEPS if predictions.probabilistic else np.quantile(scores, _STEPS))]
    for label, rates in ((positive, curve.tpr), (1 - positive, curve.fpr)):
        members = inputs.indicators[:, label]
        if rates[-1] > 0 and min(members.mean(), float(inputs.mean(members))) < RARE_SHARE:
            points = np.unique(np.searchsorted(rates, _STEPS - 1e-9))
            grid += [_round_threshold(curve, point) for point in points]
    return np.unique(grid if predictions.threshold is None else [*grid, predictions.threshold])


def _round_threshold(curve: Curve, point: int) -> float:
    """Round a threshold down to the fewest digits that leave its counts much as they are."""
    exact = float(curve.thresholds[point])
    for digits in range(2, 16):
        rounded = float(Context(digits, ROUND_FLOOR).create_decimal(repr(exact)))
        moved = int(np.count_nonzero(curve.thresholds >= rounded)) - 1
        if all(_is_close(counts, point, moved) for counts in (curve.tp, curve.fp)):
            return rounded
    return exact


def _is_close(counts: Floats, point: int, moved: int) -> bool:
    """Whether at most 1% of a class changes sides, and at most a tenth of those on one side."""
    change, smaller = counts[moved] - counts[point], min(counts[point], counts[-1] - counts[point])
    return bool(change <= min(smaller / 10, counts[-1] / 100))
