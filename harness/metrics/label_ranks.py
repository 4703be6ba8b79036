"""How well each row of a multi-label problem ranks its true labels above the others."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from harness.arrays import Array, Floats
from harness.metrics.counts import ratio


@dataclass(frozen=True, eq=False)
class LabelRanks:
    """Each row's value of scikit-learn's three ranking metrics, from one sort of its labels.

    Labels with equal scores all take the last of their places, as in scikit-learn.
    """

    average_precision: Floats
    loss: Floats
    coverage: Floats

    @classmethod
    def of(cls, is_true: Array, y_score: Floats) -> Self:
        """Rank the labels. Both matrices have the shape (n_rows, n_labels)."""
        n_labels, order = y_score.shape[1], np.argsort(-y_score, axis=1)
        is_true, y_score = (np.take_along_axis(one, order, axis=1) for one in (is_true, y_score))
        # Tied labels need the last place of their tie. All other places of a tie are set to the
        # maximum, so that a running minimum from the right fills them with that last place.
        places = np.tile(np.arange(1, n_labels + 1), (len(order), 1))
        places[:, :-1][y_score[:, :-1] == y_score[:, 1:]] = n_labels
        rank = np.minimum.accumulate(places[:, ::-1], axis=1)[:, ::-1]
        rank_among_true = np.take_along_axis(np.cumsum(is_true, axis=1), rank - 1, axis=1)
        n_true = is_true.sum(axis=1)
        precision = (rank_among_true / rank).sum(axis=1, where=is_true)
        n_misordered = (rank - rank_among_true).sum(axis=1, where=is_true)
        return cls(
            average_precision=np.nan_to_num(ratio(precision, n_true), nan=1),
            loss=np.nan_to_num(ratio(n_misordered, n_true * (n_labels - n_true))),
            coverage=rank.max(axis=1, where=is_true, initial=0).astype(float),
        )
