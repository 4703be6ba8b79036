"""Requests for fits: which classifiers are to be fitted on which splits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from harness.fitting.job import TrainRows
from harness.partition import Partition


@dataclass(frozen=True, eq=False, kw_only=True)
class FitRequest:
    """A request to fit some classifiers on some splits of one partition.

    Attributes:
        auxiliary: The name of the partition if it is an auxiliary one. None for the main one.
        splits: Positions in the partition. None means all of its splits.
        predict_train: Which training rows each model also predicts.
        keep_model: Whether the fitted models are kept, to become final models.
    """

    partition: Partition
    classifiers: Sequence[str]
    auxiliary: str | None = None
    splits: Sequence[int] | None = None
    predict_train: TrainRows = "none"
    keep_model: bool = False


Batch = Sequence[FitRequest]
"""Requests whose fits do not depend on each other, and so share one queue."""


def list_requests(
    partition: Partition,
    auxiliary: Mapping[str, Partition],
    classifiers: Sequence[str],
    predict_train: TrainRows,
) -> list[FitRequest]:
    """Return the requests of a whole study: the main partition's, then each auxiliary one's."""
    main = FitRequest(partition=partition, classifiers=classifiers, predict_train=predict_train)
    others = (
        FitRequest(partition=other, classifiers=classifiers, auxiliary=name)
        for name, other in auxiliary.items()
    )
    return [main, *others]
