"""What a classifier said about the test rows. All that follows fitting reads only this."""

from dataclasses import dataclass

from harness.arrays import Floats, Ints
from harness.partition import Partition


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictions:
    """One classifier's output, with a row for each entry of `partition.tested`.

    Attributes:
        partition: The splits that were predicted. A split whose fit failed is not among them.
        decisions: Laid out like the problem's truth. None where only scores exist.
        scores: One column per class or label; higher means likelier.
        probabilistic: Whether the scores are probabilities.
        rule: How the decisions were reached, in words.
        overruled: Whether costs or a threshold took the place of the classifier's own decisions.
        threshold: The positive class's score at which the decision turns, where there is one
            (the median over splits, if it was tuned).
    """

    partition: Partition
    decisions: Ints | None
    scores: Floats | None = None
    probabilistic: bool = False
    rule: str = "the classifier's own predict"
    overruled: bool = False
    threshold: float | None = None


@dataclass(frozen=True)
class Failure:
    """A fit that gave no predictions."""

    classifier: str
    repeat: int
    fold: int
    cause: str
