"""What one classifier gave on one split."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from harness.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Output:
    """A model's own labels and its scores, for the records at these positions."""

    records: Ints
    labels: Ints
    scores: Floats | None
    probabilistic: bool

    @classmethod
    def joined(cls, outputs: Sequence["Output"]) -> Self:
        """Lay outputs end to end. Scores are kept only if all have them, and of one kind."""
        scores = [output.scores for output in outputs if output.scores is not None]
        whole = len(scores) == len(outputs) and len({o.probabilistic for o in outputs}) == 1
        return cls(
            np.concatenate([output.records for output in outputs]),
            np.concatenate([output.labels for output in outputs]),
            np.concatenate(scores) if whole else None,
            whole and outputs[0].probabilistic,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    """Everything that a fit is asked for, so that no later step needs the model.

    Attributes:
        train: The same model on training records; under the bootstrap, on every record.
        inner: Cross-validated output within the training set, on which thresholds are tuned.
        chosen: The arguments that tuning chose.
        model: The pickled model, for a final fit alone.
    """

    test: Output | None = None
    train: Output | None = None
    inner: Output | None = None
    seconds: float = 0.0
    chosen: dict[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    model: bytes | None = None
