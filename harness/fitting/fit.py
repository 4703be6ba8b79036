"""What one classifier gave on one split."""

from dataclasses import dataclass, field
from typing import Any

from harness.predictions import ModelOutput


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    """Everything that a fit is asked for, so that no later step needs the model.

    Attributes:
        train: The same model on training records; under the bootstrap, on every record.
        inner: Cross-validated output within the training set, on which thresholds are tuned.
        chosen: The arguments that tuning chose.
        model: The pickled model, for a final fit alone.
    """

    test: ModelOutput | None = None
    train: ModelOutput | None = None
    inner: ModelOutput | None = None
    seconds: float = 0.0
    chosen: dict[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    model: bytes | None = None
