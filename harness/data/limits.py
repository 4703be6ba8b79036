"""The checks of `limits.*`, which readers make before they spend time or memory."""

from harness.errors import HarnessError
from harness.options import Limits

MEGABYTE = 2**20


def check_width(n_columns: int, origin: str, limits: Limits) -> None:
    """Refuse more columns than `limits.columns`."""
    if n_columns > limits.columns:
        raise HarnessError(
            f"{origin} has {n_columns:,} columns, and the limit is {limits.columns:,}.",
            f"Raise it with limits.columns={n_columns}",
        )


def check_size(n_bytes: float, origin: str, limits: Limits) -> None:
    """Refuse more data than `limits.megabytes`."""
    if n_bytes > limits.megabytes * MEGABYTE:
        raise HarnessError(
            f"{origin} holds more than {limits.megabytes:,} MB of data, which is the limit.",
            "Take a sample of its rows, or raise limits.megabytes.",
        )


def check_classes(n_classes: int, place: str, limits: Limits) -> None:
    """Refuse more classes or labels than `limits.classes`."""
    if n_classes > limits.classes:
        raise HarnessError(
            f"{place} has {n_classes:,} classes, and the limit is {limits.classes:,}.",
            f"Check that this is the target. If so, set limits.classes={n_classes}",
        )
