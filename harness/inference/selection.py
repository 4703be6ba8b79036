"""The score of a winner, corrected for its having been picked as the best."""

import math
from collections.abc import Sequence

import numpy as np

from harness.arrays import Floats, Ints
from harness.inference.metric_scores import MetricScores
from harness.metrics.metric import defined_mean

N_RESAMPLES = 300


def bbc_cv(candidates: Sequence[MetricScores]) -> float:
    """Estimate the score of the best candidate on new rows, by Tsamardinos et al.'s BBC-CV.

    Rows are resampled, the best candidate on the resample is picked, and it is scored on the rows
    that were not drawn. Nothing is refitted. It assumes that the sampling units are independent.

    The first candidate has every repeat. Those that a race stopped may have only the first ones.
    """
    metric = candidates[0].metric
    if metric.is_curve_point or metric.ideal is not None:
        return _correct_without_small_sample_bias(candidates)
    scores = []
    for weights in candidates[0].design.resamples(N_RESAMPLES):
        best = _pick_best(candidates, weights)
        for index in np.unique(best):
            out_of_bag = (weights[best == index] == 0).astype(float)
            scores.append(_resample(candidates[index], out_of_bag))
    return float(defined_mean(np.concatenate(scores)))


def _resample(candidate: MetricScores, weights: Floats) -> Floats:
    return candidate.resampled(weights[:, : len(candidate.inputs)])


def _pick_best(candidates: Sequence[MetricScores], weights: Floats) -> Ints:
    in_bag = np.array([one.metric.signed(_resample(one, weights)) for one in candidates])
    return np.asarray(np.nan_to_num(in_bag, nan=-np.inf).argmax(axis=0))


def _correct_without_small_sample_bias(candidates: Sequence[MetricScores]) -> float:
    """Compute BBC-CV for a metric that is biased on the few rows that are out of bag.

    The best point on a curve looks better on fewer rows, and a distance from an ideal looks worse.
    Each candidate's out-of-bag scores are therefore shifted, so that their mean is its score on all
    rows. For a metric with an ideal value, the result lies on the winner's side of that value.
    """
    metric, picks, blocks = candidates[0].metric, [], []
    for weights in candidates[0].design.resamples(N_RESAMPLES):
        picks.append(_pick_best(candidates, weights))
        undrawn = (weights == 0).astype(float)
        blocks.append(np.array([metric.signed(_resample(one, undrawn)) for one in candidates]))
    best, out_of_bag = np.concatenate(picks), np.concatenate(blocks, axis=1)
    whole = metric.signed(np.array([one.value for one in candidates]))
    shifts = whole - np.array([defined_mean(own) for own in out_of_bag])
    picked = out_of_bag[best, np.arange(len(best))] + shifts[best]
    is_complete = [len(one.inputs) == len(candidates[0].inputs) for one in candidates]
    winner = int(np.where(is_complete, whole, -np.inf).argmax())
    corrected = metric.sign * float(np.minimum(defined_mean(picked), whole[winner]))
    if metric.ideal is None:
        return float(np.clip(corrected, *metric.bounds))
    return metric.ideal + math.copysign(corrected, candidates[winner].value - metric.ideal)
