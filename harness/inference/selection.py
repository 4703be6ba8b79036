"""The score of a winner, corrected for its having been picked as the best."""

from collections.abc import Sequence

import numpy as np

from harness.inference.metric_scores import MetricScores
from harness.metrics.metric import defined_mean

N_RESAMPLES = 300


def bbc_cv(candidates: Sequence[MetricScores]) -> float:
    """Estimate the score of the best candidate on new rows, by Tsamardinos et al.'s BBC-CV.

    Rows are resampled, the best candidate on the resample is picked, and it is scored on the rows
    that were not drawn. Nothing is refitted. It assumes that the sampling units are independent.
    """
    metric, scores = candidates[0].metric, []
    for weights in candidates[0].design.resamples(N_RESAMPLES):
        in_bag = np.array([metric.signed(one.resampled(weights)) for one in candidates])
        best = np.nan_to_num(in_bag, nan=-np.inf).argmax(axis=0)
        for index in np.unique(best):
            out_of_bag = (weights[best == index] == 0).astype(float)
            scores.append(candidates[index].resampled(out_of_bag))
    return float(defined_mean(np.concatenate(scores)))
