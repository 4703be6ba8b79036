"""Evaluation protocols: how the rows of a Dataset are split into a Partition."""

from harness.protocols.final_test import draw_final_test
from harness.protocols.learning_curve import draw_learning_curve
from harness.protocols.partitions import (
    check_fit_limit,
    check_given_splits,
    draw_partition,
    inner_splits,
    protocol_notices,
)

__all__ = [
    "check_fit_limit",
    "check_given_splits",
    "draw_final_test",
    "draw_learning_curve",
    "draw_partition",
    "inner_splits",
    "protocol_notices",
]
