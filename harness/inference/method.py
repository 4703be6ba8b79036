"""What interval methods and paired tests both declare about themselves."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from harness.options import Options
from harness.partition import Partition


@dataclass(frozen=True, kw_only=True)
class Method:
    """A statistical method that a config can name.

    Attributes:
        name: Its name in the config and in the tables.
        description: What the report's Methods paragraph calls it.
        needs_predictions: False if the score on each split is enough, as in a table of folds.
        unmet_need: Given the partition, says what the method needs and does not find there. The
            study is then refused before any fit. It returns None if nothing is missing.
        auxiliary_partitions: Given the main partition, returns by name the further partitions
            that the method needs fits on. A study fits them, and the method finds the predictions
            in `scores.result.auxiliary`. Predictions made elsewhere have none.
    """

    name: str
    description: str
    needs_predictions: bool = True
    unmet_need: Callable[[Partition], str | None] = lambda partition: None
    auxiliary_partitions: Callable[[Partition, Options], Mapping[str, Partition]] = (
        lambda partition, options: {}
    )


def needs_several_splits(partition: Partition) -> str | None:
    """The `unmet_need` of a method that measures the spread between splits."""
    return "several splits" if len(partition.splits) < 2 else None
