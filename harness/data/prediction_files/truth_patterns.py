"""Signs, in the truth and in other columns, that rows are copies of each other."""

import numpy as np
import pandas as pd

from harness.arrays import Array, Floats, Ints

_BEYOND_CHANCE = 4
"""The number of standard errors from which outputs count as recurring."""


def encode_rows(values: Array) -> Ints:
    """Number the distinct values, or the distinct rows of a matrix, as they first appear."""
    if values.ndim == 2:
        values = np.unique(values, axis=0, return_inverse=True)[1].ravel()
    return np.asarray(pd.factorize(values)[0])


def mark_repeats(*columns: Array | pd.Series) -> Array:
    """Tell for each row whether an earlier one has the same values in all these columns."""
    return np.asarray(pd.DataFrame(dict(enumerate(columns))).duplicated())


def is_distinctive(y_true: Ints) -> bool:
    """Tell whether other rows are unlikely to have this sequence of classes.

    That is not so where the rows are sorted by class, or go through the classes in turn.
    """
    codes = encode_rows(y_true)
    n_changes = np.count_nonzero(np.diff(codes))
    is_mixed = n_changes >= min(2 * codes.max(), codes.max() + 10) + 2
    return bool(is_mixed) and not come_in_turn(codes)


def come_in_turn(y_true: Ints) -> bool:
    """Tell whether the classes follow a short cycle, as they do in made-up data."""
    return any(np.array_equal(y_true[step:], y_true[:-step]) for step in range(1, 10))


def find_period(codes: Ints) -> int:
    """Return the length of the shortest block whose copies make up the sequence."""
    # A sequence first recurs within two copies of itself after one period. A code has 4 bytes.
    text = codes.astype(np.int32).tobytes()
    return (text + text).find(text, 4) // 4 or len(codes)


def recur_in_blocks(outputs: Floats, y_true: Ints) -> bool:
    """Tell whether blocks with one truth also resemble each other in their outputs, row by row.

    Runs on the same rows find the same ones hard, and folds of other rows do not. `outputs` has a
    row for each block. The products of all pairs of blocks, each centred within its classes, are
    summed and compared with their standard error under independence.
    """
    by_row = pd.DataFrame(outputs.T)
    centred = (by_row - by_row.groupby(encode_rows(y_true)).transform("mean")).fillna(0).to_numpy()

    def sum_over_pairs(values: Floats) -> float:
        return float((values.sum(axis=1) ** 2 - (values**2).sum(axis=1)).sum() / 2)

    variance = sum_over_pairs(centred**2)
    return variance > 1e-12 and sum_over_pairs(centred) > _BEYOND_CHANCE * variance**0.5


def has_one_truth(ids: Ints, y_true: Ints) -> bool:
    """Tell whether all rows with the same id, numbered from 0, have the same truth."""
    of_id = np.empty((ids.max() + 1, *y_true.shape[1:]), y_true.dtype)
    of_id[ids] = y_true
    return bool(np.array_equal(of_id[ids], y_true))


def find_dominant(codes: Ints) -> int | None:
    """Return the code that nine rows in ten have, if any. A few stray cells do not hide it."""
    values, counts = np.unique(codes, return_counts=True)
    return int(values[counts.argmax()]) if counts.max() >= 0.9 * len(codes) else None


def are_copies(parts: Ints, y_true: Ints) -> bool:
    """Tell whether all parts, numbered from 0, have one sequence of classes, and not by chance."""
    sizes = np.bincount(parts)
    if np.ptp(sizes):
        return False
    blocks = encode_rows(y_true)[np.argsort(parts, kind="stable")].reshape(len(sizes), -1)
    return bool((blocks == blocks[0]).all()) and is_distinctive(blocks[0])
