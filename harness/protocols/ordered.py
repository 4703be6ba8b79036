"""Splits in time order."""

import numpy as np
from sklearn.model_selection import TimeSeriesSplit

from harness.arrays import Array, Ints
from harness.errors import HarnessError


def forward_blocks(time: Array, units: Ints, blocks: int) -> list[tuple[Ints, Ints]]:
    """Test each block of time on a model of all earlier ones; return training and test records.

    Records of the same moment stay together, and a unit that is tested leaves the training set.
    """
    moments, moment = np.unique(time, return_inverse=True)
    if len(moments) <= blocks:
        raise HarnessError(
            f"{blocks} blocks in time order need more than the {len(moments)} distinct times here.",
            "Lower protocol.folds, or choose a finer dataset.time.",
        )
    splits = []
    for _, block in TimeSeriesSplit(blocks).split(moments):
        test = np.flatnonzero((block[0] <= moment) & (moment <= block[-1]))
        train = np.flatnonzero((moment < block[0]) & ~np.isin(units, units[test]))
        if not len(train):
            raise HarnessError(
                "every earlier group recurs in a tested block, so none is left to train on.",
                "Drop dataset.group to predict the future of known groups, or use protocol=kfold.",
            )
        splits.append((train, test))
    return splits
