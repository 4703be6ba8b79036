"""The score of a winner, corrected for its having been chosen."""

from collections.abc import Sequence

import numpy as np

from harness.inference.scored import Scored
from harness.metrics.metric import defined_mean

RESAMPLES = 300


def bbc_cv(entries: Sequence[Scored]) -> float:
    """Estimate what choosing the best entry is worth on new records (Tsamardinos et al.'s BBC-CV).

    Records are resampled, the best entry in the bag is picked, and it is scored on the rest.
    Nothing is refitted.
    """
    sign, scores = entries[0].metric.sign, []
    for weights in entries[0].sample.layout.resamples(RESAMPLES):
        inside = np.array([sign * entry.reweighted(weights) for entry in entries])
        best = np.nan_to_num(inside, nan=-np.inf).argmax(axis=0)
        for index in np.unique(best):
            scores.append(entries[index].reweighted((weights[best == index] == 0).astype(float)))
    return float(defined_mean(np.concatenate(scores)))
