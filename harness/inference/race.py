"""The rule by which a race stops fitting the classifiers that are clearly behind.

It asks which classifier the whole study would pick on these rows, and not which is better on new
ones. The splits so far are a sample from the study's own, so the plain spread of their differences
applies, with the correction for a finite population. A classifier that is stopped is therefore not
shown to be worse.
"""

from collections.abc import Collection

import numpy as np

from harness.arrays import Array, Floats, Ints
from harness.metrics.counts import ratio
from harness.metrics.metric import Metric, defined_mean
from harness.partition import Partition

MIN_SPLITS = 3
MIN_SPLITS_FOR_OWN_VARIANCE = 5
CRITICAL_VALUE = 2.5
N_KEPT = 2


def list_checkpoints(partition: Partition, metric: Metric) -> list[int]:
    """Return the numbers of splits after which classifiers may be stopped.

    There are none unless the splits are in random order. One row can decide an unbounded loss, so
    that is judged only when every row has been tested equally often.
    """
    if partition.scheme not in ("folds", "resampled") or partition.protocol == "given":
        return []
    splits = partition.splits
    counts = range(MIN_SPLITS, len(splits))
    if metric.per_row and metric.max_row_loss is not None:
        return [n for n in counts if splits[n].repeat != splits[n - 1].repeat]
    return list(counts)


def find_beaten(signed_scores: Floats, n_splits: int) -> Array:
    """Tell for each classifier whether it is too far behind the leader to catch up.

    `signed_scores` has a line for each classifier and a column for each split so far, of `n_splits`
    in all. Greater is better, and an undefined score is NaN.
    """
    means = defined_mean(signed_scores.T)
    order = np.argsort(-np.nan_to_num(means, nan=-np.inf), kind="stable")
    leads = signed_scores[order[0]] - signed_scores
    counts, mean_leads = np.count_nonzero(~np.isnan(leads), axis=1), defined_mean(leads.T)
    variances = ratio(np.nansum((leads - mean_leads[:, None]) ** 2, axis=1), counts - 1.0)
    is_judged = counts >= MIN_SPLITS
    if len(others := [at for at in order[1:] if is_judged[at]]):
        # A few differences can be alike by chance, so the median variance serves as a floor.
        floors = np.where(counts < MIN_SPLITS_FOR_OWN_VARIANCE, np.median(variances[others]), 0)
        variances = np.maximum(variances, floors)
    unseen_share = 1 - signed_scores.shape[1] / n_splits
    errors = np.sqrt(ratio(np.where(is_judged, variances, np.nan) * unseen_share, counts))
    is_beaten = mean_leads > CRITICAL_VALUE * errors + 1e-12
    is_beaten[order[:N_KEPT]] = False
    return np.asarray(is_beaten)


def replay(signed_scores: Floats, checkpoints: Collection[int], kept: Collection[int] = ()) -> Ints:
    """Return how many splits each classifier of a finished study would have run in a race.

    `kept` holds the positions of those that are never stopped.
    """
    n_splits = signed_scores.shape[1]
    n_run = np.full(len(signed_scores), n_splits)
    for n_done in checkpoints:
        running = np.flatnonzero(n_run == n_splits)
        beaten = running[find_beaten(signed_scores[running, :n_done], n_splits)]
        n_run[np.setdiff1d(beaten, [*kept]).astype(int)] = n_done
    return n_run
