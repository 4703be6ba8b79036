"""What interval methods and paired tests both declare about themselves."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from harness.benchmark import ClassifierResult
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
        auxiliary_partitions: By name, a function that is given the main partition and draws a
            further one that the method needs fits on. A study fits it, and the method finds the
            predictions under that name in `scores.result.auxiliary`. Where they are missing or a
            fit failed, as with predictions made elsewhere, the automatic method is used instead.
            The names `train` and `refit` are taken. A fit's seed follows its repeat and fold.
    """

    name: str
    description: str
    needs_predictions: bool = True
    unmet_need: Callable[[Partition], str | None] = lambda partition: None
    auxiliary_partitions: Mapping[str, Callable[[Partition, Options], Partition]] = field(
        default_factory=dict
    )

    def has_its_fits(self, result: ClassifierResult) -> bool:
        """Whether a classifier has complete predictions on every partition that is asked for."""
        failed = {failure.auxiliary for failure in result.failures}
        return all(
            name in result.auxiliary and name not in failed for name in self.auxiliary_partitions
        )


def needs_several_splits(partition: Partition) -> str | None:
    """The `unmet_need` of a method that measures the spread between splits."""
    return "several splits" if len(partition.splits) < 2 else None
