"""Any scikit-learn splitter as a protocol."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from harness.data.dataset import Dataset
from harness.errors import HarnessError, one_line
from harness.partition import Scheme, Split
from harness.protocols.catalogue import DrawnSplits


def run_splitter(dataset: Dataset, splitter: Any, seed: int) -> DrawnSplits:
    """Draw the splitter's splits, and tell from their overlap how they are to be pooled."""
    problem, name = dataset.problem, type(splitter).__name__
    if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
        splitter = copy(splitter)
        splitter.random_state = seed
    try:
        drawn = splitter.split(dataset.features, problem.y_true, problem.groups)
        pairs = [(np.asarray(train), np.sort(test)) for train, test in drawn]
    except (ValueError, TypeError) as error:
        raise HarnessError(
            f"{name} cannot split this data: {one_line(error)}",
            "Change its arguments, or name a protocol.",
        ) from error
    if not pairs:
        raise HarnessError(f"{name} gave no splits.", "Change its arguments, or name a protocol.")
    if any(rows.max(initial=0) >= len(problem) for pair in pairs for rows in pair):
        raise HarnessError(
            f"{name} gave rows beyond the {len(problem):,} that the study has.",
            'For fixed splits, pass folds= with protocol="given". Those follow their rows when '
            "some are left out or set aside.",
        )

    # A splitter does not number its repeats, so a new one starts when a row is tested again.
    splits: list[Split] = []
    tested, complete_repeats, repeat, fold = np.zeros(len(problem), bool), [], 0, 0
    for train, test in pairs:
        if tested[test].any():
            complete_repeats.append(tested.all())
            tested, repeat, fold = np.zeros_like(tested), repeat + 1, 0
        tested[test] = True
        splits.append(
            Split(
                repeat=repeat, fold=fold, test=test, train=train, train_size=len(np.unique(train))
            )
        )
        fold += 1

    scheme: Scheme = "folds"
    if len(splits) == 1:
        scheme = "single"
    elif all(len(test) == 1 for _, test in pairs):
        scheme = "loo"
    elif repeat == 0 and all(len(train) and train.max() < test[0] for train, test in pairs):
        scheme = "forward"
        if dataset.time is not None and (np.diff(dataset.time) < 0).any():
            raise HarnessError(
                f"{name} splits by position, and the rows are not in time order.",
                'Sort them, or use protocol="forward".',
            )
    elif repeat > 0 and not all([*complete_repeats, tested.all()]):
        scheme = "resampled"
        splits = [replace(split, repeat=index, fold=0) for index, split in enumerate(splits)]
    noun = "split" if len(splits) == 1 else "splits"
    return DrawnSplits(f"{name}, {len(splits)} {noun}", scheme, splits)
